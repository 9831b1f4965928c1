/* One thread that runs every fragment for its own vnodes. */
#pragma once

#include "compute/runtime/collector.h"

typedef struct Worker Worker;

/* It has no vnodes until it is resumed. */
Worker *worker_start(Mailbox *mailbox, Store *store, Collector *collector);
/* Ends the thread. The worker can still be notified. */
void worker_stop(Worker *worker);
void worker_free(Worker *worker);

/* Orders from the node's control thread. Each returns at once, and must be followed by
 * worker_await, so that the workers of a node can work on it together. */

/* Drops all jobs, queries and staged writes. */
void worker_suspend(Worker *worker);
/* Opens the jobs from the store. `recover` must live until worker_await. */
void worker_resume(Worker *worker, const Pb__Recover *recover);
MUST_USE Error *worker_await(Worker *worker);

/* Any thread. The store has applied an epoch. */
void worker_notify_applied(Worker *worker);

/* Tells meta that the node cannot go on in this generation. Takes the error. */
void report_compute_failure(Mailbox *from, uint64_t generation, Error *error);
