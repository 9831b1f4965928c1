#include "compute/state/value_set.h"

#include "common/hash.h"

enum { PREFETCH_DISTANCE = 8 };

/* Its key is the group's key and then the value's. What follows `node` is stored. */
struct SetValue {
    StateEntry entry;
    HeapNode node;
    uint32_t value_at; // where the value starts in the key, from 1; 0 while the entry is blank
    Weight counters[]; // followed by the value itself, if its key does not preserve it
};

static bool keeps_spelling(const ValueSet *set) {
    return set->spec.type->representation == REPRESENT_FIXED;
}

static void *spelling(const ValueSet *set, const SetValue *value) {
    return (void *)(value->counters + set->spec.counter_count);
}

static size_t stored_bytes(const ValueSet *set) {
    return set->table.entries.value_bytes - offsetof(SetValue, value_at);
}

static Str value_key(const ValueSet *set, const SetValue *value) {
    return str_skip(state_table_key(&set->table, &value->entry), value->value_at - 1);
}

static bool comes_first(const HeapTies *ties, const HeapNode *a, const HeapNode *b) {
    const ValueSet *set = CONTAINER_OF(ties, ValueSet, ties);
    int order = str_compare(value_key(set, CONTAINER_OF(a, SetValue, node)),
                            value_key(set, CONTAINER_OF(b, SetValue, node)));
    return set->spec.order == REBUILD_FROM_LEAST ? order < 0 : order > 0;
}

static const HeapTies *ties_of(const ValueSet *set) {
    return set->spec.order == REBUILD_NEVER ? NULL : &set->ties;
}

static int64_t rank_of(const ValueSet *set, const SetValue *value) {
    if (set->spec.order == REBUILD_NEVER) return 0;
    Str key = str_skip(value_key(set, value), 1); // the marker is the same for all
    uint64_t leading = 0;
    memcpy(&leading, key.data, MIN(key.length, sizeof leading));
    int64_t rank = (int64_t)(be64toh(leading) ^ (1ULL << 63));
    return set->spec.order == REBUILD_FROM_LEAST ? rank : ~rank;
}

static void enlist(ValueSet *set, StateEntry *group, SetValue *value) {
    heap_push(value_set_list(set, group), ties_of(set), &value->node, rank_of(set, value));
}

static void save_value(void *owner, const StateEntry *entry, Buf *out) {
    buf_append(out, (const char *)entry + offsetof(SetValue, value_at), stored_bytes(owner));
}

static Error *damaged(const ValueSet *set) {
    return error_new(SQLSTATE_DATA_CORRUPTED, "job %u has a stored value that fits no group",
                     table_relation(set->table.id));
}

static Error *load_value(void *owner, StateEntry *entry, Str saved) {
    ValueSet *set = owner;
    SetValue *value = (SetValue *)entry;
    if (saved.length != stored_bytes(set)) return damaged(set);
    memcpy((char *)entry + offsetof(SetValue, value_at), saved.data, saved.length);
    if (!set->spec.list_offset) return NULL;

    Str group_key = state_table_key(&set->table, entry);
    if (value->value_at - 1 >= group_key.length) return damaged(set);
    group_key.length = value->value_at - 1;
    StateEntry *group = state_table_find(set->spec.groups, group_key, hash_bytes(group_key));
    if (!group) return damaged(set);
    enlist(set, group, value);
    return NULL;
}

Error *value_set_open(ValueSet *set, const Operator *op, int slot, ValueSetSpec spec) {
    *set = (ValueSet){.spec = spec, .ties = {comes_first}};
    size_t bytes = sizeof(SetValue) + spec.counter_count * sizeof(Weight);
    if (keeps_spelling(set)) bytes += spec.type->width;
    state_table_init(&set->table, op, slot, bytes, (StateCodec){save_value, load_value}, set);
    return state_table_load(&set->table);
}

void value_set_fini(ValueSet *set) {
    state_table_fini(&set->table);
    keys_fini(&set->keys);
}

/* The chunk with one more column: the bytes of each value in its last. */
static Chunk *with_spellings(const Chunk *chunk) {
    Chunk *out = chunk_new(chunk->width + 1, chunk->rows);
    for (size_t c = 0; c < chunk->width; c++) out->columns[c] = column_ref(chunk->columns[c]);
    const Column *values = chunk->columns[chunk->width - 1];
    Column *bytes = out->columns[chunk->width] = column_new(&type_bytea, chunk->rows);
    for (size_t i = 0; i < chunk->rows; i++)
        COLUMN_VALUES(Str, bytes)[i] = (Str){column_at(values, i), values->type->width};
    return out;
}

