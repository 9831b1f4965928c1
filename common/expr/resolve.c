#include "common/expr/resolve.h"

#include "common/functions/registry.h"
#include "common/types/array.h"

#include <ctype.h>

bool cast_exists(const Type *from, const Type *to, CastContext context) {
    return !from || from == to || cast_find(from, to, context);
}

static Expr *call_of(Arena *arena, const Function *function, const Type *type, ExprVec arguments) {
    return ARENA_NEW(arena, Expr, EXPR_CALL, type, arguments, function);
}

Error *resolve_cast(Arena *arena, const TimeZone *zone, Expr *expr, const Type *to,
                    CastContext context, Expr **out) {
    if (expr->type == to) {
        *out = expr;
        return NULL;
    }
    if (!expr->type) {
        Datum value;
        if (!expr->is_null) TRY(to->parse(expr->value.str, zone, &value));
        *out = expr_constant(arena, to, expr->is_null ? NULL : &value);
        return NULL;
    }
    const Function *cast = cast_find(expr->type, to, context);
    if (!cast) {
        Error *error = error_new(SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s",
                                 expr->type->name, to->name);
        return cast_exists(expr->type, to, CAST_EXPLICIT)
                   ? error_hint(error, "Write the cast explicitly.")
                   : error;
    }
    *out = call_of(arena, cast, to, (ExprVec){arena_copy(arena, &expr, sizeof expr), 1, 1});
    return NULL;
}

/* Widens `*common` to take in the type, if either converts to the other. */
static bool unify(const Type **common, const Type *type) {
    if (*common && cast_exists(type, *common, CAST_IMPLICIT)) return true;
    if (!cast_exists(*common, type, CAST_IMPLICIT)) return false;
    *common = type;
    return true;
}

Error *resolve_common_type(const Type *const *types, size_t count, const char *what,
                           const Type **out) {
    const Type *common = NULL;
    for (size_t i = 0; i < count; i++)
        if (!unify(&common, types[i]))
            return error_new(SQLSTATE_DATATYPE_MISMATCH, "%s types %s and %s cannot be matched",
                             what, common->name, types[i]->name);
    *out = common ? common : &type_varchar;
    return NULL;
}

/* How well a signature suits the arguments: PostgreSQL's criteria, weightiest first. */
enum {
    FIT_KEEPS_PRECISION,
    FIT_MIRRORS,
    FIT_EXACT,
    FIT_PREFERRED,
    FIT_TEXT,
    FIT_LITERAL_PREFERRED,
    FIT_LIKE_KNOWN,
    FIT_CRITERIA
};

typedef struct Fit {
    int scores[FIT_CRITERIA];
    const Type *any;
    bool wants_array, has_array; // for any[]
} Fit;

typedef struct Request {
    const char *name;
    ExprVec arguments;
    const Type *known; // the type of some argument that has one
} Request;

static bool is_operator(const char *name) {
    return !isalpha((unsigned char)*name) && *name != '_';
}

static bool is_preferred(const Type *type) {
    return type == &type_double || type == &type_timestamptz || type == &type_interval ||
           type == &type_varchar || type == &type_boolean;
}

static bool fit_argument(const Request *request, const Type *given, const Type *wanted, Fit *fit) {
    if (wanted == &type_any) return unify(&fit->any, given);
    if (wanted == &type_any_array) {
        fit->wants_array = true;
        fit->has_array |= given != NULL;
        return !given || (given->element && unify(&fit->any, given->element));
    }
    // Beside an array, || never joins texts.
    if (wanted == &type_each) return !given || !given->element || !is_operator(request->name);
    if (!given) {
        // Next to an operator, a literal is first taken to be like the other operand.
        fit->scores[FIT_MIRRORS] += is_operator(request->name) && wanted == request->known;
        fit->scores[FIT_TEXT] += wanted == &type_varchar;
        fit->scores[FIT_LITERAL_PREFERRED] += is_preferred(wanted);
        fit->scores[FIT_LIKE_KNOWN] += wanted == request->known;
        return true;
    }
    fit->scores[FIT_EXACT] += given == wanted;
    fit->scores[FIT_PREFERRED] += given != wanted && is_preferred(wanted);
    fit->scores[FIT_KEEPS_PRECISION] -= given != wanted && wanted == &type_real;
    return cast_exists(given, wanted, CAST_IMPLICIT);
}

static bool fit_signature(const Request *request, const Signature *signature, Fit *fit) {
    size_t count = request->arguments.count;
    if (signature->is_variadic ? count < signature->count : count != signature->count) return false;
    for (size_t i = 0; i < count; i++)
        if (!fit_argument(request, request->arguments.items[i]->type,
                          signature_parameter(signature, i), fit))
            return false;
    if (fit->wants_array && fit->any && fit->any->element) return false;
    // It takes more than a literal to make an operator one of arrays.
    if (fit->wants_array && !fit->has_array && is_operator(request->name)) return false;
    if (!fit->scores[FIT_EXACT]) fit->scores[FIT_MIRRORS] = 0;
    // That jsonb - varchar takes one text is no reason to read '5' - '3' as it.
    if (!request->known && is_operator(request->name) && fit->scores[FIT_TEXT] < (int)count)
        fit->scores[FIT_TEXT] = 0;
    return true;
}

