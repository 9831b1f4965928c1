#include "frontend/plan/node.h"

#include "frontend/plan/exprs.h"

Node *node_new(Plan *plan, Pb__PlanNode__KindCase kind, Node *input, IndexVec columns) {
    Node *node = ARENA_NEW(plan->arena, Node, .columns = columns);
    node->proto = PB_NEW(plan->arena, plan_node);
    node->proto->kind_case = kind;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&pb__plan_node__descriptor, kind);
    void *message = pb_new(plan->arena, field->descriptor);
    memcpy((char *)node->proto + field->offset, &message, sizeof message);
    if (input) {
        arena_push(plan->arena, &node->inputs, input);
        node->watermarks = input->watermarks;
        node->distribution = input->distribution;
    }
    return node;
}

uint32_t node_position(const Node *node, ColumnId column) {
    size_t position = list_find(node->columns, column);
    CHECK(position < node->columns.count);
    return position;
}

Pb__Expr *expr_over(Plan *plan, IndexVec columns, Expr *expr) {
    if (!expr) return NULL;
    Pb__Expr *proto = expr_to_proto(plan->arena, expr);
    for (size_t i = 0; i < proto->n_nodes; i++) {
        Pb__ExprNode *part = proto->nodes[i];
        if (part->kind != PB__EXPR_KIND__COLUMN) continue;
        part->column = list_find(columns, part->column);
        CHECK(part->column < columns.count);
    }
    return proto;
}

static size_t expr_depth(const Expr *expr) {
    size_t deepest = 0;
    VEC_EACH (argument, &expr->arguments) {
        size_t depth = expr_depth(*argument);
        deepest = MAX(deepest, depth);
    }
    return deepest + 1;
}

/* Whether the values of `project` can stand in `expr` without one being computed twice. */
static bool can_inline(const Node *project, const Expr *expr, size_t depth, bool *is_used) {
    if (expr->kind == EXPR_COLUMN) {
        uint32_t position = node_position(project, expr->column);
        const Expr *value = project->values.items[position];
        if (value->kind == EXPR_COLUMN || value->kind == EXPR_CONSTANT) return true;
        if (is_used[position]) return false;
        is_used[position] = true;
        return depth + expr_depth(value) < NESTING_DEPTH_MAX;
    }
    VEC_EACH (argument, &expr->arguments) {
        if (!can_inline(project, *argument, depth + 1, is_used)) return false;
    }
    return true;
}

static bool can_merge(Plan *plan, const Node *input, ExprVec values) {
    if (input->proto->kind_case != PB__PLAN_NODE__KIND_PROJECT) return false;
    bool *is_used = ARENA_ARRAY(plan->arena, bool, input->columns.count);
    VEC_EACH (value, &values) {
        if (!can_inline(input, *value, 0, is_used)) return false;
    }
    return true;
}

Node *node_project(Plan *plan, Node *input, IndexVec columns, ExprVec values) {
    if (can_merge(plan, input, values)) {
        ExprVec merged = {0};
        VEC_EACH (value, &values) {
            arena_push(plan->arena, &merged,
                       substitute(plan, *value, input->columns, input->values.items));
        }
        values = merged;
        input = input->inputs.items[0];
    }
    if (list_equal(columns, input->columns)) return input;

    Node *node = NODE_NEW(plan, PROJECT, input, columns);
    node->values = values;
    node->watermarks = (IndexVec){0};
    Pb__Project *project = node->proto->project;
    project->n_values = values.count;
    project->values = ARENA_ARRAY(plan->arena, Pb__Expr *, values.count);
    for (size_t i = 0; i < values.count; i++) {
        project->values[i] = expr_over(plan, input->columns, values.items[i]);
        if (!has_watermark(plan, values.items[i], input->watermarks)) continue;
        if (!project->watermark_outputs) {
            project->watermark_outputs = ARENA_ARRAY(plan->arena, uint32_t, values.count);
        }
        project->watermark_outputs[project->n_watermark_outputs++] = i;
        arena_push(plan->arena, &node->watermarks, columns.items[i]);
    }
    return node;
}

Node *node_select(Plan *plan, Node *input, IndexVec columns) {
    if (list_equal(columns, input->columns)) return input;
    ExprVec values = {0};
    VEC_EACH (column, &columns) arena_push(plan->arena, &values, plan_column(plan, *column));
    return node_project(plan, input, columns, values);
}

static Node *receive(Plan *plan, Node *input, Pb__Fragment__Dispatch dispatch) {
    Node *node = NODE_NEW(plan, RECEIVE, input, input->columns);
    node->distribution = (Distribution){0};
    node->sender = PB_NEW(plan->arena, fragment);
    node->sender->dispatch = dispatch;
    return node;
}

Node *node_exchange(Plan *plan, Node *input, IndexVec columns) {
    Node *node = receive(plan, input, PB__FRAGMENT__DISPATCH__HASH);
    SET_POSITIONS(plan->arena, node->sender, dispatch_columns, input->columns, columns);
    if (columns.count) {
        arena_push(plan->arena, &node->distribution.hashes, columns);
    } else {
        node->distribution.is_single = true;
    }
    return node;
}

Node *node_scatter(Plan *plan, Node *input) {
    return receive(plan, input, PB__FRAGMENT__DISPATCH__ANY);
}

Node *node_gather(Plan *plan, Node *input) {
    return input->distribution.is_single ? input : node_exchange(plan, input, (IndexVec){0});
}

Node *node_distribute(Plan *plan, Node *input, IndexVec columns) {
    if (!columns.count && input->distribution.is_single && !input->distribution.vnode) return input;
    VEC_EACH (hash, &input->distribution.hashes) {
        if (list_equal(*hash, columns)) return input;
    }
    return node_exchange(plan, input, columns);
}

bool node_is_grouped_by(const Node *node, IndexVec columns, IndexVec *by) {
    *by = (IndexVec){0};
    if (node->distribution.is_single) return true;
    VEC_EACH (hash, &node->distribution.hashes) {
        if (!list_has_all(columns, *hash)) continue;
        *by = *hash;
        return true;
    }
    return false;
}
