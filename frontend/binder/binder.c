/* The state of one statement's binding, and the names of relations. */
#include "common/spelling.h"
#include "frontend/binder/binding.h"

Binder binder_new(const BindContext *context, Reads *reads, ChunkVec *held) {
    Arena *arena = context->arena;
    return (Binder){
        .context = context,
        .arena = arena,
        .zone = context->eval.zone,
        .plan = ARENA_NEW(arena, Plan, .arena = arena, .zone = context->eval.zone),
        .reads = reads,
        .held = held,
        .placeholders =
            context->describes ? ARENA_ARRAY(arena, Expr, context->parameter_count) : NULL,
    };
}

void binder_finish(Binder *binder) {
    const BindContext *context = binder->context;
    for (size_t i = 0; context->describes && i < context->parameter_count; i++)
        infer_parameter(binder, &binder->placeholders[i], &type_varchar);
}

Error *binder_grow(Binder *binder, size_t parts, int position) {
    binder->parts += parts;
    if (binder->parts <= STATEMENT_PARTS_MAX) return NULL;
    return error_detail(
        error_at(position, SQLSTATE_STATEMENT_TOO_COMPLEX, "the statement is too complex"),
        "It has more than %d expressions and columns, counting each use of a WITH query.",
        STATEMENT_PARTS_MAX);
}

Error *binder_descend(Binder *binder, int position) {
    if (++binder->depth <= NESTING_DEPTH_MAX) return binder_grow(binder, 1, position);
    return error_at(position, SQLSTATE_STATEMENT_TOO_COMPLEX,
                    "the statement is nested more than %d levels deep", NESTING_DEPTH_MAX);
}

void binder_note_read(Binder *binder, const Pb__Relation *relation) {
    VEC_EACH (id, &binder->reads->relations) {
        if (*id == relation->id) return;
    }
    arena_push(binder->arena, &binder->reads->relations, relation->id);
}

void binder_note_mention(Binder *binder, const Pb__Relation *relation, int position) {
    binder_note_read(binder, relation);
    if (!binder->is_in_view)
        arena_push(binder->arena, &binder->reads->mentions, (Mention){relation, position});
}

bool name_is_among(const char *name, const char *const *names) {
    while (*names && !names_equal(name, *names)) names++;
    return *names != NULL;
}

Error *check_user_schema(const QualifiedName *name) {
    if (name->database && !names_equal(name->database, DATABASE_NAME)) {
        return error_at(name->position, SQLSTATE_INVALID_CATALOG_NAME,
                        "database \"%s\" does not exist", name->database);
    }
    if (!name->schema || names_equal(name->schema, SCHEMA_NAME)) return NULL;
    if (is_system_schema(name->schema)) {
        return error_at(name->position, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                        "permission denied for system schema \"%s\"", name->schema);
    }
    return error_at(name->position, SQLSTATE_INVALID_SCHEMA_NAME, "schema \"%s\" does not exist",
                    name->schema);
}

Error *bind_relation_name(const Catalog *catalog, const QualifiedName *name,
                          const Pb__Relation **out) {
    TRY(check_user_schema(name));
    *out = catalog_find(catalog, name->name);
    if (*out) return NULL;
    Error *error = error_at(name->position, SQLSTATE_UNDEFINED_TABLE,
                            "relation \"%s\" does not exist", name->name);
    const Pb__Catalog *contents = catalog_contents(catalog);
    Spelling spelling = {.typed = name->name};
    for (size_t i = 0; i < contents->n_relations; i++)
        spelling_offer(&spelling, contents->relations[i]->name);
    return spelling.best ? error_hint(error, "Perhaps you meant \"%s\".", spelling.best) : error;
}

Error *bind_relation_of_kind(const Catalog *catalog, const QualifiedName *name,
                             Pb__Relation__Kind kind, const Pb__Relation **out) {
    TRY(bind_relation_name(catalog, name, out));
    if ((*out)->kind == kind) return NULL;
    return error_hint(error_at(name->position, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a %s",
                               name->name, relation_kind_name(kind)),
                      "It is a %s.", relation_kind_name((*out)->kind));
}

Error *bind_query(const BindContext *context, const AstQuery *query, BoundQuery *out) {
    *out = (BoundQuery){0};
    Binder binder = binder_new(context, &out->reads, &out->held);
    Output output;
    TRY(bind_output(&binder, query, &output));
    TRY(output_project(&binder, &output, &out->rel));
    binder_finish(&binder);
    out->plan = binder.plan;
    out->names = output.names.items;
    out->schema =
        (Schema){ARENA_ARRAY(binder.arena, const Type *, output.values.count), output.values.count};
    for (size_t i = 0; i < out->schema.width; i++)
        out->schema.types[i] = output.values.items[i]->type;
    return NULL;
}

void bound_query_fini(BoundQuery *query) {
    chunks_fini(&query->held);
}
