#include "compute/storage/block_appender.h"

#include "compute/storage/column_block.h"
#include "compute/storage/stored_rows.h"

enum {
    /* A block of either size is never rewritten. Larger ones would scan little faster, and a row
     * that came alone would be rewritten more often. */
    FULL_ROWS = 512,
    FULL_BYTES = 32 << 10,
    /* How many small blocks may gather at the end of a vnode before they are merged. */
    TAIL_BLOCKS_MAX = 32,
};

/* The slots from `start` up to `end` hold small blocks, and none after them is in use. */
typedef struct Tail {
    bool is_known;
    uint64_t start, end;
} Tail;

typedef struct TableTails {
    Tail of_vnode[VNODE_COUNT];
} TableTails;

/* Packs the blocks that it is given into the slots from the tail's end on. */
typedef struct Packer {
    Loader *loader;
    BlockPlace place;
    Tail *tail;
    VEC(ColumnBlock) waiting;
    Arena arena; // holds those
    size_t rows, bytes;
    Buf key, value;
} Packer;

void block_appender_init(BlockAppender *appender) {
    appender->tables = MAP_OF(TableTails);
}

static void packer_fini(Packer *packer) {
    vec_fini(&packer->waiting);
    arena_fini(&packer->arena);
    buf_fini(&packer->key);
    buf_fini(&packer->value);
}
DEFINE_AUTO_VALUE(Packer, packer_fini)

static Str slot_key(Packer *packer, uint64_t slot) {
    stored_key(&packer->key, packer->place.table, packer->place.vnode, STR(""));
    return key_append_number(&packer->key, slot);
}

/* Small blocks from before the database was opened stay as they are. */
static Error *find_tail(Packer *packer) {
    Database *database = packer->loader->database;
    Str last = slot_key(packer, UINT64_MAX);
    rocksdb_readoptions_t *options = rocksdb_readoptions_create();
    rocksdb_readoptions_set_iterate_lower_bound(options, last.data, KEY_PREFIX_BYTES);
    rocksdb_iterator_t *keys = rocksdb_create_iterator(database->db, options);
    rocksdb_iter_seek_for_prev(keys, last.data, last.length);
    uint64_t end = 0;
    if (rocksdb_iter_valid(keys)) {
        Str key;
        key.data = rocksdb_iter_key(keys, &key.length);
        end = key_last_number(key) + 1;
    }
    char *message = NULL;
    rocksdb_iter_get_error(keys, &message);
    rocksdb_iter_destroy(keys);
    rocksdb_readoptions_destroy(options);
    *packer->tail = (Tail){.is_known = !message, .start = end, .end = end};
    return error_from_rocksdb(message);
}

static Error *write_block(Packer *packer, Str value) {
    return loader_add(packer->loader, (Record){slot_key(packer, packer->tail->end++), value});
}

static Error *write_waiting(Packer *packer) {
    if (!packer->waiting.count) return NULL;
    TRY(column_blocks_merge(&packer->value, packer->waiting.items, packer->waiting.count));
    packer->waiting.count = packer->rows = packer->bytes = 0;
    arena_fini(&packer->arena);
    return write_block(packer, buf_str(&packer->value));
}

/* Writes what is waiting, and leaves all blocks so far alone from now on. */
static Error *seal(Packer *packer) {
    TRY(write_waiting(packer));
    packer->tail->start = packer->tail->end;
    return NULL;
}

static bool is_full(size_t rows, size_t bytes) {
    return rows >= FULL_ROWS || bytes >= FULL_BYTES;
}

static Error *pack(Packer *packer, Str value) {
    static_assert(2 * FULL_ROWS <= CHUNK_ROWS_MAX, "two small blocks fit into a chunk");
    ColumnBlock block = column_block_parse(value);
    if (is_full(block.rows, value.length)) {
        TRY(write_waiting(packer));
        TRY(write_block(packer, value));
        return seal(packer);
    }
    if (packer->waiting.count && packer->waiting.items[0].schema_version != block.schema_version)
        TRY(seal(packer));
    Str copy = {arena_copy(&packer->arena, value.data, value.length), value.length};
    vec_push(&packer->waiting, column_block_parse(copy));
    packer->rows += block.rows;
    packer->bytes += value.length;
    return is_full(packer->rows, packer->bytes) ? seal(packer) : NULL;
}

/* Packs the tail's blocks anew, into the same slots. */
static Error *repack_tail(Packer *packer) {
    Database *database = packer->loader->database;
    Tail old = *packer->tail;
    packer->tail->end = old.start;
    for (uint64_t slot = old.start; slot < old.end; slot++) {
        AUTO(rocksdb_pinnableslice_destroy) rocksdb_pinnableslice_t *value = NULL;
        TRY(database_get(database, database->read_latest, slot_key(packer, slot), &value));
        CHECK(value);
        TRY(pack(packer, pinned_str(value)));
    }
    return NULL;
}

Error *block_appender_add(BlockAppender *appender, Loader *loader, Epoch epoch,
                          const DeltaBlock *blocks, size_t count) {
    BlockPlace place = blocks[0].place;
    TableTails *tails = map_put(&appender->tables, KEY_OF(place.table));
    Tail *tail = &tails->of_vnode[place.vnode];
    AUTO(packer_fini) Packer packer = {loader, place, tail};
    if (!tail->is_known) TRY(find_tail(&packer));
    uint64_t old_end = tail->end;
    if (tail->end - tail->start >= TAIL_BLOCKS_MAX) TRY(repack_tail(&packer));

    AUTO(buf_fini) Buf value = {0};
    for (size_t i = 0; i < count; i++) {
        Reader reader = {buf_str(&blocks[i].records)};
        for (Record record; record_next(&reader, &record);)
            TRY(pack(&packer, column_block_of_epoch(&value, epoch, record.value)));
    }
    TRY(write_waiting(&packer));
    for (uint64_t slot = tail->end; slot < old_end; slot++)
        TRY(loader_add(loader, (Record){slot_key(&packer, slot), .is_delete = true}));
    return NULL;
}

void block_appender_forget(BlockAppender *appender, RelationId relation) {
    for (uint32_t part = 0; part < PART_FIRST_STATE; part++) {
        TableId table = table_id(relation, part);
        TableTails *tails = map_get(&appender->tables, KEY_OF(table));
        if (tails) map_remove(&appender->tables, tails);
    }
}

void block_appender_fini(BlockAppender *appender) {
    map_fini(&appender->tables);
}
