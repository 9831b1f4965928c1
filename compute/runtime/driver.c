#include "compute/runtime/driver.h"

#include "common/clock.h"

typedef struct Node {
    Operator *op;
    size_t next_port;  // inputs take turns
    bool owes_barrier; // a leaf that has yet to be handed the barrier
    bool is_closing;   // has had on_barrier, and is being drained
    bool at_barrier;   // has passed the barrier on, and rests until its siblings have
    bool is_waiting, has_ended;
    size_t barriers_passed;
} Node;

struct Driver {
    const FlowContext *flow;
    const Barrier *barrier;
    int64_t now_us, deadline_us;
    size_t count;
    Node nodes[];
};

static Error *open_node(Driver *driver, Arena *arena, const Pb__Fragment *fragment,
                        TableId first_state) {
    const Pb__PlanNode *plan = fragment->nodes[driver->count];
    Operator base = {
        .plan = plan,
        .fragment = fragment,
        .flow = driver->flow,
        .arena = arena,
        .inputs = ARENA_ARRAY(arena, Schema, plan->n_inputs),
        .state_id = first_state + driver->count * STATE_TABLES_PER_OPERATOR,
    };
    for (size_t port = 0; port < plan->n_inputs; port++) {
        CHECK(plan->inputs[port] < driver->count);
        base.inputs[port] = driver->nodes[plan->inputs[port]].op->schema;
    }
    TRY(operator_new(&base, &driver->nodes[driver->count].op));
    driver->count++;
    return NULL;
}

Error *driver_new(Arena *arena, const Pb__Fragment *fragment, const FlowContext *flow,
                  TableId first_state, Driver **out) {
    CHECK(fragment->n_nodes > 0);
    AUTO(driver_close)
    Driver *driver = arena_alloc(arena, sizeof *driver + fragment->n_nodes * sizeof(Node));
    driver->flow = flow;
    while (driver->count < fragment->n_nodes) TRY(open_node(driver, arena, fragment, first_state));
    *out = TAKE(driver);
    return NULL;
}

void driver_close(Driver *driver) {
    while (driver->count) operator_free(driver->nodes[--driver->count].op);
}

Operator *driver_operator(const Driver *driver, size_t node) {
    return driver->nodes[node].op;
}

void driver_start_barrier(Driver *driver, const Barrier *barrier) {
    driver->barrier = barrier;
    for (size_t i = 0; i < driver->count; i++) {
        Operator *op = driver->nodes[i].op;
        driver->nodes[i].owes_barrier = !op->plan->n_inputs && !op->kind->relays_barriers;
        // Its senders may have been quicker than meta, and their barriers be waiting for this one.
        op->may_have_output |= op->kind->relays_barriers;
    }
}

static Error *begin_closing(Driver *driver, Node *node) {
    Operator *op = node->op;
    node->owes_barrier = false;
    node->is_closing = op->may_have_output = true;
    return op->kind->on_barrier ? op->kind->on_barrier(op, driver->barrier) : NULL;
}

static Error *finish_closing(Driver *driver, Node *node, Output *out) {
    Operator *op = node->op;
    node->is_closing = false;
    node->barriers_passed++;
    op->may_have_output |= op->kind->is_source;
    out->kind = OUTPUT_BARRIER;
    return op->kind->checkpoint ? op->kind->checkpoint(op, driver->barrier) : NULL;
}

/* A source makes no new output while a barrier is due, nor before its job's early inputs are in. */
static bool is_paused(const Driver *driver, const Node *node) {
    if (!node->op->kind->is_source || !driver->flow->is_job || queue_length(&node->op->emitted))
        return false;
    return node->owes_barrier || node->is_closing ||
           node->barriers_passed < (driver->flow->is_new ? 2 : 1);
}

static Error *own_output(Driver *driver, Node *node, Output *out) {
    Operator *op = node->op;
    *out = (Output){.kind = OUTPUT_DRAINED};
    if (!op->may_have_output || is_paused(driver, node)) return NULL;
    TRY(operator_next_output(op, out));
    node->is_waiting = out->kind == OUTPUT_WAITING;
    op->may_have_output = out->kind != OUTPUT_DRAINED;
    return NULL;
}

static Node *input_of(Driver *driver, const Node *node, size_t port) {
    return &driver->nodes[node->op->plan->inputs[port]];
}

