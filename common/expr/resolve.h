/* Chooses among the overloads of a function and adds casts, by PostgreSQL's rules. */
#pragma once

#include "common/expr/expr.h"
#include "common/functions/cast.h"

/* A constant without a type is parsed here, in `zone`. A cast is a call of the function "cast". */
MUST_USE Error *resolve_cast(Arena *arena, const TimeZone *zone, Expr *expr, const Type *to,
                             CastContext context, Expr **out);
bool cast_exists(const Type *from, const Type *to, CastContext context);

/* A call of a function or operator. These names stand for syntax:
 *   "=" "<>" "<" "<=" ">" ">=" "+" "-" "*" "/" "%" "^" "||" "&" "|" "#" "~" "<<" ">>", unary too
 *   "not", "is_null", "is_not_null", "is_true", "is_false", "is_not_true", "is_not_false",
 *   "is_distinct_from", "is_not_distinct_from", "like" and "ilike" (text, pattern [, escape]),
 *   "in" (value, items...; all of one type), "extract" (field, value), "timezone" (zone, value),
 *   "position" (needle, text), "substr", "btrim", "ltrim", "rtrim" (text [, characters]),
 *   "overlay", "tumble_start" and "tumble_end" (time, size, offset), "now", "proctime" */
MUST_USE Error *resolve_call(Arena *arena, const TimeZone *zone, const char *name,
                             ExprVec arguments, Expr **out);
bool function_exists(const char *name);

/* The one type for CASE, COALESCE, IN, UNION and VALUES; varchar if none has a type. An entry is
 * NULL for a constant without a type. `what` names the construct in the error. */
MUST_USE Error *resolve_common_type(const Type *const *types, size_t count, const char *what,
                                    const Type **out);

/* The choice itself, for any table of signatures such as "(bigint, any) -> bigint". */
typedef struct Overload {
    size_t index;                // of the signature chosen
    const Type **argument_types; // what to cast each argument to
    const Type *result_type;
} Overload;
MUST_USE Error *resolve_overload(Arena *arena, const char *name, const char *const *signatures,
                                 size_t signature_count, ExprVec arguments, Overload *out);
