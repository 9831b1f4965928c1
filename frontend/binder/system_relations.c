/* What the system itself keeps for users to read: its logs, and the catalogs of frontend/system. */
#include "common/table_spec.h"
#include "frontend/binder/binding.h"

/* Each job that reads a source logs what it meets, so this keeps one of the rows that are the same
 * in the scope's columns and in `identity`. The columns that `is_clock` marks differ between jobs;
 * of those it keeps the least. */
static Error *remove_repeats(Binder *binder, Input *input, ExprVec identity, const bool *is_clock) {
    ExprVec group = identity;
    RelCallVec calls = {0};
    ScopeColumn *columns = input->scope.columns.items;
    for (size_t i = 0; i < input->scope.columns.count; i++) {
        if (is_clock[i]) {
            RelCall least;
            TRY(build_aggregate_call(binder, "min", EXPRS(binder, columns[i].value), &least));
            arena_push(binder->arena, &calls, least);
        } else {
            arena_push(binder->arena, &group, columns[i].value);
        }
    }
    input->rel = rel_aggregate(binder->plan, input->rel, group, calls);
    size_t next_key = identity.count, next_call = group.count;
    for (size_t i = 0; i < input->scope.columns.count; i++)
        columns[i].value =
            rel_column(binder->plan, input->rel, is_clock[i] ? next_call++ : next_key++);
    return NULL;
}

static Error *check_one_off(const Binder *binder, int position, const char *name) {
    if (!binder->is_stored) return NULL;
    return error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "reading %s in a view or sink is not supported", name);
}

static Error *remove_repeated_late_rows(Binder *binder, const Pb__Relation *source, Input *input) {
    bool *is_clock = ARENA_ARRAY(binder->arena, bool, source->n_columns);
    for (size_t i = 0; i < source->n_columns; i++) {
        Expr *generated;
        TRY(expr_from_proto(binder->arena, source->columns[i]->generated, &generated));
        is_clock[i] = generated && expr_has_flag(generated, FUNCTION_READS_NOW);
    }
    ExprVec place =
        EXPRS(binder, rel_column(binder->plan, input->rel, source->n_columns + LATE_FILE),
              rel_column(binder->plan, input->rel, source->n_columns + LATE_OFFSET));
    return remove_repeats(binder, input, place, is_clock);
}

Error *bind_late_rows(Binder *binder, const Ast *call, Input *out) {
    if (call->arguments.count != 1)
        return error_at(call->position, SQLSTATE_UNDEFINED_FUNCTION,
                        "late_rows takes one argument, a table or a source");
    TRY(check_one_off(binder, call->position, "late_rows"));
    QualifiedName name;
    const Pb__Relation *relation;
    TRY(bind_relation_argument(call, &name));
    TRY(bind_relation_name(binder->context->catalog, &name, &relation));
    if (!relation->watermark) {
        return error_hint(error_at(name.position, SQLSTATE_WRONG_OBJECT_TYPE,
                                   "%s \"%s\" has no late rows", relation_kind_name(relation->kind),
                                   relation->name),
                          "Only a table or source with WATERMARK FOR sets rows aside.");
    }
    binder_note_mention(binder, relation, name.position);
    out->rel = rel_scan_late_rows(binder->plan, relation);
    TRY(scope_of_relation(binder, relation, out->rel, &out->scope));
    if (relation->source) TRY(remove_repeated_late_rows(binder, relation, out));
    return scope_rename(binder, &out->scope, "late_rows", (AstNameVec){0});
}

