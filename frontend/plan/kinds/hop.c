/* HOP gives each row once for each of its windows. */
#include "frontend/plan/rel_class.h"

enum { WINDOW_COLUMNS = 2 }; // window_start and window_end
static const double WINDOWS_PER_ROW = 4;

static Error *hop_normalize(Planner *planner, Rel **rel) {
    Rel *hop = *rel;
    IndexVec bounds = {hop->columns.items + hop->columns.count - WINDOW_COLUMNS, WINDOW_COLUMNS};
    hop->columns = bounds;
    hop->hop.time = planner_alias(planner, hop->hop.time);
    hop->hop.slide = planner_normalize_expr(planner, hop->hop.slide);
    hop->hop.size = planner_normalize_expr(planner, hop->hop.size);
    hop->hop.offset = planner_normalize_expr(planner, hop->hop.offset);
    return NULL;
}

static bool hop_passes(UNUSED const Planner *planner, const Rel *rel, const Expr *conjunct) {
    return reads_only(conjunct, rel_input(rel)->visible) && !is_volatile(conjunct);
}

static Rel *hop_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    return filter_push_through(planner, rel, conjuncts, hop_passes);
}

static Error *hop_derive(Planner *planner, Rel *rel) {
    Properties *properties = &rel->properties;
    IndexVec start = {rel->columns.items, 1};
    if (properties->has_key) properties->key = list_merge(planner->arena, properties->key, start);
    if (list_has(properties->watermarks, rel->hop.time)) {
        properties->watermarks = list_merge(planner->arena, properties->watermarks, rel->columns);
    }
    properties->rows *= WINDOWS_PER_ROW;
    return NULL;
}

static Error *hop_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    ColumnSet read = set_copy(planner->arena, needed);
    set_add(planner->arena, &read, rel->hop.time);
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), read, &input));

    IndexVec kept = set_select(planner->arena, needed, input->columns);
    *out = NODE_NEW(planner->plan, HOP, input, list_merge(planner->arena, kept, rel->columns));
    Pb__Hop *hop = (*out)->proto->hop;
    hop->time_column = node_position(input, rel->hop.time);
    hop->slide = expr_over(planner->plan, input->columns, rel->hop.slide);
    hop->size = expr_over(planner->plan, input->columns, rel->hop.size);
    hop->offset = expr_over(planner->plan, input->columns, rel->hop.offset);
    SET_POSITIONS(planner->arena, hop, columns, input->columns, kept);
    return NULL;
}

const RelClass hop_class = {
    .normalize = hop_normalize,
    .push_filters = hop_push_filters,
    .derive = hop_derive,
    .lower = hop_lower,
};
