#include "meta/garbage.h"

void sweep_free(Sweep *sweep) {
    arena_fini(&sweep->arena);
    mem_free(sweep);
}

void sweeper_fini(Sweeper *sweeper) {
    map_fini(&sweeper->doomed);
}

static void add_name(Map *names, const char *name, const Map *except) {
    if (!except || !map_get(except, str_of(name))) *(bool *)map_put(names, str_of(name)) = true;
}

static void add_version(Map *names, const Pb__Version *version, const Map *except) {
    for (size_t i = 0; i < version->n_shards; i++) {
        const Pb__Shard *shard = version->shards[i];
        for (size_t j = 0; shard->checkpoint && j < shard->checkpoint->n_objects; j++)
            add_name(names, shard->checkpoint->objects[j], except);
        for (size_t j = 0; j < shard->n_deltas; j++) {
            const Pb__DeltaRange *range = shard->deltas[j];
            for (uint64_t k = 0; k < range->count; k++) {
                ObjectName name =
                    delta_object_name(range->generation, range->node, range->first_sequence + k);
                add_name(names, name.text, except);
            }
        }
    }
}

typedef struct Search {
    const Sweep *sweep;
    const Map *kept;
    Map *doomed;
} Search;

static void add_if_orphan(void *owner, const ObjectInfo *object) {
    const Search *search = owner;
    uint64_t generation;
    if (object_name_generation(object->name, &generation) &&
        generation < search->sweep->generation &&
        object->modified_us <= search->sweep->modified_by_us)
        add_name(search->doomed, object->name, search->kept);
}

Error *sweeper_run(Sweeper *sweeper, const Sweep *sweep) {
    ObjectStore *objects = sweeper->objects;
    AUTO(map_fini) Map kept = MAP_OF(bool);
    add_version(&kept, sweep->kept, NULL);
    AUTO(map_fini) Map doomed = sweeper->doomed;
    sweeper->doomed = MAP_OF(bool);
    Error *first = NULL;
    if (sweep->superseded)
        add_version(&doomed, sweep->superseded, &kept);
    else
        first = objects->kind->list(objects, "", add_if_orphan, &(Search){sweep, &kept, &doomed});

    MAP_EACH (bool, entry, &doomed) {
        AUTO(mem_free) char *name = mem_printf("%.*s", STR_ARG(map_key(&doomed, entry)));
        // A store that is down would make each name wait for its time-out.
        bool is_down = error_is(first, SQLSTATE_CONNECTION_FAILURE);
        AUTO(error_free) Error *error = is_down ? NULL : objects->kind->remove(objects, name);
        if (error || is_down) add_name(&sweeper->doomed, name, NULL);
        if (!first) first = TAKE(error);
    }
    return first;
}
