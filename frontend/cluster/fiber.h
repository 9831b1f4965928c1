/* Fibers: calls with a stack of their own, which can stop halfway and go on later. A fiber stays on
 * the thread that made it. */
#pragma once

#include "common/vec.h"

typedef struct Fiber Fiber;

/* Stacks that are not in use. Zero is the empty pool. */
typedef VEC(Fiber *) FiberPool;
void fiber_pool_fini(FiberPool *pool);

/* A fiber that will call `run` when it is first resumed. */
Fiber *fiber_new(FiberPool *pool, void (*run)(void *argument), void *argument);
/* Runs the fiber until it suspends itself, or until it ends: then the result is true, and the fiber
 * is gone. */
bool fiber_resume(Fiber *fiber);
/* Called on the fiber. Returns to its resumer. */
void fiber_suspend(Fiber *fiber);
