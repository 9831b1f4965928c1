/* A union of two inlets, the first with two lanes. */
#include "compute/operators/inlet.h"
#include "compute/runtime/driver.h"
#include "tests/unit/support/chunks.h"

#include <inttypes.h>

typedef struct Rig {
    Arena arena;
    FlowContext flow;
    Barrier barrier;
    Driver *driver;
} Rig;

static void on_taken(UNUSED void *owner, UNUSED size_t lane) {
}

static void rig_init(Rig *rig) {
    static Pb__TypeId types[] = {PB__TYPE_ID__INTEGER};
    static uint32_t inputs[] = {0, 1};
    *rig = (Rig){.flow.is_job = true};
    Pb__Fragment *fragment = PB_NEW(&rig->arena, fragment);
    fragment->nodes = ARENA_ARRAY(&rig->arena, Pb__PlanNode *, 3);
    for (; fragment->n_nodes < 3; fragment->n_nodes++) {
        Pb__PlanNode *node = fragment->nodes[fragment->n_nodes] = PB_NEW(&rig->arena, plan_node);
        bool is_root = fragment->n_nodes == 2;
        node->kind_case = is_root ? PB__PLAN_NODE__KIND_UNION_ALL : PB__PLAN_NODE__KIND_RECEIVE;
        node->inputs = inputs;
        node->n_inputs = is_root ? 2 : 0;
        node->types = types;
        node->n_types = 1;
    }
    REQUIRE(driver_new(&rig->arena, fragment, &rig->flow, 0, &rig->driver));
    inlet_connect(driver_operator(rig->driver, 0), 2, on_taken, NULL);
    inlet_connect(driver_operator(rig->driver, 1), 1, on_taken, NULL);
}

static void rig_fini(Rig *rig) {
    driver_close(rig->driver);
    arena_fini(&rig->arena);
}
DEFINE_AUTO_VALUE(Rig, rig_fini)

/* The senders 0 and 1 are the first inlet's, and 2 is the second's. */
static void send_from(Rig *rig, size_t sender, Output item) {
    inlet_push(driver_operator(rig->driver, sender / 2), sender % 2, item);
}

static Output rows(const char *text) {
    return (Output){OUTPUT_CHUNK, chunk_from_text(SCHEMA(&type_integer), text)};
}

static const Output barrier = {OUTPUT_BARRIER, .mark.value = 1};

static void start_barrier(Rig *rig) {
    rig->flow.epoch = rig->barrier.epoch = 1;
    driver_start_barrier(rig->driver, &rig->barrier);
}

static void expect_pulled(Rig *rig, const char *expected) {
    AUTO(buf_fini) Buf text = {0};
    for (Output item = {OUTPUT_WAITING}; item.kind != OUTPUT_DRAINED;) {
        REQUIRE(driver_pull(rig->driver, INT64_MAX, &item));
        AUTO(chunk_unref) Chunk *chunk = item.chunk;
        if (chunk) chunk_to_text(chunk, &text);
        if (item.kind == OUTPUT_BARRIER) buf_printf(&text, "|");
        if (item.kind == OUTPUT_WATERMARK) buf_printf(&text, "w%" PRId64, item.mark.value);
    }
    cr_expect_str_eq(buf_cstring(&text), expected);
}

Test(driver, holds_the_next_epoch_back_until_every_lane_has_the_barrier) {
    AUTO(rig_fini) Rig rig;
    rig_init(&rig);
    start_barrier(&rig);
    for (size_t sender = 1; sender < 3; sender++) {
        send_from(&rig, sender, barrier);
        send_from(&rig, sender, rows("+1 2"));
    }
    send_from(&rig, 0, rows("+1 1"));
    expect_pulled(&rig, "+1 1");
    send_from(&rig, 0, barrier);
    expect_pulled(&rig, "|; +1 2; +1 2");
}

Test(driver, passes_a_barrier_that_all_senders_had_before_the_worker) {
    AUTO(rig_fini) Rig rig;
    rig_init(&rig);
    for (size_t sender = 0; sender < 3; sender++) send_from(&rig, sender, barrier);
    expect_pulled(&rig, "");
    start_barrier(&rig);
    expect_pulled(&rig, "|");
}

Test(driver, gives_the_least_watermark_once_every_lane_has_one) {
    AUTO(rig_fini) Rig rig;
    rig_init(&rig);
    send_from(&rig, 0, (Output){OUTPUT_WATERMARK, .mark.value = 9});
    send_from(&rig, 2, (Output){OUTPUT_WATERMARK, .mark.value = 7});
    expect_pulled(&rig, "");
    send_from(&rig, 1, (Output){OUTPUT_WATERMARK, .mark.value = 8});
    expect_pulled(&rig, "w7");
}
