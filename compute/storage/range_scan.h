/* Walks the keys of one table that are in some vnodes and start with a prefix. */
#pragma once

#include "common/placement.h"
#include "compute/storage/database.h"

typedef struct KeyRange {
    TableId table;
    const VnodeSet *vnodes;
    Str prefix;
} KeyRange;

typedef struct RangeScan {
    bool is_valid;
    Str key, value; // whole, as stored; borrowed until the scan moves

    KeyRange range;
    Buf target, bound;
    rocksdb_readoptions_t *options;
    rocksdb_iterator_t *iterator;
} RangeScan;

/* Goes to the first key. Without a snapshot it sees the latest. What `range` points to must outlive
 * the scan. */
void range_scan_init(RangeScan *scan, const Database *database, Family family,
                     const rocksdb_snapshot_t *snapshot, KeyRange range);
void range_scan_next(RangeScan *scan);
/* Goes on to the first key at or after this one, which must not point into the scan. */
void range_scan_seek(RangeScan *scan, Str key);
/* Why the scan is no longer valid; NULL if it has just come to its end, or is still zero. */
MUST_USE Error *range_scan_error(const RangeScan *scan);
/* Accepts a scan that is still zero. */
void range_scan_fini(RangeScan *scan);
DEFINE_AUTO_VALUE(RangeScan, range_scan_fini)
