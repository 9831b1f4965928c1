#include "tests/unit/compute/storage/store_rig.h"

#include "common/files.h"
#include "common/store/folder_store.h"
#include "common/thread.h"

#include <stdlib.h>

enum { NODE = 7 };

static Error *count_call(ObjectStore *store) {
    StoreRig *rig = CONTAINER_OF(store, StoreRig, faulty);
    if (++rig->calls != rig->failing_call) return NULL;
    LOCK(&rig->lock);
    pthread_cond_broadcast(&rig->changed);
    return error_new(SQLSTATE_IO_ERROR, "the object store was made to fail");
}

#define FORWARD(method, ...)                                                                       \
    TRY(count_call(store));                                                                        \
    ObjectStore *objects = CONTAINER_OF(store, StoreRig, faulty)->objects;                         \
    return objects->kind->method(objects, __VA_ARGS__)

static Error *faulty_put(ObjectStore *store, const char *name, const Str *parts, size_t count) {
    FORWARD(put, name, parts, count);
}

static Error *faulty_get(ObjectStore *store, const char *name, uint64_t offset, uint64_t length,
                         Buf *out) {
    FORWARD(get, name, offset, length, out);
}

static Error *faulty_put_file(ObjectStore *store, const char *name, const char *path) {
    CONTAINER_OF(store, StoreRig, faulty)->file_puts++;
    FORWARD(put_file, name, path);
}

static Error *faulty_get_file(ObjectStore *store, const char *name, const char *path) {
    FORWARD(get_file, name, path);
}

static Error *faulty_remove(ObjectStore *store, const char *name) {
    FORWARD(remove, name);
}

static const ObjectStoreKind faulty_kind = {faulty_put, faulty_get, faulty_put_file,
                                            faulty_get_file, faulty_remove};

static void on_stored(void *owner, UNUSED uint64_t generation, const Pb__EpochStored *stored) {
    StoreRig *rig = owner;
    LOCK(&rig->lock);
    vec_push(&rig->stored, pb_copy(&rig->arena, stored));
    pthread_cond_broadcast(&rig->changed);
}

static void on_applied(void *owner) {
    StoreRig *rig = owner;
    LOCK(&rig->lock);
    pthread_cond_broadcast(&rig->changed);
}

static void on_base(void *owner, UNUSED uint64_t generation, const Pb__BaseStored *stored) {
    StoreRig *rig = owner;
    LOCK(&rig->lock);
    vec_push(&rig->stored_bases, pb_copy(&rig->arena, stored));
    pthread_cond_broadcast(&rig->changed);
}

static void on_failed(void *owner, UNUSED uint64_t generation, Error *error) {
    StoreRig *rig = owner;
    LOCK(&rig->lock);
    CHECK(!rig->failure);
    rig->failure = error;
    pthread_cond_broadcast(&rig->changed);
}

