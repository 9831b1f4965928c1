/* A chunk as bytes, column by column, for plans and for the blocks of append-only tables. A stored
 * format. */
#pragma once

#include "common/data/chunk.h"

void chunk_encode(const Chunk *chunk, Buf *out);

/* Decodes the columns listed and skips the others. If `owner` holds the bytes, strings point into
 * it; if it is NULL, they are copied. */
MUST_USE Error *chunk_decode(Str bytes, Blob *owner, ColumnList columns, Chunk **out);
