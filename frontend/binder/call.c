/* Calls, and the functions that only the binder can work out. */
#include "common/version.h"
#include "frontend/binder/binding.h"

typedef struct SpecialFunction SpecialFunction;
struct SpecialFunction {
    const char *name;
    Error *(*bind)(Binder *binder, const Clause *clause, const Ast *ast,
                   const SpecialFunction *function, Expr **out);
    int argument_count; // -1 for one or more
    const Type *type;   // of the clock's functions
    const char *text;   // of the constant ones; NULL for the user's name
};

Expr *text_constant(Binder *binder, const char *text) {
    Str value = str_of(text);
    return expr_constant(binder->arena, &type_varchar, &value);
}

static Error *bind_text(Binder *binder, UNUSED const Clause *clause, UNUSED const Ast *ast,
                        const SpecialFunction *function, Expr **out) {
    *out = text_constant(binder, function->text ? function->text : binder->context->user);
    return NULL;
}

static Error *bind_clock(Binder *binder, UNUSED const Clause *clause, const Ast *ast,
                         const SpecialFunction *function, Expr **out) {
    if (binder->is_stored) {
        TRY(build_call(binder, ast->position, "now", (ExprVec){0}, out));
    } else {
        binder->reads->uses_now = true;
        *out = expr_constant(binder->arena, &type_timestamptz, &binder->context->eval.now);
    }
    return coerce(binder, ast->position, function->type, CAST_EXPLICIT, out);
}

static Error *bind_proctime(Binder *binder, const Clause *clause, const Ast *ast,
                            UNUSED const SpecialFunction *function, Expr **out) {
    if (clause->allows_proctime)
        return build_call(binder, ast->position, "proctime", (ExprVec){0}, out);
    return error_hint(error_at(ast->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                               "proctime() is not allowed in %s", clause->name),
                      "Use now(), or declare a column as `name timestamptz AS proctime()`.");
}

static Error *bind_typeof(Binder *binder, const Clause *clause, const Ast *ast,
                          UNUSED const SpecialFunction *function, Expr **out) {
    TRY(bind_expr(binder, clause, ast->arguments.items[0], out));
    *out = text_constant(binder, (*out)->type ? (*out)->type->name : "unknown");
    return NULL;
}

static Error *bind_coalesce(Binder *binder, const Clause *clause, const Ast *ast,
                            UNUSED const SpecialFunction *function, Expr **out) {
    ExprVec values;
    Clause inner = clause_without_series(clause);
    TRY(bind_exprs(binder, &inner, ast->arguments, &values));
    TRY(coerce_alike(binder, ast->position, "COALESCE", values));
    *out = values.count == 1
               ? values.items[0]
               : expr_lazy(binder->arena, EXPR_COALESCE, values.items[0]->type, values);
    return NULL;
}

static Error *bind_nullif(Binder *binder, const Clause *clause, const Ast *ast,
                          UNUSED const SpecialFunction *function, Expr **out) {
    Expr *value, *other, *is_equal;
    TRY(bind_shared(binder, clause, ast->arguments.items[0], 2, &value));
    TRY(bind_expr(binder, clause, ast->arguments.items[1], &other));
    TRY(build_call(binder, ast->position, "=", EXPRS(binder, value, other), &is_equal));
    if (!value->type)
        TRY(coerce(binder, ast->position, other->type ? other->type : &type_varchar, CAST_IMPLICIT,
                   &value));
    Expr *null = expr_constant(binder->arena, value->type, NULL);
    *out = expr_lazy(binder->arena, EXPR_CASE, value->type, EXPRS(binder, is_equal, null, value));
    return NULL;
}

static Error *bind_schemas(Binder *binder, const Clause *clause, const Ast *ast,
                           UNUSED const SpecialFunction *function, Expr **out) {
    Expr *with_implicit, *is_without, *all;
    TRY(bind_expr(binder, clause, ast->arguments.items[0], &with_implicit));
    TRY(coerce(binder, ast->position, &type_boolean, CAST_IMPLICIT, &with_implicit));
    TRY(build_call(binder, ast->position, "not", EXPRS(binder, with_implicit), &is_without));
    TRY(coerce(binder, ast->position, &type_integer, CAST_EXPLICIT, &is_without));
    Expr *first, *one = expr_constant(binder->arena, &type_integer, &(int32_t){1});
    TRY(build_call(binder, ast->position, "+", EXPRS(binder, is_without, one), &first));
    TRY(build_call(
        binder, ast->position, "array",
        EXPRS(binder, text_constant(binder, "pg_catalog"), text_constant(binder, SCHEMA_NAME)),
        &all));
    Expr *last = expr_constant(binder->arena, &type_integer, &(int32_t){INT32_MAX});
    return build_call(binder, ast->position, "array_slice", EXPRS(binder, all, first, last), out);
}

