/* INSERT ... ON CONFLICT: sets the proposed rows against those that have their keys.
 *
 * First all rows are proposed, then the table's rows with those keys are noted, and then each chunk
 * of proposed rows is resolved, in order. The workers refuse the outcome if a key has changed since
 * it was read. */
#pragma once

#include "common/data/keys.h"
#include "common/map.h"
#include "frontend/binder/binder.h"

typedef struct Upsert {
    const BoundWrite *bound;
    ChunkVec proposed;
    ChunkVec keys; // of those rows, each once, for bind_key_lookup

    /* Private. */
    ChunkVec existing;
    Map slots;
    Keys scratch;
} Upsert;

/* The rows that the upserts of a transaction block have written, for its later ones to meet. Zero
 * is none. */
typedef struct UpsertedRows {
    Map slots; // by table and key
    ChunkVec chunks;
    size_t bytes; // counted by the caller
} UpsertedRows;

void upserted_rows_fini(UpsertedRows *written);

/* What becomes of one chunk of proposed rows. */
typedef struct Resolution {
    Chunk *rows; // those to be written, in the order proposed; their generated columns are stale
    /* Those of `rows` whose keys were unused at the snapshot, and the others. */
    RowIndex added[CHUNK_ROWS_MAX], updated[CHUNK_ROWS_MAX];
    size_t added_count, updated_count;
} Resolution;

Upsert upsert_new(const BoundWrite *bound);
void upsert_fini(Upsert *upsert);
DEFINE_AUTO_VALUE(Upsert, upsert_fini)

/* Each takes complete rows of the table. */
void upsert_propose(Upsert *upsert, Chunk *rows);
void upsert_note_existing(Upsert *upsert, Chunk *rows);

/* Once the snapshot's rows have been noted, puts the block's own in their place. */
void upsert_recall(Upsert *upsert, const UpsertedRows *written);
/* Adds complete rows that this statement writes. */
void upsert_remember(Upsert *upsert, Chunk *rows, UpsertedRows *written);

/* The caller owns `out->rows`, unless this fails. */
MUST_USE Error *upsert_resolve(Upsert *upsert, const Chunk *proposed, Resolution *out);
