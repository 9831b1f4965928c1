#include "frontend/cluster/fiber.h"

#include "common/limits.h"

#include <criterion/criterion.h>

typedef struct Walker {
    Fiber *fiber;
    Buf *trace;
    char name;
} Walker;

static void take_two_steps(void *argument) {
    Walker *walker = argument;
    buf_printf(walker->trace, "%c1 ", walker->name);
    fiber_suspend(walker->fiber);
    buf_printf(walker->trace, "%c2 ", walker->name);
}

Test(fiber, fibers_interleave_and_their_stacks_are_used_again) {
    FiberPool pool = {0};
    AUTO(buf_fini) Buf trace = {0};
    Walker a = {.trace = &trace, .name = 'a'}, b = {.trace = &trace, .name = 'b'};
    a.fiber = fiber_new(&pool, take_two_steps, &a);
    b.fiber = fiber_new(&pool, take_two_steps, &b);
    cr_expect_not(fiber_resume(a.fiber));
    cr_expect_not(fiber_resume(b.fiber));
    cr_expect(fiber_resume(b.fiber));

    Walker c = {.trace = &trace, .name = 'c'};
    c.fiber = fiber_new(&pool, take_two_steps, &c);
    cr_expect_eq(c.fiber, b.fiber);
    cr_expect_not(fiber_resume(c.fiber));
    cr_expect(fiber_resume(a.fiber));
    cr_expect(fiber_resume(c.fiber));
    cr_expect_str_eq(buf_cstring(&trace), "a1 b1 b2 c1 a2 c2 ");
    fiber_pool_fini(&pool);
}

static int descend(int depth) {
    volatile char frame[8 << 10];
    frame[0] = 1;
    return depth ? descend(depth - 1) + frame[0] : 0;
}

static void descend_to_the_limit(void *levels) {
    *(int *)levels = descend(NESTING_DEPTH_MAX);
}

Test(fiber, a_stack_holds_the_deepest_nesting) {
    FiberPool pool = {0};
    int levels = 0;
    cr_expect(fiber_resume(fiber_new(&pool, descend_to_the_limit, &levels)));
    cr_expect_eq(levels, NESTING_DEPTH_MAX);
    fiber_pool_fini(&pool);
}
