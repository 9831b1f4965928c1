/* Queries as a whole: WITH and set operations. */
#include "common/map.h"
#include "frontend/binder/binding.h"

/* The queries of one WITH that can be named at some place. */
typedef struct WithScope {
    const AstCte *ctes;
    size_t count;
    bool *is_used;
    const OuterScope *outer; // as at the definition
    const struct WithScope *next;
} WithScope;

Output output_of_rel(Binder *binder, Rel *rel) {
    Output output = {.rel = rel};
    VEC_EACH (column, &rel->columns) {
        arena_push(binder->arena, &output.values, plan_column(binder->plan, *column));
        arena_push(binder->arena, &output.names, plan_column_name(binder->plan, *column));
    }
    return output;
}

Error *output_project(Binder *binder, Output *output, Rel **out) {
    VEC_EACH (value, &output->values) TRY(coerce_untyped(binder, value));
    *out = rel_project(binder->plan, output->rel, output->values, output->names.items);
    return NULL;
}

Error *output_distinct(Binder *binder, Output *output) {
    VEC_EACH (value, &output->values) TRY(coerce_untyped(binder, value));
    output->rel = rel_aggregate(binder->plan, output->rel, output->values, (RelCallVec){0});
    output->values = output_of_rel(binder, output->rel).values;
    return NULL;
}

Error *with_open(Binder *binder, const AstWith *with) {
    if (!with->ctes.count) return NULL;
    if (with->recursive)
        return error_unsupported(with->ctes.items[0].name.position, "WITH RECURSIVE");
    AUTO(map_fini) Map seen = MAP_OF(bool);
    VEC_EACH (cte, &with->ctes) {
        if (!cte->query) return error_unsupported(cte->name.position, "AS CHANGELOG");
        if (map_get(&seen, str_of(cte->name.text))) {
            return error_at(cte->name.position, SQLSTATE_DUPLICATE_ALIAS,
                            "WITH query name \"%s\" specified more than once", cte->name.text);
        }
        *(bool *)map_put(&seen, str_of(cte->name.text)) = true;
    }
    binder->with =
        ARENA_NEW(binder->arena, WithScope, with->ctes.items, with->ctes.count,
                  ARENA_ARRAY(binder->arena, bool, with->ctes.count), binder->outer, binder->with);
    return NULL;
}

/* Binds it as at its definition, where only the queries before it can be named. */
static Error *bind_cte(Binder *binder, const WithScope *scope, size_t index, Input *out) {
    const AstCte *cte = &scope->ctes[index];
    const WithScope *with_at_use = binder->with;
    const OuterScope *outer_at_use = binder->outer;
    scope->is_used[index] = true;
    binder->with = ARENA_NEW(binder->arena, WithScope, scope->ctes, index, scope->is_used,
                             scope->outer, scope->next);
    binder->outer = scope->outer;
    Output output;
    Rel *rel;
    TRY(bind_output(binder, cte->query, &output));
    TRY(output_project(binder, &output, &rel));
    binder->with = with_at_use;
    binder->outer = outer_at_use;
    *out = input_of_rel(binder, rel);
    return scope_rename(binder, &out->scope, cte->name.text, cte->columns);
}

Error *with_close(Binder *binder, const AstWith *with) {
    if (!with->ctes.count) return NULL;
    const WithScope *scope = binder->with;
    // Mistakes count, and parameters get their types, also in a query that nothing uses.
    for (size_t i = scope->count; i-- > 0;) {
        Input unused;
        if (!scope->is_used[i]) TRY(bind_cte(binder, scope, i, &unused));
    }
    binder->with = scope->next;
    return NULL;
}

Error *with_bind(Binder *binder, const char *name, Input *out) {
    *out = (Input){0};
    for (const WithScope *scope = binder->with; scope; scope = scope->next)
        for (size_t i = scope->count; i-- > 0;)
            if (names_equal(scope->ctes[i].name.text, name)) return bind_cte(binder, scope, i, out);
    return NULL;
}

