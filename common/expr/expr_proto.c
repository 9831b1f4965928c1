#include "common/expr/expr.h"
#include "common/functions/registry.h"

static_assert((int)EXPR_CALL == PB__EXPR_KIND__CALL &&
                  (int)EXPR_COALESCE == PB__EXPR_KIND__COALESCE,
              "kinds are stored as they are numbered here");

typedef VEC(Pb__ExprNode *) NodeVec;

static void flatten(Arena *arena, const Expr *expr, NodeVec *nodes) {
    VEC_EACH (argument, &expr->arguments) flatten(arena, *argument, nodes);
    CHECK(expr->type);
    Pb__ExprNode *node = PB_NEW(arena, expr_node);
    node->kind = (Pb__ExprKind)expr->kind;
    node->type = expr->type->id;
    node->argument_count = expr->arguments.count;
    node->column = expr->column;
    node->is_null = expr->is_null;
    if (expr->kind == EXPR_CONSTANT) node->value = pb_bytes(expr_constant_bytes(expr));
    if (expr->kind == EXPR_CALL) {
        node->function = (char *)expr->function->name;
        node->signature = (char *)expr->function->signature;
    }
    arena_push(arena, nodes, node);
}

Pb__Expr *expr_to_proto(Arena *arena, const Expr *expr) {
    NodeVec nodes = {0};
    flatten(arena, expr, &nodes);
    Pb__Expr *proto = PB_NEW(arena, expr);
    proto->nodes = nodes.items;
    proto->n_nodes = nodes.count;
    return proto;
}

static Error *damaged(void) {
    return error_new(SQLSTATE_DATA_CORRUPTED, "a stored expression is damaged");
}

static Error *constant_from_proto(Arena *arena, const Pb__ExprNode *node, const Type *type,
                                  Expr **out) {
    Str bytes = pb_str(node->value);
    bool is_string = type->representation == REPRESENT_BYTES;
    if (!node->is_null && !is_string && bytes.length != type->width) return damaged();
    *out = expr_constant(arena, type,
                         node->is_null ? NULL
                         : is_string   ? (const void *)&bytes
                                       : bytes.data);
    return NULL;
}

static Error *node_from_proto(Arena *arena, const Pb__ExprNode *node, ExprVec *stack, Expr **out) {
    const Type *type = type_by_id(node->type);
    size_t count = node->argument_count;
    if (!type || count > stack->count || (unsigned)node->kind > EXPR_COALESCE) return damaged();
    if (node->kind == PB__EXPR_KIND__CONSTANT) return constant_from_proto(arena, node, type, out);

    Expr *expr = *out = ARENA_NEW(arena, Expr, (ExprKind)node->kind, type, .column = node->column);
    stack->count -= count;
    if (count)
        expr->arguments = (ExprVec){
            arena_copy(arena, stack->items + stack->count, count * sizeof expr), count, count};
    if (expr->kind != EXPR_CALL) return NULL;
    expr->function = function_find(node->function, node->signature);
    if (expr->function) return NULL;
    return error_new(SQLSTATE_UNDEFINED_FUNCTION, "this version has no function %s%s",
                     node->function, node->signature);
}

Error *expr_from_proto(Arena *arena, const Pb__Expr *proto, Expr **out) {
    *out = NULL;
    if (!proto) return NULL;
    ExprVec stack = {0};
    for (size_t i = 0; i < proto->n_nodes; i++) {
        Expr *expr;
        TRY(node_from_proto(arena, proto->nodes[i], &stack, &expr));
        arena_push(arena, &stack, expr);
    }
    if (stack.count != 1) return damaged();
    *out = stack.items[0];
    return NULL;
}
