#include "common/functions/cast.h"

#include "common/functions/array_kernel.h"
#include "common/functions/text.h"
#include "common/types/interval.h"
#include "common/types/jsonb.h"
#include "common/types/numeric.h"
#include "common/types/time_zone.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>

static const Type *source_type(const Call *call) {
    return call->arguments[0]->type;
}

ALWAYS_INLINE Error *store_integer(const Type *type, int64_t value, void *out) {
    if (type->width == 8) {
        *(int64_t *)out = value;
        return NULL;
    }
    memcpy(out, &value, type->width);
    return integer_load(type, out) == value ? NULL : error_out_of_range(type->name);
}

ALWAYS_INLINE Error *store_float(const Type *type, double value, void *out) {
    if (type->width == 8) {
        *(double *)out = value;
        return NULL;
    }
    float narrow = *(float *)out = (float)value;
    bool fits = isinf(narrow) == isinf(value) && (narrow != 0 || value == 0);
    return fits ? NULL : error_out_of_range(type->name);
}

ALWAYS_INLINE double load_float(const Type *type, const void *value) {
    return type->width == 8 ? *(const double *)value : *(const float *)value;
}

static Error *round_float(const Type *type, double value, void *out) {
    value = rint(value);
    if (!(value >= -0x1p63 && value < 0x1p63)) return error_out_of_range(type->name);
    return store_integer(type, (int64_t)value, out);
}

static Error *round_numeric(const Type *type, Numeric value, Rounding rounding, void *out) {
    TRY(numeric_round(value, 0, rounding, &value));
    if (!numeric_is_small(value)) return error_out_of_range(type->name);
    return store_integer(type, (int64_t)numeric_mantissa(value), out);
}

/* It cannot fail, so NULL rows need not be skipped. */
static Error *integer_to_numeric_kernel(const Call *call) {
    RESULT(Numeric);
    FOR_WIDTH(source_type(call)->width, {
        const Word *values = COLUMN_VALUES(Word, call->arguments[0]);
        for (size_t row = 0, rows = call->rows; row < rows; row++)
            results[row] = numeric_from_int64((int64_t)values[row]);
    });
    return NULL;
}

/* One kernel serves all widths. `convert` sees `from`, `to`, `value` and `out`. */
#define CONVERSION(name, convert)                                                                  \
    static Error *name##_kernel(const Call *call) {                                                \
        UNUSED const Type *from = source_type(call), *to = call->result->type;                     \
        const char *values = call->arguments[0]->values;                                           \
        char *results = call->result->values;                                                      \
        size_t from_width = from->width, to_width = to->width;                                     \
        EACH_ROW(call, ({                                                                          \
                     const void *value = values + row * from_width;                                \
                     void *out = results + row * to_width;                                         \
                     convert;                                                                      \
                 }));                                                                              \
        return NULL;                                                                               \
    }

static Error *to_text(CALL, size_t row, Buf *out) {
    append_as_text(out, source_type(call), call_get(call, 0, row), call->context->zone);
    return NULL;
}
BUILDER(to_text)

static Error *parse_value(const Call *call, Str text, void *out) {
    const Type *to = call->result->type;
    TRY(to->parse(text, call->context->zone, out));
    return to->representation == REPRESENT_BYTES ? call_copy(call, *(Str *)out, out) : NULL;
}

static Error *read_jsonb(const Call *call, size_t row, Str value, void *out) {
    const Type *to = call->result->type;
    if (jsonb_tag(value) == JSONB_NULL) {
        column_set(call->result, row, NULL);
        return NULL;
    }
    const char *wanted = to == &type_boolean ? "boolean" : "number";
    if (strcmp(jsonb_kind_name(value), wanted) != 0)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "cannot cast jsonb %s to type %s",
                         jsonb_kind_name(value), to->name);
    AUTO(buf_fini) Buf text = {0};
    jsonb_print(value, &text);
    if (to->representation != REPRESENT_INTEGER || !memchr(text.data, '.', text.length))
        return to->parse(buf_str(&text), NULL, out);
    Numeric number;
    TRY(type_numeric.parse(buf_str(&text), NULL, &number));
    return round_numeric(to, number, ROUND_HALF_EVEN, out);
}

CONVERSION(integer_to_integer, store_integer(to, integer_load(from, value), out))
CONVERSION(integer_to_float, store_float(to, (double)integer_load(from, value), out))
CONVERSION(float_to_integer, round_float(to, load_float(from, value), out))
CONVERSION(float_to_float, store_float(to, load_float(from, value), out))
CONVERSION(float_to_numeric, numeric_from_double(load_float(from, value),
                                                 from == &type_real ? FLT_DIG : DBL_DIG, out))
CONVERSION(numeric_to_integer, round_numeric(to, *(const Numeric *)value, ROUND_HALF_AWAY, out))
CONVERSION(numeric_to_float, store_float(to, numeric_to_double(*(const Numeric *)value), out))
CONVERSION(from_text, parse_value(call, *(const Str *)value, out))
CONVERSION(from_jsonb, read_jsonb(call, row, *(const Str *)value, out))

#define ZONE call->context->zone

static Error *time_of_day(int64_t time, int64_t *out) {
    *out = floor_modulo(time, MICROS_PER_DAY);
    return timestamp_is_finite(time) ? NULL : error_time_out_of_range("time");
}

