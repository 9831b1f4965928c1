/* Unnest gives each row once for each element of an array. */
#include "frontend/plan/rel_class.h"

enum { NEW_COLUMNS = 2 }; // the element and its position
static const double ELEMENTS_PER_ROW = 4;

static Error *unnest_normalize(Planner *planner, Rel **out) {
    Rel *rel = *out;
    rel->columns = (IndexVec){rel->columns.items + rel->columns.count - NEW_COLUMNS, NEW_COLUMNS};
    rel->unnest.array = planner_normalize_expr(planner, rel->unnest.array);
    return NULL;
}

static bool unnest_passes(UNUSED const Planner *planner, const Rel *rel, const Expr *conjunct) {
    return reads_only(conjunct, rel_input(rel)->visible) && !is_volatile(conjunct);
}

static Rel *unnest_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    return filter_push_through(planner, rel, conjuncts, unnest_passes);
}

static Error *unnest_derive(Planner *planner, Rel *rel) {
    Properties *properties = &rel->properties;
    IndexVec position = {rel->columns.items + 1, 1};
    if (properties->has_key)
        properties->key = list_merge(planner->arena, properties->key, position);
    properties->rows *= ELEMENTS_PER_ROW;
    return planner_check_repeatable(planner, rel, rel->unnest.array);
}

static Error *unnest_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    ColumnSet read = set_copy(planner->arena, needed);
    set_add_reads(planner->arena, &read, rel->unnest.array);
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), read, &input));

    IndexVec kept = set_select(planner->arena, needed, input->columns);
    *out = NODE_NEW(planner->plan, UNNEST, input, list_merge(planner->arena, kept, rel->columns));
    Pb__Unnest *unnest = (*out)->proto->unnest;
    unnest->array = expr_over(planner->plan, input->columns, rel->unnest.array);
    unnest->keeps_empty = rel->unnest.keeps_empty;
    SET_POSITIONS(planner->arena, unnest, columns, input->columns, kept);
    return NULL;
}

const RelClass unnest_class = {
    .normalize = unnest_normalize,
    .push_filters = unnest_push_filters,
    .derive = unnest_derive,
    .lower = unnest_lower,
};
