/* The blocks of append-only tables. A stored format.
 *
 * A block's content, which is what deltas carry, is its schema version, width and row count as
 * varints, and then the encoded chunk. In RocksDB the content follows the runs of rows that each
 * epoch wrote, and its key is a slot number, which rises in the order of writing. */
#pragma once

#include "common/data/chunk.h"
#include "common/ids.h"

typedef struct ColumnBlock {
    Str runs; // for each, oldest first: the epoch, and the row count as a varint
    Str content;
    uint32_t schema_version;
    size_t width, rows;
    Str chunk; // the end of `content`
} ColumnBlock;

void column_content_encode(uint32_t schema_version, const Chunk *rows, Buf *out);

/* These replace the contents of `value` with a block as RocksDB holds it. */
Str column_block_of_epoch(Buf *value, Epoch epoch, Str content);
/* The blocks have one schema version, and at most CHUNK_ROWS_MAX rows together. */
MUST_USE Error *column_blocks_merge(Buf *value, const ColumnBlock *blocks, size_t count);

/* The result borrows from the value. */
ColumnBlock column_block_parse(Str value);
/* How many rows were written at or before this time. They are the first ones. */
size_t column_block_rows_as_of(const ColumnBlock *block, Epoch as_of);

/* One chunk of the rows of one or more, which have no weights. Empties the vector. */
ALLOCATES Chunk *column_chunks_join(ChunkVec *chunks);
