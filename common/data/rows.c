#include "common/data/rows.h"

#include "common/bytes.h"

static size_t bitmap_bytes(const RowLayout *layout) {
    return (layout->schema.width + 7) / 8;
}

RowLayout row_layout(Arena *arena, Schema schema) {
    RowLayout layout = {schema, ARENA_ARRAY(arena, RowSlot, schema.width)};
    layout.fixed_bytes = bitmap_bytes(&layout);
    for (size_t c = 0; c < schema.width; c++) {
        layout.slots[c] = (RowSlot){layout.fixed_bytes, layout.last_string};
        bool is_string = schema.types[c]->representation == REPRESENT_BYTES;
        if (is_string) layout.last_string = layout.fixed_bytes;
        layout.fixed_bytes += is_string ? sizeof(uint32_t) : schema.types[c]->width;
    }
    return layout;
}

/* Where the string with this slot ends; for slot 0, where the first string starts. */
ALWAYS_INLINE uint32_t string_end(const RowLayout *layout, const char *row, uint32_t slot) {
    return slot ? LOAD(uint32_t, row + slot) : layout->fixed_bytes;
}

size_t row_bytes(const RowLayout *layout, const char *row) {
    return string_end(layout, row, layout->last_string);
}

void rows_measure(const RowLayout *layout, const Chunk *chunk, uint32_t *lengths) {
    for (size_t i = 0; i < chunk->rows; i++) lengths[i] = layout->fixed_bytes;
    for (size_t c = 0; c < chunk->width; c++) {
        const Column *column = chunk->columns[c];
        if (column->type->representation != REPRESENT_BYTES) continue;
        for (size_t i = 0; i < chunk->rows; i++) {
            size_t length = column_is_null(column, i) ? 0 : COLUMN_VALUES(Str, column)[i].length;
            CHECK(!__builtin_add_overflow(lengths[i], length, &lengths[i]));
        }
    }
}

static void pack_strings(const RowLayout *layout, RowSlot slot, const Column *column, size_t count,
                         char *const *places) {
    for (size_t i = 0; i < count; i++) {
        Str text = column_is_null(column, i) ? (Str){0} : COLUMN_VALUES(Str, column)[i];
        uint32_t start = string_end(layout, places[i], slot.previous_string);
        if (text.length) memcpy(places[i] + start, text.data, text.length);
        STORE(uint32_t, places[i] + slot.offset, start + text.length);
    }
}

void rows_pack_into(const RowLayout *layout, const Chunk *chunk, char *const *places) {
    DCHECK(chunk->width == layout->schema.width);
    size_t count = chunk->rows;
    for (size_t c = 0; c < chunk->width; c++) {
        const Column *column = chunk->columns[c];
        RowSlot slot = layout->slots[c];
        if (c % 8 == 0)
            for (size_t i = 0; i < count; i++) places[i][c / 8] = 0;
        for (size_t i = 0; column->nulls && i < count; i++)
            places[i][c / 8] = (char)(places[i][c / 8] | column->nulls[i] << c % 8);
        if (column->type->representation == REPRESENT_BYTES) {
            pack_strings(layout, slot, column, count, places);
            continue;
        }
        FOR_WIDTH(
            column->type->width, for (size_t i = 0; i < count; i++) {
                Word value = column_is_null(column, i) ? 0 : COLUMN_VALUES(Word, column)[i];
                memcpy(places[i] + slot.offset, &value, sizeof value);
            });
    }
}

void rows_pack(PackedRows *packed, const RowLayout *layout, const Chunk *chunk) {
    uint32_t lengths[CHUNK_ROWS_MAX];
    rows_measure(layout, chunk, lengths);
    size_t total = 0;
    for (size_t i = 0; i < chunk->rows; i++) total += lengths[i];

    packed->bytes.length = 0;
    vec_reserve(&packed->rows, chunk->rows);
    packed->rows.count = chunk->rows;
    char *places[CHUNK_ROWS_MAX], *next = buf_extend(&packed->bytes, total);
    for (size_t i = 0; i < chunk->rows; next += lengths[i++]) {
        places[i] = next;
        packed->rows.items[i] = (Str){next, lengths[i]};
    }
    rows_pack_into(layout, chunk, places);
}

void packed_rows_fini(PackedRows *packed) {
    vec_fini(&packed->rows);
    buf_fini(&packed->bytes);
}

static void unpack_strings(const RowLayout *layout, RowSlot slot, const char *const *rows,
                           size_t count, Column *out) {
    Str *values = COLUMN_VALUES(Str, out);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        values[i] = STR("");
        if (!rows[i]) continue;
        uint32_t start = string_end(layout, rows[i], slot.previous_string);
        values[i] = (Str){rows[i] + start, string_end(layout, rows[i], slot.offset) - start};
        total += values[i].length;
    }
    char *copy = column_alloc(out, total);
    for (size_t i = 0; i < count; copy += values[i++].length)
        values[i].data = memcpy(copy, values[i].data, values[i].length);
}

Column *rows_unpack_column(const RowLayout *layout, size_t column, const char *const *rows,
                           size_t count) {
    Column *out = column_new(layout->schema.types[column], count);
    RowSlot slot = layout->slots[column];
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(!rows[i] || rows[i][column / 8] >> column % 8 & 1)) column_set_null(out, i);
    if (out->type->representation == REPRESENT_BYTES) {
        unpack_strings(layout, slot, rows, count, out);
        return out;
    }
    FOR_WIDTH(
        out->type->width, for (size_t i = 0; i < count; i++) {
            COLUMN_VALUES(Word, out)[i] = rows[i] ? LOAD(Word, rows[i] + slot.offset) : 0;
        });
    return out;
}

Chunk *rows_unpack(const RowLayout *layout, ColumnList columns, const char *const *rows,
                   size_t count) {
    Chunk *chunk = chunk_new(columns.count, count);
    for (size_t c = 0; c < columns.count; c++)
        chunk->columns[c] = rows_unpack_column(layout, columns.items[c], rows, count);
    return chunk;
}

void row_batch_add(RowBatch *batch, Str row, Weight weight) {
    buf_append_str(&batch->bytes, row);
    vec_push(&batch->weights, weight);
}

Chunk *row_batch_take(RowBatch *batch, const RowLayout *layout, ColumnList columns) {
    size_t count = row_batch_count(batch);
    CHECK(count <= CHUNK_ROWS_MAX);
    const char *rows[CHUNK_ROWS_MAX], *next = buf_cstring(&batch->bytes);
    for (size_t i = 0; i < count; next += row_bytes(layout, rows[i++])) rows[i] = next;
    Chunk *chunk = rows_unpack(layout, columns, rows, count);
    chunk_set_weights(chunk, batch->weights.items);
    batch->bytes.length = batch->weights.count = 0;
    return chunk;
}

void row_batch_fini(RowBatch *batch) {
    buf_fini(&batch->bytes);
    vec_fini(&batch->weights);
}
