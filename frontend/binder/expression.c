/* Expressions: one row of `expression_kinds` for each kind of node. */
#include "common/expr/eval.h"
#include "frontend/binder/binding.h"

Expr *build_junction(Binder *binder, ExprKind kind, ExprVec conditions) {
    if (conditions.count == 1) return conditions.items[0];
    return expr_lazy(binder->arena, kind, &type_boolean, conditions);
}

Error *build_call(Binder *binder, int position, const char *name, ExprVec arguments, Expr **out) {
    ExprVec given =
        binder->placeholders ? exprs_of(binder, arguments.items, arguments.count) : (ExprVec){0};
    TRY(error_locate(resolve_call(binder->arena, binder->zone, name, arguments, out), position));
    for (size_t i = 0; i < given.count && i < (*out)->arguments.count; i++)
        infer_parameter(binder, given.items[i], (*out)->arguments.items[i]->type);
    return NULL;
}

Error *evaluate(Binder *binder, const char *clause, int position, Expr **value) {
    if ((*value)->kind == EXPR_CONSTANT) return NULL;
    if (binder->is_stored && expr_has_flag(*value, FUNCTION_READS_NOW)) {
        return error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "now() is not supported in %s of a view or sink", clause);
    }
    if (binder->context->describes) {
        *value = expr_constant(binder->arena, (*value)->type, NULL);
        return NULL;
    }
    return error_locate(expr_eval_constant(binder->arena, *value, &binder->context->eval, value),
                        position);
}

Error *evaluate_without_columns(Binder *binder, const char *function, int position, Expr **value) {
    IndexVec columns = {0};
    expr_list_columns(binder->arena, *value, &columns);
    if (!columns.count) return evaluate(binder, function, position, value);
    return error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "%s of a name that is not constant is not supported", function);
}

static Error *bind_each(Binder *binder, const Clause *clause, AstVec asts, typeof(bind_expr) *bind,
                        ExprVec *out) {
    *out = (ExprVec){ARENA_ARRAY(binder->arena, Expr *, asts.count), asts.count, asts.count};
    for (size_t i = 0; i < asts.count; i++)
        TRY(bind(binder, clause, asts.items[i], &out->items[i]));
    return NULL;
}

Error *bind_exprs(Binder *binder, const Clause *clause, AstVec asts, ExprVec *out) {
    return bind_each(binder, clause, asts, bind_expr, out);
}

static Error *bind_boolean_argument(Binder *binder, const Clause *clause, const char *of,
                                    const Ast *ast, Expr **out) {
    TRY(bind_expr(binder, clause, ast, out));
    if ((*out)->type && (*out)->type != &type_boolean) {
        return error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                        "argument of %s must be type boolean, not type %s", of, (*out)->type->name);
    }
    return coerce(binder, ast->position, &type_boolean, CAST_IMPLICIT, out);
}

Error *bind_condition(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    return bind_boolean_argument(binder, clause, clause->name, ast, out);
}

Error *bind_shared(Binder *binder, const Clause *clause, const Ast *ast, size_t uses, Expr **out) {
    size_t parts_before = binder->parts;
    TRY(bind_expr(binder, clause, ast, out));
    return binder_repeat(binder, *out, parts_before, uses, ast->position);
}

Error *binder_repeat(Binder *binder, const Expr *value, size_t parts_before, size_t uses,
                     int position) {
    if (uses > 1 && expr_has_flag(value, FUNCTION_VOLATILE)) {
        return error_hint(error_unsupported(position, "a volatile function in this place"),
                          "Compute the value in a subquery, so that it is worked out once.");
    }
    return binder_grow(binder, (binder->parts - parts_before) * (uses - 1), position);
}

static Error *bind_literal(Binder *binder, UNUSED const Clause *clause, const Ast *ast,
                           Expr **out) {
    if (ast->kind == AST_BOOLEAN)
        *out = expr_constant(binder->arena, &type_boolean, &ast->flag);
    else if (ast->kind == AST_NULL)
        *out = ARENA_NEW(binder->arena, Expr, .kind = EXPR_CONSTANT, .is_null = true);
    else
        *out =
            ARENA_NEW(binder->arena, Expr, .kind = EXPR_CONSTANT, .value.str = str_of(ast->text));
    return NULL;
}

