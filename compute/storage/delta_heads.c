#include "compute/storage/delta_heads.h"

#include "common/thread.h"

enum { HEAD_BYTES = 32 << 10, THREADS_MAX = 32, DELTAS_PER_THREAD_MIN = 8 };

typedef struct Fetch {
    DeltaHeads *heads;
    pthread_mutex_t lock; // guards `heads` and all below
    VEC(ObjectName) left;
} Fetch;

static Error *heads_get(ObjectStore *store, const char *name, uint64_t offset, uint64_t length,
                        Buf *out) {
    DeltaHeads *heads = CONTAINER_OF(store, DeltaHeads, base);
    const Str *head = map_get(&heads->by_name, str_of(name));
    bool is_whole = head && head->length < HEAD_BYTES;
    if (!head || offset > head->length || (length > head->length - offset && !is_whole))
        return heads->objects->kind->get(heads->objects, name, offset, length, out);
    buf_append(out, head->data + offset, MIN(length, head->length - offset));
    return NULL;
}

DeltaHeads delta_heads_new(ObjectStore *objects, size_t room_bytes) {
    static const ObjectStoreKind kind = {.get = heads_get};
    return (DeltaHeads){{&kind}, objects, MAP_OF(Str), .room_bytes = room_bytes};
}

static bool take_next(Fetch *fetch, ObjectName *name) {
    LOCK(&fetch->lock);
    if (!fetch->left.count || !fetch->heads->room_bytes) return false;
    *name = vec_pop(&fetch->left);
    return true;
}

static void fetch_some(void *argument) {
    Fetch *fetch = argument;
    DeltaHeads *heads = fetch->heads;
    AUTO(buf_fini) Buf head = {0};
    for (ObjectName name; take_next(fetch, &name); head.length = 0) {
        AUTO(error_free)
        Error *error = heads->objects->kind->get(heads->objects, name.text, 0, HEAD_BYTES, &head);
        LOCK(&fetch->lock);
        if (error || !head.length) {
            fetch->left.count = 0;
            return;
        }
        *(Str *)map_put(&heads->by_name, str_of(name.text)) =
            (Str){arena_copy(&heads->arena, head.data, head.length), head.length};
        heads->room_bytes -= MIN(head.length, heads->room_bytes);
    }
}

void delta_heads_fetch(DeltaHeads *heads, const DeltaIdVec *deltas) {
    Fetch fetch = {heads, PTHREAD_MUTEX_INITIALIZER};
    VEC_EACH (id, deltas) {
        ObjectName name = delta_object_name(id->generation, id->node, id->sequence);
        if (!map_get(&heads->by_name, str_of(name.text))) vec_push(&fetch.left, name);
    }
    pthread_t threads[THREADS_MAX];
    size_t thread_count = MIN(fetch.left.count / DELTAS_PER_THREAD_MIN, THREADS_MAX);
    for (size_t i = 0; i < thread_count; i++)
        threads[i] = thread_start("store-fetch", fetch_some, &fetch);
    for (size_t i = 0; i < thread_count; i++) thread_join(threads[i]);
    vec_fini(&fetch.left);
}

void delta_heads_fini(DeltaHeads *heads) {
    map_fini(&heads->by_name);
    arena_fini(&heads->arena);
    *heads = delta_heads_new(heads->objects, 0);
}