static Error *align_barrier(Driver *driver, Node *node) {
    size_t ports = node->op->plan->n_inputs;
    for (size_t port = 0; port < ports; port++)
        if (!input_of(driver, node, port)->at_barrier) return NULL;
    for (size_t port = 0; port < ports; port++) input_of(driver, node, port)->at_barrier = false;
    return begin_closing(driver, node);
}

static Error *feed(Driver *driver, Node *node, size_t port, Output input) {
    Operator *op = node->op;
    const OperatorKind *kind = op->kind;
    op->may_have_output = true;
    AUTO(chunk_unref) Chunk *chunk = input.chunk;
    switch (input.kind) {
    case OUTPUT_CHUNK:
        return kind->on_chunk ? kind->on_chunk(op, (int)port, chunk) : NULL;
    case OUTPUT_WATERMARK:
        return kind->on_watermark ? kind->on_watermark(op, (int)port, input.mark) : NULL;
    case OUTPUT_BARRIER:
        input_of(driver, node, port)->at_barrier = true;
        return align_barrier(driver, node);
    case OUTPUT_END:
        input_of(driver, node, port)->has_ended = true;
        return kind->on_end ? kind->on_end(op, (int)port) : NULL;
    default:
        UNREACHABLE();
    }
}

static Error *pull(Driver *driver, Node *node, Output *out);

/* Feeds the operator one item from one of its inputs, if any has one. */
static Error *take_input(Driver *driver, Node *node, bool *was_fed) {
    size_t ports = node->op->plan->n_inputs;
    for (size_t tried = 0; tried < ports; tried++) {
        size_t port = node->next_port;
        node->next_port = port + 1 < ports ? port + 1 : 0;
        Node *input = input_of(driver, node, port);
        bool is_held = port < 32 && node->op->held_ports & BIT(port);
        if (input->at_barrier || input->has_ended || is_held) continue;
        Output item;
        TRY(pull(driver, input, &item));
        if (item.kind == OUTPUT_DRAINED) continue;
        *was_fed = true;
        return feed(driver, node, port, item);
    }
    return NULL;
}

/* For an operator that is drained. */
static bool is_finished(Driver *driver, const Node *node) {
    const Operator *op = node->op;
    if (driver->flow->is_job || op->kind->relays_barriers || op->wake_at_us) return false;
    for (size_t port = 0; port < op->plan->n_inputs; port++)
        if (!input_of(driver, node, port)->has_ended) return false;
    return true;
}

/* Never gives OUTPUT_WAITING: to the operator above, that is the same as being drained. */
static Error *pull(Driver *driver, Node *node, Output *out) {
    for (;;) {
        TRY(own_output(driver, node, out));
        if (out->kind == OUTPUT_WAITING) break;
        if (out->kind != OUTPUT_DRAINED) return NULL;
        if (node->is_closing) return finish_closing(driver, node, out);
        if (node->owes_barrier) {
            TRY(begin_closing(driver, node));
            continue;
        }
        if (is_finished(driver, node)) {
            out->kind = OUTPUT_END;
            return NULL;
        }
        if (driver->now_us >= driver->deadline_us) break;
        bool was_fed = false;
        TRY(take_input(driver, node, &was_fed));
        if (!was_fed) break;
        driver->now_us = clock_steady_us();
    }
    out->kind = OUTPUT_DRAINED;
    return NULL;
}

Error *driver_pull(Driver *driver, int64_t deadline_us, Output *out) {
    driver->now_us = clock_steady_us();
    driver->deadline_us = deadline_us;
    for (size_t i = 0; i < driver->count; i++) {
        Operator *op = driver->nodes[i].op;
        if (!op->wake_at_us || op->wake_at_us > driver->now_us) continue;
        op->wake_at_us = 0;
        op->may_have_output = true;
    }
    TRY(pull(driver, &driver->nodes[driver->count - 1], out));
    if (out->kind == OUTPUT_DRAINED && driver->now_us >= deadline_us) out->kind = OUTPUT_WAITING;
    return NULL;
}

DriverSleep driver_sleep(const Driver *driver) {
    DriverSleep sleep = {INT64_MAX};
    for (size_t i = 0; i < driver->count; i++) {
        const Node *node = &driver->nodes[i];
        if (node->op->wake_at_us) sleep.until_us = MIN(sleep.until_us, node->op->wake_at_us);
        sleep.for_store |= node->is_waiting;
    }
    return sleep;
}
