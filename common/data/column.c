#include "common/data/column.h"

enum { STRING_BLOB_BYTES_MIN = 64, STRING_BLOB_BYTES_MAX = 256 << 10 };

Column *column_new(const Type *type, size_t capacity) {
    Column *column = mem_alloc(sizeof *column + capacity * type->width);
    *column = (Column){.refs = 1, .type = type, .capacity = capacity};
    return column;
}

Column *column_repeat(const Type *type, const void *value, size_t count) {
    Column *column = column_new(type, MAX(count, 1));
    column_set(column, 0, value);
    if (!value) memset(column_nulls(column), true, count);
    FOR_WIDTH(type->width, {
        Word *values = COLUMN_VALUES(Word, column);
        for (size_t i = 1; i < count; i++) values[i] = values[0];
    });
    return column;
}

Column *column_ref(Column *column) {
    atomic_fetch_add_explicit(&column->refs, 1, memory_order_relaxed);
    return column;
}

void column_unref(Column *column) {
    if (atomic_fetch_sub_explicit(&column->refs, 1, memory_order_acq_rel) != 1) return;
    VEC_EACH (blob, &column->blobs) blob_unref(*blob);
    mem_free(column->blobs.items);
    mem_free(column->nulls);
    mem_free(column);
}

void column_set(Column *column, size_t row, const void *value) {
    DCHECK(row < column->capacity);
    if (column->nulls || !value) column_nulls(column)[row] = !value;
    if (!value) {
        memset(column_at(column, row), 0, column->type->width);
    } else if (column->type->representation == REPRESENT_BYTES) {
        Str text = *(const Str *)value;
        char *copy = column_alloc(column, text.length);
        if (text.length) memcpy(copy, text.data, text.length);
        COLUMN_VALUES(Str, column)[row] = (Str){copy, text.length};
    } else {
        FOR_WIDTH(column->type->width, memcpy(column_at(column, row), value, sizeof(Word)));
    }
}

bool *column_nulls(Column *column) {
    if (!column->nulls) column->nulls = NEW_ARRAY(bool, column->capacity);
    return column->nulls;
}

char *column_alloc(Column *column, size_t bytes) {
    if (UNLIKELY(bytes > column->spare_bytes || !column->spare)) {
        size_t usual = MAX(column->allocated_bytes * 2, STRING_BLOB_BYTES_MIN + column->capacity);
        Blob *blob = blob_new(MAX(bytes, MIN(usual, STRING_BLOB_BYTES_MAX)));
        vec_push(&column->blobs, blob);
        column->spare = blob->data;
        column->spare_bytes = blob->capacity;
        column->allocated_bytes += blob->capacity;
    }
    column->spare += bytes;
    column->spare_bytes -= bytes;
    return column->spare - bytes;
}

void column_hold(Column *column, Blob *blob) {
    if (column->blobs.count && vec_last(&column->blobs) == blob) return;
    vec_push(&column->blobs, blob_ref(blob));
}

void column_hold_strings_of(Column *column, const Column *other) {
    VEC_EACH (blob, &other->blobs) column_hold(column, *blob);
}

Column *column_gather(const Column *column, const RowIndex *rows, size_t count) {
    Column *out = column_new(column->type, count);
    FOR_WIDTH(column->type->width, {
        const Word *restrict from = COLUMN_VALUES(Word, column);
        Word *restrict to = COLUMN_VALUES(Word, out);
        for (size_t i = 0; i < count; i++) to[i] = from[rows[i]];
    });
    if (column->nulls) {
        bool *nulls = column_nulls(out);
        for (size_t i = 0; i < count; i++) nulls[i] = column->nulls[rows[i]];
    }
    column_hold_strings_of(out, column);
    return out;
}

void column_scatter(Column *column, const RowIndex *rows, const Column *from, size_t count) {
    size_t mask = from->is_constant ? 0 : SIZE_MAX;
    FOR_WIDTH(column->type->width, {
        for (size_t i = 0; i < count; i++)
            COLUMN_VALUES(Word, column)[rows[i]] = COLUMN_VALUES(Word, from)[i & mask];
    });
    if (from->nulls || column->nulls) {
        bool *nulls = column_nulls(column);
        for (size_t i = 0; i < count; i++) nulls[rows[i]] = column_is_null(from, i & mask);
    }
    column_hold_strings_of(column, from);
}
