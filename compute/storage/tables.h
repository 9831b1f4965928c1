/* Applies the rows and column blocks of committed deltas to the tables' database. One thread at a
 * time. After a failure the database may hold part of an epoch, and is of no further use. */
#pragma once

#include "compute/storage/block_appender.h"

typedef struct Tables {
    Database *database;
    BlockAppender appender;
} Tables;

/* The delta is sorted and has no state. Sets how many bytes went into the history. */
MUST_USE Error *tables_apply(Tables *tables, const Delta *delta, uint64_t *history_bytes);
MUST_USE Error *tables_drop(Tables *tables, RelationId relation);