static Error *bind_default(UNUSED Binder *binder, UNUSED const Clause *clause, const Ast *ast,
                           UNUSED Expr **out) {
    return error_at(ast->position, SQLSTATE_SYNTAX_ERROR, "DEFAULT is not allowed in this context");
}

static Error *bind_column(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const ScopeColumn *column;
    TRY(scope_resolve(binder, clause->scope, ast, &column));
    if (clause->grouping)
        arena_push(binder->arena, &clause->grouping->uses, (ColumnUse){column, ast->position});
    *out = column->value;
    return NULL;
}

static Error *bind_operator(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    static const char *const prefix_functions[][2] = {
        {"@", "abs"}, {"|/", "sqrt"}, {"||/", "cbrt"}};
    static const char *const unsupported[] = {"#-", "@?", "@@", NULL};
    const char *name = ast->text;
    if (name_is_among(name, unsupported))
        return error_at(ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "operator %s is not supported", name);
    for (size_t i = 0; ast->arguments.count == 1 && i < COUNT_OF(prefix_functions); i++)
        if (names_equal(name, prefix_functions[i][0])) name = prefix_functions[i][1];
    ExprVec operands;
    if (names_equal(name, "not")) {
        Expr *condition;
        TRY(bind_boolean_argument(binder, clause, "NOT", ast->arguments.items[0], &condition));
        operands = EXPRS(binder, condition);
    } else {
        static const char *const comparisons[] = {
            "=", "<>", "<", "<=", ">", ">=", "is_distinct_from", "is_not_distinct_from", NULL};
        TRY(bind_each(binder, clause, ast->arguments,
                      name_is_among(name, comparisons) ? bind_compared : bind_expr, &operands));
    }
    return build_call(binder, ast->position, name, operands, out);
}

static Error *bind_junction(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    ExprVec conditions = {0};
    VEC_EACH (operand, &ast->arguments) {
        Expr *condition;
        TRY(bind_boolean_argument(binder, clause, ast->kind == AST_AND ? "AND" : "OR", *operand,
                                  &condition));
        arena_push(binder->arena, &conditions, condition);
    }
    *out = build_junction(binder, ast->kind == AST_AND ? EXPR_AND : EXPR_OR, conditions);
    return NULL;
}

/* What stands behind WHEN. `operand` is NULL unless CASE has one. */
static Error *bind_when(Binder *binder, const Clause *clause, Expr *operand, const Ast *ast,
                        Expr **out) {
    if (!operand) return bind_boolean_argument(binder, clause, "CASE/WHEN", ast, out);
    TRY(bind_expr(binder, clause, ast, out));
    return build_call(binder, ast->position, "=", EXPRS(binder, operand, *out), out);
}

static Error *bind_case(Binder *binder, const Clause *outer, const Ast *ast, Expr **out) {
    const Clause inner = clause_without_series(outer), *clause = &inner;
    Ast *const *parts = ast->arguments.items;
    size_t count = ast->arguments.count;
    Expr *operand = NULL;
    if (ast->kind == AST_SIMPLE_CASE) {
        TRY(bind_shared(binder, clause, *parts++, --count / 2, &operand));
    }
    ExprVec arguments = {ARENA_ARRAY(binder->arena, Expr *, count), count, count}, results = {0};
    for (size_t i = 0; i < count; i++) {
        if (i % 2 == 0 && i < count - 1) {
            TRY(bind_when(binder, clause, operand, parts[i], &arguments.items[i]));
        } else {
            TRY(bind_expr(binder, clause, parts[i], &arguments.items[i]));
            arena_push(binder->arena, &results, arguments.items[i]);
        }
    }
    TRY(coerce_alike(binder, ast->position, "CASE", results));
    for (size_t i = 0; i < results.count; i++)
        arguments.items[MIN(2 * i + 1, count - 1)] = results.items[i];
    *out = expr_lazy(binder->arena, EXPR_CASE, vec_last(&arguments)->type, arguments);
    return NULL;
}

static Error *build_range(Binder *binder, int position, Expr *value, Expr *low, Expr *high,
                          Expr **out) {
    Expr *above, *below;
    TRY(build_call(binder, position, ">=", EXPRS(binder, value, low), &above));
    TRY(build_call(binder, position, "<=", EXPRS(binder, value, high), &below));
    *out = build_junction(binder, EXPR_AND, EXPRS(binder, above, below));
    return NULL;
}

