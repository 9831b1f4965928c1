/* ORDER BY and LIMIT. Both end on one worker; where few rows are wanted, each worker first keeps
 * only that many of its own. */
#include "frontend/plan/rel_class.h"

static Error *sort_normalize(Planner *planner, Rel **rel) {
    Rel *sort = *rel;
    sort->columns = (IndexVec){0};
    RelOrderVec written = TAKE(sort->sort.order);
    VEC_EACH (order, &written) {
        RelOrder renamed = *order;
        renamed.column = planner_alias(planner, order->column);
        arena_push(planner->arena, &sort->sort.order, renamed);
    }
    // A view's rows have no order.
    if (planner->is_job || !written.count) *rel = rel_input(sort);
    return NULL;
}

static Rel *sort_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    rel->inputs.items[0] = rel_push_filters(planner, rel_input(rel), conjuncts);
    return rel;
}

static Node *sort_node(Planner *planner, const Rel *rel, Node *input) {
    Node *node = NODE_NEW(planner->plan, SORT, input, input->columns);
    Pb__Sort *sort = node->proto->sort;
    sort->has_limit = rel->sort.wanted != LIMIT_NONE;
    if (sort->has_limit) sort->limit = rel->sort.wanted;
    sort->order = ARENA_ARRAY(planner->arena, Pb__SortColumn *, rel->sort.order.count);
    VEC_EACH (order, &rel->sort.order) {
        Pb__SortColumn *column = sort->order[sort->n_order++] = PB_NEW(planner->arena, sort_column);
        column->column = node_position(input, order->column);
        column->descending = order->descending;
        column->nulls_first = order->nulls_first;
    }
    return node;
}

static Error *sort_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    ColumnSet read = set_copy(planner->arena, needed);
    VEC_EACH (order, &rel->sort.order) set_add(planner->arena, &read, order->column);
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), read, &input));
    if (!input->distribution.is_single && rel->sort.wanted != LIMIT_NONE) {
        input = sort_node(planner, rel, input);
    }
    *out = sort_node(planner, rel, node_gather(planner->plan, input));
    return NULL;
}

const RelClass sort_class = {
    .normalize = sort_normalize,
    .push_filters = sort_push_filters,
    .lower = sort_lower,
};

/* How many leading rows of its input a limit looks at, or LIMIT_NONE. */
static uint64_t rows_wanted(const Rel *limit) {
    uint64_t wanted;
    if (__builtin_add_overflow(limit->limit.offset, limit->limit.count, &wanted)) return LIMIT_NONE;
    return wanted > INT64_MAX ? LIMIT_NONE : wanted;
}

static Error *limit_normalize(Planner *planner, Rel **rel) {
    Rel *limit = *rel;
    limit->columns = (IndexVec){0};
    *rel = rel_input(limit);
    if (!limit->limit.offset && limit->limit.count == LIMIT_NONE) return NULL;
    if (planner->is_job) {
        Error *error = error_at(limit->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "LIMIT and OFFSET are not supported in a streaming query");
        return error_hint(error, "Leave them out here, and use them when you read the view.");
    }
    // Below the projections, so that they compute only the rows that are kept.
    while ((*rel)->kind == REL_PROJECT) rel = &(*rel)->inputs.items[0];
    if ((*rel)->kind == REL_SORT) (*rel)->sort.wanted = rows_wanted(limit);
    limit->inputs.items[0] = *rel;
    rel_update_visible(planner, limit);
    *rel = limit;
    return NULL;
}

static Error *limit_derive(UNUSED Planner *planner, Rel *rel) {
    rel->properties.rows = MIN(rel->properties.rows, (double)rel->limit.count);
    return NULL;
}

static Node *limit_node(Planner *planner, Node *input, uint64_t offset, uint64_t count) {
    Node *node = NODE_NEW(planner->plan, LIMIT, input, input->columns);
    Pb__Limit *limit = node->proto->limit;
    limit->offset = offset;
    limit->has_limit = count != LIMIT_NONE;
    if (limit->has_limit) limit->limit = count;
    return node;
}

static Error *limit_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    Node *input = NULL;
    TRY(rel_lower(planner, rel_input(rel), needed, &input));
    if (!input->distribution.is_single && rows_wanted(rel) != LIMIT_NONE) {
        input = limit_node(planner, input, 0, rows_wanted(rel));
    }
    *out =
        limit_node(planner, node_gather(planner->plan, input), rel->limit.offset, rel->limit.count);
    return NULL;
}

const RelClass limit_class = {
    .normalize = limit_normalize,
    .derive = limit_derive,
    .lower = limit_lower,
};