static void encode_keys(ValueSet *set, const Chunk *chunk, const RowIndex *rows, size_t count) {
    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, set->spec.key);
    AUTO(chunk_unref) Chunk *listed = chunk_select(narrow, rows, count);
    bool tells_spellings_apart = keeps_spelling(set) && set->spec.order != REBUILD_NEVER;
    AUTO(chunk_unref)
    Chunk *keyed = tells_spellings_apart ? with_spellings(listed) : chunk_ref(listed);
    keys_encode(&set->keys, keyed, columns_all(keyed->width));
}

void value_set_find(ValueSet *set, Chunk *chunk, StateEntry *const *groups, const RowIndex *rows,
                    size_t count, SetValue **values) {
    memset(values, 0, chunk->rows * sizeof *values);
    if (!count) return;
    encode_keys(set, chunk, rows, count);
    StateEntry *entries[CHUNK_ROWS_MAX];
    state_table_ensure_all(&set->table, &set->keys, NULL, entries);

    const Column *column = chunk->columns[set->spec.key.items[set->spec.key.count - 1]];
    for (size_t i = 0; i < count; i++) {
        SetValue *value = values[rows[i]] = (SetValue *)entries[i];
        if (value->value_at) continue;
        StateEntry *group = groups[rows[i]];
        value->entry.vnode = group->vnode;
        value->value_at = state_table_key(set->spec.groups, group).length + 1;
        if (keeps_spelling(set))
            memcpy(spelling(set, value), column_at(column, rows[i]), column->type->width);
        if (set->spec.list_offset) enlist(set, group, value);
    }
}

size_t value_set_count(ValueSet *set, size_t counter, const Chunk *chunk, SetValue *const *values,
                       RowIndex *rows, size_t count, Weight *signs) {
    size_t changed = 0;
    for (size_t i = 0; i < count; i++) {
        RowIndex row = rows[i];
        Weight before = values[row]->counters[counter];
        if (set->spec.append_only && before) continue;
        Weight after = set->spec.append_only ? 1 : before + chunk_weight(chunk, row);
        values[row]->counters[counter] = after;
        state_table_touch(&set->table, &values[row]->entry);
        signs[row] = (after > 0) - (before > 0);
        if (signs[row]) rows[changed++] = row;
    }
    return changed;
}

static bool is_unused(const ValueSet *set, const SetValue *value) {
    for (size_t i = 0; i < set->spec.counter_count; i++)
        if (value->counters[i]) return false;
    return true;
}

void value_set_sweep(ValueSet *set, StateEntry *const *groups, SetValue *const *values,
                     size_t count) {
    if (set->spec.append_only) return;
    // Rows may share a value, so none is freed until all have been looked at.
    SetValue *unused[CHUNK_ROWS_MAX];
    size_t unused_count = 0;
    for (size_t i = 0; i < count; i++) {
        SetValue *value = values[i];
        if (!value || !value->value_at || !is_unused(set, value)) continue;
        if (set->spec.list_offset)
            heap_remove(value_set_list(set, groups[i]), ties_of(set), &value->node);
        value->value_at = 0;
        unused[unused_count++] = value;
    }
    for (size_t i = 0; i < unused_count; i++) state_table_remove(&set->table, &unused[i]->entry);
}

SetValue *value_set_first(const ValueSet *set, const StateEntry *group) {
    const Heap *list = value_set_list(set, group);
    return list->count ? CONTAINER_OF(list->items[0].node, SetValue, node) : NULL;
}

size_t value_set_discard(ValueSet *set, Heap *list, size_t limit) {
    size_t count = MIN(limit, list->count);
    for (size_t i = 0; i < count; i++) {
        if (list->count > PREFETCH_DISTANCE)
            __builtin_prefetch(list->items[list->count - PREFETCH_DISTANCE].node);
        state_table_remove(&set->table, &CONTAINER_OF(vec_pop(list).node, SetValue, node)->entry);
    }
    return count;
}

Column *value_set_column(const ValueSet *set, SetValue *const *values, size_t count) {
    const Type *type = set->spec.type;
    Column *column = column_repeat(type, NULL, count);
    if (keeps_spelling(set)) {
        for (size_t i = 0; i < count; i++)
            if (values[i]) column_set(column, i, spelling(set, values[i]));
        return column;
    }
    Str keys[CHUNK_ROWS_MAX];
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (!values[i]) continue;
        keys[found] = value_key(set, values[i]);
        rows[found++] = i;
    }
    if (!found) return column;
    AUTO(column_unref) Column *decoded = NULL;
    keys_decode(keys, found, (Schema){&type, 1}, &decoded);
    column_scatter(column, rows, decoded, found);
    return column;
}
