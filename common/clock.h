#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Since 1970. It may jump, so only meta turns it into epochs. */
static inline int64_t clock_wall_us(void) {
    return clock_read_us(CLOCK_REALTIME);
}

/* For deadlines and durations. */
static inline int64_t clock_steady_us(void) {
    return clock_read_us(CLOCK_MONOTONIC);
}
