#include "compute/operators/aggregate_values.h"

static CallSet *shared_set(CallSets *sets, const GroupCall *call) {
    VEC_EACH (set, sets) {
        const GroupCall *other = set->calls.items[0];
        if (call->is_distinct && other->is_distinct &&
            call->plan->arguments[0] == other->plan->arguments[0])
            return set;
    }
    return NULL;
}

static ValueSetSpec spec_for(const Operator *op, const GroupLayout *layout, const GroupCall *call) {
    size_t width = layout->columns.count;
    uint32_t *key = ARENA_ARRAY(op->arena, uint32_t, width + 1);
    for (size_t c = 0; c < width; c++) key[c] = layout->columns.items[c];
    key[width] = call->plan->arguments[0];
    return (ValueSetSpec){
        .key = {key, width + 1},
        .type = op->inputs[0].types[key[width]],
        .append_only = op->plan->aggregate->append_only,
        .order = call->is_rebuilt ? call->accumulator->rebuild : REBUILD_NEVER,
    };
}

void call_sets_plan(CallSets *sets, const Operator *op, const GroupLayout *layout, bool can_close,
                    size_t *group_bytes) {
    VEC_EACH (call, &layout->calls) {
        if (!call->is_distinct && !call->is_rebuilt) continue;
        CallSet *set = shared_set(sets, call);
        if (!set) {
            arena_push(op->arena, sets, (CallSet){.set.spec = spec_for(op, layout, call)});
            set = &vec_last(sets);
            if (can_close || call->is_rebuilt) {
                set->set.spec.list_offset = *group_bytes;
                *group_bytes += sizeof(Heap);
            }
        }
        arena_push(op->arena, &set->calls, call);
        set->set.spec.counter_count++;
    }
}

Error *call_sets_open(CallSets *sets, const Operator *op, const StateTable *groups) {
    for (size_t i = 0; i < sets->count; i++) {
        ValueSet *set = &sets->items[i].set;
        set->spec.groups = groups;
        TRY(value_set_open(set, op, 1 + (int)i, set->spec));
    }
    return NULL;
}

void call_sets_fini(CallSets *sets) {
    VEC_EACH (set, sets) {
        VEC_EACH (list, &set->orphans) vec_fini(list);
        vec_fini(&set->orphans);
        value_set_fini(&set->set);
    }
}

/* Lists the rows that any of the set's calls takes. */
static size_t select_wanted(const CallSet *set, const Chunk *chunk, RowIndex *rows) {
    if (set->calls.count == 1) return group_call_select(set->calls.items[0], chunk, rows);
    bool wanted[CHUNK_ROWS_MAX] = {0};
    VEC_EACH (call, &set->calls) {
        size_t count = group_call_select(*call, chunk, rows);
        if (count == chunk->rows) return count;
        for (size_t i = 0; i < count; i++) wanted[rows[i]] = true;
    }
    size_t count = 0;
    for (size_t row = 0; row < chunk->rows; row++)
        if (wanted[row]) rows[count++] = row;
    return count;
}

static void update_set(CallSet *set, Chunk *chunk, Group *const *groups) {
    RowIndex rows[CHUNK_ROWS_MAX];
    SetValue *values[CHUNK_ROWS_MAX];
    size_t count = select_wanted(set, chunk, rows);
    value_set_find(&set->set, chunk, (StateEntry *const *)groups, rows, count, values);

    // A call must be given back the very value that it took: 1.5, even if the last to go is 1.50.
    Column *given = chunk->columns[set->calls.items[0]->plan->arguments[0]];
    bool respells =
        set->calls.items[0]->is_distinct && given->type->representation == REPRESENT_FIXED;
    AUTO(column_unref)
    Column *argument =
        respells ? value_set_column(&set->set, values, chunk->rows) : column_ref(given);

    for (size_t i = 0; i < set->calls.count; i++) {
        const GroupCall *call = set->calls.items[i];
        Weight signs[CHUNK_ROWS_MAX];
        count = group_call_select(call, chunk, rows);
        count = value_set_count(&set->set, i, chunk, values, rows, count, signs);
        if (!call->is_rebuilt)
            group_call_update(call, groups, (AccumulatorInput){rows, count, &argument, signs});
    }
    value_set_sweep(&set->set, (StateEntry *const *)groups, values, chunk->rows);
}

void call_sets_update(CallSets *sets, Chunk *chunk, Group *const *groups) {
    VEC_EACH (set, sets) update_set(set, chunk, groups);
}

void call_sets_rebuild(const CallSets *sets, Group *const *groups, size_t count) {
    VEC_EACH (set, sets) {
        const GroupCall *call = set->calls.items[0];
        if (!call->is_rebuilt) continue;
        SetValue *firsts[CHUNK_ROWS_MAX];
        RowIndex rows[CHUNK_ROWS_MAX];
        size_t found = 0;
        for (size_t i = 0; i < count; i++) {
            group_call_reset(call, groups[i]);
            firsts[i] = value_set_first(&set->set, &groups[i]->entry);
            if (firsts[i]) rows[found++] = i;
        }
        if (!found) continue;
        AUTO(column_unref) Column *argument = value_set_column(&set->set, firsts, count);
        group_call_update(call, groups, (AccumulatorInput){rows, found, &argument});
    }
}

void call_sets_orphan(CallSets *sets, Group *group) {
    VEC_EACH (set, sets) {
        if (!set->set.spec.list_offset) continue;
        Heap list = TAKE(*value_set_list(&set->set, &group->entry));
        if (list.count) {
            vec_push(&set->orphans, list);
        } else {
            vec_fini(&list);
        }
    }
}

size_t call_sets_discard(CallSets *sets, size_t limit) {
    size_t count = 0;
    VEC_EACH (set, sets) {
        while (count < limit && set->orphans.count) {
            Heap *list = &vec_last(&set->orphans);
            count += value_set_discard(&set->set, list, limit - count);
            if (list->count) break;
            vec_fini(list);
            set->orphans.count--;
        }
    }
    return count;
}

void call_sets_checkpoint(CallSets *sets, const Barrier *barrier) {
    VEC_EACH (set, sets) state_table_checkpoint(&set->set.table, barrier);
}
