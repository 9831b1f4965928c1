#include "compute/storage/table_cursor.h"

#include "common/data/chunk_codec.h"
#include "common/data/rows.h"
#include "compute/storage/column_block.h"
#include "compute/storage/range_scan.h"
#include "compute/storage/snapshot.h"
#include "compute/storage/stored_rows.h"

enum {
    /* A chunk of large rows ends early. */
    CHUNK_BYTES_MAX = 4 << 20,
    /* A seek costs about as much as this many steps. */
    STEPS_BEFORE_SEEK = 8,
};

#define PRESENT INT64_MAX

struct TableCursor {
    Snapshot *snapshot;
    TableRead read;
    TableId table;
    Epoch as_of; // or PRESENT
    RangeScan present, history;
    Buf key;

    Arena arena;
    RowLayout layout;
    RowBatch rows;
};

static Error *check_schema_version(const TableCursor *cursor, uint32_t version) {
    if (LIKELY(version == cursor->read.table->schema_version)) return NULL;
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "relation %u has rows of schema version %u, but is read as version %u",
                     table_relation(cursor->table), version, cursor->read.table->schema_version);
}

static Error *add_row(TableCursor *cursor, Str value) {
    uint32_t version;
    StoredRow row = stored_row_decode(value, &version);
    TRY(check_schema_version(cursor, version));
    row_batch_add(&cursor->rows, row.row, row.copies);
    return NULL;
}

/* Whether the prefix has a value for each column of the key, as keys.h encodes them. */
static bool is_whole_key(const TableCursor *cursor) {
    const Pb__TableSpec *table = cursor->read.table;
    Str prefix = cursor->read.key_prefix;
    size_t at = 0;
    for (size_t c = 0; c < table->n_key; c++) {
        if (++at >= prefix.length) return false;
        const Type *type = cursor->layout.schema.types[table->key[c]];
        at += type->representation == REPRESENT_BYTES
                  ? strnlen(prefix.data + at, prefix.length - at) + 1
                  : type->width;
    }
    return prefix.length && at == prefix.length;
}

/* Unlike a seek, a get needs no iterator, and bloom filters spare it most files. */
static Error *read_point(TableCursor *cursor) {
    const VnodeSet *vnodes = &cursor->read.vnodes;
    for (size_t word = 0; word < COUNT_OF(vnodes->words); word++) {
        for (uint64_t bits = vnodes->words[word]; bits; bits &= bits - 1) {
            Vnode vnode = word * 64 + __builtin_ctzll(bits);
            Str key = stored_key(&cursor->key, cursor->table, vnode, cursor->read.key_prefix);
            AUTO(rocksdb_pinnableslice_destroy) rocksdb_pinnableslice_t *value = NULL;
            TRY(database_get(cursor->snapshot->database, cursor->snapshot->options, key, &value));
            if (value) TRY(add_row(cursor, pinned_str(value)));
        }
    }
    return NULL;
}

/* A key in the history without its end epoch. */
static Str row_key(Str history_key) {
    return (Str){history_key.data, history_key.length - sizeof(Epoch)};
}

/* Moves past the versions of the current key that ended at or before this epoch. */
static void skip_versions(TableCursor *cursor, Epoch epoch) {
    RangeScan *scan = &cursor->history;
    cursor->key.length = 0;
    buf_append_str(&cursor->key, row_key(scan->key));
    Str target = key_append_number(&cursor->key, (uint64_t)epoch + 1);
    for (int step = 0; step < STEPS_BEFORE_SEEK; step++) {
        range_scan_next(scan);
        if (!scan->is_valid || str_compare(scan->key, target) >= 0) return;
    }
    range_scan_seek(scan, target);
}

/* Moves the history on to a row that was there at the time. Of each key, that can only be the first
 * version that ended later. */
static void settle_history(TableCursor *cursor) {
    RangeScan *scan = &cursor->history;
    while (scan->is_valid) {
        if ((Epoch)key_last_number(scan->key) <= cursor->as_of) {
            skip_versions(cursor, cursor->as_of);
        } else if (stored_row_written(scan->value) > cursor->as_of) {
            skip_versions(cursor, PRESENT);
        } else {
            return;
        }
    }
}

