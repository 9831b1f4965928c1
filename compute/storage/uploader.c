/* The thread that puts each submitted epoch into the object store. */
#include "common/thread.h"
#include "compute/storage/store_parts.h"

/* Uploads wait while rows that the applier has yet to get to take this share of the memory. */
enum { UNAPPLIED_SHARE = 16 };

/* Only while the applier has work: waiting for a commit could be waiting for this very upload. */
static bool is_held_back(const Store *store) {
    return store->stored_bytes > store->config.memory_bytes / UNAPPLIED_SHARE &&
           (store->is_applying || queue_length(&store->commits));
}

static bool next_delta(Store *store, Delta *out) {
    LOCK(&store->lock);
    while (store->accepts_work && (!queue_length(&store->submitted) || is_held_back(store)))
        pthread_cond_wait(&store->wake_uploader, &store->lock);
    if (store->accepts_work) *out = queue_pop(&store->submitted);
    return store->accepts_work;
}

static Error *upload(Store *store, StoredEpoch *stored) {
    Delta *delta = &stored->delta;
    if (!delta->blocks.count) return NULL;
    delta_sort(delta);
    stored->id = (DeltaId){store->generation, store->config.node, store->next_sequence++};
    TRY(delta_upload(store->config.objects, stored->id, delta));
    VEC_EACH (block, &delta->blocks)
        stored_epoch_count_block(stored, block->place,
                                 block->records.length + block->shared.length);
    delta_shed_state(delta);
    return NULL;
}

/* The applier has the epoch before meta can learn of it. */
static void hand_on(Store *store, StoredEpoch *stored) {
    Pb__DeltaRange range = delta_id_to_proto(stored->id);
    Pb__EpochStored report = PB__EPOCH_STORED__INIT;
    report.epoch = stored->delta.epoch;
    report.delta = stored->shares.count ? &range : NULL;
    {
        LOCK(&store->lock);
        store->stored_bytes += delta_bytes(&stored->delta);
        vec_push(&store->stored, TAKE(*stored));
    }
    store->config.events.epoch_stored(store->config.events.owner, store->generation, &report);
}

void uploader_run(void *store) {
    for (;;) {
        AUTO(stored_epoch_fini) StoredEpoch stored = {0};
        if (!next_delta(store, &stored.delta)) return;
        Error *error = upload(store, &stored);
        if (error) {
            store_fail(store, error);
            return;
        }
        hand_on(store, &stored);
    }
}
