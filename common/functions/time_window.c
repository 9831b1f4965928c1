#include "common/functions/kernel.h"
#include "common/types/interval.h"
#include "common/types/window.h"

/* The last window found, which the next row of a stream is likely to be in too. */
typedef struct Window {
    int64_t start, end;
} Window;

static Error *find_window(const Call *call, size_t row, Window *window) {
    WindowGrid grid;
    int64_t step;
    Window found;
    TRY(window_grid_init(&grid, "size", GET(Interval, 1), GET(Interval, 2)));
    TRY(window_grid_step_of(&grid, GET(int64_t, 0), &step));
    TRY(window_grid_bound(&grid, step, &found.start));
    TRY(window_grid_bound(&grid, step + 1, &found.end));
    *window = found;
    return NULL;
}

static Error *tumble(const Call *call, bool gives_end) {
    bool has_one_grid = call->arguments[1]->is_constant && call->arguments[2]->is_constant;
    Window window = {0};
    ARGUMENT(times, 0, int64_t);
    RESULT(int64_t);
    EACH_ROW(call, ({
                 bool is_known =
                     has_one_grid && AT(times) >= window.start && AT(times) < window.end;
                 Error *error = is_known ? NULL : find_window(call, row, &window);
                 results[row] = gives_end ? window.end : window.start;
                 error;
             }));
    return NULL;
}

static Error *tumble_start_kernel(const Call *call) {
    return tumble(call, false);
}

static Error *tumble_end_kernel(const Call *call) {
    return tumble(call, true);
}

static Error *date_bin(CALL, Interval stride, int64_t time, int64_t origin, int64_t *out) {
    if (stride.months)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "timestamps cannot be binned into intervals containing months or years");
    Int128 span = interval_span(stride);
    if (span <= 0 || span > INT64_MAX)
        return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW, "stride must be greater than zero");
    if (!timestamp_is_finite(origin)) return error_time_out_of_range("origin");
    *out = time;
    return timestamp_is_finite(time)
               ? timestamp_check((Int128)time - floor_modulo(time - origin, (int64_t)span), out)
               : NULL;
}
KERNEL3(date_bin, Interval, int64_t, int64_t, int64_t)

#define ROWS(type)                                                                                 \
    {"tumble_start", "(" type ", interval, interval) -> " type, tumble_start_kernel, RISES,        \
     "The start of the time's window of this size and offset."},                                   \
        {"tumble_end", "(" type ", interval, interval) -> " type, tumble_end_kernel, RISES,        \
         "Its end."},                                                                              \
    {                                                                                              \
        "date_bin", "(interval, " type ", " type ") -> " type, date_bin_kernel,                    \
            FUNCTION_RISES_WITH_SECOND,                                                            \
            "The start of the stride that holds the time, counted from an origin."                 \
    }

const Function time_window_functions[] = {ROWS("timestamp"), ROWS("timestamptz"), {0}};