static Error *start(TableCursor *cursor) {
    const Pb__TableSpec *table = cursor->read.table;
    bool has_rows = table->layout != PB__TABLE_SPEC__LAYOUT__BLOCKS;
    if (has_rows) {
        Schema schema;
        TRY(schema_from_proto(&cursor->arena, table->types, table->n_types, &schema));
        cursor->layout = row_layout(&cursor->arena, schema);
        if (cursor->as_of == PRESENT && is_whole_key(cursor)) return read_point(cursor);
    }
    const Snapshot *snapshot = cursor->snapshot;
    KeyRange range = {cursor->table, &cursor->read.vnodes, cursor->read.key_prefix};
    range_scan_init(&cursor->present, snapshot->database, FAMILY_PRESENT, snapshot->view, range);
    if (!has_rows || cursor->as_of == PRESENT) return NULL;
    range_scan_init(&cursor->history, snapshot->database, FAMILY_HISTORY, snapshot->view, range);
    settle_history(cursor);
    return NULL;
}

Error *table_cursor_open(Snapshot *snapshot, const TableRead *read, TableCursor **out) {
    AUTO(table_cursor_free) TableCursor *cursor = NEW(TableCursor);
    cursor->snapshot = store_snapshot_ref(snapshot);
    cursor->read = *read;
    cursor->table = table_id(read->table->relation, read->table->part);
    cursor->as_of = read->as_of && read->as_of < snapshot->epoch ? read->as_of : PRESENT;
    TRY(start(cursor));
    *out = TAKE(cursor);
    return NULL;
}

/* Takes one step in the scan whose key comes first. No key is visible in both. */
static Error *step_rows(TableCursor *cursor) {
    RangeScan *present = &cursor->present, *history = &cursor->history;
    if (history->is_valid &&
        (!present->is_valid || str_compare(row_key(history->key), present->key) < 0)) {
        TRY(add_row(cursor, history->value));
        skip_versions(cursor, PRESENT);
        settle_history(cursor);
        return NULL;
    }
    if (stored_row_written(present->value) <= cursor->as_of) TRY(add_row(cursor, present->value));
    range_scan_next(present);
    return NULL;
}

static Error *next_rows(TableCursor *cursor, Chunk **out) {
    RowBatch *rows = &cursor->rows;
    while ((cursor->present.is_valid || cursor->history.is_valid) &&
           row_batch_count(rows) < CHUNK_ROWS_MAX && rows->bytes.length < CHUNK_BYTES_MAX)
        TRY(step_rows(cursor));
    TRY(range_scan_error(&cursor->present));
    TRY(range_scan_error(&cursor->history));
    if (row_batch_count(rows)) *out = row_batch_take(rows, &cursor->layout, cursor->read.columns);
    return NULL;
}

static Error *decode_block(const TableCursor *cursor, const ColumnBlock *block, size_t rows,
                           ChunkVec *chunks) {
    TRY(check_schema_version(cursor, block->schema_version));
    AUTO(chunk_unref) Chunk *chunk = NULL;
    TRY(chunk_decode(block->chunk, NULL, cursor->read.columns, &chunk));
    vec_push(chunks, rows == block->rows ? TAKE(chunk) : chunk_slice(chunk, 0, rows));
    return NULL;
}

static Error *next_blocks(TableCursor *cursor, Chunk **out) {
    RangeScan *scan = &cursor->present;
    AUTO(chunks_fini) ChunkVec chunks = {0};
    for (size_t rows = 0, bytes = 0; scan->is_valid && bytes < CHUNK_BYTES_MAX;) {
        ColumnBlock block = column_block_parse(scan->value);
        size_t visible =
            cursor->as_of == PRESENT ? block.rows : column_block_rows_as_of(&block, cursor->as_of);
        if (!visible) {
            // The rest of the vnode is newer still.
            stored_key(&cursor->key, cursor->table, scan->key.data[KEY_VNODE_AT], STR(""));
            range_scan_seek(scan, key_append_number(&cursor->key, UINT64_MAX));
            continue;
        }
        if (rows + visible > CHUNK_ROWS_MAX) break;
        TRY(decode_block(cursor, &block, visible, &chunks));
        rows += visible;
        bytes += block.chunk.length;
        range_scan_next(scan);
    }
    TRY(range_scan_error(scan));
    if (chunks.count) *out = column_chunks_join(&chunks);
    return NULL;
}

Error *table_cursor_next(TableCursor *cursor, Chunk **out) {
    *out = NULL;
    return cursor->read.table->layout == PB__TABLE_SPEC__LAYOUT__BLOCKS ? next_blocks(cursor, out)
                                                                        : next_rows(cursor, out);
}

void table_cursor_free(TableCursor *cursor) {
    range_scan_fini(&cursor->present);
    range_scan_fini(&cursor->history);
    store_snapshot_unref(cursor->snapshot);
    buf_fini(&cursor->key);
    arena_fini(&cursor->arena);
    row_batch_fini(&cursor->rows);
    mem_free(cursor);
}
