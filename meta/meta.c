#include "meta/meta.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/thread.h"
#include "common/vec.h"
#include "meta/machine.h"

/* The machine is behind a lock instead of on one thread, so that the thread that has synced a
 * commit answers its writers itself, which saves each of them a wake-up. */
struct MetaNode {
    MetaConfig config;
    Mailbox *mailbox;
    pthread_t mail_thread, store_thread, sweep_thread;

    pthread_mutex_t lock; // guards the rest, and is never held during I/O
    Meta *meta;
    bool is_stopping;
    int64_t wake_us; // when the mail thread will next wake by itself
    const MetaChange *changes;
    size_t change_count; // 0 unless a transaction waits for the store thread
    pthread_cond_t has_changes;
    QUEUE(Sweep *) sweeps;
    pthread_cond_t has_sweeps;
};

/* --- The machine's host --- */

static int64_t wall_us(UNUSED void *owner) {
    return clock_wall_us();
}

static int64_t steady_us(UNUSED void *owner) {
    return clock_steady_us();
}

static void send_envelope(void *owner, Address to, const Pb__Envelope *envelope) {
    const MetaNode *node = owner;
    if (!node->config.is_leading || node->config.is_leading(node->config.owner))
        rpc_send(node->mailbox, to, envelope, NULL);
}

static void describe(void *owner, Arena *arena, Pb__Status *status) {
    const MetaConfig *config = &((MetaNode *)owner)->config;
    if (config->object_store_url) status->object_store = (char *)config->object_store_url;
    if (config->list_meta_nodes) config->list_meta_nodes(config->owner, arena, status);
}

static void transact(void *owner, const MetaChange *changes, size_t count) {
    MetaNode *node = owner;
    node->changes = changes;
    node->change_count = count;
}

static void order_sweep(void *owner, Sweep *sweep) {
    MetaNode *node = owner;
    vec_push(&node->sweeps, sweep);
    pthread_cond_signal(&node->has_sweeps);
}

/* --- Threads --- */

static void serve_mail(void *owner) {
    MetaNode *node = owner;
    for (;;) {
        pthread_mutex_lock(&node->lock);
        bool is_stopping = node->is_stopping;
        for (Message *message; (message = mailbox_take(node->mailbox));)
            meta_receive(node->meta, message);
        int64_t wake_us = node->wake_us = meta_step(node->meta);
        bool has_changes = node->change_count;
        pthread_mutex_unlock(&node->lock);
        if (is_stopping) return;
        // After the unlocking, or the store thread would wake only to wait for the lock.
        if (has_changes) pthread_cond_signal(&node->has_changes);
        mailbox_wait(node->mailbox, wake_us);
    }
}

static void serve_store(void *owner) {
    MetaNode *node = owner;
    MetaStore *store = node->config.store;
    LOCK(&node->lock);
    while (!node->is_stopping) {
        if (!node->change_count) {
            pthread_cond_wait(&node->has_changes, &node->lock);
            continue;
        }
        const MetaChange *changes = node->changes;
        size_t count = TAKE(node->change_count);
        pthread_mutex_unlock(&node->lock);
        Error *error = store->kind->transact(store, changes, count);
        pthread_mutex_lock(&node->lock);
        meta_transaction_done(node->meta, error);
        if (meta_step(node->meta) < node->wake_us) mailbox_poke(node->mailbox);
    }
}

/* NULL when the node stops. What is left then is found as orphans after the next start. */
static Sweep *next_sweep(MetaNode *node) {
    LOCK(&node->lock);
    while (!node->is_stopping && !queue_length(&node->sweeps))
        pthread_cond_wait(&node->has_sweeps, &node->lock);
    return node->is_stopping ? NULL : queue_pop(&node->sweeps);
}

static void serve_sweeps(void *owner) {
    MetaNode *node = owner;
    Sweeper sweeper = SWEEPER_OF(node->config.objects);
    for (Sweep *sweep; (sweep = next_sweep(node)); sweep_free(sweep)) {
        AUTO(error_free) Error *error = sweeper_run(&sweeper, sweep);
        if (error) log_warning("could not collect garbage: %s", error->message);
    }
    sweeper_fini(&sweeper);
}

Error *meta_node_start(const MetaConfig *config, MetaNode **out) {
    AUTO(mem_free) MetaNode *node = NEW(MetaNode);
    *node = (MetaNode){.config = *config,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .has_changes = PTHREAD_COND_INITIALIZER,
                       .has_sweeps = PTHREAD_COND_INITIALIZER};
    MetaHost host = {node,     wall_us,     steady_us, send_envelope,
                     transact, order_sweep, describe,  config->gathering_us};
    host.generation_floor = config->generation_floor;
    TRY(meta_new(&host, config->store, &node->meta));
    node->mailbox = mailbox_open(config->router, ADDRESS_META);
    node->mail_thread = thread_start("meta", serve_mail, node);
    node->store_thread = thread_start("meta-store", serve_store, node);
    node->sweep_thread = thread_start("meta-sweep", serve_sweeps, node);
    *out = TAKE(node);
    return NULL;
}

void meta_node_stop(MetaNode *node) {
    pthread_mutex_lock(&node->lock);
    node->is_stopping = true;
    pthread_mutex_unlock(&node->lock);
    mailbox_poke(node->mailbox);
    pthread_cond_signal(&node->has_changes);
    pthread_cond_signal(&node->has_sweeps);
    thread_join(node->mail_thread);
    thread_join(node->store_thread);
    thread_join(node->sweep_thread);

    while (queue_length(&node->sweeps)) sweep_free(queue_pop(&node->sweeps));
    vec_fini(&node->sweeps);
    meta_free(node->meta);
    mem_free(node);
}

bool meta_node_is_ready(MetaNode *node) {
    LOCK(&node->lock);
    return meta_is_ready(node->meta);
}
