#include "common/types/window.h"

#include "common/types/interval.h"

/* Ten thousand years. It keeps every sum of a time, a step and an offset within 64 bits. */
#define LENGTH_MICROS_MAX (3660000 * MICROS_PER_DAY)

static Error *invalid(const char *what, const char *problem) {
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "window %s %s", what, problem);
}

static Error *fixed_part(const char *what, Interval length, int64_t *out) {
    Int128 micros = interval_span((Interval){length.micros, length.days, 0});
    *out = (int64_t)micros;
    if (micros > LENGTH_MICROS_MAX || micros < -LENGTH_MICROS_MAX)
        return invalid(what, "is too long");
    return NULL;
}

static Error *read_length(const char *what, Interval length, int64_t *micros) {
    TRY(fixed_part(what, length, micros));
    if (length.months && *micros)
        return error_hint(invalid(what, "cannot mix months or years with days or time"),
                          "Months differ in length. Use only months, or only days and time.");
    return length.months > 0 || *micros > 0 ? NULL : invalid(what, "must be greater than zero");
}

Error *window_grid_init(WindowGrid *grid, const char *what, Interval step, Interval offset) {
    *grid = (WindowGrid){.step_months = step.months, .offset_months = offset.months};
    TRY(read_length(what, step, &grid->step_micros));
    if (offset.months && !step.months)
        return invalid("offset", "can have months only if the windows are months or years");
    return fixed_part("offset", offset, &grid->offset_micros);
}

Error *window_grid_steps_in(const WindowGrid *grid, Interval size, int64_t *out) {
    int64_t micros;
    TRY(read_length("size", size, &micros));
    int64_t length = grid->step_months ? size.months : micros;
    int64_t step = grid->step_months ? grid->step_months : grid->step_micros;
    *out = length / step;
    return length && length % step == 0 ? NULL : invalid("size", "must be a multiple of the slide");
}

Error *window_grid_step_of(const WindowGrid *grid, int64_t time, int64_t *out) {
    *out = 0;
    TRY(timestamp_check(time, &time));
    time -= grid->offset_micros;
    if (grid->step_months) {
        int64_t month = month_number_of(timestamp_to_date(time));
        *out = floor_divide(month - grid->offset_months, grid->step_months);
    } else {
        *out = floor_divide(time, grid->step_micros);
    }
    return NULL;
}

Error *window_grid_bound(const WindowGrid *grid, int64_t step, int64_t *out) {
    Int128 start = (Int128)step * grid->step_micros;
    if (grid->step_months) {
        int32_t first_day;
        TRY(month_number_start(step * grid->step_months + grid->offset_months, &first_day));
        start = (Int128)first_day * MICROS_PER_DAY;
    }
    return timestamp_check(start + grid->offset_micros, out);
}
