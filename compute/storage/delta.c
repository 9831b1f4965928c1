#include "compute/storage/delta.h"

#include "common/map.h"
#include "compute/storage/column_block.h"
#include "compute/storage/delta_blocks.h"
#include "compute/storage/record.h"
#include "compute/storage/stored_rows.h"

#include <stdlib.h>

enum {
    /* A vnode's first block grows to this size. Later ones start with it, and are never copied. */
    BLOCK_BYTES = 16 << 10,
    /* A block ends when it has less room left, which most records would not outgrow. */
    BLOCK_SLACK_BYTES = 256,
    /* A smaller value is cheaper to copy than to give a block. */
    SHARED_BYTES_MIN = 4 << 10,
};

/* For one table, the block that each vnode is filling, as a position in `blocks` from 1; or 0. */
typedef struct OpenBlocks {
    uint32_t of_vnode[VNODE_COUNT];
} OpenBlocks;

struct DeltaWriter {
    DeltaBlockVec blocks;
    Map tables; // of OpenBlocks
    TableId last_table;
    OpenBlocks *last_open;
    Buf scratch;
};

static void block_fini(DeltaBlock *block) {
    buf_fini(&block->records);
    if (block->owner) blob_unref(block->owner);
}

static void blocks_fini(DeltaBlockVec *blocks) {
    VEC_EACH (block, blocks) block_fini(block);
    vec_fini(blocks);
}

DeltaWriter *delta_writer_new(void) {
    DeltaWriter *delta = NEW(DeltaWriter);
    delta->tables = MAP_OF(OpenBlocks);
    return delta;
}

void delta_writer_free(DeltaWriter *delta) {
    blocks_fini(&delta->blocks);
    map_fini(&delta->tables);
    buf_fini(&delta->scratch);
    mem_free(delta);
}

__attribute__((noinline)) static void switch_table(DeltaWriter *delta, TableId table) {
    delta->last_open = map_put(&delta->tables, KEY_OF(table));
    delta->last_table = table;
}

__attribute__((noinline)) static DeltaBlock *start_block(DeltaWriter *delta, BlockPlace place) {
    vec_push(&delta->blocks, (DeltaBlock){.place = place});
    DeltaBlock *block = &vec_last(&delta->blocks);
    uint32_t *open = &delta->last_open->of_vnode[place.vnode];
    if (*open) block->records = (Buf){mem_alloc(BLOCK_BYTES), .capacity = BLOCK_BYTES};
    *open = delta->blocks.count;
    return block;
}

ALWAYS_INLINE DeltaBlock *open_block(DeltaWriter *delta, TableId table, Vnode vnode,
                                     BlockKind kind) {
    if (UNLIKELY(table != delta->last_table || !delta->last_open)) switch_table(delta, table);
    uint32_t open = delta->last_open->of_vnode[vnode];
    if (LIKELY(open)) {
        DeltaBlock *block = &delta->blocks.items[open - 1];
        DCHECK(block->place.kind == kind);
        if (LIKELY(block->records.length < BLOCK_BYTES - BLOCK_SLACK_BYTES)) return block;
    }
    return start_block(delta, (BlockPlace){table, vnode, kind});
}

void delta_write_row(DeltaWriter *delta, TableId table, uint32_t schema_version,
                     const RowWrite *write) {
    Buf *out = &open_block(delta, table, write->vnode, BLOCK_ROWS)->records;
    Record record = {write->key, .is_delete = !write->copies, .is_absent = write->is_absent};
    if (record.is_delete) {
        record_put(out, record);
        return;
    }
    char head[ROW_HEAD_BYTES_MAX];
    record.value = row_head_encode(schema_version, write->copies, head);
    record_begin(out, record, write->row.length);
    buf_append_str(out, write->row);
}

void delta_append_block(DeltaWriter *delta, TableId table, uint32_t schema_version, Vnode vnode,
                        Chunk *rows) {
    if (!rows->rows) return;
    delta->scratch.length = 0;
    column_content_encode(schema_version, rows, &delta->scratch);
    record_put(&open_block(delta, table, vnode, BLOCK_COLUMNS)->records,
               (Record){.value = buf_str(&delta->scratch)});
}

void delta_put_state(DeltaWriter *delta, TableId table, Vnode vnode, Str key, Str value) {
    record_put(&open_block(delta, table, vnode, BLOCK_STATE)->records, (Record){key, value});
}

void delta_put_state_shared(DeltaWriter *delta, TableId table, Vnode vnode, Str key, Blob *owner,
                            Str value) {
    if (value.length < SHARED_BYTES_MIN) {
        delta_put_state(delta, table, vnode, key, value);
        return;
    }
    DeltaBlock *block = open_block(delta, table, vnode, BLOCK_STATE);
    record_begin(&block->records, (Record){key}, value.length);
    block->shared = value;
    block->owner = blob_ref(owner);
    delta->last_open->of_vnode[vnode] = 0;
}

void delta_delete_state(DeltaWriter *delta, TableId table, Vnode vnode, Str key) {
    record_put(&open_block(delta, table, vnode, BLOCK_STATE)->records,
               (Record){key, .is_delete = true});
}

void delta_absorb(Delta *delta, DeltaWriter *writer) {
    if (!delta->blocks.items) {
        delta->blocks = TAKE(writer->blocks);
    } else {
        VEC_EACH (block, &writer->blocks) vec_push(&delta->blocks, *block);
        writer->blocks.count = 0;
    }
    delta_writer_free(writer);
}

static int compare_blocks(const void *left, const void *right) {
    const DeltaBlock *a = left, *b = right;
    int order = block_place_compare(a->place, b->place);
    return order ? order : COMPARE(a->position, b->position);
}

void delta_sort(Delta *delta) {
    if (delta->blocks.count < 2) return;
    for (size_t i = 0; i < delta->blocks.count; i++) delta->blocks.items[i].position = i;
    qsort(delta->blocks.items, delta->blocks.count, sizeof(DeltaBlock), compare_blocks);
}

void delta_shed_state(Delta *delta) {
    while (delta->blocks.count && vec_last(&delta->blocks).place.kind == BLOCK_STATE)
        block_fini(&vec_pop(&delta->blocks));
}

size_t delta_bytes(const Delta *delta) {
    size_t bytes = 0;
    VEC_EACH (block, &delta->blocks) bytes += block->records.length + block->shared.length;
    return bytes;
}

void delta_fini(Delta *delta) {
    blocks_fini(&delta->blocks);
}
