#include "compute/storage/column_block.h"

#include "common/bytes.h"
#include "common/data/chunk_codec.h"

void column_content_encode(uint32_t schema_version, const Chunk *rows, Buf *out) {
    DCHECK(!rows->weights);
    buf_put_varint(out, schema_version);
    buf_put_varint(out, rows->width);
    buf_put_varint(out, rows->rows);
    chunk_encode(rows, out);
}

static ColumnBlock parse_content(Str content) {
    Reader reader = {content};
    ColumnBlock block = {.content = content, .schema_version = read_varint(&reader)};
    block.width = read_varint(&reader);
    block.rows = read_varint(&reader);
    block.chunk = reader.rest;
    return block;
}

ColumnBlock column_block_parse(Str value) {
    Reader reader = {value};
    Str runs = read_bytes(&reader, READ(uint32_t, &reader));
    ColumnBlock block = parse_content(reader.rest);
    block.runs = runs;
    return block;
}

static void begin_runs(Buf *value) {
    value->length = 0;
    BUF_PUT(uint32_t, value, 0);
}

static void end_runs(Buf *value) {
    STORE(uint32_t, value->data, value->length - sizeof(uint32_t));
}

Str column_block_of_epoch(Buf *value, Epoch epoch, Str content) {
    begin_runs(value);
    BUF_PUT(Epoch, value, epoch);
    buf_put_varint(value, parse_content(content).rows);
    end_runs(value);
    buf_append_str(value, content);
    return buf_str(value);
}

Error *column_blocks_merge(Buf *value, const ColumnBlock *blocks, size_t count) {
    AUTO(chunks_fini) ChunkVec chunks = {0};
    begin_runs(value);
    for (size_t i = 0; i < count; i++) {
        Chunk *chunk;
        TRY(chunk_decode(blocks[i].chunk, NULL, columns_all(blocks[i].width), &chunk));
        vec_push(&chunks, chunk);
        buf_append_str(value, blocks[i].runs);
    }
    end_runs(value);
    AUTO(chunk_unref) Chunk *joined = column_chunks_join(&chunks);
    column_content_encode(blocks[0].schema_version, joined, value);
    return NULL;
}

size_t column_block_rows_as_of(const ColumnBlock *block, Epoch as_of) {
    size_t rows = 0;
    for (Reader runs = {block->runs}; runs.rest.length && READ(Epoch, &runs) <= as_of;)
        rows += read_varint(&runs);
    return rows;
}

Chunk *column_chunks_join(ChunkVec *chunks) {
    CHECK(chunks->count);
    if (chunks->count == 1) return vec_pop(chunks);
    RowIndex places[CHUNK_ROWS_MAX];
    size_t rows = 0;
    VEC_EACH (chunk, chunks) rows += (*chunk)->rows;
    CHECK(rows <= CHUNK_ROWS_MAX);
    for (size_t i = 0; i < rows; i++) places[i] = i;

    Chunk *joined = chunk_new(chunks->items[0]->width, rows);
    for (size_t c = 0; c < joined->width; c++)
        joined->columns[c] = column_new(chunks->items[0]->columns[c]->type, rows);
    const RowIndex *next = places;
    VEC_EACH (chunk, chunks) {
        for (size_t c = 0; c < joined->width; c++)
            column_scatter(joined->columns[c], next, (*chunk)->columns[c], (*chunk)->rows);
        next += (*chunk)->rows;
        chunk_unref(*chunk);
    }
    chunks->count = 0;
    return joined;
}