/* The present name of the source with this id, or NULL if it has been dropped. */
static Error *build_source_name(Binder *binder, Expr *id, Expr **out) {
    const Pb__Catalog *catalog = catalog_contents(binder->context->catalog);
    ExprVec cases = {0};
    for (size_t i = 0; i < catalog->n_relations; i++) {
        const Pb__Relation *source = catalog->relations[i];
        if (source->kind != PB__RELATION__KIND__SOURCE) continue;
        Expr *own_id = expr_constant(binder->arena, &type_integer, &source->id), *test;
        TRY(build_call(binder, 0, "=", EXPRS(binder, id, own_id), &test));
        arena_push(binder->arena, &cases, test);
        arena_push(binder->arena, &cases, text_constant(binder, source->name));
    }
    *out = expr_constant(binder->arena, &type_varchar, NULL);
    arena_push(binder->arena, &cases, *out);
    if (cases.count > 1) *out = expr_lazy(binder->arena, EXPR_CASE, &type_varchar, cases);
    return NULL;
}

static Error *bind_rejected_rows(Binder *binder, Input *out) {
    *out = input_of_rel(binder, rel_scan_system_log(binder->plan, RELATION_REJECTED_ROWS));
    ScopeColumn *columns = out->scope.columns.items;
    Expr **name = &columns[REJECTED_SOURCE].value, *exists;
    TRY(build_source_name(binder, columns[REJECTED_SOURCE_ID].value, name));
    TRY(build_call(binder, 0, "is_not_null", EXPRS(binder, *name), &exists));
    out->rel = rel_filter(binder->plan, out->rel, exists);
    TRY(remove_repeats(binder, out, (ExprVec){0}, (bool[REJECTED_WIDTH]){[REJECTED_AT] = true}));
    vec_remove(&out->scope.columns, REJECTED_SOURCE_ID);
    return NULL;
}

static Error *bind_errors(Binder *binder, Input *out) {
    *out = input_of_rel(binder, rel_scan_system_log(binder->plan, RELATION_ERRORS));
    return NULL;
}

static Error *bind_catalog(Binder *binder, const SystemRelation *relation, Input *out) {
    const BindContext *context = binder->context;
    Schema schema = system_relation_schema(binder->arena, relation);
    const char **names = ARENA_ARRAY(binder->arena, const char *, schema.width);
    for (size_t i = 0; i < schema.width; i++) names[i] = relation->columns[i].name;
    size_t first = binder->held->count;
    if (!context->describes)
        system_relation_read(relation, context->catalog, &context->session, binder->held);
    ChunkVec chunks = {0};
    for (size_t i = first; i < binder->held->count; i++) {
        arena_push(binder->arena, &chunks, binder->held->items[i]);
        TRY(binder_grow(binder, vec_last(&chunks)->rows, 0));
    }
    *out = input_of_rel(binder, rel_values(binder->plan, schema, names, chunks));
    return NULL;
}

static Error *missing_relation(const QualifiedName *name) {
    if (names_equal(name->schema, "tidemark")) {
        return error_hint(error_at(name->position, SQLSTATE_UNDEFINED_TABLE,
                                   "relation \"%s\" does not exist", name->name),
                          "The system's relations are tidemark.rejected_rows and tidemark.errors.");
    }
    return error_hint(error_at(name->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                               "system catalog %s is not supported", name->name),
                      "pg_views lists those that there are.");
}

Error *bind_system_relation(Binder *binder, const QualifiedName *name, Input *out) {
    *out = (Input){0};
    const Catalog *catalog = binder->context->catalog;
    const SystemRelation *relation = system_relation_find(catalog, name->schema, name->name);
    bool is_postgresql_name =
        !name->schema && strncmp(name->name, "pg_", 3) == 0 && !catalog_find(catalog, name->name);
    if (!relation && !is_postgresql_name && !is_system_schema(name->schema)) return NULL;
    TRY(check_user_schema(
        &(QualifiedName){.database = name->database, .position = name->position}));
    if (!relation) return missing_relation(name);
    TRY(check_one_off(binder, name->position, name->name));
    if (!names_equal(name->schema, "tidemark"))
        TRY(bind_catalog(binder, relation, out));
    else
        TRY(names_equal(name->name, "errors") ? bind_errors(binder, out)
                                              : bind_rejected_rows(binder, out));
    return scope_rename(binder, &out->scope, name->name, (AstNameVec){0});
}
