/* Aggregate functions, as far as planning needs to know them. */
#pragma once

#include "common/expr/expr.h"

typedef struct AggregateFunction {
    const char *name;
    const char *signature; // count(*) is "count" with "() -> bigint"
    /* Its state can be combined before an exchange: always, or if no row is ever retracted. A call
     * with DISTINCT never can. */
    bool combines, combines_if_append_only;
    const struct Accumulator *accumulator;
    const char *doc;
} AggregateFunction;

bool aggregate_exists(const char *name);
/* Chooses the overload, and casts `arguments` in place. */
MUST_USE Error *aggregate_resolve(Arena *arena, const TimeZone *zone, const char *name,
                                  ExprVec arguments, const AggregateFunction **out,
                                  const Type **result_type);
/* The function that a plan names. */
MUST_USE Error *aggregate_find(const char *name, const char *signature,
                               const AggregateFunction **out);
