/* The arithmetic of TUMBLE and HOP.
 *
 * A grid cuts time into numbered steps, with step 0 at 1970-01-01 00:00 UTC plus an offset. A step
 * is a fixed length, in which a day has 24 hours, or a number of calendar months.
 *
 * The tumbling window of a time in step n runs from bound n to bound n + 1. With the slide as the
 * step and k steps to a window, its hopping windows run from bound n - i to bound n - i + k, for
 * each i from 0 to k - 1. */
#pragma once

#include "common/types/type.h"

typedef struct WindowGrid {
    int64_t step_micros, offset_micros;
    int32_t step_months, offset_months; // one kind of step is 0
} WindowGrid;

/* Fails unless the step is positive, and either all months or free of them. `what` names it in the
 * error: "size" or "slide". */
MUST_USE Error *window_grid_init(WindowGrid *grid, const char *what, Interval step,
                                 Interval offset);
/* How many steps make up a window; fails unless that is a positive, whole number. */
MUST_USE Error *window_grid_steps_in(const WindowGrid *grid, Interval size, int64_t *out);

/* The step that holds a timestamp or timestamptz; fails for an infinite one. */
MUST_USE Error *window_grid_step_of(const WindowGrid *grid, int64_t time, int64_t *out);
/* The time at which a step begins; fails if that is out of range. */
MUST_USE Error *window_grid_bound(const WindowGrid *grid, int64_t step, int64_t *out);
