/* Works out at planning time what does not depend on any row. */
#pragma once

#include "frontend/plan/rel.h"

/* An expression with the same value. A part that fails is left as it is, because no row may ever
 * reach it. So are volatile calls, and now() if `now` is 0. */
Expr *fold(Plan *plan, Expr *expr, int64_t now);
