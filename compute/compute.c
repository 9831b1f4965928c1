#include "compute/compute.h"

#include "common/log.h"
#include "common/thread.h"
#include "compute/runtime/worker.h"

struct Compute {
    ComputeConfig config;
    Mailbox *control;
    Store *store;
    Collector collector;
    VEC(Worker *) workers;
    pthread_t thread;
    atomic_bool is_stopping, is_ready;

    /* The control thread's. */
    uint64_t generation;
    Placement placement;
    bool is_placed;
    VnodeSet held;
};

static void tell_meta(Compute *compute, uint64_t generation, Pb__Envelope envelope) {
    envelope.generation = generation;
    rpc_send(compute->control, ADDRESS_META, &envelope, NULL);
}

static void on_epoch_stored(void *owner, uint64_t generation, const Pb__EpochStored *stored) {
    tell_meta(owner, generation, ENVELOPE(epoch_stored, EPOCH_STORED, (Pb__EpochStored *)stored));
}

static void on_base_stored(void *owner, uint64_t generation, const Pb__BaseStored *stored) {
    tell_meta(owner, generation, ENVELOPE(base_stored, BASE_STORED, (Pb__BaseStored *)stored));
}

static void on_epoch_applied(void *owner) {
    VEC_EACH (worker, &((Compute *)owner)->workers) worker_notify_applied(*worker);
}

static void on_store_failed(void *owner, uint64_t generation, Error *error) {
    report_compute_failure(((Compute *)owner)->control, generation, error);
}

static Error *await_workers(Compute *compute) {
    Error *first = NULL;
    VEC_EACH (worker, &compute->workers) {
        AUTO(error_free) Error *error = worker_await(*worker);
        if (!first) first = TAKE(error);
    }
    return first;
}

static Error *recover(Compute *compute, const Pb__Recover *order) {
    compute->generation = order->only_prefetch ? compute->generation : order->placement->generation;
    VEC_EACH (worker, &compute->workers) worker_suspend(*worker);
    TRY(await_workers(compute));
    collector_reset(&compute->collector);

    placement_from_proto(order->placement, &compute->placement);
    VnodeSet vnodes = placement_node_vnodes(&compute->placement, compute->config.node);
    compute->is_placed = vnode_set_count(&vnodes) && !order->only_prefetch;
    if (!vnode_set_count(&vnodes)) return NULL;
    for (size_t i = 0; i < order->placement->n_endpoints && compute->is_placed; i++)
        rpc_connect(compute->control, order->placement->endpoints[i]->node,
                    order->placement->endpoints[i]->address);
    TRY(store_recover(compute->store, order, &vnodes));
    compute->held = vnodes;
    if (order->only_prefetch) return NULL;
    VEC_EACH (worker, &compute->workers) worker_resume(*worker, order);
    return await_workers(compute);
}

static void register_with_meta(Compute *compute) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__RegisterCompute registration = PB__REGISTER_COMPUTE__INIT;
    registration.workers = compute->workers.count;
    registration.address = (char *)compute->config.address;
    registration.cluster_id = (char *)compute->config.cluster_id;
    registration.held_vnodes = vnode_set_to_proto(&arena, &compute->held);
    rpc_connect(compute->control, NODE_META, NULL);
    tell_meta(compute, compute->generation,
              ENVELOPE(register_compute, REGISTER_COMPUTE, &registration));
}

/* Each sender watches its own links, so one that another node has dialled is that node's concern.
 */
static void on_peer_lost(Compute *compute, const Pb__PeerLost *lost, const char *cause) {
    if (lost->node == NODE_META) {
        log_warning("lost meta: %s", cause);
        compute->is_ready = false;
        register_with_meta(compute);
    } else if (lost->was_dialled && compute->is_placed &&
               placement_find(&compute->placement, (Address){lost->node, PORT_FIRST_WORKER}) >= 0) {
        AUTO(error_free) Error *error = error_new(SQLSTATE_SERIALIZATION_FAILURE, "%s", cause);
        Pb__Error proto = error_to_proto(error);
        Pb__Envelope report = ENVELOPE(cut_off, CUT_OFF, (Pb__PeerLost *)lost);
        report.error = &proto;
        tell_meta(compute, compute->generation, report);
    }
}

static void pass_to_workers(Compute *compute, const Pb__Envelope *envelope) {
    NodeId node = mailbox_address(compute->control).node;
    for (size_t i = 0; i < compute->workers.count; i++)
        rpc_send(compute->control, (Address){node, PORT_FIRST_WORKER + i}, envelope, NULL);
}

static void handle(Compute *compute, const Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    if (envelope->body_case == PB__ENVELOPE__BODY_PEER_LOST) {
        on_peer_lost(compute, envelope->peer_lost, envelope->error->message);
        return;
    }
    if (envelope->is_reply) { // only a refusal of the registration is one
        log_error("meta refuses this node: %s", envelope->error->message);
        return;
    }
    if (envelope->generation < compute->generation) return;
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_RECOVER:
        rpc_reply_status(compute->control, message, recover(compute, envelope->recover));
        compute->is_ready = true;
        break;
    case PB__ENVELOPE__BODY_BARRIER:
        pass_to_workers(compute, envelope);
        break;
    case PB__ENVELOPE__BODY_EPOCH_COMMITTED:
        store_commit(compute->store, envelope->epoch_committed);
        break;
    default:
        log_warning("a compute node got a message of kind %d", envelope->body_case);
    }
}

static void control_main(void *argument) {
    Compute *compute = argument;
    register_with_meta(compute);
    while (!compute->is_stopping) {
        AUTO(message_free) Message *message = mailbox_take(compute->control);
        if (message) {
            handle(compute, message);
        } else {
            mailbox_wait(compute->control, INT64_MAX);
        }
    }
}

Compute *compute_start(const ComputeConfig *config) {
    Compute *compute = NEW(Compute);
    NodeId node = config->node;
    compute->config = *config;
    compute->control = mailbox_open(config->router, (Address){node, PORT_CONTROL});
    compute->store = store_new(&(StoreConfig){
        .folder = config->folder,
        .objects = config->objects,
        .node = node,
        .memory_bytes = config->memory_bytes,
        .events = {compute, on_epoch_stored, on_epoch_applied, on_base_stored, on_store_failed},
    });
    compute->collector =
        (Collector){compute->store, compute->control, config->workers, PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < config->workers; i++) {
        Mailbox *mailbox = mailbox_open(config->router, (Address){node, PORT_FIRST_WORKER + i});
        vec_push(&compute->workers, worker_start(mailbox, compute->store, &compute->collector));
    }
    compute->thread = thread_start("compute", control_main, compute);
    return compute;
}

bool compute_is_ready(Compute *compute) {
    return compute->is_ready;
}

void compute_stop(Compute *compute) {
    compute->is_stopping = true;
    mailbox_poke(compute->control);
    thread_join(compute->thread);
    VEC_EACH (worker, &compute->workers) worker_stop(*worker);
    collector_reset(&compute->collector);
    store_free(compute->store);
    VEC_EACH (worker, &compute->workers) worker_free(*worker);
    vec_fini(&compute->workers);
    mem_free(compute);
}