static const SpecialFunction special_functions[] = {
    {"coalesce", bind_coalesce, -1},
    {"nullif", bind_nullif, 2},
    {"pg_typeof", bind_typeof, 1},
    {"proctime", bind_proctime},
    {"now", bind_clock, .type = &type_timestamptz},
    {"current_timestamp", bind_clock, .type = &type_timestamptz},
    {"transaction_timestamp", bind_clock, .type = &type_timestamptz},
    {"localtimestamp", bind_clock, .type = &type_timestamp},
    {"localtime", bind_clock, .type = &type_time},
    {"current_date", bind_clock, .type = &type_date},
    {"current_user", bind_text},
    {"current_role", bind_text},
    {"session_user", bind_text},
    {"current_database", bind_text, .text = DATABASE_NAME},
    {"current_catalog", bind_text, .text = DATABASE_NAME},
    {"current_schema", bind_text, .text = SCHEMA_NAME},
    {"current_schemas", bind_schemas, 1},
    {"version", bind_text, .text = VERSION_TEXT},
};

/* Those of PostgreSQL and RisingWave that need more of the engine than a kernel. */
static const char *const unsupported_functions[] = {
    "approx_count_distinct",
    "approx_percentile",
    "arg_max",
    "arg_min",
    "array_fill",
    "array_transform",
    "bit_and",
    "bit_or",
    "bit_xor",
    "bool_and",
    "bool_or",
    "current_time",
    "every",
    "first_value",
    "grouping",
    "json_agg",
    "jsonb_agg",
    "jsonb_array_elements",
    "jsonb_array_elements_text",
    "jsonb_each",
    "jsonb_each_text",
    "jsonb_insert",
    "jsonb_object",
    "jsonb_object_agg",
    "jsonb_object_keys",
    "jsonb_path_exists",
    "jsonb_path_match",
    "jsonb_path_query",
    "jsonb_path_query_first",
    "jsonb_set",
    "last_value",
    "regexp_matches",
    "regexp_split_to_table",
    "set_config",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "string_agg",
    "var_pop",
    "var_samp",
    "variance",
    NULL,
};

Error *check_plain_call(const Ast *ast) {
    const AstCall *call = ast->call;
    const char *extra = call->star            ? "*"
                        : call->distinct      ? "DISTINCT"
                        : call->order.count   ? "ORDER BY"
                        : call->filter        ? "FILTER"
                        : call->window        ? "OVER"
                        : call->ignores_nulls ? "IGNORE NULLS"
                                              : NULL;
    if (!extra) return NULL;
    return error_at(ast->position, SQLSTATE_WRONG_OBJECT_TYPE,
                    "%s specified, but %s is not an aggregate function", extra, ast->text);
}

Error *error_argument_count(const Ast *call) {
    return error_at(call->position, SQLSTATE_UNDEFINED_FUNCTION,
                    "function %s does not take %zu argument%s", call->text, call->arguments.count,
                    call->arguments.count == 1 ? "" : "s");
}

static Error *bind_special(Binder *binder, const Clause *clause, const Ast *ast,
                           const SpecialFunction *function, Expr **out) {
    int count = (int)ast->arguments.count;
    if (function->argument_count < 0 ? count > 0 : count == function->argument_count)
        return function->bind(binder, clause, ast, function, out);
    return error_argument_count(ast);
}

static Error *bind_series_in_select(Binder *binder, const Clause *clause, const Ast *ast,
                                    Expr **out) {
    bool unnests = names_equal(ast->text, "unnest");
    if (!clause->series || *clause->series != (unnests ? clause->from : NULL)) {
        return error_hint(
            error_unsupported(ast->position, "a set-returning function in this place"),
            "Call %s in FROM.", ast->text);
    }
    if (unnests) return bind_unnest_in_select(binder, clause, ast, out);
    Input series;
    TRY(bind_series(binder, ast, &series));
    *clause->series = series.rel;
    *out = series.scope.columns.items[0].value;
    return NULL;
}

/* The registry knows these by the names that their special syntax stands for. */
static const char *registered_name(const char *name) {
    return names_equal(name, "trim") ? "btrim" : name;
}

static Error *bind_scalar_call(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const char *name = registered_name(ast->text);
    if (name_is_among(name, unsupported_functions) && !function_exists(name))
        return error_at(ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "function %s is not supported", name);
    TRY(check_plain_call(ast));
    for (size_t i = 0; i < COUNT_OF(special_functions); i++)
        if (names_equal(name, special_functions[i].name))
            return bind_special(binder, clause, ast, &special_functions[i], out);
    TRY(bind_system_function(binder, clause, ast, out));
    if (*out) return NULL;
    if (name_is_among(name, (const char *[]){"generate_series", "range", "unnest", NULL}))
        return bind_series_in_select(binder, clause, ast, out);
    // date(ts) is a cast.
    const Type *type =
        ast->arguments.count == 1 && !function_exists(name) ? type_by_name(name) : NULL;
    ExprVec arguments;
    TRY(bind_exprs(binder, clause, ast->arguments, &arguments));
    if (!type) return build_call(binder, ast->position, name, arguments, out);
    *out = arguments.items[0];
    return coerce(binder, ast->position, type, CAST_EXPLICIT, out);
}

Error *bind_call(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const AstCall *call = ast->call;
    if (!is_system_schema(call->schema))
        TRY(check_user_schema(&(QualifiedName){.schema = call->schema, .position = ast->position}));
    if (call->window) return error_unsupported(ast->position, "a window function");
    if (call->within_group) return error_unsupported(ast->position, "WITHIN GROUP");
    if (call->variadic) return error_unsupported(ast->position, "VARIADIC");
    return (aggregate_exists(ast->text) ? bind_aggregate : bind_scalar_call)(binder, clause, ast,
                                                                             out);
}