static StoreRig *make_rig(NodeId node, const char *shared_folder, size_t memory_bytes,
                          size_t base_floor_bytes) {
    StoreRig *rig = NEW(StoreRig);
    *rig = (StoreRig){.faulty = {&faulty_kind},
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
    rig->folder = arena_printf(&rig->arena, "/tmp/tidemark-test-XXXXXX");
    cr_assert_not_null(mkdtemp(rig->folder));
    REQUIRE(folder_store_open(arena_printf(&rig->arena, "%s/objects", shared_folder ?: rig->folder),
                              &rig->objects));
    memset(&rig->vnodes, 0xff, sizeof rig->vnodes);
    vec_push(&rig->relations, RELATION_FIRST_USER);
    rig->config = (StoreConfig){
        .folder = arena_printf(&rig->arena, "%s/cache", rig->folder),
        .objects = &rig->faulty,
        .node = node,
        .memory_bytes = memory_bytes,
        .events = {rig, on_stored, on_applied, on_base, on_failed},
        .base_floor_bytes = base_floor_bytes,
    };
    rig->store = store_new(&rig->config);
    return rig;
}

StoreRig *rig_new(size_t memory_bytes, size_t base_floor_bytes) {
    return make_rig(NODE, NULL, memory_bytes, base_floor_bytes);
}

StoreRig *rig_new_beside(const StoreRig *first, NodeId node) {
    return make_rig(node, first->folder, first->config.memory_bytes,
                    first->config.base_floor_bytes);
}

void rig_free(StoreRig *rig) {
    store_free(rig->store);
    rig->objects->kind->close(rig->objects);
    REQUIRE(folder_remove(rig->folder));
    error_free(rig->failure);
    vec_fini(&rig->deltas);
    vec_fini(&rig->relations);
    vec_fini(&rig->stored);
    vec_fini(&rig->stored_bases);
    arena_fini(&rig->arena);
    mem_free(rig);
}

static bool base_names(const Pb__Base *base, const char *object) {
    for (size_t i = 0; base && i < base->n_objects; i++)
        if (strcmp(base->objects[i], object) == 0) return true;
    return false;
}

static void remove_all_but(StoreRig *rig, const Pb__Base *base, const Pb__Base *kept) {
    for (size_t i = 0; base && i < base->n_objects; i++)
        if (!base_names(kept, base->objects[i]))
            REQUIRE(rig->objects->kind->remove(rig->objects, base->objects[i]));
}

Error *rig_recover(StoreRig *rig) {
    Pb__Shard shard = PB__SHARD__INIT;
    shard.vnodes = vnode_set_to_proto(&rig->arena, &rig->vnodes);
    shard.checkpoint = rig->base;
    shard.n_deltas = queue_length(&rig->deltas);
    shard.deltas = shard.n_deltas ? &queue_first(&rig->deltas) : NULL;
    Pb__Version version = PB__VERSION__INIT;
    version.epoch = rig->epoch;
    version.shards = (Pb__Shard *[]){&shard};
    version.n_shards = 1;
    Error *error = rig_recover_to(rig, &version, rig->generation + 1, false);
    LOCK(&rig->lock);
    while (queue_length(&rig->stored_bases))
        remove_all_but(rig, queue_pop(&rig->stored_bases)->checkpoint, rig->base);
    return error;
}

Error *rig_recover_to(StoreRig *rig, Pb__Version *version, uint64_t generation,
                      bool only_prefetch) {
    rig->epoch = version->epoch;
    Pb__Placement placement = PB__PLACEMENT__INIT;
    placement.generation = rig->generation = generation;
    Pb__Recover recover = PB__RECOVER__INIT;
    recover.placement = &placement;
    recover.version = version;
    recover.only_prefetch = only_prefetch;
    recover.relations = rig->relations.items;
    recover.n_relations = rig->relations.count;
    Error *error = store_recover(rig->store, &recover, &rig->vnodes);

    // The store reports nothing new before the next submit or commit.
    LOCK(&rig->lock);
    rig->stored.count = rig->stored.head = 0;
    error_free(TAKE(rig->failure));
    return error;
}

void rig_crash(StoreRig *rig) {
    store_free(rig->store);
    rig->store = store_new(&rig->config);
}

Error *rig_restart(StoreRig *rig) {
    rig_crash(rig);
    return rig_recover(rig);
}

Error *rig_await_stored(StoreRig *rig, Epoch epoch) {
    LOCK(&rig->lock);
    while (!queue_length(&rig->stored) || vec_last(&rig->stored)->epoch < epoch) {
        if (rig->failure) return error_copy(rig->failure);
        pthread_cond_wait(&rig->changed, &rig->lock);
    }
    while (queue_length(&rig->stored) && queue_first(&rig->stored)->epoch <= epoch) {
        Pb__DeltaRange *delta = queue_pop(&rig->stored)->delta;
        if (delta) vec_push(&rig->deltas, delta);
    }
    return NULL;
}

Error *rig_commit(StoreRig *rig, const Pb__EpochCommitted *committed) {
    return rig_await_stored(rig, committed->epoch) ?: rig_apply(rig, committed);
}

Error *rig_apply(StoreRig *rig, const Pb__EpochCommitted *committed) {
    rig->epoch = committed->epoch;
    store_commit(rig->store, committed);
    LOCK(&rig->lock);
    while (store_applied_epoch(rig->store) < committed->epoch) {
        if (rig->failure) return error_copy(rig->failure);
        pthread_cond_wait(&rig->changed, &rig->lock);
    }
    return NULL;
}

Error *rig_write(StoreRig *rig, DeltaWriter *delta) {
    Pb__EpochCommitted committed = PB__EPOCH_COMMITTED__INIT;
    committed.epoch = rig->epoch + 1;
    store_submit(rig->store, committed.epoch, true, &delta, 1);
    return rig_commit(rig, &committed);
}

static void remove_deltas_through(StoreRig *rig, const Pb__DeltaRange *last) {
    for (bool is_last = false; !is_last;) {
        cr_assert_gt(queue_length(&rig->deltas), 0, "a base ends in a delta that is not listed");
        const Pb__DeltaRange *delta = queue_pop(&rig->deltas);
        ObjectName name = delta_object_name(delta->generation, delta->node, delta->first_sequence);
        REQUIRE(rig->objects->kind->remove(rig->objects, name.text));
        is_last =
            delta->generation == last->generation && delta->first_sequence == last->first_sequence;
    }
}

void rig_commit_bases(StoreRig *rig) {
    LOCK(&rig->lock);
    for (; queue_length(&rig->stored_bases); rig->bases++) {
        const Pb__BaseStored *stored = queue_pop(&rig->stored_bases);
        if (stored->last_delta) remove_deltas_through(rig, stored->last_delta);
        remove_all_but(rig, rig->base, stored->checkpoint);
        rig->base = stored->checkpoint;
    }
}

bool rig_await_base(StoreRig *rig) {
    {
        LOCK(&rig->lock);
        while (!queue_length(&rig->stored_bases)) {
            if (rig->failing_call && rig->calls >= rig->failing_call) return false;
            pthread_cond_wait(&rig->changed, &rig->lock);
        }
    }
    rig_commit_bases(rig);
    return true;
}

Error *rig_read(StoreRig *rig, Epoch epoch, const TableRead *read, Buf *out) {
    AUTO(store_snapshot_unref) Snapshot *snapshot = NULL;
    TRY(store_snapshot(rig->store, epoch, &snapshot));
    cr_assert_not_null(snapshot);
    AUTO(table_cursor_free) TableCursor *cursor = NULL;
    TRY(table_cursor_open(snapshot, read, &cursor));
    for (;;) {
        AUTO(chunk_unref) Chunk *chunk = NULL;
        TRY(table_cursor_next(cursor, &chunk));
        if (!chunk) return NULL;
        chunk_to_text(chunk, out);
    }
}

static void add_bytes(void *total, const ObjectInfo *object) {
    *(uint64_t *)total += object->bytes;
}

uint64_t rig_object_bytes(StoreRig *rig, const char *prefix) {
    uint64_t total = 0;
    REQUIRE(rig->objects->kind->list(rig->objects, prefix, add_bytes, &total));
    return total;
}
