#include "compute/state/join_table.h"

#include "common/hash.h"

static void bucket_add(Bucket *bucket, const char *row) {
    if (!bucket->count && !bucket->capacity) {
        *bucket = (Bucket){.count = 1, .one = row};
        return;
    }
    if (!bucket->capacity) {
        const char *first = bucket->one;
        bucket->capacity = 4;
        bucket->many = mem_alloc(bucket->capacity * sizeof *bucket->many);
        bucket->many[0] = first;
    } else if (bucket->count == bucket->capacity) {
        CHECK(bucket->capacity <= UINT32_MAX / 2);
        bucket->capacity *= 2;
        bucket->many = mem_resize(bucket->many, bucket->capacity * sizeof *bucket->many);
    }
    bucket->many[bucket->count++] = row;
}

static void index_row(const JoinTable *table, Bucket *bucket, const char *row) {
    if (table->is_counted) counted_row(row)->position = bucket->count;
    bucket_add(bucket, row);
}

static void unindex_row(JoinTable *table, Bucket *bucket, const CountedRow *row) {
    if (--bucket->count) {
        const char *last = bucket->many[row->position] = bucket->many[bucket->count];
        counted_row(last)->position = row->position;
        return;
    }
    if (bucket->capacity) mem_free(bucket->many);
    map_remove(&table->buckets, bucket);
}

/* Rebuilds the buckets, a chunk of stored rows at a time. */
typedef struct Indexer {
    JoinTable *table;
    Keys keys;
    size_t count;
    const char *rows[CHUNK_ROWS_MAX];
} Indexer;

static void index_gathered(Indexer *indexer) {
    JoinTable *table = indexer->table;
    size_t count = TAKE(indexer->count);
    if (!count) return;
    AUTO(chunk_unref) Chunk *key = rows_unpack(&table->layout, table->key, indexer->rows, count);
    keys_encode(&indexer->keys, key, columns_all(key->width));
    void *buckets[CHUNK_ROWS_MAX];
    map_upsert_all(&table->buckets, count, indexer->keys.items, indexer->keys.hashes, buckets);
    for (size_t i = 0; i < count; i++) index_row(table, buckets[i], indexer->rows[i]);
}

static void gather_row(void *owner, const char *row) {
    Indexer *indexer = owner;
    indexer->rows[indexer->count++] = row;
    if (indexer->count == CHUNK_ROWS_MAX) index_gathered(indexer);
}

static Error *load(JoinTable *table, Indexer *indexer) {
    if (table->is_counted) {
        TRY(state_table_load(&table->counted));
        size_t cursor = 0;
        for (StateEntry *entry; (entry = state_table_next(&table->counted, &cursor));)
            gather_row(indexer, state_table_key(&table->counted, entry).data);
    } else {
        TRY(row_pages_load(&table->pages, gather_row, indexer));
    }
    index_gathered(indexer);
    return NULL;
}

static void save_counts(UNUSED void *owner, const StateEntry *entry, Buf *out) {
    const CountedRow *row = (const CountedRow *)entry;
    buf_put_varint(out, row->weight);
    buf_put_varint(out, row->matches);
}

static Error *load_counts(UNUSED void *owner, StateEntry *entry, Str saved) {
    CountedRow *row = (CountedRow *)entry;
    Reader reader = {saved};
    row->weight = (Weight)read_varint(&reader);
    row->matches = (Weight)read_varint(&reader);
    return reader.overrun ? error_new(SQLSTATE_DATA_CORRUPTED, "a join's stored row is damaged")
                          : NULL;
}

Error *join_table_open(JoinTable *table, const Operator *op, int slot, Schema schema,
                       ColumnList key, bool is_counted) {
    *table = (JoinTable){row_layout(op->arena, schema), key, is_counted || !schema.width,
                         MAP_OF(Bucket)};
    state_table_init(&table->counted, op, slot, sizeof(CountedRow),
                     (StateCodec){save_counts, load_counts}, NULL);
    row_pages_init(&table->pages, &table->layout, op->flow, table->counted.id);
    if (!table->counted.id) return NULL;
    Indexer indexer = {table};
    Error *error = load(table, &indexer);
    keys_fini(&indexer.keys);
    return error;
}

void join_table_close(JoinTable *table) {
    MAP_EACH (Bucket, bucket, &table->buckets)
        if (bucket->capacity) mem_free(bucket->many);
    map_fini(&table->buckets);
    row_pages_fini(&table->pages);
    state_table_fini(&table->counted);
    packed_rows_fini(&table->packed);
}

