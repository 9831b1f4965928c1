/* ORDER BY, LIMIT and OFFSET. */
#include "frontend/binder/binding.h"

#include <stdlib.h>

static Error *find_output_by_number(const Output *output, const char *clause, const Ast *ast,
                                    size_t *out) {
    char *end;
    long long number = strtoll(ast->text, &end, 10);
    if (*end)
        return error_at(ast->position, SQLSTATE_SYNTAX_ERROR, "non-integer constant in %s", clause);
    if (number < 1 || (size_t)number > output->names.count) {
        return error_at(ast->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                        "%s position %s is not in select list", clause, ast->text);
    }
    *out = number - 1;
    return NULL;
}

Error *find_output(const Output *output, const char *clause, const Ast *ast, bool by_name,
                   size_t *out) {
    *out = SIZE_MAX;
    if (ast->kind == AST_NUMBER) return find_output_by_number(output, clause, ast, out);
    if (!by_name || ast->kind != AST_COLUMN || ast->path->count > 1) return NULL;
    const char *name = ast->path->items[0].text;
    for (size_t i = 0; i < output->names.count; i++) {
        if (!names_equal(output->names.items[i], name)) continue;
        if (*out == SIZE_MAX)
            *out = i;
        else if (!expr_equal(output->values.items[*out], output->values.items[i]))
            return error_at(ast->position, SQLSTATE_AMBIGUOUS_COLUMN, "%s \"%s\" is ambiguous",
                            clause, name);
    }
    return NULL;
}

/* The place of the expression among the output's values, where it is added if need be. */
static Error *bind_sort_value(Binder *binder, const Clause *clause, const Ast *ast, Output *output,
                              size_t *out) {
    Expr *value;
    TRY(bind_expr(binder, clause, ast, &value));
    TRY(coerce_untyped(binder, &value));
    for (*out = 0; *out < output->values.count; ++*out)
        if (expr_equal(output->values.items[*out], value)) return NULL;
    arena_push(binder->arena, &output->values, value);
    return NULL;
}

Error *bind_order(Binder *binder, const Clause *clause, AstOrderVec order, Output *output,
                  SortKeyVec *keys) {
    if (order.count > COLUMNS_MAX) {
        return error_at(order.items[COLUMNS_MAX].value->position, SQLSTATE_TOO_MANY_COLUMNS,
                        "ORDER BY can have at most %d entries", COLUMNS_MAX);
    }
    VEC_EACH (item, &order) {
        SortKey key = {.descending = item->descending, .nulls_first = item->nulls_first};
        TRY(find_output(output, "ORDER BY", item->value, true, &key.value));
        if (key.value == SIZE_MAX)
            TRY(bind_sort_value(binder, clause, item->value, output, &key.value));
        arena_push(binder->arena, keys, key);
    }
    return NULL;
}

void output_sort(Binder *binder, Output *output, SortKeyVec keys) {
    if (!keys.count) return;
    // Constants order nothing, and stay behind so that they need no type yet.
    ExprVec computed = {0};
    NameVec names = {0};
    for (size_t i = 0; i < output->values.count; i++) {
        if (output->values.items[i]->kind == EXPR_CONSTANT) continue;
        arena_push(binder->arena, &computed, output->values.items[i]);
        arena_push(binder->arena, &names,
                   i < output->names.count ? output->names.items[i] : "order");
    }
    output->rel = rel_project(binder->plan, output->rel, computed, names.items);
    size_t position = 0;
    VEC_EACH (value, &output->values) {
        if ((*value)->kind != EXPR_CONSTANT)
            *value = rel_column(binder->plan, output->rel, position++);
    }
    RelOrderVec order = {0};
    VEC_EACH (key, &keys) {
        const Expr *value = output->values.items[key->value];
        if (value->kind == EXPR_COLUMN)
            arena_push(binder->arena, &order,
                       (RelOrder){value->column, key->descending, key->nulls_first});
    }
    if (order.count) output->rel = rel_sort(binder->plan, output->rel, order);
    output->values.count = output->names.count;
}

/* Leaves `count` as it is for NULL. */
static Error *bind_row_count(Binder *binder, const char *clause, const char *sqlstate,
                             const Ast *ast, uint64_t *count) {
    if (!ast) return NULL;
    Expr *value;
    TRY(bind_expr(binder, &(Clause){clause}, ast, &value));
    if (value->type && value->type != &type_bigint &&
        !cast_exists(value->type, &type_bigint, CAST_ASSIGNMENT)) {
        return error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                        "argument of %s must be type bigint, not type %s", clause,
                        value->type->name);
    }
    TRY(coerce(binder, ast->position, &type_bigint, CAST_ASSIGNMENT, &value));
    TRY(evaluate(binder, clause, ast->position, &value));
    if (value->is_null) return NULL;
    if (value->value.i64 < 0)
        return error_at(ast->position, sqlstate, "%s must not be negative", clause);
    *count = value->value.i64;
    return NULL;
}

Error *bind_limits(Binder *binder, const AstQuery *query, Output *output) {
    if (query->with_ties) return error_unsupported(query->limit->position, "WITH TIES");
    uint64_t count = LIMIT_NONE, offset = 0;
    TRY(bind_row_count(binder, "LIMIT", SQLSTATE_INVALID_ROW_COUNT_IN_LIMIT, query->limit, &count));
    TRY(bind_row_count(binder, "OFFSET", SQLSTATE_INVALID_ROW_COUNT_IN_OFFSET, query->offset,
                       &offset));
    if (count == LIMIT_NONE && !offset) return NULL;
    output->rel = rel_limit(binder->plan, output->rel, offset, count);
    output->rel->position = (query->limit ? query->limit : query->offset)->position;
    return NULL;
}
