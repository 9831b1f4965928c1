#include "compute/runtime/flow.h"

#include "common/clock.h"
#include "common/types/time_zone.h"

/* Long enough for a chunk or two, short enough that a barrier or a point read hardly waits. */
enum { SLICE_US = 200 };

static bool has_tap(const Task *task) {
    return task->flow->context.is_job && task->flow->tap.task == &task->schedulable;
}

static EdgeEnd edge_end(const Flow *flow, size_t fragment) {
    return (EdgeEnd){flow->site, flow->id, fragment};
}

/* Sets up both ends of each edge into a fragment, as far as they are on this worker. */
static void connect_inputs(Flow *flow, size_t index) {
    const Pb__Fragment *fragment = flow->plan->fragments[index];
    Task *task = &flow->tasks[index];
    for (size_t node = 0; node < fragment->n_nodes; node++) {
        if (fragment->nodes[node]->kind_case != PB__PLAN_NODE__KIND_RECEIVE) continue;
        size_t from = fragment->nodes[node]->receive->fragment;
        CHECK(from < index);
        const Pb__Fragment *sender = flow->plan->fragments[from];
        Task *input = &flow->tasks[from];
        if (input->driver)
            outlet_init(&input->outlet, &flow->arena, edge_end(flow, from), sender, fragment,
                        flow->client);
        if (!task->driver) continue;
        input->receiver = task;
        intake_init(&input->intake, &flow->arena, edge_end(flow, from), sender,
                    driver_operator(task->driver, node));
    }
}

static Error *open_context(Flow *flow) {
    FlowContext *context = &flow->context;
    context->store = flow->site->store;
    context->vnodes = flow->site->vnodes;
    while (!vnode_set_has(&context->vnodes, context->home)) context->home++;
    failure_log_init(&flow->failures);
    if (context->is_job) {
        context->eval.on_failure = failure_log_add;
        context->eval.owner = &flow->failures;
    }
    return time_zone_find(str_of(flow->plan->time_zone), &context->eval.zone);
}

Error *flow_open(Flow *flow) {
    Site *site = flow->site;
    size_t count = flow->plan->n_fragments;
    CHECK(count > 0);
    flow->tasks = ARENA_ARRAY(&flow->arena, Task, count);
    flow->tap = (Tap){flow, &site->scheduler, &flow->tasks[count - 1].schedulable};
    TRY(open_context(flow));

    TableId state = table_id(flow->context.job, PART_FIRST_STATE);
    for (size_t i = 0; i < count; i++) {
        const Pb__Fragment *fragment = flow->plan->fragments[i];
        Task *task = &flow->tasks[i];
        task->flow = flow;
        if (placement_runs(&site->placement, site->self, fragment))
            TRY(driver_new(&flow->arena, fragment, &flow->context, state, &task->driver));
        state += DRIVER_STATE_IDS(fragment);
        connect_inputs(flow, i);
        if (!task->driver || flow->context.is_job) continue;
        flow->busy_tasks++;
        scheduler_wake(&site->scheduler, &task->schedulable);
    }
    if (!flow->context.is_job)
        outlet_init(&flow->tasks[count - 1].outlet, &flow->arena, edge_end(flow, count - 1),
                    flow->plan->fragments[count - 1], NULL, flow->client);
    return NULL;
}

static void task_close(Task *task) {
    if (!task->driver) return;
    scheduler_forget(&task->flow->site->scheduler, &task->schedulable);
    driver_close(TAKE(task->driver));
    outlet_fini(&task->outlet);
}

void flow_close(Flow *flow) {
    for (size_t i = 0; i < flow->plan->n_fragments; i++) task_close(&flow->tasks[i]);
    tap_fini(&flow->tap);
    failure_log_fini(&flow->failures);
    arena_fini(&flow->arena);
}

Error *flow_visit(Flow *flow, OperatorVisitor *visit, void *owner) {
    for (size_t i = 0; i < flow->plan->n_fragments; i++) {
        Task *task = &flow->tasks[i];
        for (size_t node = 0; task->driver && node < flow->plan->fragments[i]->n_nodes; node++)
            TRY(visit(owner, task, driver_operator(task->driver, node)));
    }
    return NULL;
}

void flow_receive(Flow *flow, Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    bool is_credit = envelope->body_case == PB__ENVELOPE__BODY_FLOW_CREDIT;
    uint32_t fragment = is_credit ? envelope->flow_credit->fragment : envelope->flow_data->fragment;
    CHECK(fragment < flow->plan->n_fragments);
    Task *sender = &flow->tasks[fragment], *affected = is_credit ? sender : sender->receiver;
    if (!affected || !affected->driver) return;
    if (is_credit) {
        outlet_add_credit(&sender->outlet, message->from, envelope->flow_credit->chunks);
    } else {
        intake_receive(&sender->intake, message);
    }
    scheduler_wake(&flow->site->scheduler, &affected->schedulable);
}

void flow_start_barrier(Flow *flow, const Barrier *barrier) {
    FlowContext *context = &flow->context;
    context->epoch = context->eval.now = barrier->epoch;
    context->stage =
        context->is_new && context->stage < JOB_RUNNING ? context->stage + 1 : JOB_RUNNING;
    for (size_t i = 0; i < flow->plan->n_fragments; i++) {
        Task *task = &flow->tasks[i];
        if (!task->driver) continue;
        driver_start_barrier(task->driver, barrier);
        scheduler_wake(&flow->site->scheduler, &task->schedulable);
        flow->busy_tasks++;
    }
}

static void pass_on(Task *task, Output item) {
    Flow *flow = task->flow;
    if (item.kind == OUTPUT_BARRIER) item.mark.value = flow->context.epoch;
    if (has_tap(task)) {
        tap_send(&flow->tap, item);
    } else {
        outlet_send(&task->outlet, item);
    }
    if (item.chunk) chunk_unref(item.chunk);
}

Error *task_run(Task *task, bool *is_last) {
    Flow *flow = task->flow;
    Scheduler *scheduler = &flow->site->scheduler;
    int64_t deadline_us = clock_steady_us() + SLICE_US;
    // Without credit the task rests: credit that comes back wakes it.
    while (has_tap(task) ? tap_has_credit(&flow->tap) : outlet_has_credit(&task->outlet)) {
        Output item;
        TRY(driver_pull(task->driver, deadline_us, &item));
        if (item.kind == OUTPUT_DRAINED) {
            scheduler_sleep(scheduler, &task->schedulable, driver_sleep(task->driver));
            break;
        }
        if (item.kind != OUTPUT_WAITING) pass_on(task, item);
        if (item.kind == OUTPUT_BARRIER || item.kind == OUTPUT_END) *is_last = !--flow->busy_tasks;
        if (item.kind == OUTPUT_END) {
            task_close(task);
            break;
        }
        if (*is_last || clock_steady_us() >= deadline_us) {
            scheduler_wake(scheduler, &task->schedulable);
            break;
        }
    }
    return NULL;
}
