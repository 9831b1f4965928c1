/* ON CONFLICT of an INSERT, and the query that finds the rows in its way. */
#include "frontend/binder/binding.h"

/* Up to this many keys are sought one by one. For more, the table is read once. */
enum { SOUGHT_KEYS_MAX = 128 };

static Error *check_target(Binder *binder, const AstConflict *ast, const Pb__Relation *table) {
    ColumnList key = relation_declared_key(table);
    const char *constraint = ast->constraint.text;
    if (constraint &&
        !(key.count && names_equal(constraint, relation_key_name(binder->arena, table))))
        return error_at(ast->constraint.position, SQLSTATE_UNDEFINED_OBJECT,
                        "constraint \"%s\" for table \"%s\" does not exist", constraint,
                        table->name);
    if (!ast->columns.count) return NULL;
    IndexVec listed = {0};
    TRY(find_column_defs(binder->arena, table, ast->columns, &listed));
    size_t shared = 0;
    VEC_EACH (column, &listed)
        for (size_t i = 0; i < key.count; i++) shared += key.items[i] == *column;
    if (shared == key.count && shared == listed.count) return NULL;
    return error_at(
        ast->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
        "there is no unique or exclusion constraint matching the ON CONFLICT specification");
}

Error *bind_conflict(Binder *binder, const AstWrite *ast, BoundWrite *out) {
    if (!ast->conflict) return NULL;
    const Pb__Relation *table = out->table;
    TRY(check_target(binder, ast->conflict, table));
    if (!relation_declared_key(table).count) return NULL;
    BoundConflict *conflict = out->conflict = ARENA_NEW(binder->arena, BoundConflict, 0);
    if (!ast->assignments.count) return NULL;
    if (table->append_only)
        return error_at(ast->conflict->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "cannot update append-only table \"%s\"", table->name);

    Scope scope = {0};
    scope_add_row(binder, table, ast->alias.text ? ast->alias.text : table->name, 0, &scope);
    scope_add_row(binder, table, "excluded", table->n_columns, &scope);
    ExprVec row = empty_row(binder->arena, table);
    TRY(bind_assignments(binder, ast, table, &scope, row));
    for (size_t i = 0; i < row.count; i++)
        if (!row.items[i]) row.items[i] = scope.columns.items[i].value;
    conflict->update = (Projection){row, binder->context->eval};
    if (!ast->where) return NULL;
    return bind_condition(binder, &(Clause){"WHERE", &scope}, ast->where, &conflict->condition);
}

/* The condition that a scan's key is these values. */
static Error *build_key_match(Binder *binder, const Rel *scan, ExprVec values, Expr **out) {
    ColumnList key = relation_declared_key(scan->scan.relation);
    ExprVec equalities = {0};
    for (size_t i = 0; i < values.count; i++) {
        Expr *column = rel_column(binder->plan, scan, key.items[i]), *equality;
        TRY(build_call(binder, 0, "=", EXPRS(binder, column, values.items[i]), &equality));
        arena_push(binder->arena, &equalities, equality);
    }
    *out = build_junction(binder, EXPR_AND, equalities);
    return NULL;
}

static Error *seek_keys(Binder *binder, const Pb__Relation *table, const Chunk *keys, Rel **out) {
    RelVec seeks = {0};
    for (size_t row = 0; row < keys->rows; row++) {
        ExprVec values = {0};
        for (size_t i = 0; i < keys->width; i++) {
            const Column *column = keys->columns[i];
            arena_push(binder->arena, &values,
                       expr_constant(binder->arena, column->type, column_get(column, row)));
        }
        Rel *scan = rel_scan(binder->plan, table, 0);
        Expr *condition;
        TRY(build_key_match(binder, scan, values, &condition));
        arena_push(binder->arena, &seeks, rel_filter(binder->plan, scan, condition));
    }
    *out = seeks.count == 1 ? seeks.items[0] : rel_union(binder->plan, seeks);
    return NULL;
}

static Error *join_keys(Binder *binder, const Pb__Relation *table, ChunkVec keys, Rel **out) {
    ColumnList key = relation_declared_key(table);
    Schema schema = {ARENA_ARRAY(binder->arena, const Type *, key.count), key.count};
    const char **names = ARENA_ARRAY(binder->arena, const char *, key.count);
    for (size_t i = 0; i < key.count; i++) {
        schema.types[i] = type_by_id(table->columns[key.items[i]]->type);
        names[i] = table->columns[key.items[i]]->name;
    }
    Rel *scan = rel_scan(binder->plan, table, 0);
    Output rows = output_of_rel(binder, scan);
    Rel *wanted = rel_values(binder->plan, schema, names, keys);
    Expr *condition;
    TRY(build_key_match(binder, scan, output_of_rel(binder, wanted).values, &condition));
    rows.rel = rel_join(binder->plan, JOIN_INNER, scan, wanted, condition, false);
    return output_project(binder, &rows, out);
}

static bool has_nulls(ChunkVec keys) {
    VEC_EACH (chunk, &keys) {
        for (size_t i = 0; i < (*chunk)->width; i++) {
            const bool *nulls = (*chunk)->columns[i]->nulls;
            if (nulls && memchr(nulls, true, (*chunk)->rows)) return true;
        }
    }
    return false;
}

/* NULL is a key like any other, but no equality finds it. */
static Error *add_null_keys(Binder *binder, const Pb__Relation *table, Rel **found) {
    ColumnList key = relation_declared_key(table);
    Rel *scan = rel_scan(binder->plan, table, 0);
    ExprVec tests = {0};
    for (size_t i = 0; i < key.count; i++) {
        Expr *test;
        TRY(build_call(binder, 0, "is_null",
                       EXPRS(binder, rel_column(binder->plan, scan, key.items[i])), &test));
        arena_push(binder->arena, &tests, test);
    }
    RelVec both = {0};
    arena_push(binder->arena, &both, *found);
    arena_push(binder->arena, &both,
               rel_filter(binder->plan, scan, build_junction(binder, EXPR_OR, tests)));
    *found = rel_union(binder->plan, both);
    return NULL;
}

Error *bind_key_lookup(const BindContext *context, const Pb__Relation *table, ChunkVec keys,
                       BoundQuery *out) {
    *out = (BoundQuery){0};
    Binder binder = binder_new(context, &out->reads, &out->held);
    out->plan = binder.plan;
    binder_note_read(&binder, table);
    if (keys.count == 1 && keys.items[0]->rows <= SOUGHT_KEYS_MAX)
        TRY(seek_keys(&binder, table, keys.items[0], &out->rel));
    else
        TRY(join_keys(&binder, table, keys, &out->rel));
    return has_nulls(keys) ? add_null_keys(&binder, table, &out->rel) : NULL;
}
