/* The functions that stand in FROM, and the series among them. */
#include "common/spelling.h"
#include "common/types/numeric.h"
#include "frontend/binder/binding.h"

static const struct {
    const char *name;
    Error *(*bind)(Binder *binder, const Ast *call, Input *out);
} table_functions[] = {
    {"generate_series", bind_series}, {"range", bind_series},
    {"tumble", bind_tumble},          {"hop", bind_hop},
    {"late_rows", bind_late_rows},
};

static Error *unknown_table_function(const Ast *call) {
    Spelling spelling = {.typed = call->text};
    for (size_t i = 0; i < COUNT_OF(table_functions); i++)
        spelling_offer(&spelling, table_functions[i].name);
    Error *error = error_at(call->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                            "function %s is not supported in FROM", call->text);
    return spelling.best ? error_hint(error, "Perhaps you meant %s.", spelling.best) : error;
}

Error *bind_table_function(Binder *binder, const AstFrom *from, Input *out) {
    const Ast *call = from->function;
    if (is_unnest(from)) return bind_unnest(binder, from, NULL, false, out);
    if (from->with_ordinality) return error_unsupported(from->position, "WITH ORDINALITY");
    if (!is_system_schema(from->name.schema)) TRY(check_user_schema(&from->name));
    TRY(check_plain_call(call));
    for (size_t i = 0; i < COUNT_OF(table_functions); i++) {
        if (!names_equal(call->text, table_functions[i].name)) continue;
        TRY(table_functions[i].bind(binder, call, out));
        // The alias of a function of single values names its column too.
        if (table_functions[i].bind == bind_series && from->alias.text)
            out->scope.columns.items[0].name = from->alias.text;
        return NULL;
    }
    return unknown_table_function(call);
}

Error *bind_relation_argument(const Ast *call, QualifiedName *out) {
    const Ast *ast = call->arguments.items[0];
    if (ast->kind != AST_COLUMN || ast->path->count > 3) {
        return error_at(ast->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "the first argument of %s must be the name of a relation, without quotes",
                        call->text);
    }
    const Name *last = &vec_last(ast->path);
    size_t count = ast->path->count;
    *out = (QualifiedName){count > 2 ? last[-2].text : NULL, count > 1 ? last[-1].text : NULL,
                           last->text, ast->position};
    return NULL;
}

/* Casts the arguments, and adds the step if it is left out. */
static Error *resolve_series(Binder *binder, const Ast *call, ExprVec *arguments) {
    static const char *const signatures[] = {
        "(integer, integer) -> integer",
        "(bigint, bigint) -> bigint",
        "(numeric, numeric) -> numeric",
        "(integer, integer, integer) -> integer",
        "(bigint, bigint, bigint) -> bigint",
        "(numeric, numeric, numeric) -> numeric",
        "(timestamp, timestamp, interval) -> timestamp",
        "(timestamptz, timestamptz, interval) -> timestamptz",
    };
    Overload overload;
    TRY(error_locate(resolve_overload(binder->arena, call->text, signatures, COUNT_OF(signatures),
                                      *arguments, &overload),
                     call->position));
    for (size_t i = 0; i < arguments->count; i++)
        TRY(coerce(binder, call->arguments.items[i]->position, overload.argument_types[i],
                   CAST_IMPLICIT, &arguments->items[i]));
    if (arguments->count == 3) return NULL;
    arena_push(binder->arena, arguments,
               expr_constant(binder->arena, &type_integer, &(int32_t){1}));
    return coerce(binder, call->position, overload.result_type, CAST_IMPLICIT,
                  &vec_last(arguments));
}

static Error *evaluate_series_argument(Binder *binder, int position, const char *role,
                                       Expr **value) {
    TRY(evaluate(binder, "this argument of a series", position, value));
    if ((*value)->is_null || (*value)->type != &type_numeric ||
        numeric_is_finite((*value)->value.numeric))
        return NULL;
    return error_at(position, SQLSTATE_INVALID_PARAMETER_VALUE,
                    "%s value cannot be infinity or NaN", role);
}

Error *bind_series(Binder *binder, const Ast *call, Input *out) {
    ExprVec arguments;
    TRY(bind_exprs(binder, &(Clause){"functions in FROM"}, call->arguments, &arguments));
    TRY(resolve_series(binder, call, &arguments));
    Expr *start = arguments.items[0], *stop = arguments.items[1], *step = arguments.items[2];
    bool excludes_stop = names_equal(call->text, "range");
    TRY(evaluate_series_argument(binder, call->position, "start", &start));
    if (excludes_stop || !expr_has_flag(stop, FUNCTION_READS_NOW))
        TRY(evaluate_series_argument(binder, call->position, "stop", &stop));
    TRY(evaluate_series_argument(binder, call->position, "step", &step));

    Rel *rel = rel_series(binder->plan, call->text, start, stop, step);
    rel->position = call->position;
    if (excludes_stop) {
        Expr *is_not_stop;
        TRY(build_call(binder, call->position, "<>",
                       EXPRS(binder, rel_column(binder->plan, rel, 0), stop), &is_not_stop));
        rel = rel_filter(binder->plan, rel, is_not_stop);
    }
    *out = input_of_rel(binder, rel);
    return scope_rename(binder, &out->scope, call->text, (AstNameVec){0});
}
