#include "tests/unit/support/harness.h"

static Harness *limit_of(Arena *arena, uint64_t offset, bool has_limit, uint64_t limit) {
    Pb__PlanNode *node = PB_NEW(arena, plan_node);
    node->kind_case = PB__PLAN_NODE__KIND_LIMIT;
    node->limit = PB_NEW(arena, limit);
    node->limit->offset = offset;
    node->limit->has_limit = has_limit;
    node->limit->limit = limit;
    Schema schema = {ARENA_NEW(arena, const Type *, &type_varchar), 1};
    return harness_new((HarnessConfig){node, {schema}, schema});
}

Test(limit, counts_copies_and_ends_early) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *limit = limit_of(&arena, 3, true, 5);
    harness_push(limit, 0, "+1 a");
    harness_push(limit, 0, "+3 b; +1 c");
    harness_push(limit, 0, "+1 d");
    cr_expect(!limit->has_ended);
    harness_push(limit, 0, "+9 e; +1 f");
    expect_output_in_order(limit, "+1 b; +1 c; +1 d; +2 e");
    cr_expect(limit->has_ended);
}

Test(limit, of_zero_needs_no_input) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *limit = limit_of(&arena, 0, true, 0);
    harness_poll(limit);
    cr_expect(limit->has_ended);
}

Test(limit, an_offset_alone_lets_the_rest_through) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(harness_free) Harness *limit = limit_of(&arena, 1, false, 0);
    harness_push(limit, 0, "+1 a; +1 b; +7 c");
    expect_output_in_order(limit, "+1 b; +7 c");
    cr_expect(!limit->has_ended);
}
