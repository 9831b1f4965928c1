#include "frontend/cluster/task.h"

#include "common/clock.h"

#include <event2/event.h>

enum { TIME_SLICE_US = 1000 };

static void on_wakeup(UNUSED evutil_socket_t descriptor, UNUSED short what, void *argument) {
    Task *task = argument;
    if (!task->fiber) task->fiber = fiber_new(&task->scheduler->fibers, task->run, task->owner);
    task->resumed_us = clock_steady_us();
    if (!fiber_resume(task->fiber)) return;
    task->fiber = NULL;
    if (task->fate) task->bury(task->owner);
}

void task_init(Task *task, Scheduler *scheduler, void (*run)(void *), void (*bury)(void *),
               void *owner) {
    *task = (Task){.scheduler = scheduler, .run = run, .bury = bury, .owner = owner};
    task->wakeup = evtimer_new(scheduler->events, on_wakeup, task);
    CHECK(task->wakeup);
}

void task_fini(Task *task) {
    CHECK(!task->fiber);
    event_free(task->wakeup);
    error_free(task->fate);
}

void task_wake(Task *task) {
    event_active(task->wakeup, 0, 0);
}

void task_cancel(Task *task) {
    task->is_cancelled = true;
    task_wake(task);
}

void task_kill(Task *task, Error *fate) {
    if (task->fate)
        error_free(fate);
    else
        task->fate = fate;
    task_wake(task);
}

void task_forget_cancel(Task *task) {
    task->is_cancelled = false;
}

void task_set_timeout(Task *task, int64_t timeout_ms) {
    task->deadline_us = timeout_ms ? clock_steady_us() + timeout_ms * 1000 : 0;
}

static Error *check_fate(const Task *task) {
    return task->fate ? error_copy(task->fate) : NULL;
}

static Error *check(const Task *task) {
    TRY(check_fate(task));
    if (task->is_cancelled)
        return error_new(SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
    if (task->deadline_us && clock_steady_us() >= task->deadline_us)
        return error_new(SQLSTATE_QUERY_CANCELED, "canceling statement due to statement timeout");
    return NULL;
}

/* Until it is woken or, unless that is 0, until the given time. */
static void suspend(Task *task, int64_t until_us) {
    if (until_us) {
        int64_t wait_us = until_us - clock_steady_us();
        wait_us = MAX(wait_us, 0);
        evtimer_add(task->wakeup, (&(struct timeval){wait_us / 1000000, wait_us % 1000000}));
    }
    fiber_suspend(task->fiber);
}

Error *task_wait(Task *task) {
    TRY(check(task));
    suspend(task, task->deadline_us);
    return check(task);
}

Error *task_wait_uncancellable(Task *task) {
    TRY(check_fate(task));
    suspend(task, 0);
    return check_fate(task);
}

Error *task_wait_for_outcome(Task *task) {
    if (task->scheduler->is_stopping) TRY(check_fate(task));
    suspend(task, 0);
    return NULL;
}

Error *task_sleep(Task *task, int64_t duration_us) {
    int64_t until_us = clock_steady_us() + duration_us;
    while (clock_steady_us() < until_us) {
        TRY(check(task));
        suspend(task, task->deadline_us ? MIN(until_us, task->deadline_us) : until_us);
    }
    return check(task);
}

Error *task_share_uncancellable(Task *task) {
    int64_t now_us = clock_steady_us();
    // A timer, unlike task_wake, has the loop poll the sockets first.
    if (now_us - task->resumed_us >= TIME_SLICE_US) suspend(task, now_us);
    return check_fate(task);
}

Error *task_share(Task *task) {
    TRY(task_share_uncancellable(task));
    return check(task);
}
