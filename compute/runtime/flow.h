/* A query or a job as it runs on one worker: a task for each of its fragments that runs there. */
#pragma once

#include "compute/runtime/exchange.h"
#include "compute/runtime/failure_log.h"
#include "compute/runtime/tap.h"

typedef struct Flow Flow;

typedef struct Task {
    Schedulable schedulable;
    Flow *flow;
    Driver *driver; // NULL if the fragment does not run here, or has ended
    Outlet outlet;  // not used by a job's last fragment, which has the tap
    /* The other end of this fragment's edge, if its receiver runs here. */
    Intake intake;
    struct Task *receiver;
} Task;

struct Flow {
    WorkId id;
    Site *site;
    Arena arena;
    const Pb__Flow *plan;
    FlowContext context;
    Task *tasks; // one for each fragment
    /* Tasks that have yet to end a query, or to pass the job's present barrier. */
    size_t busy_tasks;

    Address client; // of a query

    /* Of a job. */
    const char *name;
    Tap tap;
    FailureLog failures;
};

/* The caller has set the id, site, plan and what is particular to a query or a job, also in the
 * context. */
MUST_USE Error *flow_open(Flow *flow);
/* Also after flow_open has failed. */
void flow_close(Flow *flow);

/* Visits the operators that run here. */
typedef Error *OperatorVisitor(void *owner, Task *task, Operator *op);
MUST_USE Error *flow_visit(Flow *flow, OperatorVisitor *visit, void *owner);

/* For a FlowData or a FlowCredit. */
void flow_receive(Flow *flow, Message *message);
/* The barrier must live until no task is busy. */
void flow_start_barrier(Flow *flow, const Barrier *barrier);

/* Runs the task for one slice. Sets `*is_last` if that left the flow without a busy task. */
MUST_USE Error *task_run(Task *task, bool *is_last);
