#include "compute/state/state_table.h"

#include "common/hash.h"

static char *payload(const StateEntry *entry) {
    return (char *)(entry + 1);
}

static size_t payload_bytes(const StateTable *table) {
    return table->entries.value_bytes - sizeof(StateEntry);
}

static void release(StateTable *table, StateEntry *entry) {
    if (table->codec.release) table->codec.release(table->owner, entry);
}

void state_table_init(StateTable *table, const Operator *op, int slot, size_t entry_bytes,
                      StateCodec codec, void *owner) {
    CHECK(entry_bytes >= sizeof(StateEntry) && slot < STATE_TABLES_PER_OPERATOR);
    *table = (StateTable){
        .entries = {.value_bytes = entry_bytes},
        .flow = op->flow,
        .id = op->flow->is_job && slot != STATE_NOT_STORED ? op->state_id + slot : 0,
        .codec = codec,
        .owner = owner,
    };
}

static Error *load_entry(void *owner, Vnode vnode, Str key, Str saved) {
    StateTable *table = owner;
    bool created;
    StateEntry *entry = map_upsert(&table->entries, key, hash_bytes(key), &created);
    CHECK(created);
    *entry = (StateEntry){.vnode = vnode, .is_stored = true};
    if (table->codec.load) return table->codec.load(table->owner, entry, saved);
    if (saved.length != payload_bytes(table))
        return error_new(SQLSTATE_DATA_CORRUPTED, "the stored state of job %u has the wrong size",
                         table_relation(table->id));
    if (saved.length) memcpy(payload(entry), saved.data, saved.length);
    return NULL;
}

Error *state_table_load(StateTable *table) {
    if (!table->id || table->flow->is_new) return NULL;
    return store_visit_state(table->flow->store, table->id, &table->flow->vnodes, load_entry,
                             table);
}

void state_table_clear(StateTable *table) {
    if (table->codec.release)
        MAP_EACH (StateEntry, entry, &table->entries) release(table, entry);
    map_fini(&table->entries);
    table->changed.count = 0;
}

void state_table_fini(StateTable *table) {
    state_table_clear(table);
    vec_fini(&table->changed);
}

void state_table_find_all(const StateTable *table, const Keys *keys, StateEntry **entries) {
    map_find_all(&table->entries, keys->count, keys->items, keys->hashes, (void **)entries);
    for (size_t i = 0; i < keys->count; i++)
        if (entries[i] && entries[i]->is_removed) entries[i] = NULL;
}

StateEntry *state_table_find(const StateTable *table, Str key, uint64_t hash) {
    StateEntry *entry = map_find(&table->entries, key, hash);
    return entry && !entry->is_removed ? entry : NULL;
}

ALWAYS_INLINE void write_entry(StateTable *table, StateEntry *entry, Vnode vnode) {
    // A stored entry keeps its vnode, or its old value would come back after a restart.
    if (!entry->is_stored) entry->vnode = vnode;
    entry->is_removed = false;
    state_table_touch(table, entry);
}

ALWAYS_INLINE Vnode vnode_for(const StateEntry *entry, const Vnode *vnodes, size_t i) {
    return vnodes ? vnodes[i] : entry->vnode;
}

void state_table_write_all(StateTable *table, const Keys *keys, const Vnode *vnodes,
                           StateEntry **entries) {
    map_upsert_all(&table->entries, keys->count, keys->items, keys->hashes, (void **)entries);
    for (size_t i = 0; i < keys->count; i++)
        write_entry(table, entries[i], vnode_for(entries[i], vnodes, i));
}

void state_table_ensure_all(StateTable *table, const Keys *keys, const Vnode *vnodes,
                            StateEntry **entries) {
    map_upsert_all(&table->entries, keys->count, keys->items, keys->hashes, (void **)entries);
    for (size_t i = 0; i < keys->count; i++)
        if (!entries[i]->is_stored || entries[i]->is_removed)
            write_entry(table, entries[i], vnode_for(entries[i], vnodes, i));
}

StateEntry *state_table_write(StateTable *table, Str key, uint64_t hash, Vnode vnode) {
    StateEntry *entry = map_upsert(&table->entries, key, hash, NULL);
    write_entry(table, entry, vnode);
    return entry;
}

void state_table_remove(StateTable *table, StateEntry *entry) {
    release(table, entry);
    if (entry->is_stored) {
        memset(payload(entry), 0, payload_bytes(table));
        entry->is_removed = true;
        state_table_touch(table, entry);
        return;
    }
    if (entry->changed_at) {
        size_t position = entry->changed_at - 1;
        vec_last(&table->changed)->changed_at = entry->changed_at;
        vec_swap_remove(&table->changed, position);
    }
    map_remove(&table->entries, entry);
}

StateEntry *state_table_next(const StateTable *table, size_t *cursor) {
    StateEntry *entry = map_next(&table->entries, cursor);
    while (entry && entry->is_removed) entry = map_next(&table->entries, cursor);
    return entry;
}

static void store_entry(StateTable *table, StateEntry *entry, DeltaWriter *delta, Buf *scratch) {
    Str key = state_table_key(table, entry);
    if (entry->is_removed) {
        delta_delete_state(delta, table->id, entry->vnode, key);
        map_remove(&table->entries, entry);
        return;
    }
    Str saved = {payload(entry), payload_bytes(table)};
    if (table->codec.save) {
        scratch->length = 0;
        table->codec.save(table->owner, entry, scratch);
        saved = buf_str(scratch);
    }
    delta_put_state(delta, table->id, entry->vnode, key, saved);
    entry->is_stored = true;
}

void state_table_checkpoint(StateTable *table, const Barrier *barrier) {
    enum { PREFETCH_DISTANCE = 8 };
    AUTO(buf_fini) Buf scratch = {0};
    for (size_t i = 0; i < table->changed.count; i++) {
        if (i + PREFETCH_DISTANCE < table->changed.count)
            __builtin_prefetch(table->changed.items[i + PREFETCH_DISTANCE]);
        StateEntry *entry = table->changed.items[i];
        entry->changed_at = 0;
        if (table->id) store_entry(table, entry, barrier->delta, &scratch);
    }
    table->changed.count = 0;
}