void join_table_find_all(const JoinTable *table, const Keys *keys, Bucket **buckets) {
    map_find_all(&table->buckets, keys->count, keys->items, keys->hashes, (void **)buckets);
}

static Vnode vnode_of_key(const JoinTable *table, uint64_t hash) {
    return table->key.count && table->counted.id ? vnode_of_hash(hash) : 0;
}

static void add_to_pages(JoinTable *table, const Chunk *chunk, const Keys *keys) {
    Vnode vnodes[CHUNK_ROWS_MAX];
    for (size_t i = 0; i < chunk->rows; i++) vnodes[i] = vnode_of_key(table, keys->hashes[i]);
    char *rows[CHUNK_ROWS_MAX];
    row_pages_add(&table->pages, chunk, vnodes, rows);
    void *buckets[CHUNK_ROWS_MAX];
    map_upsert_all(&table->buckets, chunk->rows, keys->items, keys->hashes, buckets);
    for (size_t i = 0; i < chunk->rows; i++) bucket_add(buckets[i], rows[i]);
}

static void count_rows(JoinTable *table, const Chunk *chunk, const Keys *keys,
                       const Weight *matches) {
    rows_pack(&table->packed, &table->layout, chunk);
    for (size_t i = 0; i < chunk->rows; i++) {
        Str packed = table->packed.rows.items[i];
        CountedRow *row = (CountedRow *)state_table_write(
            &table->counted, packed, hash_bytes(packed), vnode_of_key(table, keys->hashes[i]));
        bool is_new = !row->weight;
        row->weight += chunk_weight(chunk, i);
        row->matches = matches ? matches[i] : 0;
        if (!is_new && row->weight) continue;
        Bucket *bucket = map_upsert(&table->buckets, keys->items[i], keys->hashes[i], NULL);
        if (is_new) {
            index_row(table, bucket, state_table_key(&table->counted, &row->entry).data);
        } else {
            unindex_row(table, bucket, row);
            state_table_remove(&table->counted, &row->entry);
        }
    }
}

static size_t rows_with_whole_key(const JoinTable *table, const Chunk *chunk, RowIndex *rows) {
    bool has_null[CHUNK_ROWS_MAX] = {0};
    for (size_t c = 0; c < table->key.count; c++) {
        const bool *nulls = chunk->columns[table->key.items[c]]->nulls;
        for (size_t i = 0; nulls && i < chunk->rows; i++) has_null[i] |= nulls[i];
    }
    size_t count = 0;
    for (size_t i = 0; i < chunk->rows; i++)
        if (!has_null[i]) rows[count++] = i;
    return count;
}

static bool key_may_be_null(const JoinTable *table, const Chunk *chunk) {
    for (size_t c = 0; c < table->key.count; c++)
        if (chunk->columns[table->key.items[c]]->nulls) return true;
    return false;
}

static void apply_whole_keys(JoinTable *table, Chunk *chunk, const Keys *keys,
                             const Weight *matches) {
    if (table->is_counted) {
        count_rows(table, chunk, keys, matches);
    } else if (!chunk->weights) {
        add_to_pages(table, chunk, keys);
    } else {
        AUTO(chunks_fini) ChunkVec copies = {0};
        AUTO(keys_fini) Keys copied_keys = {0};
        chunk_expand(chunk, &copies);
        VEC_EACH (copy, &copies) {
            keys_encode(&copied_keys, *copy, table->key);
            add_to_pages(table, *copy, &copied_keys);
        }
    }
}

void join_table_apply(JoinTable *table, Chunk *chunk, const Keys *keys, const Weight *matches) {
    if (!key_may_be_null(table, chunk)) {
        apply_whole_keys(table, chunk, keys, matches);
        return;
    }
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = rows_with_whole_key(table, chunk, rows);
    if (!count) return;
    Weight kept_matches[CHUNK_ROWS_MAX] = {0};
    for (size_t i = 0; matches && i < count; i++) kept_matches[i] = matches[rows[i]];
    AUTO(chunk_unref) Chunk *kept = chunk_select(chunk, rows, count);
    AUTO(keys_fini) Keys kept_keys = {0};
    keys_encode(&kept_keys, kept, table->key);
    apply_whole_keys(table, kept, &kept_keys, kept_matches);
}

void join_table_checkpoint(JoinTable *table, const Barrier *barrier) {
    state_table_checkpoint(&table->counted, barrier);
    row_pages_checkpoint(&table->pages, barrier);
}
