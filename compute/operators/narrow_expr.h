/* An expression rewritten to run on a chunk of just the columns that it reads, for operators that
 * would have to build the other columns first. */
#pragma once

#include "common/expr/eval.h"

typedef struct NarrowExpr {
    Expr *expr; // its column i is `columns.items[i]`
    ColumnList columns;
} NarrowExpr;

NarrowExpr narrow_expr(Arena *arena, Expr *expr, Schema input);
