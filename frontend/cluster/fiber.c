#include "frontend/cluster/fiber.h"

#include "common/limits.h"

#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { LEVEL_BYTES = 64 << 10 };
#else
enum { LEVEL_BYTES = 16 << 10 };
#endif

enum {
    /* Only the pages that a fiber touches take memory. */
    STACK_BYTES = (NESTING_DEPTH_MAX + 24) * LEVEL_BYTES,
    /* Larger than any frame, so that none can step over it. */
    GUARD_BYTES = 256 << 10,
    POOLED_FIBERS_MAX = 128,
};

/* Where one side of a switch goes on, and on which stack. */
typedef struct Side {
    ucontext_t context;
    const void *stack;
    size_t stack_bytes;
} Side;

struct Fiber {
    Side own, resumer;
    char *mapping;
    FiberPool *pool;
    void (*run)(void *argument); // NULL once it has ended
    void *argument;
};

#ifdef __SANITIZE_ADDRESS__
static void arrive(void *saved, Side *from) {
    __sanitizer_finish_switch_fiber(saved, &from->stack, &from->stack_bytes);
}

/* The sanitizer must be told of each switch, and warns of swapcontext even so. */
static void switch_sides(Side *from, Side *to) {
    void *saved = NULL;
    volatile bool has_left = false;
    getcontext(&from->context);
    if (!has_left) {
        has_left = true;
        __sanitizer_start_switch_fiber(&saved, to->stack, to->stack_bytes);
        setcontext(&to->context);
    }
    arrive(saved, to);
}
#else
static void arrive(UNUSED void *saved, UNUSED Side *from) {
}

static void switch_sides(Side *from, Side *to) {
    swapcontext(&from->context, &to->context);
}
#endif

/* makecontext cannot pass a pointer. */
static _Thread_local Fiber *resumed;

static void fiber_main(void) {
    Fiber *fiber = resumed;
    arrive(NULL, &fiber->resumer);
    for (;;) {
        CHECK(fiber->run); // fiber_new has set it anew
        fiber->run(fiber->argument);
        fiber->run = NULL;
        fiber_suspend(fiber);
    }
}

static void fiber_init(Fiber *fiber) {
    fiber->mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    CHECK(fiber->mapping != MAP_FAILED && mprotect(fiber->mapping, GUARD_BYTES, PROT_NONE) == 0);
    char *stack = fiber->mapping + GUARD_BYTES;
    // A huge page would make each busy connection cost megabytes.
    madvise(stack, STACK_BYTES, MADV_NOHUGEPAGE);
    fiber->own.stack = stack;
    fiber->own.stack_bytes = STACK_BYTES;
    getcontext(&fiber->own.context);
    fiber->own.context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&fiber->own.context, fiber_main, 0);
}

static void fiber_free(Fiber *fiber) {
#ifdef __SANITIZE_ADDRESS__
    // The outermost frames never return, and their marks would pass to the next mapping here.
    ASAN_UNPOISON_MEMORY_REGION((char *)fiber->own.stack + STACK_BYTES - LEVEL_BYTES, LEVEL_BYTES);
#endif
    munmap(fiber->mapping, GUARD_BYTES + STACK_BYTES);
    mem_free(fiber);
}

void fiber_pool_fini(FiberPool *pool) {
    VEC_EACH (fiber, pool) fiber_free(*fiber);
    vec_fini(pool);
}

Fiber *fiber_new(FiberPool *pool, void (*run)(void *argument), void *argument) {
    Fiber *fiber = pool->count ? vec_pop(pool) : NEW(Fiber);
    if (!fiber->mapping) fiber_init(fiber);
    fiber->pool = pool;
    fiber->run = run;
    fiber->argument = argument;
    return fiber;
}

bool fiber_resume(Fiber *fiber) {
    resumed = fiber;
    switch_sides(&fiber->resumer, &fiber->own);
    if (fiber->run) return false;
    if (fiber->pool->count < POOLED_FIBERS_MAX)
        vec_push(fiber->pool, fiber);
    else
        fiber_free(fiber);
    return true;
}

void fiber_suspend(Fiber *fiber) {
    switch_sides(&fiber->own, &fiber->resumer);
}
