/* What applies a scalar function to each element: casts, ANY and ALL, and sums. */
#include "common/functions/array_kernel.h"
#include "common/functions/cast.h"
#include "common/functions/registry.h"
#include "common/types/numeric.h"

/* Calls a function, which gives NULL for NULL, on single values. */
typedef struct Applier {
    ArrayRoom room;
    const Function *function;
    Column *arguments[2], *result;
    size_t argument_count;
    EvalContext context; // in which a failure is returned, so that it fails the whole array
} Applier;

static void applier_fini(Applier *applier) {
    array_room_fini(&applier->room);
    for (size_t i = 0; i < applier->argument_count; i++) column_unref(applier->arguments[i]);
    if (applier->result) column_unref(applier->result);
}
DEFINE_AUTO_VALUE(Applier, applier_fini)

/* `second` is NULL for a function of one argument. */
static void applier_open(Applier *applier, const Call *call, const Function *function,
                         const Type *first, const Type *second, const Type *result) {
    applier->function = function;
    applier->context = (EvalContext){call->context->zone, call->context->now};
    applier->argument_count = second ? 2 : 1;
    for (size_t i = 0; i < applier->argument_count; i++) {
        applier->arguments[i] = column_new(i ? second : first, 1);
        applier->arguments[i]->is_constant = true;
    }
    applier->result = column_new(result, 1);
}

/* The result, which is NULL for NULL, is borrowed until the next call. */
static Error *apply(Applier *applier, const void *first, const void *second, const void **out) {
    *out = NULL;
    if (!first || (applier->argument_count > 1 && !second)) return NULL;
    memcpy(applier->arguments[0]->values, first, applier->arguments[0]->type->width);
    if (second) memcpy(applier->arguments[1]->values, second, applier->arguments[1]->type->width);
    if (applier->result->nulls) *applier->result->nulls = false;
    TRY(applier->function->kernel(&(Call){&applier->context, applier->arguments,
                                          applier->argument_count, 1, applier->result}));
    *out = column_get(applier->result, 0);
    return NULL;
}

static Error *cast(CALL, size_t row, Applier *applier, Str *out) {
    const Type *from = ELEMENTS_OF(0), *to = call->result->type->element;
    if (!applier->function)
        applier_open(applier, call, cast_find(from, to, CAST_EXPLICIT), from, NULL, to);
    Buf *array = &applier->room.array;
    array->length = 0;
    ARRAY_EACH (element, from, GET(Str, 0)) {
        Datum value;
        const void *result;
        TRY(apply(applier, element_load(from, element, &applier->room.scratch, &value), NULL,
                  &result));
        array_put(array, to, result);
    }
    array_put_end(array);
    return call_copy(call, buf_str(array), out);
}
STATEFUL(cast, Applier, applier_fini, Str)

Error *array_cast_kernel(const Call *call) {
    return cast_kernel(call);
}

/* The function of this name that takes exactly these two types, or NULL. */
static const Function *find_binary(const char *name, const Type *first, const Type *second,
                                   const Type *result) {
    const Overloads *overloads = functions_named(name);
    for (size_t i = 0; overloads && i < overloads->functions.count; i++) {
        const Signature *signature = &overloads->signatures.items[i];
        if (signature->count == 2 && signature->parameters[0] == first &&
            signature->parameters[1] == second && signature->result == result &&
            !(overloads->functions.items[i]->flags & FUNCTION_TAKES_NULL))
            return overloads->functions.items[i];
    }
    return NULL;
}

static Error *open_operator(CALL, size_t row, Applier *applier) {
    const Type *left = call->arguments[0]->type, *right = ELEMENTS_OF(1);
    const Function *function = NULL;
    if (right && call->arguments[2]->is_constant && call_get(call, 2, row)) {
        AUTO(mem_free) char *name = mem_printf("%.*s", STR_ARG(GET(Str, 2)));
        function = find_binary(name, left, right, &type_boolean);
    }
    if (!function)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "ANY and ALL are not supported with this operator");
    applier_open(applier, call, function, left, right, &type_boolean);
    return NULL;
}

/* `decisive` is the result of one comparison that settles the whole: true for ANY. */
static Error *quantify(CALL, size_t row, bool decisive, Applier *applier, bool *out) {
    if (!applier->function) TRY(open_operator(call, row, applier));
    if (!call_get(call, 1, row)) return give_null(call, row);
    const Type *type = ELEMENTS_OF(1);
    const void *left = call_get(call, 0, row);
    ArrayRoom *room = &applier->room;
    bool is_unknown = false;
    *out = decisive;
    if (left && call->arguments[1]->is_constant &&
        strcmp(applier->function->name, decisive ? "=" : "<>") == 0) {
        sort_argument(call, 1, row, room);
        if (elements_have(&room->elements, element_of(type, left, &room->scratch))) return NULL;
        is_unknown = room->elements.count && element_is_null(vec_last(&room->elements));
    } else {
        ARRAY_EACH (element, type, GET(Str, 1)) {
            Datum value;
            const void *result;
            TRY(apply(applier, left, element_load(type, element, &room->scratch, &value), &result));
            if (result && *(const bool *)result == decisive) return NULL;
            is_unknown |= !result;
        }
    }
    *out = !decisive;
    return is_unknown ? give_null(call, row) : NULL;
}

static Error *any(CALL, size_t row, Applier *applier, bool *out) {
    return quantify(call, row, true, applier, out);
}
STATEFUL(any, Applier, applier_fini, bool)

static Error *all(CALL, size_t row, Applier *applier, bool *out) {
    return quantify(call, row, false, applier, out);
}
STATEFUL(all, Applier, applier_fini, bool)

static Error *sum(CALL, size_t row, Applier *applier) {
    const Type *from = ELEMENTS_OF(0), *to = call->result->type;
    if (!applier->function) applier_open(applier, call, find_binary("+", to, to, to), to, to, to);
    Datum total, value;
    bool has_total = false;
    ARRAY_EACH (element, from, GET(Str, 0)) {
        const void *next = element_load(from, element, &applier->room.scratch, &value);
        if (!next) continue;
        if (from == &type_bigint)
            value.numeric = numeric_from_int64(value.i64);
        else if (from != to)
            value.i64 = integer_load(from, &value);
        if (has_total) TRY(apply(applier, &total, &value, &next));
        CHECK(next);
        memcpy(&total, next, to->width);
        has_total = true;
    }
    column_set(call->result, row, has_total ? &total : NULL);
    return NULL;
}

static Error *sum_kernel(const Call *call) {
    AUTO(applier_fini) Applier applier = {0};
    EACH_ROW(call, sum(call, row, &applier));
    return NULL;
}

const Function array_apply_functions[] = {
    {"any", "(each, each, varchar) -> boolean", any_kernel, FUNCTION_TAKES_NULL,
     "`a operator ANY (array)`: whether it holds for some element."},
    {"all", "(each, each, varchar) -> boolean", all_kernel, FUNCTION_TAKES_NULL,
     "`a operator ALL (array)`: whether it holds for every element."},
    {"array_sum", "(smallint[]) -> bigint", sum_kernel, 0, "The sum of those that are not NULL."},
    {"array_sum", "(integer[]) -> bigint", sum_kernel},
    {"array_sum", "(bigint[]) -> numeric", sum_kernel},
    {"array_sum", "(numeric[]) -> numeric", sum_kernel},
    {"array_sum", "(real[]) -> real", sum_kernel},
    {"array_sum", "(double[]) -> double", sum_kernel},
    {"array_sum", "(interval[]) -> interval", sum_kernel},
    {0},
};
