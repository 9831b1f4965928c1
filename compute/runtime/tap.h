/* The end of a job on one worker, where the jobs that follow it take its changes. */
#pragma once

#include "compute/operators/watermarks.h"
#include "compute/runtime/scheduler.h"

/* One Follow operator, as its tap sees it. */
typedef struct Follower {
    struct Tap *tap;
    struct Flow *flow;
    Schedulable *task;
    Operator *inlet;
    size_t waiting_chunks;
} Follower;

typedef struct Tap {
    struct Flow *flow;
    Scheduler *scheduler;
    Schedulable *task;
    VEC(Follower *) followers;
    WatermarkSet watermarks; // for followers that come later
} Tap;

/* It has no followers left. */
void tap_fini(Tap *tap);

/* The follower has its flow, task and inlet set, and must not move while it is attached. */
void tap_attach(Tap *tap, Follower *follower);
void tap_detach(Follower *follower);

bool tap_has_credit(const Tap *tap);
/* The chunk is borrowed. */
void tap_send(Tap *tap, Output item);
void tap_send_to(Follower *follower, Output item);
