#include "common/expr/expr.h"

Expr *expr_constant(Arena *arena, const Type *type, const void *value) {
    Expr *expr = ARENA_NEW(arena, Expr, .kind = EXPR_CONSTANT, .type = type, .is_null = !value);
    if (!value) return expr;
    if (type && type->representation != REPRESENT_BYTES) {
        memcpy(&expr->value, value, type->width);
    } else {
        Str text = *(const Str *)value;
        expr->value.str = (Str){arena_cstring(arena, text), text.length};
    }
    return expr;
}

Expr *expr_column(Arena *arena, const Type *type, uint32_t column) {
    return ARENA_NEW(arena, Expr, .kind = EXPR_COLUMN, .type = type, .column = column);
}

Expr *expr_lazy(Arena *arena, ExprKind kind, const Type *type, ExprVec arguments) {
    return ARENA_NEW(arena, Expr, .kind = kind, .type = type, .arguments = arguments);
}

Str expr_constant_bytes(const Expr *constant) {
    if (constant->is_null) return STR("");
    if (!constant->type || constant->type->representation == REPRESENT_BYTES)
        return constant->value.str;
    return (Str){(const char *)&constant->value, constant->type->width};
}

bool expr_equal(const Expr *a, const Expr *b) {
    if (a == b) return true;
    if (a->kind != b->kind || a->type != b->type || a->function != b->function ||
        a->column != b->column || a->arguments.count != b->arguments.count)
        return false;
    if (a->kind == EXPR_CONSTANT)
        return a->is_null == b->is_null &&
               str_equal(expr_constant_bytes(a), expr_constant_bytes(b));
    for (size_t i = 0; i < a->arguments.count; i++)
        if (!expr_equal(a->arguments.items[i], b->arguments.items[i])) return false;
    return true;
}

bool expr_has_flag(const Expr *expr, unsigned flags) {
    if (expr->kind == EXPR_CALL && expr->function->flags & flags) return true;
    VEC_EACH (argument, &expr->arguments)
        if (expr_has_flag(*argument, flags)) return true;
    return false;
}

void expr_list_columns(Arena *arena, const Expr *expr, IndexVec *columns) {
    VEC_EACH (argument, &expr->arguments) expr_list_columns(arena, *argument, columns);
    if (expr->kind != EXPR_COLUMN) return;
    VEC_EACH (column, columns)
        if (*column == expr->column) return;
    arena_push(arena, columns, expr->column);
}

Expr *expr_substitute(Arena *arena, Expr *expr, Expr *const *replacements) {
    if (expr->kind == EXPR_COLUMN) return replacements[expr->column];
    if (!expr->arguments.count) return expr;
    Expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->arguments = (ExprVec){0};
    vec_reserve_in(arena, &copy->arguments, expr->arguments.count);
    VEC_EACH (argument, &expr->arguments)
        arena_push(arena, &copy->arguments, expr_substitute(arena, *argument, replacements));
    return copy;
}
