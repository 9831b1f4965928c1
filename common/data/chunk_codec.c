/* The row count, the width and the weights (empty if all are +1), then each column behind its
 * length. A column is its type, whether it has NULL flags, those flags, and its values; strings are
 * 32-bit lengths followed by all their bytes. */
#include "common/data/chunk_codec.h"

#include "common/bytes.h"

static void encode_strings(const Column *column, size_t rows, Buf *out) {
    const Str *values = COLUMN_VALUES(Str, column);
    for (size_t i = 0; i < rows; i++)
        BUF_PUT(uint32_t, out, column_is_null(column, i) ? 0 : values[i].length);
    for (size_t i = 0; i < rows; i++)
        if (!column_is_null(column, i)) buf_append_str(out, values[i]);
}

static void encode_column(const Column *column, size_t rows, Buf *out) {
    size_t length_at = out->length, width = column->type->width;
    BUF_PUT(uint64_t, out, 0);
    BUF_PUT(uint8_t, out, column->type->id);
    BUF_PUT(uint8_t, out, column->nulls != NULL);
    if (column->nulls) buf_append(out, column->nulls, rows);
    if (column->type->representation == REPRESENT_BYTES) {
        encode_strings(column, rows, out);
    } else {
        char *values = memcpy(buf_extend(out, rows * width), column->values, rows * width);
        for (size_t i = 0; column->nulls && i < rows; i++)
            if (column->nulls[i]) memset(values + i * width, 0, width);
    }
    STORE(uint64_t, out->data + length_at, out->length - length_at - sizeof(uint64_t));
}

void chunk_encode(const Chunk *chunk, Buf *out) {
    buf_put_varint(out, chunk->rows);
    buf_put_varint(out, chunk->width);
    size_t weight_bytes = chunk->weights ? chunk->rows * sizeof(Weight) : 0;
    buf_put_sized(out, (Str){(const char *)chunk_weights(chunk), weight_bytes});
    for (size_t c = 0; c < chunk->width; c++) encode_column(chunk->columns[c], chunk->rows, out);
}

static Error *damaged(void) {
    return error_new(SQLSTATE_DATA_CORRUPTED, "an encoded chunk is damaged");
}

static void decode_strings(Reader *reader, Blob *owner, size_t rows, Column *column) {
    Reader lengths = {read_bytes(reader, rows * sizeof(uint32_t))};
    if (owner) {
        column_hold(column, owner);
    } else if (reader->rest.length) {
        size_t bytes = reader->rest.length;
        reader->rest.data = memcpy(column_alloc(column, bytes), reader->rest.data, bytes);
    }
    for (size_t i = 0; i < rows; i++)
        COLUMN_VALUES(Str, column)[i] = read_bytes(reader, READ(uint32_t, &lengths));
}

static Error *decode_column(Str bytes, Blob *owner, size_t rows, Column **out) {
    Reader reader = {bytes};
    const Type *type = type_by_id(READ(uint8_t, &reader));
    if (!type) return damaged();
    Column *column = *out = column_new(type, rows);
    if (READ(uint8_t, &reader)) read_into(&reader, column_nulls(column), rows);
    if (type->representation == REPRESENT_BYTES) {
        decode_strings(&reader, owner, rows, column);
    } else {
        read_into(&reader, column->values, rows * type->width);
    }
    return reader.overrun ? damaged() : NULL;
}

Error *chunk_decode(Str bytes, Blob *owner, ColumnList columns, Chunk **out) {
    Reader reader = {bytes};
    uint64_t rows = read_varint(&reader), width = read_varint(&reader);
    Str weights = read_sized(&reader);
    if (rows > CHUNK_ROWS_MAX || width > bytes.length) return damaged();
    if (weights.length && weights.length != rows * sizeof(Weight)) return damaged();

    AUTO(mem_free) Str *parts = NEW_ARRAY(Str, width);
    for (size_t c = 0; c < width; c++) parts[c] = read_bytes(&reader, READ(uint64_t, &reader));
    if (reader.overrun) return damaged();

    AUTO(chunk_unref) Chunk *chunk = chunk_new(columns.count, rows);
    for (size_t c = 0; c < columns.count; c++) {
        if (columns.items[c] >= width) return damaged();
        TRY(decode_column(parts[columns.items[c]], owner, rows, &chunk->columns[c]));
    }
    if (weights.length) {
        chunk->weights = column_new(&type_bigint, rows);
        memcpy(chunk->weights->values, weights.data, weights.length);
    }
    *out = TAKE(chunk);
    return NULL;
}
