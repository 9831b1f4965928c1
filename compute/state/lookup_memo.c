#include "compute/state/lookup_memo.h"

#include "common/hash.h"

/* Identical left rows share an entry, and have a lookup each. A lookup is a run of output rows,
 * each behind its weight. */
typedef struct MemoEntry {
    StateEntry entry;
    VEC(Buf) lookups;
} MemoEntry;

typedef struct OpenLookup {
    MemoEntry *entry;
    size_t index;
} OpenLookup;

static void save_entry(UNUSED void *owner, const StateEntry *entry, Buf *out) {
    VEC_EACH (lookup, &((const MemoEntry *)entry)->lookups) buf_put_sized(out, buf_str(lookup));
}

static Error *load_entry(UNUSED void *owner, StateEntry *entry, Str saved) {
    Reader reader = {saved};
    while (reader.rest.length) {
        Buf lookup = {0};
        buf_append_str(&lookup, read_sized(&reader));
        vec_push(&((MemoEntry *)entry)->lookups, lookup);
    }
    return reader.overrun ? error_new(SQLSTATE_DATA_CORRUPTED, "a stored lookup is damaged") : NULL;
}

static void release_entry(UNUSED void *owner, StateEntry *entry) {
    MemoEntry *memo_entry = (MemoEntry *)entry;
    VEC_EACH (lookup, &memo_entry->lookups) buf_fini(lookup);
    vec_fini(&memo_entry->lookups);
}

Error *lookup_memo_open(LookupMemo *memo, const Operator *op, int slot) {
    *memo = (LookupMemo){row_layout(op->arena, op->inputs[0]), row_layout(op->arena, op->schema)};
    state_table_init(&memo->entries, op, slot, sizeof(MemoEntry),
                     (StateCodec){save_entry, load_entry, release_entry}, NULL);
    return state_table_load(&memo->entries);
}

void lookup_memo_close(LookupMemo *memo) {
    state_table_fini(&memo->entries);
    packed_rows_fini(&memo->packed);
    vec_fini(&memo->open);
}

void lookup_memo_begin(LookupMemo *memo, const Chunk *left, const Vnode *vnodes) {
    rows_pack(&memo->packed, &memo->left, left);
    memo->open.count = 0;
    for (size_t i = 0; i < left->rows; i++) {
        Str row = memo->packed.rows.items[i];
        MemoEntry *entry =
            (MemoEntry *)state_table_write(&memo->entries, row, hash_bytes(row), vnodes[i]);
        vec_push(&memo->open, (OpenLookup){entry, entry->lookups.count});
        vec_push(&entry->lookups, (Buf){0});
    }
}

void lookup_memo_record(LookupMemo *memo, const Chunk *output, const RowIndex *sources) {
    rows_pack(&memo->packed, &memo->output, output);
    for (size_t i = 0; i < output->rows; i++) {
        OpenLookup open = memo->open.items[sources[i]];
        Buf *lookup = &open.entry->lookups.items[open.index];
        buf_put_varint(lookup, chunk_weight(output, i));
        buf_put_sized(lookup, memo->packed.rows.items[i]);
    }
}

bool lookup_memo_take(LookupMemo *memo, Str left,
                      void (*retract)(void *owner, Str row, Weight weight), void *owner) {
    MemoEntry *entry = (MemoEntry *)state_table_find(&memo->entries, left, hash_bytes(left));
    if (!entry) return false;
    AUTO(buf_fini) Buf lookup = vec_pop(&entry->lookups);
    for (Reader reader = {buf_str(&lookup)}; reader.rest.length;) {
        Weight weight = (Weight)read_varint(&reader);
        retract(owner, read_sized(&reader), weight);
    }
    if (entry->lookups.count) {
        state_table_touch(&memo->entries, &entry->entry);
    } else {
        state_table_remove(&memo->entries, &entry->entry);
    }
    return true;
}
