/* Runs the operators of one fragment: moves output from each to the next, and aligns barriers.
 *
 * It pulls from the root, so an operator gets input only when all above it are drained, and at most
 * a slice of output is ever in flight. */
#pragma once

#include "compute/operators/operator.h"

typedef struct Driver Driver;

/* The driver lives in the arena. `first_state` is the first of DRIVER_STATE_IDS(fragment) ids. */
MUST_USE Error *driver_new(Arena *arena, const Pb__Fragment *fragment, const FlowContext *flow,
                           TableId first_state, Driver **out);
#define DRIVER_STATE_IDS(fragment) ((fragment)->n_nodes * STATE_TABLES_PER_OPERATOR)
/* Closes the operators. */
void driver_close(Driver *driver);
DEFINE_AUTO(Driver, driver_close)

Operator *driver_operator(const Driver *driver, size_t node);

/* The barrier must live until driver_pull has given it out. */
void driver_start_barrier(Driver *driver, const Barrier *barrier);

/* The root's next output. OUTPUT_DRAINED if there is none for now; OUTPUT_WAITING if the deadline
 * of the steady clock passed before there was one. */
MUST_USE Error *driver_pull(Driver *driver, int64_t deadline_us, Output *out);

/* When an operator wants to be asked again, or INT64_MAX; and whether one waits for the store. */
typedef struct DriverSleep {
    int64_t until_us;
    bool for_store;
} DriverSleep;

DriverSleep driver_sleep(const Driver *driver);
