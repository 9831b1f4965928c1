/* Gives each row once for each hopping window that it is in. */
#include "common/types/calendar.h"
#include "common/types/window.h"
#include "compute/operators/operator.h"

typedef struct Hop {
    Operator base;
    ColumnList columns;
    WindowGrid grid; // a step is the slide
    int64_t windows_per_row;

    /* The rows being given out, the step at which the earliest window of each starts, and for how
     * many of their windows they have gone. */
    Chunk *rows;
    VEC(int64_t) first_steps;
    int64_t windows_given;
} Hop;

static Error *constant_interval(const Operator *op, const Pb__Expr *proto, Interval *out) {
    *out = (Interval){0};
    if (!proto) return NULL;
    Expr *expr;
    TRY(expr_from_proto(op->arena, proto, &expr));
    TRY(expr_eval_constant(op->arena, expr, &(EvalContext){op->flow->eval.zone}, &expr));
    if (expr->is_null)
        return error_new(SQLSTATE_NULL_VALUE_NOT_ALLOWED, "the intervals of HOP must not be NULL");
    *out = expr->value.interval;
    return NULL;
}

static Error *hop_open(Operator *op) {
    Hop *hop = (Hop *)op;
    const Pb__Hop *plan = op->plan->hop;
    hop->columns = PB_COLUMNS(plan, columns);
    Interval slide, size, offset;
    TRY(constant_interval(op, plan->slide, &slide));
    TRY(constant_interval(op, plan->size, &size));
    TRY(constant_interval(op, plan->offset, &offset));
    TRY(window_grid_init(&hop->grid, "slide", slide, offset));
    return window_grid_steps_in(&hop->grid, size, &hop->windows_per_row);
}

static Error *window_at(const Hop *hop, int64_t step, int64_t *start, int64_t *end) {
    TRY(window_grid_bound(&hop->grid, step, start));
    return window_grid_bound(&hop->grid, step + hop->windows_per_row, end);
}

/* Where the earliest window of a value of the time column starts. Fails unless all its windows are
 * in range. */
static Error *first_step_of(const Hop *hop, int64_t time, int64_t *out) {
    const Type *type = hop->base.inputs[0].types[hop->base.plan->hop->time_column];
    if (type == &type_date && __builtin_mul_overflow(time, MICROS_PER_DAY, &time)) time = INT64_MAX;
    int64_t last, beyond, unused;
    TRY(window_grid_step_of(&hop->grid, time, &last));
    if (__builtin_sub_overflow(last, hop->windows_per_row - 1, out) ||
        __builtin_add_overflow(last, hop->windows_per_row, &beyond))
        return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW, "timestamp out of range");
    TRY(window_grid_bound(&hop->grid, *out, &unused));
    return window_grid_bound(&hop->grid, beyond, &unused);
}

static Error *hop_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    Hop *hop = (Hop *)op;
    const EvalContext *eval = &op->flow->eval;
    const Column *times = chunk->columns[op->plan->hop->time_column];
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = 0;
    vec_reserve(&hop->first_steps, chunk->rows);
    for (size_t row = 0; row < chunk->rows; row++) {
        if (column_is_null(times, row)) continue;
        Error *error = first_step_of(hop, integer_load(times->type, column_at(times, row)),
                                     &hop->first_steps.items[count]);
        if (LIKELY(!error)) {
            rows[count++] = row;
        } else if (eval->on_failure) {
            eval->on_failure(eval->owner, error);
        } else {
            return error;
        }
    }
    if (!count) return NULL;
    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, hop->columns);
    hop->rows = chunk_select(narrow, rows, count);
    hop->windows_given = 0;
    return NULL;
}

/* The rows `times` over. Once, which is usual, costs nothing. */
static Chunk *repeat_rows(Chunk *chunk, size_t times) {
    if (times == 1) return chunk_ref(chunk);
    RowIndex rows[CHUNK_ROWS_MAX];
    for (size_t i = 0; i < times * chunk->rows; i++) rows[i] = i % chunk->rows;
    return chunk_gather(chunk, rows, times * chunk->rows);
}

/* Sets each row's bounds in its next window. */
static Error *put_next_window(Hop *hop, int64_t *starts, int64_t *ends) {
    const int64_t *steps = hop->first_steps.items;
    for (size_t i = 0; i < hop->rows->rows; i++) {
        if (i && steps[i] == steps[i - 1]) {
            starts[i] = starts[i - 1];
            ends[i] = ends[i - 1];
        } else {
            TRY(window_at(hop, steps[i] + hop->windows_given, &starts[i], &ends[i]));
        }
    }
    hop->windows_given++;
    return NULL;
}

static Error *hop_next_output(Operator *op, UNUSED Output *out) {
    Hop *hop = (Hop *)op;
    if (!hop->rows) return NULL;
    size_t count = hop->rows->rows, width = hop->rows->width;
    size_t windows =
        MIN(CHUNK_ROWS_MAX / count, (size_t)(hop->windows_per_row - hop->windows_given));
    AUTO(chunk_unref) Chunk *repeated = repeat_rows(hop->rows, windows);
    AUTO(chunk_unref) Chunk *chunk = chunk_new(width + 2, repeated->rows);
    chunk_share_weights(chunk, repeated);
    for (size_t c = 0; c < chunk->width; c++)
        chunk->columns[c] = c < width ? column_ref(repeated->columns[c])
                                      : column_new(op->schema.types[c], chunk->rows);
    for (size_t i = 0; i < windows; i++)
        TRY(put_next_window(hop, column_at(chunk->columns[width], i * count),
                            column_at(chunk->columns[width + 1], i * count)));
    operator_emit(op, TAKE(chunk));
    if (hop->windows_given == hop->windows_per_row) chunk_unref(TAKE(hop->rows));
    return NULL;
}

static Error *hop_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    Hop *hop = (Hop *)op;
    operator_forward_watermark(op, hop->columns, mark);
    if (mark.column != op->plan->hop->time_column) return NULL;
    int64_t step, start = INT64_MAX, end = INT64_MAX; // infinity has passed all windows
    if (mark.value != INT64_MAX) {
        AUTO(error_free) Error *out_of_range = first_step_of(hop, mark.value, &step);
        if (out_of_range) return NULL;
        TRY(window_at(hop, step, &start, &end));
    }
    operator_emit_watermark(op, (Watermark){hop->columns.count, start});
    operator_emit_watermark(op, (Watermark){hop->columns.count + 1, end});
    return NULL;
}

static void hop_close(Operator *op) {
    Hop *hop = (Hop *)op;
    if (hop->rows) chunk_unref(hop->rows);
    vec_fini(&hop->first_steps);
}

const OperatorKind hop_operator = {
    .name = "Hop",
    .size = sizeof(Hop),
    .open = hop_open,
    .on_chunk = hop_on_chunk,
    .on_watermark = hop_on_watermark,
    .next_output = hop_next_output,
    .close = hop_close,
};
