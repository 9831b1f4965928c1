/* Packed rows: the form in which operators and tables keep a row. A stored format.
 *
 * A row is a bitmap of its NULLs, then a slot for each column, then the bytes of its strings. A
 * slot holds the value, or for a string the 32-bit offset of its end. Slots of NULLs are zero, so
 * identical rows have identical bytes. */
#pragma once

#include "common/data/chunk.h"

typedef struct RowSlot {
    uint32_t offset;
    uint32_t previous_string; // the offset of the slot of the string before this one, or 0
} RowSlot;

typedef struct RowLayout {
    Schema schema;
    RowSlot *slots;
    uint32_t fixed_bytes; // bitmap and slots
    uint32_t last_string; // the offset of its slot, or 0
} RowLayout;

RowLayout row_layout(Arena *arena, Schema schema);

/* The length of a packed row. */
size_t row_bytes(const RowLayout *layout, const char *row);

/* Packing in two steps, for those who place rows themselves. The chunk has the layout's schema. */
void rows_measure(const RowLayout *layout, const Chunk *chunk, uint32_t *lengths);
void rows_pack_into(const RowLayout *layout, const Chunk *chunk, char *const *places);

/* The packed rows of one chunk. Zero is ready for use; packing again reuses the memory. */
typedef struct PackedRows {
    VEC(Str) rows;
    Buf bytes;
} PackedRows;

void rows_pack(PackedRows *packed, const RowLayout *layout, const Chunk *chunk);
void packed_rows_fini(PackedRows *packed);
DEFINE_AUTO_VALUE(PackedRows, packed_rows_fini)

/* One column of the rows, with its strings copied. A NULL pointer is a row of NULLs. */
ALLOCATES Column *rows_unpack_column(const RowLayout *layout, size_t column,
                                     const char *const *rows, size_t count);
ALLOCATES Chunk *rows_unpack(const RowLayout *layout, ColumnList columns, const char *const *rows,
                             size_t count);

/* Gathers weighted packed rows, whose bytes it copies, into a chunk. Zero is ready for use. */
typedef struct RowBatch {
    Buf bytes;
    VEC(Weight) weights;
} RowBatch;

void row_batch_add(RowBatch *batch, Str row, Weight weight);
static inline size_t row_batch_count(const RowBatch *batch) {
    return batch->weights.count;
}
/* Empties the batch, which must not exceed CHUNK_ROWS_MAX rows. */
ALLOCATES Chunk *row_batch_take(RowBatch *batch, const RowLayout *layout, ColumnList columns);
void row_batch_fini(RowBatch *batch);
DEFINE_AUTO_VALUE(RowBatch, row_batch_fini)
