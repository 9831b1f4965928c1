#include "compute/runtime/writes.h"

void writes_init(Writes *writes, const Jobs *jobs) {
    *writes = (Writes){jobs, MAP_OF(IndexVec), MAP_OF(bool)};
}

void writes_clear(Writes *writes) {
    MAP_EACH (IndexVec, tables, &writes->tables) vec_fini(tables);
    map_fini(&writes->tables);
    map_fini(&writes->lost_writers);
}

Error *writes_stage(Writes *writes, const Pb__StageRequest *request, Chunk *rows) {
    Staging *staging = jobs_staging(writes->jobs, request->table);
    if (!staging) return error_new(SQLSTATE_SERIALIZATION_FAILURE, "the table has been dropped");
    WorkId id = work_id_from_proto(request->write);
    if (map_get(&writes->lost_writers, KEY_OF(id.owner)))
        return error_new(SQLSTATE_SERIALIZATION_FAILURE, "the frontend has lost a connection");
    if (!staging_find(staging, id)) {
        IndexVec *tables = map_put(&writes->tables, KEY_OF(id));
        vec_push(tables, request->table);
    }
    return staging_add(staging, request, rows);
}

static void forget(Writes *writes, IndexVec *tables) {
    vec_fini(tables);
    map_remove(&writes->tables, tables);
}

void writes_abort(Writes *writes, WorkId write) {
    IndexVec *tables = map_get(&writes->tables, KEY_OF(write));
    if (!tables) return;
    VEC_EACH (table, tables) {
        Staging *staging = jobs_staging(writes->jobs, *table);
        if (staging) staging_discard(staging, write);
    }
    forget(writes, tables);
}

void writes_forget_writer(Writes *writes, uint64_t writer) {
    *(bool *)map_put(&writes->lost_writers, KEY_OF(writer)) = true;
    AUTO(vec_fini) VEC(WorkId) orphans = {0};
    MAP_EACH (IndexVec, tables, &writes->tables) {
        WorkId id = LOAD(WorkId, map_key(&writes->tables, tables).data);
        if (id.owner == writer) vec_push(&orphans, id);
    }
    VEC_EACH (id, &orphans) writes_abort(writes, *id);
}

void writes_commit(Writes *writes, const Pb__Barrier *barrier) {
    for (size_t i = 0; i < barrier->n_commits; i++) {
        WorkId id = work_id_from_proto(barrier->commits[i]->write);
        IndexVec *tables = map_get(&writes->tables, KEY_OF(id));
        if (tables) forget(writes, tables);
    }
}
