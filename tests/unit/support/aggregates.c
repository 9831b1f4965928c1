#include "tests/unit/support/aggregates.h"

#include "common/functions/aggregate.h"
#include "common/types/time_zone.h"

static Pb__AggregateCall *plan_call(Arena *arena, Schema input, TestCall test,
                                    const Type **result_type) {
    Pb__AggregateCall *call = PB_NEW(arena, aggregate_call);
    ExprVec arguments = {0};
    if (test.argument) {
        call->arguments = ARENA_NEW(arena, uint32_t, test.argument - 1);
        call->n_arguments = 1;
        arena_push(arena, &arguments,
                   expr_column(arena, input.types[test.argument - 1], test.argument - 1));
    }
    const AggregateFunction *function;
    REQUIRE(
        aggregate_resolve(arena, time_zone_utc(), test.name, arguments, &function, result_type));
    call->function = (char *)function->name;
    call->signature = (char *)function->signature;
    call->distinct = test.distinct;
    call->has_filter = test.filter;
    call->filter = test.filter - 1;
    return call;
}

Harness *aggregate_harness(Arena *arena, TestAggregate test) {
    Pb__PlanNode *node = PB_NEW(arena, plan_node);
    node->kind_case = PB__PLAN_NODE__KIND_AGGREGATE;
    Pb__Aggregate *plan = node->aggregate = PB_NEW(arena, aggregate);
    bool is_final = test.phase == PB__AGGREGATE__PHASE__FINAL;
    size_t width = test.group.count;
    plan->phase = test.phase;
    plan->group = plan->distribution =
        (uint32_t *)(is_final ? columns_all(width) : test.group).items;
    plan->n_group = plan->n_distribution = width;
    plan->append_only = test.append_only;
    plan->has_window = test.has_window;
    plan->emit_on_close = test.emit_on_close;

    while (test.calls[plan->n_calls].name) plan->n_calls++;
    plan->calls = ARENA_ARRAY(arena, Pb__AggregateCall *, plan->n_calls);
    Schema results = {ARENA_ARRAY(arena, const Type *, width + plan->n_calls),
                      width + plan->n_calls};
    Schema partial = {ARENA_ARRAY(arena, const Type *, width + 1), width + 1};
    for (size_t c = 0; c < width; c++)
        results.types[c] = partial.types[c] = test.input.types[test.group.items[c]];
    partial.types[width] = &type_bytea;
    for (size_t i = 0; i < plan->n_calls; i++)
        plan->calls[i] = plan_call(arena, test.input, test.calls[i], &results.types[width + i]);

    return harness_new((HarnessConfig){
        .plan = node,
        .inputs = {is_final ? partial : test.input},
        .output = test.phase == PB__AGGREGATE__PHASE__PARTIAL ? partial : results,
        .is_job = test.is_job,
    });
}
