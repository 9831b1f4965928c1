/* FLUSH SOURCES on one worker: requests that wait until its sources have given out what they hold.
 */
#pragma once

#include "compute/runtime/jobs.h"

typedef struct Drains {
    Jobs *jobs;
    /* A request that comes during a round waits for the next, so that no round goes on for ever. */
    VEC(Message *) in_round, waiting;
} Drains;

/* Takes the message. */
void drains_add(Drains *drains, Message *message);
/* Answers those that are done. Cheap if none waits. */
MUST_USE Error *drains_advance(Drains *drains);
/* Answers all with this error. */
void drains_clear(Drains *drains, const Error *reason);
