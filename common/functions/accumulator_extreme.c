/* min and max. Each keeps one value; under retraction the operator keeps the others. */
#include "common/functions/accumulator.h"
#include "common/types/array.h"

static bool wants_least(const Accumulator *self) {
    return self->rebuild == REBUILD_FROM_LEAST;
}

static bool beats(const Accumulator *self, const void *value, const void *best) {
    int order = self->type->compare(value, best);
    return wants_least(self) ? order < 0 : order > 0;
}

typedef struct IntegerExtreme {
    int64_t value;
    bool has_value;
} IntegerExtreme;

/* `flip` is all ones for min, which reverses the order. */
ALWAYS_INLINE void integer_offer(IntegerExtreme *best, int64_t value, int64_t flip) {
    bool wins = !best->has_value | ((value ^ flip) > (best->value ^ flip));
    best->value = wins ? value : best->value;
    best->has_value = true;
}

static void integer_update(const Accumulator *self, const AccumulatorInput *input) {
    int64_t flip = -(int64_t)wants_least(self);
    FOR_WIDTH(self->type->width, {
        const Word *values = COLUMN_VALUES(Word, input->arguments[0]);
        ACCUMULATE(IntegerExtreme, input, integer_offer(state, (int64_t)values[row], flip));
    });
}

static void integer_merge(const Accumulator *self, void *state, const void *other) {
    const IntegerExtreme *from = other;
    if (from->has_value) integer_offer(state, from->value, -(int64_t)wants_least(self));
}

static Error *integer_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                             size_t row) {
    const IntegerExtreme *best = state;
    column_set(out, row, best->has_value ? &best->value : NULL); // the low bytes come first
    return NULL;
}

typedef struct FixedExtreme {
    Datum value;
    bool has_value;
} FixedExtreme;

static void fixed_offer(const Accumulator *self, FixedExtreme *best, const void *value) {
    if (best->has_value && !beats(self, value, &best->value)) return;
    memcpy(&best->value, value, self->type->width);
    best->has_value = true;
}

static void fixed_update(const Accumulator *self, const AccumulatorInput *input) {
    ACCUMULATE(FixedExtreme, input, fixed_offer(self, state, column_at(input->arguments[0], row)));
}

static void fixed_merge(const Accumulator *self, void *state, const void *other) {
    const FixedExtreme *from = other;
    if (from->has_value) fixed_offer(self, state, &from->value);
}

static Error *fixed_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                           size_t row) {
    const FixedExtreme *best = state;
    column_set(out, row, best->has_value ? &best->value : NULL);
    return NULL;
}

typedef struct BytesExtreme {
    Buf tail;
    bool has_value;
} BytesExtreme;

static void bytes_offer(const Accumulator *self, BytesExtreme *best, Str value) {
    Str kept = buf_str(&best->tail);
    if (best->has_value && !beats(self, &value, &kept)) return;
    best->tail.length = 0;
    buf_append_str(&best->tail, value);
    best->has_value = true;
}

static void bytes_update(const Accumulator *self, const AccumulatorInput *input) {
    const Str *values = COLUMN_VALUES(Str, input->arguments[0]);
    ACCUMULATE(BytesExtreme, input, bytes_offer(self, state, values[row]));
}

static void bytes_merge(const Accumulator *self, void *state, const void *other) {
    const BytesExtreme *from = other;
    if (from->has_value) bytes_offer(self, state, buf_str(&from->tail));
}

static Error *bytes_finish(UNUSED const Accumulator *self, const void *state, Column *out,
                           size_t row) {
    const BytesExtreme *best = state;
    Str value = buf_str(&best->tail);
    column_set(out, row, best->has_value ? &value : NULL);
    return NULL;
}

#define INTEGER sizeof(IntegerExtreme), FUNCTIONS(integer)
#define FIXED sizeof(FixedExtreme), FUNCTIONS(fixed)
#define BYTES sizeof(BytesExtreme), FUNCTIONS(bytes), .has_tail = true
#define FUNCTIONS(kind) .update = kind##_update, .merge = kind##_merge, .finish = kind##_finish

#define EXTREME(name, end, text, value_type, doc, ...)                                             \
    {                                                                                              \
        name, "(" text ") -> " text, false, true,                                                  \
            &(const Accumulator){__VA_ARGS__, .rebuild = end, .ignores_duplicates = true,          \
                                 .type = &value_type},                                             \
            doc                                                                                    \
    }
#define MIN_AND_MAX(text, value_type, kind)                                                        \
    EXTREME("min", REBUILD_FROM_LEAST, text, value_type, "The least value.", kind),                \
        EXTREME("max", REBUILD_FROM_GREATEST, text, value_type, "The greatest value.", kind)

const AggregateFunction extreme_aggregates[] = {
    MIN_AND_MAX("boolean", type_boolean, INTEGER),
    MIN_AND_MAX("smallint", type_smallint, INTEGER),
    MIN_AND_MAX("integer", type_integer, INTEGER),
    MIN_AND_MAX("bigint", type_bigint, INTEGER),
    MIN_AND_MAX("real", type_real, FIXED),
    MIN_AND_MAX("double", type_double, FIXED),
    MIN_AND_MAX("numeric", type_numeric, FIXED),
    MIN_AND_MAX("varchar", type_varchar, BYTES),
    MIN_AND_MAX("bytea", type_bytea, BYTES),
    MIN_AND_MAX("date", type_date, INTEGER),
    MIN_AND_MAX("time", type_time, INTEGER),
    MIN_AND_MAX("timestamp", type_timestamp, INTEGER),
    MIN_AND_MAX("timestamptz", type_timestamptz, INTEGER),
    MIN_AND_MAX("interval", type_interval, FIXED),
    MIN_AND_MAX("boolean[]", array_types[PB__TYPE_ID__BOOLEAN], BYTES),
    MIN_AND_MAX("smallint[]", array_types[PB__TYPE_ID__SMALLINT], BYTES),
    MIN_AND_MAX("integer[]", array_types[PB__TYPE_ID__INTEGER], BYTES),
    MIN_AND_MAX("bigint[]", array_types[PB__TYPE_ID__BIGINT], BYTES),
    MIN_AND_MAX("real[]", array_types[PB__TYPE_ID__REAL], BYTES),
    MIN_AND_MAX("double[]", array_types[PB__TYPE_ID__DOUBLE], BYTES),
    MIN_AND_MAX("numeric[]", array_types[PB__TYPE_ID__NUMERIC], BYTES),
    MIN_AND_MAX("varchar[]", array_types[PB__TYPE_ID__VARCHAR], BYTES),
    MIN_AND_MAX("bytea[]", array_types[PB__TYPE_ID__BYTEA], BYTES),
    MIN_AND_MAX("date[]", array_types[PB__TYPE_ID__DATE], BYTES),
    MIN_AND_MAX("time[]", array_types[PB__TYPE_ID__TIME], BYTES),
    MIN_AND_MAX("timestamp[]", array_types[PB__TYPE_ID__TIMESTAMP], BYTES),
    MIN_AND_MAX("timestamptz[]", array_types[PB__TYPE_ID__TIMESTAMPTZ], BYTES),
    MIN_AND_MAX("interval[]", array_types[PB__TYPE_ID__INTERVAL], BYTES),
    MIN_AND_MAX("uuid[]", array_types[PB__TYPE_ID__UUID], BYTES),
    MIN_AND_MAX("jsonb[]", array_types[PB__TYPE_ID__JSONB], BYTES),
    {0},
};
