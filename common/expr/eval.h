/* Works expressions out, a chunk at a time. `on_failure` does not hear of retractions. */
#pragma once

#include "common/expr/expr.h"

/* One value for each row; never a constant column. */
MUST_USE Error *expr_eval(const Expr *expr, const EvalContext *context, const Chunk *chunk,
                          Column **out);
/* Lists the rows, in rising order, for which a condition is true. */
MUST_USE Error *expr_select(const Expr *condition, const EvalContext *context, const Chunk *chunk,
                            RowIndex *rows, size_t *count);
/* The constant that an expression without columns comes to. */
MUST_USE Error *expr_eval_constant(Arena *arena, const Expr *expr, const EvalContext *context,
                                   Expr **out);
