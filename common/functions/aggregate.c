#include "common/functions/aggregate.h"

#include "common/expr/resolve.h"
#include "common/functions/accumulator.h"

static const AggregateFunction *const tables[] = {
    count_aggregates,   integer_sum_aggregates, fraction_sum_aggregates,
    extreme_aggregates, array_aggregates,
};

typedef VEC(const AggregateFunction *) Overloads;

static Overloads overloads_of(const char *name) {
    Overloads overloads = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const AggregateFunction *function = tables[i]; function->name; function++)
            if (strcmp(function->name, name) == 0) vec_push(&overloads, function);
    return overloads;
}

bool aggregate_exists(const char *name) {
    AUTO(vec_fini) Overloads overloads = overloads_of(name);
    return overloads.count;
}

Error *aggregate_resolve(Arena *arena, const TimeZone *zone, const char *name, ExprVec arguments,
                         const AggregateFunction **out, const Type **result_type) {
    AUTO(vec_fini) Overloads overloads = overloads_of(name);
    if (!overloads.count)
        return error_new(SQLSTATE_UNDEFINED_FUNCTION, "aggregate %s does not exist", name);
    const char **signatures = ARENA_ARRAY(arena, const char *, overloads.count);
    for (size_t i = 0; i < overloads.count; i++) signatures[i] = overloads.items[i]->signature;

    Overload chosen;
    TRY(resolve_overload(arena, name, signatures, overloads.count, arguments, &chosen));
    for (size_t i = 0; i < arguments.count; i++)
        TRY(resolve_cast(arena, zone, arguments.items[i], chosen.argument_types[i], CAST_IMPLICIT,
                         &arguments.items[i]));
    *out = overloads.items[chosen.index];
    *result_type = chosen.result_type;
    return NULL;
}

Error *aggregate_find(const char *name, const char *signature, const AggregateFunction **out) {
    AUTO(vec_fini) Overloads overloads = overloads_of(name);
    VEC_EACH (function, &overloads) {
        if (strcmp((*function)->signature, signature) != 0) continue;
        *out = *function;
        return NULL;
    }
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "unknown aggregate %s%s", name, signature);
}
