#include "compute/state/staging.h"

#include "common/table_spec.h"

typedef struct Lock {
    size_t holds;
    bool is_exclusive;
    WorkId owner; // if it is exclusive
} Lock;

void staging_init(Staging *staging, const Pb__TableSpec *spec, RowTable *table) {
    *staging = (Staging){spec, table, MAP_OF(StagedWrite), MAP_OF(Lock)};
}

static void release(Staging *staging, StagedWrite *write) {
    VEC_EACH (chunk, write) {
        VEC_EACH (lock, &chunk->locks)
            if (!--((Lock *)*lock)->holds) map_remove(&staging->locks, *lock);
        vec_fini(&chunk->locks);
        chunk_unref(chunk->rows);
    }
    vec_fini(write);
}

void staging_fini(Staging *staging) {
    MAP_EACH (StagedWrite, write, &staging->writes) release(staging, write);
    map_fini(&staging->writes);
    map_fini(&staging->locks);
    keys_fini(&staging->keys);
}

static Error *conflict(void) {
    return error_new(SQLSTATE_SERIALIZATION_FAILURE,
                     "could not serialize access due to concurrent update");
}

static Error *lock_key(Staging *staging, StagedChunk *chunk, size_t row, WorkId write,
                       bool exclusive) {
    Lock *lock =
        map_upsert(&staging->locks, staging->keys.items[row], staging->keys.hashes[row], NULL);
    bool is_mine = lock->is_exclusive && work_id_equal(lock->owner, write);
    if (lock->holds && !is_mine && (exclusive || lock->is_exclusive)) return conflict();
    if (exclusive) *lock = (Lock){lock->holds, true, write};
    lock->holds++;
    vec_push(&chunk->locks, lock);
    return NULL;
}

static Error *check_unchanged(Staging *staging, const Pb__StageRequest *request,
                              const Chunk *rows) {
    Vnode vnodes[CHUNK_ROWS_MAX];
    AUTO(keys_fini) Keys scratch = {0};
    table_vnodes(staging->spec, rows, &scratch, vnodes);
    for (size_t i = 0; i < rows->rows; i++) {
        StoredRow now;
        TRY(row_table_get(staging->table, vnodes[i], staging->keys.items[i],
                          staging->keys.hashes[i], &now));
        bool is_as_read = request->expects_no_row
                              ? !now.copies
                              : now.copies && now.written <= request->read_epoch;
        if (!is_as_read) return conflict();
    }
    return NULL;
}

Error *staging_add(Staging *staging, const Pb__StageRequest *request, Chunk *rows) {
    const Pb__TableSpec *spec = staging->spec;
    WorkId id = work_id_from_proto(request->write);
    StagedWrite *write = map_put(&staging->writes, KEY_OF(id));
    vec_push(write, (StagedChunk){chunk_ref(rows), request->vnode});

    bool has_read = request->read_epoch != 0;
    // Nobody else can name a row that has no key yet.
    if (spec->layout == PB__TABLE_SPEC__LAYOUT__BLOCKS || (spec->has_row_id && !has_read))
        return NULL;
    keys_encode(&staging->keys, rows, PB_COLUMNS(spec, key));
    for (size_t i = 0; i < rows->rows; i++)
        TRY(lock_key(staging, &vec_last(write), i, id, has_read));
    return has_read ? check_unchanged(staging, request, rows) : NULL;
}

const StagedWrite *staging_find(const Staging *staging, WorkId write) {
    return map_get(&staging->writes, KEY_OF(write));
}

void staging_discard(Staging *staging, WorkId write) {
    StagedWrite *staged = map_get(&staging->writes, KEY_OF(write));
    if (!staged) return;
    release(staging, staged);
    map_remove(&staging->writes, staged);
}
