#include "compute/compute.h"

#include "common/log.h"
#include "common/thread.h"
#include "compute/runtime/worker.h"

struct Compute {
    Mailbox *control;
    Store *store;
    Collector collector;
    VEC(Worker *) workers;
    uint64_t generation; // the control thread's
    pthread_t thread;
    atomic_bool is_stopping;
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

static VnodeSet own_vnodes(const Compute *compute, const Pb__Placement *placement) {
    VnodeSet vnodes = {0};
    for (size_t vnode = 0; vnode < placement->n_owners; vnode++)
        if (placement->workers[placement->owners[vnode]]->node ==
            mailbox_address(compute->control).node)
            vnode_set_add(&vnodes, vnode);
    return vnodes;
}

static Error *recover(Compute *compute, const Pb__Recover *order) {
    compute->generation = order->placement->generation;
    VEC_EACH (worker, &compute->workers) worker_suspend(*worker);
    TRY(await_workers(compute));
    collector_reset(&compute->collector);
    VnodeSet vnodes = own_vnodes(compute, order->placement);
    TRY(store_recover(compute->store, order, &vnodes));
    VEC_EACH (worker, &compute->workers) worker_resume(*worker, order);
    return await_workers(compute);
}

static void pass_to_workers(Compute *compute, const Pb__Envelope *envelope) {
    NodeId node = mailbox_address(compute->control).node;
    for (size_t i = 0; i < compute->workers.count; i++)
        rpc_send(compute->control, (Address){node, PORT_FIRST_WORKER + i}, envelope, NULL);
}

static void handle(Compute *compute, const Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    if (envelope->generation < compute->generation) return;
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_RECOVER:
        rpc_reply_status(compute->control, message, recover(compute, envelope->recover));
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
    Pb__RegisterCompute registration = PB__REGISTER_COMPUTE__INIT;
    registration.workers = compute->workers.count;
    tell_meta(compute, 0, ENVELOPE(register_compute, REGISTER_COMPUTE, &registration));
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
    NodeId node = node_id_random();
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
