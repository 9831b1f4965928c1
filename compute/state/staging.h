/* The writes to one table that wait on one worker for their commit, and the locks on their keys.
 *
 * Blind writes share a key's lock; a read-modify-write holds it alone. Nobody waits for a lock: a
 * conflict is refused with 40001, and the frontend gives the whole write up. */
#pragma once

#include "common/data/keys.h"
#include "compute/state/row_table.h"
#include "compute/work_id.h"

typedef struct StagedChunk {
    Chunk *rows;
    Vnode vnode; // for rows without a key
    VEC(void *) locks;
} StagedChunk;

typedef VEC(StagedChunk) StagedWrite;

typedef struct Staging {
    const Pb__TableSpec *spec;
    RowTable *table;
    Map writes, locks;
    Keys keys;
} Staging;

void staging_init(Staging *staging, const Pb__TableSpec *spec, RowTable *table);
/* Accepts a staging that is still zero. */
void staging_fini(Staging *staging);

/* After a refusal the write must still be discarded. */
MUST_USE Error *staging_add(Staging *staging, const Pb__StageRequest *request, Chunk *rows);
/* The chunks in the order in which they came, or NULL if this worker has none of the write. */
const StagedWrite *staging_find(const Staging *staging, WorkId write);
/* Frees the write's rows and locks, if it has any. */
void staging_discard(Staging *staging, WorkId write);
