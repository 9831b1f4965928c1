#include "frontend/plan/rel_class.h"

#include "frontend/plan/fold.h"

static const RelClass *const classes[REL_KIND_COUNT] = {
    [REL_SCAN] = &scan_class,           [REL_VALUES] = &values_class,
    [REL_SERIES] = &series_class,       [REL_FILTER] = &filter_class,
    [REL_PROJECT] = &project_class,     [REL_HOP] = &hop_class,
    [REL_AGGREGATE] = &aggregate_class, [REL_JOIN] = &join_class,
    [REL_UNION] = &union_class,         [REL_SORT] = &sort_class,
    [REL_LIMIT] = &limit_class,         [REL_GATE] = &gate_class,
    [REL_UNNEST] = &unnest_class,
};

Error *rel_normalize(Planner *planner, Rel **rel) {
    if (++planner->depth > PLAN_DEPTH_MAX) {
        return error_new(SQLSTATE_STATEMENT_TOO_COMPLEX,
                         "query has more than %d steps on top of each other", PLAN_DEPTH_MAX);
    }
    VEC_EACH (input, &(*rel)->inputs) TRY(rel_normalize(planner, input));
    planner->depth--;
    TRY(classes[(*rel)->kind]->normalize(planner, rel));
    rel_update_visible(planner, *rel);
    return NULL;
}

Rel *rel_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    const RelClass *class = classes[rel->kind];
    if (class->push_filters) return class->push_filters(planner, rel, conjuncts);
    VEC_EACH (input, &rel->inputs) *input = rel_push_filters(planner, *input, (ExprVec){0});
    return filter_place(planner, rel, conjuncts);
}

Error *rel_derive(Planner *planner, Rel *rel) {
    VEC_EACH (input, &rel->inputs) TRY(rel_derive(planner, *input));
    if (rel->inputs.count) rel->properties = rel_input(rel)->properties;
    if (classes[rel->kind]->derive) TRY(classes[rel->kind]->derive(planner, rel));
    if (!planner->is_job) rel->properties.append_only = true;
    return NULL;
}

Error *rel_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    TRY(classes[rel->kind]->lower(planner, rel, needed, out));
    (*out)->watermarks = rel->properties.watermarks;
    return NULL;
}

Rel *rel_above(Planner *planner, RelKind kind, Rel *input) {
    Rel *rel = ARENA_NEW(planner->arena, Rel, .kind = kind);
    arena_push(planner->arena, &rel->inputs, input);
    rel_update_visible(planner, rel);
    return rel;
}

void rel_update_visible(Planner *planner, Rel *rel) {
    rel->visible = set_of_list(planner->arena, rel->columns);
    if (classes[rel->kind]->hides_input) return;
    VEC_EACH (input, &rel->inputs) set_add_set(planner->arena, &rel->visible, (*input)->visible);
}

Expr *planner_normalize_expr(Planner *planner, Expr *expr) {
    if (!expr) return NULL;
    return fold(planner->plan, expr_substitute(planner->arena, expr, planner->aliases.items),
                planner->now);
}

Error *planner_check_repeatable(const Planner *planner, const Rel *rel, const Expr *expr) {
    if (!planner->is_job || !expr) return NULL;
    if (reads_now(expr)) {
        Error *error = error_at(rel->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "this use of now() is not supported in a streaming query");
        return error_hint(
            error,
            "In WHERE, HAVING or the ON of an inner join, compare a time with an expression that "
            "rises with now(), as in ts > now() - INTERVAL '1 hour'; an OR may hold one such term. "
            "For the time at which a row came in, give its table a column AS proctime().");
    }
    if (is_volatile(expr) && !rel->properties.append_only) {
        Error *error = error_at(rel->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "a volatile function is not supported in a streaming query over "
                                "rows that can be updated or deleted");
        return error_hint(error, "Its result could not be retracted. Store the value in the table, "
                                 "or make the table APPEND ONLY.");
    }
    return NULL;
}
