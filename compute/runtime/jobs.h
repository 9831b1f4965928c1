/* The jobs on one worker, and the way of a barrier through them.
 *
 * A barrier goes only to the jobs that can have changed, and to all that follow those. Every worker
 * works out the same set, from the plans and the barrier alone. */
#pragma once

#include "compute/runtime/collector.h"
#include "compute/runtime/flow.h"
#include "compute/state/staging.h"

typedef struct Job Job;
typedef VEC(Job *) JobVec;

typedef struct Jobs {
    Site *site;
    Collector *collector;
    Map by_id;
    JobVec all;      // by id, so each after those that it follows
    JobVec restless; // those that take every barrier
    RelationId last_added;

    /* The barrier that is on its way, if `message` is set. */
    Message *message;
    Barrier barrier;
    DeltaParts parts;
    BarrierReport report;
    size_t busy_jobs;
} Jobs;

void jobs_init(Jobs *jobs, Site *site, Collector *collector);
/* Closes all jobs, and abandons the barrier. */
void jobs_clear(Jobs *jobs);

/* Opens a job from its stored state. Those that it follows must be open. */
MUST_USE Error *jobs_resume(Jobs *jobs, const Pb__Job *plan);

/* Each gives NULL if there is no such job. */
Flow *jobs_flow(const Jobs *jobs, RelationId id);
Staging *jobs_staging(const Jobs *jobs, RelationId table);

/* Takes the message. */
MUST_USE Error *jobs_start_barrier(Jobs *jobs, Message *message);
/* The barrier has passed all tasks of this job. */
void jobs_barrier_passed(Jobs *jobs, Flow *flow);

/* Visits the operators of the jobs that may hold a source. */
MUST_USE Error *jobs_visit_restless(Jobs *jobs, OperatorVisitor *visit, void *owner);
