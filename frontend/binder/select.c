/* SELECT, clause by clause. */
#include "frontend/binder/binding.h"

/* The name that an expression lends its column, or NULL. */
static const char *own_name(const Ast *ast) {
    switch (ast->kind) {
    case AST_COLUMN:
        return vec_last(ast->path).text;
    case AST_CALL:
        return ast->text;
    case AST_ARRAY:
        return "array";
    case AST_SUBSCRIPT:
    case AST_SLICE:
    case AST_CAST:
    case AST_COLLATE:
        return own_name(ast->arguments.items[0]);
    case AST_CASE:
    case AST_SIMPLE_CASE:
        return own_name(vec_last(&ast->arguments));
    default:
        return NULL;
    }
}

static const char *column_name(const AstItem *item) {
    const Ast *ast = item->value;
    const char *name = item->alias.text ? item->alias.text : own_name(ast);
    if (name) return name;
    if (ast->kind == AST_CAST)
        return (ast->type->kind == AST_TYPE_ARRAY ? ast->type->members.items[0] : ast->type)->name;
    return ast->kind == AST_CASE || ast->kind == AST_SIMPLE_CASE ? "case" : "?column?";
}

static Error *bind_item(Binder *binder, const Clause *clause, bool has_from, const AstItem *item,
                        Output *output) {
    const Ast *ast = item->value;
    if (ast->kind == AST_STAR) {
        if (has_from) return scope_expand(binder, clause->scope, ast, output);
        return error_at(ast->position, SQLSTATE_SYNTAX_ERROR,
                        "SELECT * with no tables specified is not valid");
    }
    Expr *value;
    TRY(bind_expr(binder, clause, ast, &value));
    arena_push(binder->arena, &output->values, value);
    arena_push(binder->arena, &output->names, column_name(item));
    return NULL;
}

Error *bind_item_list(Binder *binder, const Clause *clause, AstItemVec items, bool has_from,
                      Output *output) {
    VEC_EACH (item, &items) {
        TRY(bind_item(binder, clause, has_from, item, output));
        if (output->values.count <= COLUMNS_MAX) continue;
        return error_at(item->value->position, SQLSTATE_TOO_MANY_COLUMNS,
                        "target lists can have at most %d entries", COLUMNS_MAX);
    }
    return NULL;
}

static Error *bind_items(Binder *binder, const Clause *clause, const AstQuery *query,
                         Output *output) {
    TRY(bind_item_list(binder, clause, query->select->items, query->select->from != NULL, output));
    if (output->values.count || !query->select->items.count) return NULL;
    return error_at(query->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                    "the select list has no columns");
}

static Rel *filter_at(Binder *binder, Rel *input, Expr *condition, const Ast *ast) {
    Rel *filter = rel_filter(binder->plan, input, condition);
    filter->position = ast->position;
    return filter;
}

Error *bind_where(Binder *binder, const Ast *where, Input *input) {
    if (!where) return NULL;
    Expr *condition;
    TRY(bind_condition(binder, &(Clause){"WHERE", &input->scope}, where, &condition));
    input->rel = filter_at(binder, input->rel, condition, where);
    return NULL;
}

static Error *bind_group_item(Binder *binder, const Scope *scope, const Ast *ast,
                              const Output *output, Grouping *grouping) {
    if (ast->kind == AST_ROW) {
        VEC_EACH (field, &ast->arguments)
            TRY(bind_group_item(binder, scope, *field, output, grouping));
        return NULL;
    }
    // Unlike in ORDER BY, a column of the input goes before an alias.
    const ScopeColumn *column = NULL;
    if (ast->kind == AST_COLUMN && ast->path->count == 1)
        TRY(scope_find(scope, NULL, ast->path->items[0], &column));
    size_t place;
    TRY(find_output(output, "GROUP BY", ast, !column, &place));
    Expr *key = place == SIZE_MAX ? NULL : output->values.items[place];
    if (!key) TRY(bind_expr(binder, &(Clause){"GROUP BY", scope}, ast, &key));
    return grouping_add_key(binder, grouping, ast->position, key);
}

/* GROUP BY and HAVING, once every other use of an aggregate has been bound. */
static Error *bind_aggregation(Binder *binder, const AstQuery *query, const Scope *scope,
                               Grouping *grouping, Output *output) {
    const AstSelect *select = query->select;
    Expr *having = NULL;
    if (select->having)
        TRY(bind_condition(binder, &(Clause){"HAVING", scope, grouping}, select->having, &having));
    VEC_EACH (item, &select->group) TRY(bind_group_item(binder, scope, *item, output, grouping));
    IndexVec used = {0};
    VEC_EACH (value, &output->values) expr_list_columns(binder->arena, *value, &used);
    if (having) expr_list_columns(binder->arena, having, &used);
    TRY(grouping_add_dependent_keys(binder, grouping, output->rel, used));
    Rel *aggregate = output->rel =
        rel_aggregate(binder->plan, output->rel, grouping->keys, grouping->calls);
    aggregate->position = select->group.count ? select->group.items[0]->position : query->position;
    VEC_EACH (value, &output->values) TRY(grouping_apply(binder, grouping, aggregate, value));
    if (!having) return NULL;
    TRY(grouping_apply(binder, grouping, aggregate, &having));
    output->rel = filter_at(binder, aggregate, having, select->having);
    return NULL;
}

static Error *bind_distinct(Binder *binder, const AstQuery *query, SortKeyVec keys,
                            Output *output) {
    const AstSelect *select = query->select;
    if (select->distinct_on.count)
        return error_unsupported(select->distinct_on.items[0]->position, "DISTINCT ON");
    if (!select->distinct) return NULL;
    for (size_t i = 0; i < keys.count; i++) {
        if (keys.items[i].value < output->names.count) continue;
        return error_at(query->order.items[i].value->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                        "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    }
    TRY(output_distinct(binder, output));
    output->rel->position = query->position;
    return NULL;
}

Error *bind_select(Binder *binder, const AstQuery *query, Output *out) {
    const AstSelect *select = query->select;
    Input input = {0};
    if (select->from) TRY(bind_from(binder, select->from, &input));

    *out = (Output){0};
    Grouping grouping = {0};
    Clause list = {"the select list", &input.scope, &grouping, .series = &input.rel,
                   .from = input.rel};
    TRY(bind_items(binder, &list, query, out));
    bool is_series = input.rel != list.from;
    if (!input.rel) input.rel = rel_single_row(binder->plan);
    TRY(bind_where(binder, select->where, &input));
    out->rel = input.rel;

    SortKeyVec keys = {0};
    TRY(bind_order(binder, &(Clause){"ORDER BY", &input.scope, &grouping}, query->order, out,
                   &keys));
    if (select->group.count || select->having || grouping.calls.count) {
        if (is_series)
            return error_unsupported(query->position,
                                     "a set-returning function beside an aggregate");
        TRY(bind_aggregation(binder, query, &input.scope, &grouping, out));
    }
    TRY(bind_distinct(binder, query, keys, out));
    output_sort(binder, out, keys);
    return NULL;
}
