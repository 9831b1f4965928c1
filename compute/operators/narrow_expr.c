#include "compute/operators/narrow_expr.h"

NarrowExpr narrow_expr(Arena *arena, Expr *expr, Schema input) {
    IndexVec columns = {0};
    expr_list_columns(arena, expr, &columns);
    Expr **replacements = ARENA_ARRAY(arena, Expr *, input.width);
    for (size_t i = 0; i < columns.count; i++)
        replacements[columns.items[i]] = expr_column(arena, input.types[columns.items[i]], i);
    return (NarrowExpr){expr_substitute(arena, expr, replacements), {columns.items, columns.count}};
}
