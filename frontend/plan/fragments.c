#include "frontend/plan/fragments.h"

#include "common/types/time_zone.h"

typedef VEC(Pb__Fragment *) FragmentVec;
typedef VEC(Pb__PlanNode *) PlanNodeVec;

static void add_fragment(Plan *plan, Node *root, Pb__Fragment *fragment, FragmentVec *fragments);

/* Adds the node behind its inputs. */
static void add_node(Plan *plan, Node *node, PlanNodeVec *nodes, FragmentVec *fragments) {
    Pb__PlanNode *proto = node->proto;
    if (node->sender) {
        add_fragment(plan, node->inputs.items[0], node->sender, fragments);
        proto->receive->fragment = fragments->count - 1;
    } else {
        proto->inputs = ARENA_ARRAY(plan->arena, uint32_t, node->inputs.count);
        VEC_EACH (input, &node->inputs) {
            add_node(plan, *input, nodes, fragments);
            proto->inputs[proto->n_inputs++] = nodes->count - 1;
        }
    }
    proto->types = ARENA_ARRAY(plan->arena, Pb__TypeId, node->columns.count);
    VEC_EACH (column, &node->columns) {
        proto->types[proto->n_types++] = plan_column_type(plan, *column)->id;
    }
    arena_push(plan->arena, nodes, proto);
}

static void add_fragment(Plan *plan, Node *root, Pb__Fragment *fragment, FragmentVec *fragments) {
    PlanNodeVec nodes = {0};
    add_node(plan, root, &nodes, fragments);
    fragment->nodes = nodes.items;
    fragment->n_nodes = nodes.count;
    fragment->single = root->distribution.is_single;
    // Barriers find a job through its Follows, so every worker needs those, even without rows.
    VEC_EACH (node, &nodes) fragment->single &= (*node)->kind_case != PB__PLAN_NODE__KIND_FOLLOW;
    fragment->vnode = root->distribution.vnode;
    arena_push(plan->arena, fragments, fragment);
}

Pb__Flow *fragments_cut(Plan *plan, Node *root, bool ends_everywhere) {
    FragmentVec fragments = {0};
    Pb__Fragment *last = PB_NEW(plan->arena, fragment);
    add_fragment(plan, root, last, &fragments);
    if (ends_everywhere) last->single = false;

    Pb__Flow *flow = PB_NEW(plan->arena, flow);
    flow->fragments = fragments.items;
    flow->n_fragments = fragments.count;
    flow->time_zone = (char *)time_zone_name(plan->zone);
    return flow;
}
