/* What frontend and compute must agree on about a stored relation. */
#pragma once

#include "common/data/keys.h"
#include "proto/plan.pb-c.h"

static inline Vnode vnode_of_row_id(int64_t row_id) {
    return (Vnode)row_id;
}

/* The vnode of each stored row of a KEYED or COUNTED table. The chunk has all its columns. */
void table_vnodes(const Pb__TableSpec *table, const Chunk *rows, Keys *scratch, Vnode *out);

/* The system's own logs, which are BLOCKS tables. Every job that reads a source logs what it meets,
 * so readers of a source's rejected and late rows remove the duplicates. */

/* RELATION_REJECTED_ROWS: source_id is an integer, line a bigint, rejected_at a timestamptz, and
 * the others are varchar. */
enum {
    REJECTED_SOURCE_ID,
    REJECTED_SOURCE,
    REJECTED_FILE,
    REJECTED_LINE,
    REJECTED_REASON,
    REJECTED_MESSAGE,
    REJECTED_AT,
    REJECTED_WIDTH,
};
extern const Schema rejected_rows_schema;

/* RELATION_ERRORS: count is a bigint, failed_at a timestamptz, and the others are varchar. */
enum { ERRORS_RELATION, ERRORS_SQLSTATE, ERRORS_MESSAGE, ERRORS_COUNT, ERRORS_AT, ERRORS_WIDTH };
extern const Schema errors_schema;

/* PART_LATE_ROWS of a table or source has all the relation's columns, then these: the watermark
 * that the row missed, in its column's type, and where it came from (varchar and bigint: the file
 * and the byte offset in it, or NULL for a table). */
enum { LATE_WATERMARK, LATE_FILE, LATE_OFFSET, LATE_EXTRA_WIDTH };
