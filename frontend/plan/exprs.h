/* What the planner asks of expressions over ColumnIds, and how it rebuilds them. */
#pragma once

#include "frontend/plan/rel.h"

bool is_call_of(const Expr *expr, const char *name);

static inline bool is_volatile(const Expr *expr) {
    return expr_has_flag(expr, FUNCTION_VOLATILE);
}

static inline bool reads_now(const Expr *expr) {
    return expr_has_flag(expr, FUNCTION_READS_NOW);
}

/* Whether some row might make it fail. When in doubt, yes. */
bool can_fail(const Expr *expr);
/* Whether the condition cannot be true when all of these columns are NULL. */
bool rejects_nulls(const Expr *condition, ColumnSet columns);
/* Whether it is a function, that never decreases, of one now() and of nothing else. */
bool rises_with_now(const Expr *expr);
/* Whether it has a watermark, given the columns that have one. */
bool has_watermark(const Plan *plan, const Expr *expr, IndexVec watermarks);
/* Whether it is `column = constant`, either way round, with one type on both sides. */
bool equates_constant(const Expr *expr, ColumnId column, Expr **constant);

/* Appends the terms that AND joins, in order, without those that are always true. Accepts NULL. */
void add_conjuncts(Plan *plan, Expr *condition, ExprVec *conjuncts);
/* The terms joined by EXPR_AND or EXPR_OR; NULL if there are none. */
Expr *join_terms(Plan *plan, ExprKind kind, ExprVec terms);
/* `CASE WHEN condition THEN value END` */
Expr *guard(Plan *plan, Expr *condition, Expr *value);
/* The same call on other arguments, which have the same types. */
Expr *with_arguments(Plan *plan, const Expr *expr, ExprVec arguments);
/* The expression with each of `columns` replaced by its entry in `values`. */
Expr *substitute(Plan *plan, Expr *expr, IndexVec columns, Expr *const *values);
/* Gives both sides of a comparison one type. False if they have none in common. */
bool comparison_sides(Plan *plan, const Expr *comparison, Expr *sides[2]);
