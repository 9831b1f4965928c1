/* A delta in the object store. A stored format: a frame whose head is the epoch, the flags and an
 * index of the blocks, and then the blocks in the index's order. */
#pragma once

#include "common/placement.h"
#include "common/store/object_store.h"
#include "compute/storage/delta_blocks.h"

/* Generations start at 1, so zero names no delta. */
typedef struct DeltaId {
    uint64_t generation, node, sequence;
} DeltaId;

static inline bool delta_id_equal(DeltaId a, DeltaId b) {
    return a.generation == b.generation && a.node == b.node && a.sequence == b.sequence;
}

/* The range of just this delta. */
Pb__DeltaRange delta_id_to_proto(DeltaId id);

/* The delta must be sorted. */
MUST_USE Error *delta_upload(ObjectStore *objects, DeltaId id, const Delta *delta);

typedef struct IndexEntry {
    BlockPlace place;
    uint64_t offset, stored_bytes, raw_bytes; // compressed if the two lengths differ
    uint64_t checksum;
} IndexEntry;

typedef struct DeltaReader {
    ObjectStore *objects;
    ObjectName name;
    Epoch epoch;
    bool keeps_history;
    VEC(IndexEntry) index;
    Buf window; // the bytes last fetched
    uint64_t window_offset;
} DeltaReader;

/* Reads the index. The reader needs delta_reader_fini even after a failure. */
MUST_USE Error *delta_reader_open(DeltaReader *reader, ObjectStore *objects, DeltaId id);
/* Appends a block's records. What has to be fetched is at least `read_ahead_bytes`, so that blocks
 * read in order cost few requests. */
MUST_USE Error *delta_reader_block(DeltaReader *reader, const IndexEntry *entry,
                                   size_t read_ahead_bytes, Buf *out);
/* The delta as it was in memory, without state and without other vnodes. */
MUST_USE Error *delta_reader_tables(DeltaReader *reader, const VnodeSet *vnodes, Delta *out);
void delta_reader_fini(DeltaReader *reader);
DEFINE_AUTO_VALUE(DeltaReader, delta_reader_fini)
