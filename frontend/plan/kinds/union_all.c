/* UNION ALL. Its columns are new ones, each standing for one column of every input. */
#include "frontend/plan/rel_class.h"

static Error *union_normalize(Planner *planner, Rel **rel) {
    VEC_EACH (source, &(*rel)->union_all.sources) {
        IndexVec written = TAKE(*source);
        VEC_EACH (column, &written) {
            arena_push(planner->arena, source, planner_alias(planner, *column));
        }
    }
    return NULL;
}

static Rel *union_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts) {
    for (size_t i = 0; i < rel->inputs.count; i++) {
        ExprVec sources = {0}, own = {0};
        VEC_EACH (column, &rel->union_all.sources.items[i]) {
            arena_push(planner->arena, &sources, plan_column(planner->plan, *column));
        }
        VEC_EACH (conjunct, &conjuncts) {
            arena_push(planner->arena, &own,
                       substitute(planner->plan, *conjunct, rel->columns, sources.items));
        }
        rel->inputs.items[i] = rel_push_filters(planner, rel->inputs.items[i], own);
    }
    return rel;
}

static bool all_have_watermark(const Rel *rel, size_t position) {
    for (size_t i = 0; i < rel->inputs.count; i++) {
        ColumnId source = rel->union_all.sources.items[i].items[position];
        if (!list_has(rel->inputs.items[i]->properties.watermarks, source)) return false;
    }
    return true;
}

static Error *union_derive(Planner *planner, Rel *rel) {
    Properties properties = {.append_only = true, .is_closed = true};
    VEC_EACH (input, &rel->inputs) {
        properties.append_only &= (*input)->properties.append_only;
        properties.is_closed &= (*input)->properties.is_closed;
        properties.rows += (*input)->properties.rows;
    }
    for (size_t i = 0; i < rel->columns.count; i++) {
        if (!all_have_watermark(rel, i)) continue;
        arena_push(planner->arena, &properties.watermarks, rel->columns.items[i]);
    }
    rel->properties = properties;
    return NULL;
}

static Error *union_lower(Planner *planner, const Rel *rel, ColumnSet needed, Node **out) {
    IndexVec columns = set_select(planner->arena, needed, rel->columns);
    const uint32_t *positions = list_positions(planner->arena, rel->columns, columns);
    Node *node = *out = NODE_NEW(planner->plan, UNION_ALL, NULL, columns);
    bool is_single = true;
    for (size_t i = 0; i < rel->inputs.count; i++) {
        IndexVec sources = {0};
        for (size_t j = 0; j < columns.count; j++) {
            arena_push(planner->arena, &sources,
                       rel->union_all.sources.items[i].items[positions[j]]);
        }
        Node *input = NULL;
        TRY(rel_lower(planner, rel->inputs.items[i], set_of_list(planner->arena, sources), &input));
        arena_push(planner->arena, &node->inputs, node_select(planner->plan, input, sources));
        is_single &= input->distribution.is_single && !input->distribution.vnode;
    }
    node->distribution.is_single = is_single;
    return NULL;
}

const RelClass union_class = {
    .hides_input = true,
    .normalize = union_normalize,
    .push_filters = union_push_filters,
    .derive = union_derive,
    .lower = union_lower,
};
