/* The rows of one side of a join, found by their join key. */
#pragma once

#include "compute/state/row_pages.h"
#include "compute/state/state_table.h"

/* The rows with one key, packed. Valid until the table changes. */
typedef struct Bucket {
    uint32_t count, capacity;
    union {
        const char *one; // while the capacity is 0
        const char **many;
    };
} Bucket;

static inline const char *const *bucket_rows(const Bucket *bucket) {
    return bucket->capacity ? bucket->many : &bucket->one;
}

/* What a counted table keeps with each distinct row. */
typedef struct CountedRow {
    StateEntry entry;
    Weight weight;
    Weight matches;    // the weight of the other side's rows that it joins, if the join keeps track
    uint32_t position; // in its bucket
} CountedRow;

typedef struct JoinTable {
    RowLayout layout;
    ColumnList key;
    /* Rows can be retracted, and each has a CountedRow. Otherwise they are only added, in pages. */
    bool is_counted;
    Map buckets;
    RowPages pages;
    StateTable counted; // by packed row
    PackedRows packed;
} JoinTable;

/* Reads in what is stored. `slot` is as for state_table_init. */
MUST_USE Error *join_table_open(JoinTable *table, const Operator *op, int slot, Schema schema,
                                ColumnList key, bool is_counted);
/* Accepts a table that is still zero. */
void join_table_close(JoinTable *table);

/* Sets a bucket, or NULL, for each key. A key with a NULL in it has none. */
void join_table_find_all(const JoinTable *table, const Keys *keys, Bucket **buckets);

/* Adds or retracts rows, whose keys are given. Those with a NULL in the key can match nothing and
 * are left out. `matches` has a number for each row, or is NULL. */
void join_table_apply(JoinTable *table, Chunk *chunk, const Keys *keys, const Weight *matches);
void join_table_checkpoint(JoinTable *table, const Barrier *barrier);

/* For a row in a bucket of a counted table. */
static inline CountedRow *counted_row(const char *row) {
    return map_value_of_key(row, sizeof(CountedRow));
}