FORMULA1(integer_to_boolean, int32_t, bool, a != 0)
FORMULA1(date_to_local, int32_t, int64_t, date_to_timestamp(a))
FORMULA1(date_to_instant, int32_t, int64_t, time_zone_to_instant(ZONE, date_to_timestamp(a)))
FORMULA1(local_to_date, int64_t, int32_t, timestamp_to_date(a))
FORMULA1(local_to_instant, int64_t, int64_t, time_zone_to_instant(ZONE, a))
FORMULA1(instant_to_date, int64_t, int32_t, timestamp_to_date(time_zone_to_local(ZONE, a)))
FORMULA1(instant_to_local, int64_t, int64_t, time_zone_to_local(ZONE, a))
DELEGATE1(local_to_time, int64_t, int64_t, time_of_day(a, out))
DELEGATE1(instant_to_time, int64_t, int64_t, time_of_day(time_zone_to_local(ZONE, a), out))
FORMULA1(time_to_interval, int64_t, Interval, (Interval){.micros = a})
FORMULA1(interval_to_time, Interval, int64_t, floor_modulo(a.micros, MICROS_PER_DAY))

enum { TYPE_COUNT = PB__TYPE_ID__BOOLEAN_ARRAY - PB__TYPE_ID__BOOLEAN + ARRAY_TYPE_COUNT };

typedef struct Cast {
    Function function;
    CastContext context;
    char signature[80];
} Cast;

static Cast *casts[TYPE_COUNT][TYPE_COUNT];

static void define(const Type *from, const Type *to, Kernel *kernel, CastContext context,
                   unsigned flags) {
    CHECK(from->id < (int)TYPE_COUNT && to->id < (int)TYPE_COUNT);
    Cast *cast = casts[from->id][to->id] = NEW(Cast);
    *cast = (Cast){{"cast", cast->signature, kernel, flags}, context};
    snprintf(cast->signature, sizeof cast->signature, "(%s) -> %s", from->name, to->name);
}

static void define_number_casts(void) {
    enum { INTEGERS, NUMERICS, FLOATS };
    // Each converts implicitly to those after it.
    static const struct {
        const Type *type;
        int kind;
    } numbers[] = {{&type_smallint, INTEGERS}, {&type_integer, INTEGERS}, {&type_bigint, INTEGERS},
                   {&type_numeric, NUMERICS},  {&type_real, FLOATS},      {&type_double, FLOATS}};
    static Kernel *const kernels[3][3] = {
        {integer_to_integer_kernel, integer_to_numeric_kernel, integer_to_float_kernel},
        {numeric_to_integer_kernel, NULL, numeric_to_float_kernel},
        {float_to_integer_kernel, float_to_numeric_kernel, float_to_float_kernel},
    };
    for (size_t from = 0; from < COUNT_OF(numbers); from++)
        for (size_t to = 0; to < COUNT_OF(numbers); to++)
            if (from != to)
                define(numbers[from].type, numbers[to].type,
                       kernels[numbers[from].kind][numbers[to].kind],
                       from < to ? CAST_IMPLICIT : CAST_ASSIGNMENT, RISES);
    for (size_t to = 0; to < COUNT_OF(numbers); to++)
        define(&type_jsonb, numbers[to].type, from_jsonb_kernel, CAST_EXPLICIT, 0);
}

/* An array converts wherever its elements do. */
static void define_array_casts(void) {
    for (size_t from = 0; from < ARRAY_TYPE_COUNT; from++)
        for (size_t to = 0; to < ARRAY_TYPE_COUNT; to++)
            if (casts[from][to])
                define(&array_types[from], &array_types[to], array_cast_kernel,
                       casts[from][to]->context, 0);
}

static void define_all(void) {
    define_number_casts();
    for (int id = 1; id < TYPE_COUNT; id++) {
        const Type *type = type_by_id(id);
        if (!type || type == &type_varchar) continue;
        define(type, &type_varchar, to_text_kernel, CAST_ASSIGNMENT, 0);
        define(&type_varchar, type, from_text_kernel, CAST_EXPLICIT, 0);
    }
    define(&type_boolean, &type_integer, integer_to_integer_kernel, CAST_EXPLICIT, RISES);
    define(&type_integer, &type_boolean, integer_to_boolean_kernel, CAST_EXPLICIT, 0);
    define(&type_jsonb, &type_boolean, from_jsonb_kernel, CAST_EXPLICIT, 0);
    define(&type_date, &type_timestamp, date_to_local_kernel, CAST_IMPLICIT, RISES);
    define(&type_date, &type_timestamptz, date_to_instant_kernel, CAST_IMPLICIT, RISES);
    define(&type_timestamp, &type_timestamptz, local_to_instant_kernel, CAST_IMPLICIT, RISES);
    define(&type_timestamp, &type_date, local_to_date_kernel, CAST_ASSIGNMENT, RISES);
    define(&type_timestamp, &type_time, local_to_time_kernel, CAST_ASSIGNMENT, 0);
    define(&type_timestamptz, &type_date, instant_to_date_kernel, CAST_ASSIGNMENT, RISES);
    define(&type_timestamptz, &type_timestamp, instant_to_local_kernel, CAST_ASSIGNMENT, RISES);
    define(&type_timestamptz, &type_time, instant_to_time_kernel, CAST_ASSIGNMENT, 0);
    define(&type_time, &type_interval, time_to_interval_kernel, CAST_IMPLICIT, RISES);
    define(&type_interval, &type_time, interval_to_time_kernel, CAST_ASSIGNMENT, 0);
    define_array_casts();
}

static void prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_all);
}

const Function *cast_find(const Type *from, const Type *to, CastContext context) {
    prepare();
    const Cast *cast = casts[from->id][to->id];
    return cast && cast->context <= context ? &cast->function : NULL;
}

void casts_visit(void (*visit)(const Function *cast)) {
    prepare();
    for (size_t from = 0; from < TYPE_COUNT; from++)
        for (size_t to = 0; to < TYPE_COUNT; to++)
            if (casts[from][to]) visit(&casts[from][to]->function);
}