/* Casts each column of the outputs to one type. */
static Error *align_outputs(Binder *binder, int position, Output *outputs, size_t count) {
    ExprVec values = {ARENA_ARRAY(binder->arena, Expr *, count), count, count};
    for (size_t column = 0; column < outputs[0].values.count; column++) {
        for (size_t i = 0; i < count; i++) values.items[i] = outputs[i].values.items[column];
        TRY(coerce_alike(binder, position, "UNION", values));
        for (size_t i = 0; i < count; i++) outputs[i].values.items[column] = values.items[i];
    }
    return NULL;
}

static Error *bind_union(Binder *binder, const AstQuery *query, Output *out) {
    if (query->corresponding) return error_unsupported(query->position, "CORRESPONDING");
    size_t count = query->operands.count;
    Output *outputs = ARENA_ARRAY(binder->arena, Output, count);
    for (size_t i = 0; i < count; i++) {
        TRY(bind_output(binder, query->operands.items[i], &outputs[i]));
        if (outputs[i].values.count == outputs[0].values.count) continue;
        return error_at(query->operands.items[i]->position, SQLSTATE_SYNTAX_ERROR,
                        "each UNION query must have the same number of columns");
    }
    if (!outputs[0].values.count)
        return error_unsupported(query->position, "UNION without columns");
    TRY(align_outputs(binder, query->position, outputs, count));
    RelVec inputs = {ARENA_ARRAY(binder->arena, Rel *, count), count, count};
    for (size_t i = 0; i < count; i++) TRY(output_project(binder, &outputs[i], &inputs.items[i]));
    *out = output_of_rel(binder, rel_union(binder->plan, inputs));
    out->rel->position = query->position;
    return query->all ? NULL : output_distinct(binder, out);
}

/* ORDER BY behind anything but a SELECT, where it sees the result's columns only. */
static Error *order_result(Binder *binder, const AstQuery *query, Output *output) {
    AstOrderVec order = query->order;
    if (!order.count) return NULL;
    Rel *rel;
    TRY(output_project(binder, output, &rel));
    *output = output_of_rel(binder, rel);
    Input result = input_of_rel(binder, rel);
    SortKeyVec keys = {0};
    TRY(bind_order(binder, &(Clause){"ORDER BY", &result.scope}, order, output, &keys));
    for (size_t i = 0; query->kind == QUERY_UNION && i < keys.count; i++) {
        if (keys.items[i].value < output->names.count) continue;
        return error_hint(error_at(order.items[i].value->position,
                                   SQLSTATE_INVALID_COLUMN_REFERENCE,
                                   "ORDER BY of a UNION takes only the result's columns"),
                          "Move the UNION into a FROM clause.");
    }
    output_sort(binder, output, keys);
    return NULL;
}

/* All but WITH, LIMIT and OFFSET. */
static Error *bind_body(Binder *binder, const AstQuery *query, Output *out) {
    switch (query->kind) {
    case QUERY_SELECT:
        return bind_select(binder, query, out);
    case QUERY_VALUES:
        TRY(bind_values(binder, query, out));
        break;
    case QUERY_NESTED:
        TRY(bind_output(binder, query->operands.items[0], out));
        break;
    case QUERY_UNION:
        TRY(bind_union(binder, query, out));
        break;
    default:
        return error_unsupported(query->position,
                                 query->kind == QUERY_EXCEPT ? "EXCEPT" : "INTERSECT");
    }
    return order_result(binder, query, out);
}

Error *bind_output(Binder *binder, const AstQuery *query, Output *out) {
    TRY(binder_descend(binder, query->position));
    TRY(with_open(binder, &query->with));
    TRY(bind_body(binder, query, out));
    TRY(bind_limits(binder, query, out));
    TRY(with_close(binder, &query->with));
    binder_ascend(binder);
    return NULL;
}
