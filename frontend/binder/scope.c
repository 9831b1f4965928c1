/* The names of columns. */
#include "common/spelling.h"
#include "frontend/binder/binding.h"

static bool has_table(const Scope *scope, const char *table) {
    VEC_EACH (name, &scope->tables) {
        if (names_equal(*name, table)) return true;
    }
    return false;
}

static bool is_under(const ScopeColumn *column, const char *table) {
    return table ? names_equal(column->table, table) : !column->merged;
}

Error *scope_find(const Scope *scope, const char *table, Name name, const ScopeColumn **out) {
    *out = NULL;
    VEC_EACH (column, &scope->columns) {
        if (!names_equal(column->name, name.text) || !is_under(column, table)) continue;
        if (!*out) {
            *out = column;
            continue;
        }
        Error *error = error_at(name.position, SQLSTATE_AMBIGUOUS_COLUMN,
                                "column reference \"%s\" is ambiguous", name.text);
        if (!column->table || !(*out)->table || names_equal(column->table, (*out)->table))
            return error;
        return error_hint(error, "Write %s.%s or %s.%s.", (*out)->table, name.text, column->table,
                          name.text);
    }
    return NULL;
}

/* The table among the first `count` parts of a path, or NULL if there are none. */
static Error *find_qualifier(const Ast *ast, size_t count, const char **out) {
    const Name *parts = ast->path->items;
    if (count > 3) {
        return error_at(ast->position, SQLSTATE_SYNTAX_ERROR,
                        "improper qualified name (too many dotted names)");
    }
    *out = count ? parts[count - 1].text : NULL;
    if (count < 2 || is_system_schema(parts[count - 2].text)) return NULL;
    return check_user_schema(&(QualifiedName){count > 2 ? parts[0].text : NULL,
                                              parts[count - 2].text, *out, ast->position});
}

static Error *missing_table(const Scope *scope, const char *table, int position) {
    Error *error = error_at(position, SQLSTATE_UNDEFINED_TABLE,
                            "missing FROM-clause entry for table \"%s\"", table);
    Spelling spelling = {.typed = table, .best = NULL};
    VEC_EACH (name, &scope->tables) spelling_offer(&spelling, *name);
    const char *meant = scope->tables.count == 1 ? scope->tables.items[0] : spelling.best;
    return meant ? error_hint(error, "Perhaps you meant \"%s\".", meant) : error;
}

static Error *missing_column(const Scope *scope, const char *table, Name name) {
    if (table && !has_table(scope, table)) return missing_table(scope, table, name.position);
    if (!table && has_table(scope, name.text))
        return error_unsupported(name.position, "a reference to a whole row");
    Error *error = table ? error_at(name.position, SQLSTATE_UNDEFINED_COLUMN,
                                    "column %s.%s does not exist", table, name.text)
                         : error_at(name.position, SQLSTATE_UNDEFINED_COLUMN,
                                    "column \"%s\" does not exist", name.text);
    Spelling spelling = {.typed = name.text};
    VEC_EACH (column, &scope->columns) spelling_offer(&spelling, column->name);
    VEC_EACH (column, &scope->columns) {
        if (column->name != spelling.best) continue;
        return error_hint(error, "Perhaps you meant to reference the column \"%s%s%s\".",
                          column->table ? column->table : "", column->table ? "." : "",
                          column->name);
    }
    return error;
}

Error *scope_resolve(const Binder *binder, const Scope *scope, const Ast *column,
                     const ScopeColumn **out) {
    static const Scope empty;
    if (!scope) scope = &empty;
    const char *table = NULL;
    TRY(find_qualifier(column, column->path->count - 1, &table));
    Name name = {vec_last(column->path).text, column->position};
    TRY(scope_find(scope, table, name, out));
    if (*out) return NULL;
    for (const OuterScope *outer = binder->outer; outer; outer = outer->next) {
        TRY(scope_find(outer->scope, table, name, out));
        if (*out)
            return error_unsupported(name.position, "a lateral reference to another item of FROM");
    }
    return missing_column(scope, table, name);
}

/* Marks the columns that EXCEPT lists. */
static Error *find_exceptions(Binder *binder, const Scope *scope, const Ast *star,
                              bool *is_left_out) {
    VEC_EACH (item, &star->arguments) {
        if ((*item)->kind != AST_COLUMN)
            return error_at((*item)->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                            "EXCEPT takes only names of columns");
        const ScopeColumn *column;
        TRY(scope_resolve(binder, scope, *item, &column));
        if (is_left_out[column - scope->columns.items]) {
            return error_at((*item)->position, SQLSTATE_DUPLICATE_COLUMN,
                            "column \"%s\" specified more than once", vec_last((*item)->path).text);
        }
        is_left_out[column - scope->columns.items] = true;
    }
    return NULL;
}

Error *scope_expand(Binder *binder, const Scope *scope, const Ast *star, Output *output) {
    const char *table = NULL;
    TRY(find_qualifier(star, star->path->count, &table));
    if (table && !has_table(scope, table)) return missing_table(scope, table, star->position);
    bool *is_left_out = ARENA_ARRAY(binder->arena, bool, scope->columns.count);
    TRY(find_exceptions(binder, scope, star, is_left_out));
    for (size_t i = 0; i < scope->columns.count; i++) {
        const ScopeColumn *column = &scope->columns.items[i];
        if (column->hidden || is_left_out[i] || !is_under(column, table)) continue;
        arena_push(binder->arena, &output->values, column->value);
        arena_push(binder->arena, &output->names, column->name);
    }
    return binder_grow(binder, scope->columns.count, star->position);
}

Error *scope_rename(Binder *binder, Scope *scope, const char *table, AstNameVec columns) {
    size_t kept = 0, shown = 0;
    for (size_t i = 0; i < scope->columns.count; i++) {
        ScopeColumn column = scope->columns.items[i];
        if (column.merged) continue;
        column.table = table;
        if (!column.hidden && shown++ < columns.count) column.name = columns.items[shown - 1].text;
        scope->columns.items[kept++] = column;
    }
    scope->columns.count = kept;
    scope->tables.count = 0;
    if (table) arena_push(binder->arena, &scope->tables, table);
    if (shown >= columns.count) return NULL;
    return error_at(columns.items[shown].position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "table \"%s\" has %zu columns available but %zu columns specified", table,
                    shown, columns.count);
}

Error *scope_of_relation(Binder *binder, const Pb__Relation *relation, const Rel *scan,
                         Scope *out) {
    *out = (Scope){0};
    vec_reserve_in(binder->arena, &out->columns, relation->n_columns);
    arena_push(binder->arena, &out->tables, relation->name);
    for (size_t i = 0; i < relation->n_columns; i++) {
        const Pb__ColumnDef *column = relation->columns[i];
        // A view's hidden columns are the planner's own.
        if (column->hidden && relation->kind != PB__RELATION__KIND__TABLE) continue;
        Expr *value = rel_column(binder->plan, scan, i);
        // No write has fitted a source's values to their columns.
        if (relation->source) TRY(fit_to_type(binder, column_type(column), &value));
        arena_push(binder->arena, &out->columns,
                   (ScopeColumn){relation->name, column->name, value, column->hidden});
    }
    return NULL;
}

Input input_of_rel(Binder *binder, Rel *rel) {
    Input input = {.rel = rel};
    VEC_EACH (column, &rel->columns) {
        arena_push(binder->arena, &input.scope.columns,
                   (ScopeColumn){.name = plan_column_name(binder->plan, *column),
                                 .value = plan_column(binder->plan, *column)});
    }
    return input;
}
