#include "frontend/plan/exprs.h"

#include "common/expr/resolve.h"
#include "common/types/forms.h"
#include "common/types/numeric.h"
#include "common/types/time_zone.h"

#include <math.h>

bool is_call_of(const Expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, name) == 0;
}

static bool is_call_among(const Expr *expr, const char *const *names) {
    for (; *names; names++) {
        if (is_call_of(expr, *names)) return true;
    }
    return false;
}

static bool is_positive_integer(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && !expr->is_null &&
           expr->type->representation == REPRESENT_INTEGER &&
           integer_load(expr->type, &expr->value) > 0;
}

static bool call_can_fail(const Expr *call) {
    // clang-format off
    static const char *const total[] = {
        "=", "<>", "<", "<=", ">", ">=", "in", "is_distinct_from", "is_not_distinct_from",
        "not", "is_null", "is_not_null", "is_true", "is_false", "is_not_true", "is_not_false",
        "lower", "upper", "length", "char_length", "btrim", "ltrim", "rtrim", "position", NULL};
    // clang-format on
    static const char *const divisions[] = {"/", "%", "mod", NULL};
    static const char *const matches[] = {"like", "ilike", NULL};
    Expr *const *arguments = call->arguments.items;
    if (is_call_among(call, total)) return false;
    if (is_call_among(call, divisions)) return !is_positive_integer(arguments[1]);
    if (is_call_among(call, matches)) return arguments[1]->kind != EXPR_CONSTANT;
    if (is_call_of(call, "cast"))
        return !cast_exists(arguments[0]->type, call->type, CAST_IMPLICIT);
    return true;
}

bool can_fail(const Expr *expr) {
    if (expr->kind == EXPR_CALL && call_can_fail(expr)) {
        // No row has a say in what becomes of `now() - INTERVAL '1 hour'`.
        return !(reads_nothing(expr) && reads_now(expr));
    }
    VEC_EACH (argument, &expr->arguments) {
        if (can_fail(*argument)) return true;
    }
    return false;
}

static bool yields_null(const Expr *expr, ColumnSet nulls) {
    if (expr->kind == EXPR_COLUMN) return set_has(nulls, expr->column);
    if (is_call_of(expr, "in")) return yields_null(expr->arguments.items[0], nulls);
    if (expr->kind != EXPR_CALL || expr->function->flags & FUNCTION_TAKES_NULL) return false;
    VEC_EACH (argument, &expr->arguments) {
        if (yields_null(*argument, nulls)) return true;
    }
    return false;
}

bool rejects_nulls(const Expr *condition, ColumnSet columns) {
    static const char *const tests[] = {"is_not_null", "is_true", "is_false", NULL};
    if (is_call_among(condition, tests)) return yields_null(condition->arguments.items[0], columns);
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR) {
        return yields_null(condition, columns);
    }
    size_t rejecting = 0;
    VEC_EACH (term, &condition->arguments) rejecting += rejects_nulls(*term, columns);
    return condition->kind == EXPR_AND ? rejecting > 0 : rejecting == condition->arguments.count;
}

static bool is_positive(const Expr *expr) {
    if (expr->kind != EXPR_CONSTANT || expr->is_null) return false;
    if (expr->type == &type_numeric)
        return numeric_is_finite(expr->value.numeric) && numeric_sign(expr->value.numeric) > 0;
    if (expr->type == &type_double) return isfinite(expr->value.f64) && expr->value.f64 > 0;
    return is_positive_integer(expr);
}

/* The call's flags, with those that it has only for the constants that it is given. */
static unsigned flags_of(const Expr *call) {
    unsigned flags = call->function->flags;
    if (call->arguments.count != 2 || call->type == &type_interval) return flags;
    const Expr *first = call->arguments.items[0], *second = call->arguments.items[1];
    if ((is_call_of(call, "*") || is_call_of(call, "/")) && is_positive(second))
        return flags | FUNCTION_RISES_WITH_FIRST;
    bool is_epoch = (is_call_of(call, "extract") || is_call_of(call, "date_part")) &&
                    first->kind == EXPR_CONSTANT && !first->is_null &&
                    word_is_among(first->value.str, "epoch");
    if (is_epoch || (is_call_of(call, "*") && is_positive(first)))
        return flags | FUNCTION_RISES_WITH_SECOND;
    return flags;
}

/* The only argument that is not constant, if the expression is a call that rises with it. */
static const Expr *rising_argument(const Expr *expr) {
    if (expr->kind != EXPR_CALL) return NULL;
    unsigned flags = flags_of(expr);
    const Expr *varying = NULL;
    for (size_t i = 0; i < expr->arguments.count; i++) {
        if (expr->arguments.items[i]->kind == EXPR_CONSTANT) continue;
        bool rises = (i == 0 && flags & FUNCTION_RISES_WITH_FIRST) ||
                     (i == 1 && flags & FUNCTION_RISES_WITH_SECOND);
        if (varying || !rises) return NULL;
        varying = expr->arguments.items[i];
    }
    return varying;
}

