#include "compute/runtime/scheduler.h"

void scheduler_init(Scheduler *scheduler) {
    TAILQ_INIT(&scheduler->ready);
    TAILQ_INIT(&scheduler->sleeping);
    scheduler->next_alarm_us = INT64_MAX;
}

void scheduler_forget(Scheduler *scheduler, Schedulable *task) {
    if (task->state == TASK_READY) TAILQ_REMOVE(&scheduler->ready, task, link);
    if (task->state == TASK_SLEEPING) TAILQ_REMOVE(&scheduler->sleeping, task, link);
    task->state = TASK_RESTING;
}

void scheduler_wake(Scheduler *scheduler, Schedulable *task) {
    if (task->state == TASK_READY) return;
    scheduler_forget(scheduler, task);
    task->state = TASK_READY;
    TAILQ_INSERT_TAIL(&scheduler->ready, task, link);
}

void scheduler_sleep(Scheduler *scheduler, Schedulable *task, DriverSleep sleep) {
    if (task->state != TASK_RESTING || (sleep.until_us == INT64_MAX && !sleep.for_store)) return;
    task->state = TASK_SLEEPING;
    task->sleep = sleep;
    TAILQ_INSERT_TAIL(&scheduler->sleeping, task, link);
    scheduler->next_alarm_us = MIN(scheduler->next_alarm_us, sleep.until_us);
    scheduler->awaits_store |= sleep.for_store;
}

void scheduler_ring(Scheduler *scheduler, int64_t now_us, bool store_has_applied) {
    if (now_us < scheduler->next_alarm_us && !(store_has_applied && scheduler->awaits_store))
        return;
    scheduler->next_alarm_us = INT64_MAX;
    scheduler->awaits_store &= !store_has_applied;
    for (Schedulable *task = TAILQ_FIRST(&scheduler->sleeping), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (task->sleep.until_us <= now_us || (task->sleep.for_store && store_has_applied)) {
            scheduler_wake(scheduler, task);
        } else {
            scheduler->next_alarm_us = MIN(scheduler->next_alarm_us, task->sleep.until_us);
        }
    }
}

Schedulable *scheduler_next(Scheduler *scheduler) {
    Schedulable *task = TAILQ_FIRST(&scheduler->ready);
    if (task) scheduler_forget(scheduler, task);
    return task;
}
