#include "frontend/plan/fold.h"

#include "common/expr/eval.h"
#include "common/expr/resolve.h"
#include "frontend/plan/exprs.h"

static bool are_constant(ExprVec arguments) {
    VEC_EACH (argument, &arguments) {
        if ((*argument)->kind != EXPR_CONSTANT) return false;
    }
    return true;
}

static Expr *evaluate(Plan *plan, Expr *expr, int64_t now) {
    EvalContext context = {.zone = plan->zone, .now = now};
    Expr *constant = NULL;
    AUTO(error_free) Error *error = expr_eval_constant(plan->arena, expr, &context, &constant);
    return error ? expr : constant;
}

static bool is_integer(const Type *type) {
    return type == &type_smallint || type == &type_integer || type == &type_bigint;
}

/* `id::bigint = 7` becomes `id = 7`, which can find a row by its key. Drivers send such types. */
static Expr *narrow_equality(Plan *plan, Expr *equality) {
    size_t side = equality->arguments.items[0]->kind == EXPR_CONSTANT;
    Expr *value = equality->arguments.items[side], *constant = equality->arguments.items[!side];
    if (constant->kind != EXPR_CONSTANT || !is_integer(constant->type)) return equality;
    if (is_call_of(value, "cast")) value = value->arguments.items[0];
    if (!is_integer(value->type) || value->type->width >= constant->type->width) return equality;

    AUTO(error_free)
    Error *error =
        resolve_cast(plan->arena, plan->zone, constant, value->type, CAST_EXPLICIT, &constant);
    if (error) return equality;
    constant = fold(plan, constant, 0);
    if (constant->kind != EXPR_CONSTANT) return equality;

    ExprVec arguments = {0};
    arena_push(plan->arena, &arguments, value);
    arena_push(plan->arena, &arguments, constant);
    Expr *narrowed = NULL;
    error = resolve_call(plan->arena, plan->zone, "=", arguments, &narrowed);
    return error ? equality : narrowed;
}

static Expr *fold_call(Plan *plan, Expr *call, int64_t now) {
    unsigned flags = call->function->flags;
    if (flags & FUNCTION_VOLATILE || (flags & FUNCTION_READS_NOW && !now)) return call;
    if (are_constant(call->arguments)) return evaluate(plan, call, now);
    VEC_EACH (argument, &call->arguments) {
        if ((*argument)->kind == EXPR_CONSTANT && (*argument)->is_null &&
            !(flags & FUNCTION_TAKES_NULL)) {
            return expr_constant(plan->arena, call->type, NULL);
        }
    }
    return is_call_of(call, "=") ? narrow_equality(plan, call) : call;
}

/* AND and OR. */
static Expr *fold_terms(Plan *plan, const Expr *expr) {
    bool decisive = expr->kind == EXPR_OR, neutral = !decisive;
    ExprVec terms = {0};
    VEC_EACH (term, &expr->arguments) {
        if ((*term)->kind == expr->kind) {
            VEC_EACH (inner, &(*term)->arguments) arena_push(plan->arena, &terms, *inner);
        } else if ((*term)->kind != EXPR_CONSTANT || (*term)->is_null) {
            arena_push(plan->arena, &terms, *term);
        } else if ((*term)->value.boolean == decisive) {
            return *term;
        }
    }
    if (!terms.count) return expr_constant(plan->arena, &type_boolean, &neutral);
    return join_terms(plan, expr->kind, terms);
}

Expr *fold(Plan *plan, Expr *expr, int64_t now) {
    if (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_COLUMN) return expr;
    ExprVec arguments = {0};
    VEC_EACH (argument, &expr->arguments) {
        arena_push(plan->arena, &arguments, fold(plan, *argument, now));
    }
    expr = with_arguments(plan, expr, arguments);
    if (expr->kind == EXPR_CALL) return fold_call(plan, expr, now);
    if (expr->kind == EXPR_AND || expr->kind == EXPR_OR) return fold_terms(plan, expr);
    return are_constant(arguments) ? evaluate(plan, expr, now) : expr;
}
