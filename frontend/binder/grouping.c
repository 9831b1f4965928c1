/* Aggregates and GROUP BY. */
#include "frontend/binder/binding.h"

static bool calls_equal(const RelCall *a, const RelCall *b) {
    if (a->function != b->function || a->distinct != b->distinct ||
        a->arguments.count != b->arguments.count)
        return false;
    for (size_t i = 0; i < a->arguments.count; i++)
        if (!expr_equal(a->arguments.items[i], b->arguments.items[i])) return false;
    return a->filter && b->filter ? expr_equal(a->filter, b->filter) : a->filter == b->filter;
}

Error *build_aggregate_call(Binder *binder, const char *name, ExprVec arguments, RelCall *out) {
    ExprVec given = exprs_of(binder, arguments.items, arguments.count);
    *out = (RelCall){.arguments = arguments};
    TRY(aggregate_resolve(binder->arena, binder->zone, name, arguments, &out->function,
                          &out->type));
    for (size_t i = 0; i < given.count; i++)
        infer_parameter(binder, given.items[i], arguments.items[i]->type);
    return NULL;
}

static Error *check_aggregate(const Clause *clause, const Ast *ast) {
    if (clause->in_aggregate)
        return error_at(ast->position, SQLSTATE_GROUPING_ERROR,
                        "aggregate function calls cannot be nested");
    if (!clause->grouping)
        return error_at(ast->position, SQLSTATE_GROUPING_ERROR,
                        "aggregate functions are not allowed in %s", clause->name);
    if (ast->call->order.count && !names_equal(ast->text, "array_agg"))
        return error_unsupported(ast->position, "ORDER BY in an aggregate");
    if (ast->call->ignores_nulls) return error_unsupported(ast->position, "IGNORE NULLS");
    return NULL;
}

static Error *bind_plain_aggregate(Binder *binder, const Clause *clause, const Ast *ast,
                                   RelCall *out) {
    ExprVec arguments;
    TRY(bind_exprs(binder, clause, ast->arguments, &arguments));
    TRY(error_locate(build_aggregate_call(binder, ast->text, arguments, out), ast->position));
    out->distinct = ast->call->distinct;
    return NULL;
}

Error *bind_aggregate(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    TRY(check_aggregate(clause, ast));
    Clause inner = {"an aggregate", clause->scope, .in_aggregate = true};
    RelCall call;
    TRY((names_equal(ast->text, "array_agg") ? bind_array_agg
                                             : bind_plain_aggregate)(binder, &inner, ast, &call));
    if (ast->call->filter)
        TRY(bind_condition(binder, &(Clause){"FILTER", clause->scope}, ast->call->filter,
                           &call.filter));

    Grouping *grouping = clause->grouping;
    size_t index = 0;
    while (index < grouping->calls.count && !calls_equal(&grouping->calls.items[index], &call))
        index++;
    if (index == COLUMNS_MAX)
        return error_at(ast->position, SQLSTATE_TOO_MANY_COLUMNS,
                        "a query can have at most %d aggregates", COLUMNS_MAX);
    if (index == grouping->calls.count) {
        arena_push(binder->arena, &grouping->calls, call);
        arena_push(binder->arena, &grouping->stand_ins,
                   plan_add_column(binder->plan, ast->text, call.type));
    }
    *out = plan_column(binder->plan, grouping->stand_ins.items[index]);
    return NULL;
}

/* The call that `value` stands for, or SIZE_MAX. */
static size_t find_call(const Grouping *grouping, const Expr *value) {
    for (size_t i = 0; value->kind == EXPR_COLUMN && i < grouping->stand_ins.count; i++)
        if (grouping->stand_ins.items[i] == value->column) return i;
    return SIZE_MAX;
}

static size_t find_key(const Grouping *grouping, const Expr *value) {
    for (size_t i = 0; i < grouping->keys.count; i++)
        if (expr_equal(grouping->keys.items[i], value)) return i;
    return SIZE_MAX;
}

static bool reads_call(const Grouping *grouping, const Expr *value) {
    VEC_EACH (argument, &value->arguments) {
        if (reads_call(grouping, *argument)) return true;
    }
    return find_call(grouping, value) != SIZE_MAX;
}

Error *grouping_add_key(Binder *binder, Grouping *grouping, int position, Expr *key) {
    if (reads_call(grouping, key))
        return error_at(position, SQLSTATE_GROUPING_ERROR,
                        "aggregate functions are not allowed in GROUP BY");
    TRY(coerce_untyped(binder, &key));
    if (find_key(grouping, key) == SIZE_MAX) arena_push(binder->arena, &grouping->keys, key);
    if (grouping->keys.count <= COLUMNS_MAX) return NULL;
    return error_at(position, SQLSTATE_TOO_MANY_COLUMNS, "GROUP BY can have at most %d entries",
                    COLUMNS_MAX);
}

static bool groups_by_key_of(const Binder *binder, const Grouping *grouping, const Rel *scan) {
    ColumnList key = relation_declared_key(scan->scan.relation);
    for (size_t i = 0; i < key.count; i++)
        if (find_key(grouping, rel_column(binder->plan, scan, key.items[i])) == SIZE_MAX)
            return false;
    // The scan of late rows has more columns, and may have a key many times.
    return key.count && scan->columns.count == scan->scan.relation->n_columns;
}

Error *grouping_add_dependent_keys(Binder *binder, Grouping *grouping, const Rel *input,
                                   IndexVec used) {
    if (input->kind == REL_FILTER || input->kind == REL_JOIN) {
        // A temporal join finds different rows under one key as time goes by.
        size_t count = input->kind == REL_JOIN && !input->join.is_temporal ? 2 : 1;
        for (size_t i = 0; i < count; i++)
            TRY(grouping_add_dependent_keys(binder, grouping, input->inputs.items[i], used));
    }
    if (input->kind != REL_SCAN || !groups_by_key_of(binder, grouping, input)) return NULL;
    VEC_EACH (column, &input->columns)
        VEC_EACH (wanted, &used)
            if (*wanted == *column)
                TRY(grouping_add_key(binder, grouping, input->position,
                                     plan_column(binder->plan, *column)));
    return NULL;
}

static Error *ungrouped_column(const Binder *binder, const Grouping *grouping, const Expr *value) {
    const char *table = NULL, *name = plan_column_name(binder->plan, value->column);
    int position = 0;
    VEC_EACH (use, &grouping->uses) {
        if (position || use->column->value != value) continue;
        table = use->column->table;
        name = use->column->name;
        position = use->position;
    }
    return error_at(
        position, SQLSTATE_GROUPING_ERROR,
        "column \"%s%s%s\" must appear in the GROUP BY clause or be used in an aggregate function",
        table ? table : "", table ? "." : "", name);
}

Error *grouping_apply(Binder *binder, const Grouping *grouping, const Rel *aggregate,
                      Expr **value) {
    const Expr *old = *value;
    if (old->kind == EXPR_CONSTANT) return NULL;
    size_t call = find_call(grouping, old);
    size_t position = call == SIZE_MAX ? find_key(grouping, old) : grouping->keys.count + call;
    if (position != SIZE_MAX) {
        *value = rel_column(binder->plan, aggregate, position);
        return NULL;
    }
    if (old->kind == EXPR_COLUMN) return ungrouped_column(binder, grouping, old);
    Expr *copy = *value = arena_copy(binder->arena, old, sizeof *old);
    copy->arguments = exprs_of(binder, old->arguments.items, old->arguments.count);
    VEC_EACH (argument, &copy->arguments)
        TRY(grouping_apply(binder, grouping, aggregate, argument));
    return NULL;
}
