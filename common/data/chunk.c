#include "common/data/chunk.h"

#include <pthread.h>

Chunk *chunk_new(size_t width, size_t rows) {
    DCHECK(rows <= CHUNK_ROWS_MAX);
    Chunk *chunk = mem_zalloc(sizeof *chunk + width * sizeof *chunk->columns);
    *chunk = (Chunk){.refs = 1, .rows = rows, .width = width};
    return chunk;
}

Chunk *chunk_with_capacity(Schema schema, size_t capacity) {
    Chunk *chunk = chunk_new(schema.width, 0);
    for (size_t i = 0; i < schema.width; i++)
        chunk->columns[i] = column_new(schema.types[i], capacity);
    return chunk;
}

Chunk *chunk_ref(Chunk *chunk) {
    atomic_fetch_add_explicit(&chunk->refs, 1, memory_order_relaxed);
    return chunk;
}

void chunk_unref(Chunk *chunk) {
    if (atomic_fetch_sub_explicit(&chunk->refs, 1, memory_order_acq_rel) != 1) return;
    for (size_t i = 0; i < chunk->width; i++)
        if (chunk->columns[i]) column_unref(chunk->columns[i]);
    if (chunk->weights) column_unref(chunk->weights);
    mem_free(chunk);
}

void chunks_fini(ChunkVec *chunks) {
    VEC_EACH (chunk, chunks) chunk_unref(*chunk);
    vec_fini(chunks);
}

void chunk_set_weights(Chunk *chunk, const Weight *weights) {
    if (chunk->weights) column_unref(TAKE(chunk->weights));
    size_t ones = 0;
    while (ones < chunk->rows && weights[ones] == 1) ones++;
    if (ones == chunk->rows) return;
    chunk->weights = column_new(&type_bigint, chunk->rows);
    memcpy(chunk->weights->values, weights, chunk->rows * sizeof *weights);
}

void chunk_share_weights(Chunk *chunk, const Chunk *other) {
    DCHECK(!chunk->weights && chunk->rows == other->rows);
    if (other->weights) chunk->weights = column_ref(other->weights);
}

Chunk *chunk_gather(const Chunk *chunk, const RowIndex *rows, size_t count) {
    Chunk *out = chunk_new(chunk->width, count);
    for (size_t i = 0; i < chunk->width; i++)
        out->columns[i] = column_gather(chunk->columns[i], rows, count);
    if (chunk->weights) out->weights = column_gather(chunk->weights, rows, count);
    return out;
}

Chunk *chunk_slice(const Chunk *chunk, size_t first_row, size_t count) {
    RowIndex rows[CHUNK_ROWS_MAX];
    for (size_t i = 0; i < count; i++) rows[i] = first_row + i;
    return chunk_gather(chunk, rows, count);
}

Chunk *chunk_project(const Chunk *chunk, ColumnList columns) {
    Chunk *out = chunk_new(columns.count, chunk->rows);
    for (size_t i = 0; i < columns.count; i++)
        out->columns[i] = column_ref(chunk->columns[columns.items[i]]);
    chunk_share_weights(out, chunk);
    return out;
}

Chunk *chunk_select(Chunk *chunk, const RowIndex *rows, size_t count) {
    return count == chunk->rows ? chunk_ref(chunk) : chunk_gather(chunk, rows, count);
}

void chunk_expand(Chunk *chunk, ChunkVec *out) {
    if (!chunk->weights) {
        vec_push(out, chunk_ref(chunk));
        return;
    }
    AUTO(chunk_unref) Chunk *plain = chunk_project(chunk, columns_all(chunk->width));
    column_unref(TAKE(plain->weights));
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < chunk->rows; i++) {
        CHECK(chunk_weight(chunk, i) > 0);
        for (Weight left = chunk_weight(chunk, i); left; left--) {
            rows[count++] = i;
            if (count == CHUNK_ROWS_MAX) vec_push(out, chunk_gather(plain, rows, TAKE(count)));
        }
    }
    if (count) vec_push(out, chunk_gather(plain, rows, count));
}

Error *schema_from_proto(Arena *arena, const Pb__TypeId *ids, size_t width, Schema *out) {
    *out = (Schema){ARENA_ARRAY(arena, const Type *, width), width};
    for (size_t i = 0; i < width; i++) {
        out->types[i] = type_by_id(ids[i]);
        if (!out->types[i])
            return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "unknown type number %d", ids[i]);
    }
    return NULL;
}

Schema schema_project(Arena *arena, Schema schema, ColumnList columns) {
    Schema out = {ARENA_ARRAY(arena, const Type *, columns.count), columns.count};
    for (size_t i = 0; i < columns.count; i++) out.types[i] = schema.types[columns.items[i]];
    return out;
}

static uint32_t counting[UINT16_MAX];

static void count_up(void) {
    for (size_t i = 0; i < COUNT_OF(counting); i++) counting[i] = i;
}

ColumnList columns_all(size_t width) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_up);
    CHECK(width <= COUNT_OF(counting));
    return (ColumnList){counting, width};
}
