/* The expressions that have failed in a job on one worker, until they go into tidemark.errors.
 * Equal failures of one epoch become one row with their count. */
#pragma once

#include "common/map.h"
#include "compute/operators/operator.h"

typedef struct FailureLog {
    Map counts; // by SQLSTATE and message, joined
} FailureLog;

void failure_log_init(FailureLog *log);
void failure_log_fini(FailureLog *log);

/* An EvalContext's on_failure, for a FailureLog as its owner. */
void failure_log_add(void *log, Error *error);
/* Empties the log into the epoch's delta, and returns the number of failures. */
uint64_t failure_log_write(FailureLog *log, const char *job_name, Vnode vnode,
                           const Barrier *barrier);
