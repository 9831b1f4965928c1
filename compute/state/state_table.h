/* An operator's keyed state: a hash table in memory, whose changes go into each epoch's delta and
 * which is read back when the job starts. In a query it is just the hash table.
 *
 * An entry is a struct of the operator's that starts with a StateEntry, and never moves. */
#pragma once

#include "common/data/keys.h"
#include "common/map.h"
#include "compute/operators/operator.h"

typedef struct StateEntry {
    uint32_t changed_at; // its position in the table's `changed`, from 1; or 0
    Vnode vnode;
    bool is_stored;  // the store has a value under its key
    bool is_removed; // waits for the checkpoint to delete that value
} StateEntry;

/* Each function may be NULL. Without `save` and `load`, the bytes behind the StateEntry are stored
 * as they are. */
typedef struct StateCodec {
    void (*save)(void *owner, const StateEntry *entry, Buf *out);
    Error *(*load)(void *owner, StateEntry *entry, Str saved);
    /* Frees what an entry points to. It must accept one that is still zero. */
    void (*release)(void *owner, StateEntry *entry);
} StateCodec;

typedef struct StateTable {
    Map entries;
    VEC(StateEntry *) changed; // since the last checkpoint, removed ones too; in no order
    const FlowContext *flow;
    TableId id; // 0 if nothing is stored
    StateCodec codec;
    void *owner;
} StateTable;

enum { STATE_NOT_STORED = -1 };

/* `slot` numbers the operator's tables from 0, or is STATE_NOT_STORED. */
void state_table_init(StateTable *table, const Operator *op, int slot, size_t entry_bytes,
                      StateCodec codec, void *owner);
/* Reads in what is stored for the worker's vnodes, if anything can be. */
MUST_USE Error *state_table_load(StateTable *table);
/* Accepts a table that is still zero. */
void state_table_fini(StateTable *table);

/* Sets an entry, or NULL, for each key. */
void state_table_find_all(const StateTable *table, const Keys *keys, StateEntry **entries);
StateEntry *state_table_find(const StateTable *table, Str key, uint64_t hash);

/* The same, but a new key gets a zeroed entry under its vnode, and each entry counts as changed.
 * If `vnodes` is NULL, the caller sets the vnode of new entries. */
void state_table_write_all(StateTable *table, const Keys *keys, const Vnode *vnodes,
                           StateEntry **entries);
StateEntry *state_table_write(StateTable *table, Str key, uint64_t hash, Vnode vnode);
/* Like state_table_write_all, but only new entries count as changed until they are touched. */
void state_table_ensure_all(StateTable *table, const Keys *keys, const Vnode *vnodes,
                            StateEntry **entries);

static inline void state_table_touch(StateTable *table, StateEntry *entry) {
    if (LIKELY(entry->changed_at)) return;
    vec_push(&table->changed, entry);
    entry->changed_at = table->changed.count;
}

/* The entry must not be used afterwards. This may reorder `changed`: to remove while walking it,
 * walk backwards. */
void state_table_remove(StateTable *table, StateEntry *entry);
/* Forgets every entry of a table that is not stored. */
void state_table_clear(StateTable *table);

static inline Str state_table_key(const StateTable *table, const StateEntry *entry) {
    return map_key(&table->entries, entry);
}

/* The next entry in no particular order, or NULL. `*cursor` starts at 0. Nothing may be added or
 * removed meanwhile. */
StateEntry *state_table_next(const StateTable *table, size_t *cursor);

/* Writes the changes, and starts counting anew. */
void state_table_checkpoint(StateTable *table, const Barrier *barrier);
