/* Chunks as text, for tests: "+1 a 5; -1 b NULL" is two rows, each a weight and then its values.
 * Within a value, '_' stands for a blank, and '' is the empty string. */
#pragma once

#include "common/data/chunk.h"
#include "tests/unit/support/errors.h"

#include <criterion/criterion.h>

/* `SCHEMA(&type_varchar, &type_bigint)` */
#define SCHEMA(...)                                                                                \
    ((Schema){(const Type *[]){__VA_ARGS__}, COUNT_OF(((const Type *[]){__VA_ARGS__}))})
/* `COLUMNS(0, 2)` */
#define COLUMNS(...)                                                                               \
    ((ColumnList){(uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__}))})

Chunk *chunk_from_text(Schema schema, const char *text);
/* Appends the rows, behind "; " if there is text already. */
void chunk_to_text(const Chunk *chunk, Buf *out);
void expect_chunk(const Chunk *chunk, const char *expected);