bool rises_with_now(const Expr *expr) {
    while (expr && expr->arguments.count) expr = rising_argument(expr);
    return expr && reads_now(expr);
}

/* Whether a call that counts as rising can fall for a while all the same: when the clocks change,
 * or when the last days of a long month all map to the last day of a short one. A gate can wait
 * that out, but a watermark that ran ahead would close windows that still get rows. */
static bool can_step_back(const Plan *plan, const Expr *call) {
    if (call->type != &type_timestamp && call->type != &type_timestamptz) return false;
    const Expr *first = call->arguments.items[0], *last = vec_last(&call->arguments);
    if (is_call_of(call, "timezone")) {
        if (first->type == &type_interval) return false;
        const TimeZone *zone = NULL;
        AUTO(error_free) Error *error = time_zone_find_for_value(first->value.str, &zone);
        return error || !time_zone_is_fixed(zone);
    }
    bool clocks_change = !time_zone_is_fixed(plan->zone);
    if (is_call_of(call, "cast")) return clocks_change && first->type != &type_date;
    if (!is_call_of(call, "+") && !is_call_of(call, "-")) return false;
    const Expr *step = first->type == &type_interval ? first : last;
    if (step->type != &type_interval || first->type == &type_date || last->type == &type_date) {
        return false;
    }
    return step->value.interval.months ||
           (step->value.interval.days && call->type == &type_timestamptz && clocks_change);
}

bool has_watermark(const Plan *plan, const Expr *expr, IndexVec watermarks) {
    if (!watermarks.count || expr->type->representation != REPRESENT_INTEGER) return false;
    while (expr->kind != EXPR_COLUMN) {
        const Expr *argument = rising_argument(expr);
        if (!argument || can_step_back(plan, expr)) return false;
        expr = argument;
    }
    return list_has(watermarks, expr->column);
}

bool equates_constant(const Expr *expr, ColumnId column, Expr **constant) {
    if (!is_call_of(expr, "=")) return false;
    for (size_t side = 0; side < 2; side++) {
        Expr *one = expr->arguments.items[side], *other = expr->arguments.items[!side];
        if (one->kind == EXPR_COLUMN && one->column == column && other->kind == EXPR_CONSTANT &&
            !other->is_null && other->type == one->type) {
            *constant = other;
            return true;
        }
    }
    return false;
}

void add_conjuncts(Plan *plan, Expr *condition, ExprVec *conjuncts) {
    if (!condition) return;
    if (condition->kind == EXPR_AND) {
        VEC_EACH (term, &condition->arguments) add_conjuncts(plan, *term, conjuncts);
    } else if (condition->kind != EXPR_CONSTANT || condition->is_null ||
               !condition->value.boolean) {
        arena_push(plan->arena, conjuncts, condition);
    }
}

Expr *join_terms(Plan *plan, ExprKind kind, ExprVec terms) {
    if (terms.count < 2) return terms.count ? terms.items[0] : NULL;
    return expr_lazy(plan->arena, kind, &type_boolean, terms);
}

Expr *guard(Plan *plan, Expr *condition, Expr *value) {
    ExprVec arguments = {0};
    arena_push(plan->arena, &arguments, condition);
    arena_push(plan->arena, &arguments, value);
    arena_push(plan->arena, &arguments, expr_constant(plan->arena, value->type, NULL));
    return expr_lazy(plan->arena, EXPR_CASE, value->type, arguments);
}

Expr *with_arguments(Plan *plan, const Expr *expr, ExprVec arguments) {
    Expr *copy = arena_copy(plan->arena, expr, sizeof *expr);
    copy->arguments = arguments;
    return copy;
}

Expr *substitute(Plan *plan, Expr *expr, IndexVec columns, Expr *const *values) {
    if (expr->kind == EXPR_COLUMN) {
        size_t position = list_find(columns, expr->column);
        return position < columns.count ? values[position] : expr;
    }
    if (!expr->arguments.count) return expr;
    ExprVec arguments = {0};
    VEC_EACH (argument, &expr->arguments) {
        arena_push(plan->arena, &arguments, substitute(plan, *argument, columns, values));
    }
    return with_arguments(plan, expr, arguments);
}

bool comparison_sides(Plan *plan, const Expr *comparison, Expr *sides[2]) {
    sides[0] = comparison->arguments.items[0];
    sides[1] = comparison->arguments.items[1];
    if (sides[0]->type == sides[1]->type) return true;
    for (size_t side = 0; side < 2; side++) {
        const Type *wider = sides[!side]->type;
        if (!cast_exists(sides[side]->type, wider, CAST_IMPLICIT)) continue;
        AUTO(error_free)
        Error *error =
            resolve_cast(plan->arena, plan->zone, sides[side], wider, CAST_IMPLICIT, &sides[side]);
        return !error;
    }
    return false;
}
