/* Takes a worker's StageRequests to their tables, and remembers which tables each write has
 * touched. */
#pragma once

#include "compute/runtime/jobs.h"

typedef struct Writes {
    const Jobs *jobs;
    Map tables; // by WorkId
    Map lost_writers;
} Writes;

void writes_init(Writes *writes, const Jobs *jobs);
/* Only forgets: the rows go with their jobs. */
void writes_clear(Writes *writes);

MUST_USE Error *writes_stage(Writes *writes, const Pb__StageRequest *request, Chunk *rows);
/* Does nothing to a write that has been committed. */
void writes_abort(Writes *writes, WorkId write);
/* Aborts all its writes, and refuses any that are still on their way. */
void writes_forget_writer(Writes *writes, uint64_t writer);
/* The barrier's commits are their tables' business from now on. */
void writes_commit(Writes *writes, const Pb__Barrier *barrier);
