/* Up to CHUNK_ROWS_MAX rows, by column, each with a signed weight: +1 inserts the row, -1 deletes
 * it, +3 inserts three copies. No weight is 0.
 *
 * Chunks are dense: a filter gathers the rows that pass, so no loop needs a selection vector.
 * Like columns, they are immutable once shared. */
#pragma once

#include "common/data/column.h"

typedef int64_t Weight;

typedef struct Chunk {
    atomic_size_t refs;
    size_t rows, width;
    Column *weights;   // bigints, or NULL if every weight is +1
    Column *columns[]; // a reference to each
} Chunk;

/* Some of a chunk's columns, by number. */
typedef struct ColumnList {
    const uint32_t *items;
    size_t count;
} ColumnList;

/* A repeated field of a message as a ColumnList: `PB_COLUMNS(join, left_key)`. */
#define PB_COLUMNS(message, field) ((ColumnList){(message)->field, (message)->n_##field})

/* A chunk without columns yet; the caller sets each. */
ALLOCATES Chunk *chunk_new(size_t width, size_t rows);
/* A chunk of no rows with unset columns, to be filled row by row. */
ALLOCATES Chunk *chunk_with_capacity(Schema schema, size_t capacity);
Chunk *chunk_ref(Chunk *chunk);
void chunk_unref(Chunk *chunk);
DEFINE_AUTO(Chunk, chunk_unref)

typedef VEC(Chunk *) ChunkVec;
void chunks_fini(ChunkVec *chunks);
DEFINE_AUTO_VALUE(ChunkVec, chunks_fini)

/* NULL if every weight is +1. */
static inline const Weight *chunk_weights(const Chunk *chunk) {
    return chunk->weights ? COLUMN_VALUES(Weight, chunk->weights) : NULL;
}

static inline Weight chunk_weight(const Chunk *chunk, size_t row) {
    return chunk->weights ? COLUMN_VALUES(Weight, chunk->weights)[row] : 1;
}

/* Copies in one weight per row, unless all are +1. */
void chunk_set_weights(Chunk *chunk, const Weight *weights);
/* Gives the chunk the weights of another, which has as many rows. */
void chunk_share_weights(Chunk *chunk, const Chunk *other);

/* New chunks that share what they can with the old. */
ALLOCATES Chunk *chunk_gather(const Chunk *chunk, const RowIndex *rows, size_t count);
ALLOCATES Chunk *chunk_slice(const Chunk *chunk, size_t first_row, size_t count);
ALLOCATES Chunk *chunk_project(const Chunk *chunk, ColumnList columns);
/* Like chunk_gather for rows in rising order, and free if that is all of them. */
ALLOCATES Chunk *chunk_select(Chunk *chunk, const RowIndex *rows, size_t count);

/* Appends chunks in which a row of weight n stands n times, with weight +1. None may be negative.
 */
void chunk_expand(Chunk *chunk, ChunkVec *out);

/* Looks up the types, and fails on one that this version does not know. */
MUST_USE Error *schema_from_proto(Arena *arena, const Pb__TypeId *ids, size_t width, Schema *out);
Schema schema_project(Arena *arena, Schema schema, ColumnList columns);
/* The columns 0 to width - 1. */
ColumnList columns_all(size_t width);
