/* Decides which of a worker's tasks runs next: each in turn, for a short slice. */
#pragma once

#include "compute/runtime/driver.h"

#include <sys/queue.h>

/* Part of a task. Zero is a task that rests until it is woken. */
typedef struct Schedulable {
    TAILQ_ENTRY(Schedulable) link;
    enum { TASK_RESTING, TASK_SLEEPING, TASK_READY } state;
    DriverSleep sleep;
} Schedulable;

typedef struct Scheduler {
    TAILQ_HEAD(, Schedulable) ready, sleeping;
    int64_t next_alarm_us; // no sleeper is due before this
    bool awaits_store;     // a sleeper may be waiting for the store
} Scheduler;

void scheduler_init(Scheduler *scheduler);

void scheduler_wake(Scheduler *scheduler, Schedulable *task);
/* For a task that has just run. If it has been woken meanwhile, it stays ready. */
void scheduler_sleep(Scheduler *scheduler, Schedulable *task, DriverSleep sleep);
void scheduler_forget(Scheduler *scheduler, Schedulable *task);

/* Wakes the sleepers whose time has come and, if the store has moved on, those that wait for it. */
void scheduler_ring(Scheduler *scheduler, int64_t now_us, bool store_has_applied);
/* The task to run, or NULL. */
Schedulable *scheduler_next(Scheduler *scheduler);
