/* Shared watermarks: the greatest value that has been reported for each id. */
#include "meta/state.h"

typedef struct SharedState {
    int64_t value;
    bool is_unsent;
} SharedState;

void watermarks_init(Meta *meta) {
    meta->watermarks = MAP_OF(SharedState);
}

static bool lift(Meta *meta, TableId id, int64_t value) {
    SharedState *state = map_get(&meta->watermarks, KEY_OF(id));
    if (value <= (state ? state->value : WATERMARK_NONE)) return false;
    if (!state) state = map_put(&meta->watermarks, KEY_OF(id));
    if (!state->is_unsent) vec_push(&meta->unsent, id);
    *state = (SharedState){value, true};
    return true;
}

void watermarks_restore(Meta *meta, const Pb__Version *version) {
    map_fini(&meta->watermarks);
    meta->unsent.count = 0;
    for (size_t i = 0; i < version->n_watermarks; i++) {
        const Pb__SharedWatermark *mark = version->watermarks[i];
        if (ddl_is_live(meta, table_relation(mark->id))) lift(meta, mark->id, mark->value);
    }
}

void shared_watermarks_raise(Meta *meta, OpenEpoch *epoch, Pb__SharedWatermark *const *marks,
                             size_t count) {
    for (size_t i = 0; i < count; i++) {
        Pb__SharedWatermark mark = PB__SHARED_WATERMARK__INIT;
        mark.id = marks[i]->id;
        mark.value = marks[i]->value;
        if (ddl_is_live(meta, table_relation(mark.id)) && lift(meta, mark.id, mark.value))
            vec_push(&epoch->raised, mark);
    }
}

void watermarks_forget_dropped(Meta *meta, OpenEpoch *epoch) {
    MAP_EACH (SharedState, state, &meta->watermarks) {
        TableId id = LOAD(TableId, map_key(&meta->watermarks, state).data);
        if (!ddl_is_live(meta, table_relation(id))) vec_push(&epoch->forgotten, id);
    }
    VEC_EACH (id, &epoch->forgotten) {
        map_remove(&meta->watermarks, map_get(&meta->watermarks, KEY_OF(*id)));
    }
}

void watermarks_send(Meta *meta, Pb__Barrier *barrier, Arena *arena) {
    barrier->watermarks = ARENA_ARRAY(arena, Pb__SharedWatermark *, meta->unsent.count);
    VEC_EACH (id, &meta->unsent) {
        SharedState *state = map_get(&meta->watermarks, KEY_OF(*id));
        if (!state) continue; // forgotten since it rose
        state->is_unsent = false;
        Pb__SharedWatermark *mark = PB_NEW(arena, shared_watermark);
        mark->id = *id;
        mark->value = state->value;
        barrier->watermarks[barrier->n_watermarks++] = mark;
    }
    meta->unsent.count = 0;
}