static Error *bind_between(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    size_t ranges = ast->flag ? 2 : 1;
    Expr *value, *low, *high, *reversed;
    TRY(bind_shared(binder, clause, ast->arguments.items[0], 2 * ranges, &value));
    TRY(bind_shared(binder, clause, ast->arguments.items[1], ranges, &low));
    TRY(bind_shared(binder, clause, ast->arguments.items[2], ranges, &high));
    TRY(build_range(binder, ast->position, value, low, high, out));
    if (ranges == 1) return NULL;
    TRY(build_range(binder, ast->position, value, high, low, &reversed));
    *out = build_junction(binder, EXPR_OR, EXPRS(binder, *out, reversed));
    return NULL;
}

static Error *bind_in(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    ExprVec arguments;
    TRY(bind_each(binder, clause, ast->arguments, bind_compared, &arguments));
    if (arguments.count == 2) return build_call(binder, ast->position, "=", arguments, out);
    TRY(coerce_alike(binder, ast->position, "IN", arguments));
    return build_call(binder, ast->position, "in", arguments, out);
}

/* Text is always ordered by its bytes. */
static Error *bind_collate(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    if (!name_is_among(ast->text, (const char *[]){"C", "POSIX", "default", NULL})) {
        return error_hint(error_at(ast->position, SQLSTATE_UNDEFINED_OBJECT,
                                   "collation \"%s\" does not exist", ast->text),
                          "The collations are \"C\" and \"POSIX\".");
    }
    TRY(bind_expr(binder, clause, ast->arguments.items[0], out));
    if (!(*out)->type || ((*out)->type->element ?: (*out)->type) == &type_varchar) return NULL;
    return error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH,
                    "collations are not supported by type %s", (*out)->type->name);
}

static const struct {
    Error *(*bind)(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
    const char *unsupported; // what to call it, if it has no `bind`
} expression_kinds[] = {
    [AST_NULL] = {bind_literal},
    [AST_BOOLEAN] = {bind_literal},
    [AST_NUMBER] = {bind_number},
    [AST_STRING] = {bind_literal},
    [AST_PARAMETER] = {bind_parameter},
    [AST_DEFAULT] = {bind_default},
    [AST_COLUMN] = {bind_column},
    [AST_STAR] = {.unsupported = "a reference to a whole row"},
    [AST_OPERATOR] = {bind_operator},
    [AST_CALL] = {bind_call},
    [AST_NAMED] = {.unsupported = "a named argument"},
    [AST_AND] = {bind_junction},
    [AST_OR] = {bind_junction},
    [AST_CASE] = {bind_case},
    [AST_SIMPLE_CASE] = {bind_case},
    [AST_BETWEEN] = {bind_between},
    [AST_IN] = {bind_in},
    [AST_CAST] = {bind_cast},
    [AST_COLLATE] = {bind_collate},
    [AST_SUBQUERY] = {.unsupported = "a subquery in an expression"},
    [AST_EXISTS] = {.unsupported = "EXISTS"},
    [AST_ARRAY_QUERY] = {.unsupported = "ARRAY of a subquery"},
    [AST_ANY] = {bind_quantified},
    [AST_ALL] = {bind_quantified},
    [AST_ARRAY] = {bind_array},
    [AST_MAP] = {.unsupported = "a map"},
    [AST_ROW] = {.unsupported = "a row constructor"},
    [AST_SUBSCRIPT] = {bind_subscript},
    [AST_SLICE] = {bind_subscript},
    [AST_FIELD] = {.unsupported = "a field of a struct"},
    [AST_LAMBDA] = {.unsupported = "a lambda"},
    [AST_ROLLUP] = {.unsupported = "ROLLUP"},
    [AST_CUBE] = {.unsupported = "CUBE"},
    [AST_GROUPING_SETS] = {.unsupported = "GROUPING SETS"},
};

Error *bind_expr(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    if (!expression_kinds[ast->kind].bind)
        return error_unsupported(ast->position, expression_kinds[ast->kind].unsupported);
    TRY(binder_descend(binder, ast->position));
    TRY(expression_kinds[ast->kind].bind(binder, clause, ast, out));
    binder_ascend(binder);
    return NULL;
}
