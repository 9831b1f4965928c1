/* A task is work that waits without blocking the event loop. Each time that an idle task is woken,
 * its function runs on a fiber; between runs it holds no stack.
 *
 * Anyone may wake a task at any time, so every wait is a loop around its own condition. */
#pragma once

#include "common/error.h"
#include "frontend/cluster/fiber.h"

typedef struct Scheduler {
    struct event_base *events;
    FiberPool fibers;
    bool is_stopping; // every task has been killed
} Scheduler;

typedef struct Task {
    Scheduler *scheduler;
    void (*run)(void *owner);
    /* Called off the fiber when a run of a killed task has ended. May free the task. */
    void (*bury)(void *owner);
    void *owner;
    struct event *wakeup;
    Fiber *fiber; // NULL while idle
    Error *fate;  // why it was killed, or NULL
    bool is_cancelled;
    int64_t deadline_us; // of the steady clock; 0 for none
    int64_t resumed_us;
} Task;

void task_init(Task *task, Scheduler *scheduler, void (*run)(void *), void (*bury)(void *),
               void *owner);
/* The task must be idle. */
void task_fini(Task *task);

/* The task runs or goes on once control is back in the event loop. */
void task_wake(Task *task);
/* Makes its waits fail with 57014, until task_forget_cancel. */
void task_cancel(Task *task);
/* Makes all its waits fail with this error, which is taken. Only the first one counts. */
void task_kill(Task *task, Error *fate);

/* The rest is for the task itself. */

void task_forget_cancel(Task *task);
/* Makes waits fail with 57014 once this much time has passed from now; 0 for never. */
void task_set_timeout(Task *task, int64_t timeout_ms);

/* Each fails if the task is cancelled, out of time or killed. */
MUST_USE Error *task_wait(Task *task);
MUST_USE Error *task_sleep(Task *task, int64_t duration_us);
/* For long work that does not wait: lets the other tasks run, if this one has had its share. */
MUST_USE Error *task_share(Task *task);
/* For what must not be given up halfway: these fail only if the task is killed. */
MUST_USE Error *task_wait_uncancellable(Task *task);
MUST_USE Error *task_share_uncancellable(Task *task);
/* For an outcome that the task must act on even if it is killed: fails only when the node stops. */
MUST_USE Error *task_wait_for_outcome(Task *task);