static int compare_fits(const Fit *a, const Fit *b) {
    for (size_t i = 0; i < FIT_CRITERIA; i++)
        if (a->scores[i] != b->scores[i]) return COMPARE(a->scores[i], b->scores[i]);
    return 0;
}

static Error *no_match(const Request *request, bool is_ambiguous) {
    AUTO(buf_fini) Buf types = {0};
    bool is_infix = is_operator(request->name);
    VEC_EACH (argument, &request->arguments) {
        if (is_infix && argument == &vec_last(&request->arguments)) {
            buf_printf(&types, "%s%s ", types.length ? " " : "", request->name);
        } else if (types.length) {
            buf_printf(&types, ", ");
        }
        buf_printf(&types, "%s", (*argument)->type ? (*argument)->type->name : "unknown");
    }
    const char *sqlstate = is_ambiguous ? SQLSTATE_AMBIGUOUS_FUNCTION : SQLSTATE_UNDEFINED_FUNCTION;
    const char *trouble = is_ambiguous ? "is not unique" : "does not exist";
    Error *error = is_infix ? error_new(sqlstate, "operator %s: %s", trouble, buf_cstring(&types))
                            : error_new(sqlstate, "function %s(%s) %s", request->name,
                                        buf_cstring(&types), trouble);
    return error_hint(error, "Check the name, or cast the arguments to the types that you mean.");
}

static const Type *concrete(const Type *parameter, const Type *given, const Fit *fit) {
    if (parameter == &type_any_array) return array_type_of(concrete(&type_any, NULL, fit));
    const Type *type = parameter == &type_any    ? fit->any
                       : parameter == &type_each ? given
                                                 : parameter;
    return type ? type : &type_varchar;
}

static Error *choose(Arena *arena, const char *name, const Signature *signatures, size_t count,
                     ExprVec arguments, Overload *out) {
    Request request = {name, arguments};
    VEC_EACH (argument, &arguments)
        if ((*argument)->type) request.known = (*argument)->type;
    const Signature *chosen = NULL;
    Fit best = {0};
    bool is_tied = false;
    for (size_t i = 0; i < count; i++) {
        Fit fit = {0};
        if (!fit_signature(&request, &signatures[i], &fit)) continue;
        int order = chosen ? compare_fits(&fit, &best) : 1;
        if (order >= 0) is_tied = order == 0;
        if (order <= 0) continue;
        chosen = &signatures[i];
        best = fit;
    }
    // Rows are listed narrowest first, which settles a tie unless no argument has a type.
    if (!chosen || (is_tied && !request.known)) return no_match(&request, chosen);

    // As for =, a real and another kind of number meet as doubles.
    if (best.any == &type_real && !best.wants_array && chosen->result == &type_boolean &&
        !chosen->is_variadic)
        VEC_EACH (argument, &arguments)
            if ((*argument)->type && (*argument)->type != &type_real) best.any = &type_double;

    *out = (Overload){chosen - signatures, ARENA_ARRAY(arena, const Type *, arguments.count),
                      concrete(chosen->result, NULL, &best)};
    for (size_t i = 0; i < arguments.count; i++)
        out->argument_types[i] =
            concrete(signature_parameter(chosen, i), arguments.items[i]->type, &best);
    return NULL;
}

Error *resolve_overload(Arena *arena, const char *name, const char *const *signatures,
                        size_t signature_count, ExprVec arguments, Overload *out) {
    Signature *parsed = ARENA_ARRAY(arena, Signature, signature_count);
    for (size_t i = 0; i < signature_count; i++) parsed[i] = signature_parse(signatures[i]);
    return choose(arena, name, parsed, signature_count, arguments, out);
}

bool function_exists(const char *name) {
    return functions_named(name) && strcmp(name, "cast") != 0;
}

Error *resolve_call(Arena *arena, const TimeZone *zone, const char *name, ExprVec arguments,
                    Expr **out) {
    if (!function_exists(name)) return no_match(&(Request){name, arguments}, false);
    const Overloads *overloads = functions_named(name);
    Overload overload = {0};
    TRY(choose(arena, name, overloads->signatures.items, overloads->signatures.count, arguments,
               &overload));
    CHECK(overload.argument_types);
    ExprVec cast = {ARENA_ARRAY(arena, Expr *, arguments.count), arguments.count, arguments.count};
    for (size_t i = 0; i < arguments.count; i++)
        TRY(resolve_cast(arena, zone, arguments.items[i], overload.argument_types[i], CAST_IMPLICIT,
                         &cast.items[i]));
    *out = call_of(arena, overloads->functions.items[overload.index], overload.result_type, cast);
    return NULL;
}
