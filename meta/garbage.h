/* Deletes the objects that no version will name again. */
#pragma once

#include "common/map.h"
#include "common/protobuf.h"
#include "common/store/object_store.h"
#include "proto/version.pb-c.h"

/* An order to delete. It stays right however late it is carried out. */
typedef struct Sweep {
    Arena arena;
    Pb__Version *kept; // committed
    /* If set, the garbage is what this earlier version names and `kept` does not. */
    Pb__Version *superseded;
    /* Otherwise it is found by listing: what `kept` does not name, from before this generation,
     * which has been stored, and last modified no later than this. */
    uint64_t generation;
    int64_t modified_by_us;
} Sweep;

void sweep_free(Sweep *sweep);

typedef struct Sweeper {
    ObjectStore *objects;
    Map doomed; // the names whose removal has failed, to be tried again with the next sweep
} Sweeper;

#define SWEEPER_OF(store) ((Sweeper){store, MAP_OF(bool)})
void sweeper_fini(Sweeper *sweeper);
/* Blocks. Does all that it can, and returns the first failure. */
MUST_USE Error *sweeper_run(Sweeper *sweeper, const Sweep *sweep);
