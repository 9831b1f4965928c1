/* The numbers by which the roles name things to each other. */
#pragma once

#include "common/base.h"

/* Microseconds since 1970. An epoch is named by the barrier that closes it. */
typedef int64_t Epoch;

typedef uint8_t Vnode;

/* A table, view, source or sink, and the job that maintains it. Never used twice. */
typedef uint32_t RelationId;
enum {
    RELATION_REJECTED_ROWS = 1,
    RELATION_ERRORS = 2,
    RELATION_FIRST_USER = 1000,
};

/* A relation and one of its parts. Dropping the relation drops all its parts. */
typedef uint64_t TableId;
enum {
    PART_ROWS = 0,
    PART_LATE_ROWS = 1,
    PART_FIRST_STATE = 256, // operators' state, numbered by their place in the job's plan
};

static inline TableId table_id(RelationId relation, uint32_t part) {
    return (TableId)relation << 32 | part;
}

static inline RelationId table_relation(TableId table) {
    return table >> 32;
}

/* No row is before this, so it serves as the watermark until there is one. */
#define WATERMARK_NONE INT64_MIN
