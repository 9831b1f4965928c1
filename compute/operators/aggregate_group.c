#include "compute/operators/aggregate_group.h"

#include "common/hash.h"

enum { PREFETCH_DISTANCE = 8, SAVED_FROM = offsetof(Group, rows) };

static Error *add_call(GroupLayout *layout, const Operator *op, const Pb__AggregateCall *plan) {
    const Pb__Aggregate *aggregate = op->plan->aggregate;
    const AggregateFunction *function;
    TRY(aggregate_find(plan->function, plan->signature, &function));
    const Accumulator *accumulator = function->accumulator;
    if (aggregate->append_only && accumulator->append_only) accumulator = accumulator->append_only;
    GroupCall call = {
        .plan = plan,
        .accumulator = accumulator,
        .offset = layout->bytes,
        .is_distinct = plan->distinct && !accumulator->ignores_duplicates,
        .is_rebuilt = !aggregate->append_only && accumulator->rebuild != REBUILD_NEVER,
    };
    if (call.is_distinct && plan->n_arguments != 1)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "DISTINCT takes exactly one argument");
    bool combines = accumulator->merge && !call.is_distinct && !call.is_rebuilt;
    if (aggregate->phase != PB__AGGREGATE__PHASE__WHOLE && !combines)
        return error_new(SQLSTATE_INTERNAL_ERROR, "this call of %s cannot run in two phases",
                         plan->function);
    arena_push(op->arena, &layout->calls, call);
    layout->bytes += accumulator->state_bytes;
    layout->has_tails |= accumulator->has_tail;
    return NULL;
}

Error *group_layout_init(GroupLayout *layout, const Operator *op) {
    const Pb__Aggregate *plan = op->plan->aggregate;
    *layout = (GroupLayout){
        .columns = PB_COLUMNS(plan, group),
        .key = schema_project(op->arena, op->inputs[0], PB_COLUMNS(plan, group)),
        .spellings = ARENA_ARRAY(op->arena, size_t, plan->n_group),
        .bytes = sizeof(Group),
    };
    for (size_t i = 0; i < plan->n_calls; i++) TRY(add_call(layout, op, plan->calls[i]));
    for (size_t c = 0; c < layout->key.width; c++) {
        const Type *type = layout->key.types[c];
        if (type->representation != REPRESENT_FIXED || type == &type_interval) continue;
        layout->has_spellings = true;
        layout->spellings[c] = layout->bytes;
        layout->bytes += MAX(type->width, 8);
    }
    return NULL;
}

static void keep_spellings(const GroupLayout *layout, const Chunk *chunk, size_t row,
                           Group *group) {
    for (size_t c = 0; c < layout->key.width; c++) {
        const void *value = column_get(chunk->columns[layout->columns.items[c]], row);
        if (layout->spellings[c] && value)
            memcpy(group_at(group, layout->spellings[c]), value, layout->key.types[c]->width);
    }
}

size_t groups_find(const GroupLayout *layout, StateTable *table, const Chunk *chunk, Keys *keys,
                   Group **groups, RowIndex *first_rows) {
    size_t changed_before = table->changed.count;
    if (layout->columns.count) {
        keys_encode(keys, chunk, layout->columns);
        state_table_write_all(table, keys, NULL, (StateEntry **)groups);
    } else {
        Group *only = (Group *)state_table_write(table, STR(""), hash_bytes(STR("")), 0);
        for (size_t row = 0; row < chunk->rows; row++) groups[row] = only;
    }
    // They have joined the table's list in the order of their first rows.
    size_t count = table->changed.count - changed_before;
    for (size_t row = 0, found = 0; found < count && row < chunk->rows; row++) {
        first_rows[found] = row;
        found += (StateEntry *)groups[row] == table->changed.items[changed_before + found];
    }
    for (size_t i = 0; layout->has_spellings && i < count; i++)
        if (!groups[first_rows[i]]->rows)
            keep_spellings(layout, chunk, first_rows[i], groups[first_rows[i]]);
    return count;
}

static const bool *first_argument_nulls(const GroupCall *call, const Chunk *chunk) {
    return call->plan->n_arguments ? chunk->columns[call->plan->arguments[0]]->nulls : NULL;
}

size_t group_call_select(const GroupCall *call, const Chunk *chunk, RowIndex *rows) {
    const bool *nulls = first_argument_nulls(call, chunk);
    const Column *filter = call->plan->has_filter ? chunk->columns[call->plan->filter] : NULL;
    size_t count = 0;
    for (size_t row = 0; row < chunk->rows; row++) {
        bool passes = !filter || (!column_is_null(filter, row) && COLUMN_VALUES(bool, filter)[row]);
        rows[count] = row;
        count += passes & !(nulls && nulls[row]);
    }
    return count;
}

void group_call_update(const GroupCall *call, Group *const *groups, AccumulatorInput input) {
    input.groups = (char *const *)groups;
    input.offset = call->offset;
    call->accumulator->update(call->accumulator, &input);
}

void group_call_reset(const GroupCall *call, Group *group) {
    if (call->accumulator->has_tail) buf_fini(group_at(group, call->offset));
    memset(group_at(group, call->offset), 0, call->accumulator->state_bytes);
}

void groups_update(const GroupLayout *layout, const Chunk *chunk, Group *const *groups) {
    RowIndex all[CHUNK_ROWS_MAX], some[CHUNK_ROWS_MAX];
    const Weight *weights = chunk_weights(chunk);
    for (size_t row = 0; row < chunk->rows; row++) {
        groups[row]->rows += weights ? weights[row] : 1;
        all[row] = row;
    }
    VEC_EACH (call, &layout->calls) {
        if (call->is_distinct || call->is_rebuilt) continue;
        AUTO(chunk_unref)
        Chunk *arguments = chunk_project(chunk, PB_COLUMNS(call->plan, arguments));
        AccumulatorInput input = {all, chunk->rows, arguments->columns, weights};
        if (call->plan->has_filter || first_argument_nulls(call, chunk)) {
            input.rows = some;
            input.count = group_call_select(call, chunk, some);
        }
        group_call_update(call, groups, input);
    }
}

Error *groups_merge(const GroupLayout *layout, const Chunk *chunk, Group *const *groups) {
    const Str *saved = COLUMN_VALUES(Str, chunk->columns[chunk->width - 1]);
    AUTO(mem_free) Group *other = mem_alloc(layout->bytes);
    for (size_t row = 0; row < chunk->rows; row++) {
        TRY(group_view(layout, saved[row], other));
        groups[row]->rows += other->rows;
        VEC_EACH (call, &layout->calls)
            call->accumulator->merge(call->accumulator, group_at(groups[row], call->offset),
                                     group_at(other, call->offset));
    }
    return NULL;
}

void groups_decode(const GroupLayout *layout, const StateTable *table, Group *const *groups,
                   size_t count, Column **out) {
    Str keys[CHUNK_ROWS_MAX];
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) __builtin_prefetch(groups[i + PREFETCH_DISTANCE]);
        keys[i] = state_table_key(table, &groups[i]->entry);
    }
    keys_decode(keys, count, layout->key, out);
    for (size_t c = 0; c < layout->key.width; c++)
        for (size_t i = 0; layout->spellings[c] && i < count; i++)
            memcpy(column_at(out[c], i), group_at(groups[i], layout->spellings[c]),
                   out[c]->type->width);
}

/* Runs the statement with the `tail` of each call that has one. */
#define EACH_TAIL(layout, group, ...)                                                              \
    for (size_t call_ = 0; (layout)->has_tails && call_ < (layout)->calls.count; call_++) {        \
        if (!(layout)->calls.items[call_].accumulator->has_tail) continue;                         \
        Buf *tail = group_at(group, (layout)->calls.items[call_].offset);                          \
        __VA_ARGS__;                                                                               \
    }

size_t group_saved_bytes(const GroupLayout *layout, const Group *group) {
    size_t bytes = layout->bytes - SAVED_FROM;
    EACH_TAIL(layout, group, bytes += tail->length)
    return bytes;
}

/* The bytes of the tails follow the rest. In its own place, a tail keeps only its length. */
void group_save(const GroupLayout *layout, const Group *group, char *to) {
    const char *from = group_at(group, SAVED_FROM);
    char *end = mempcpy(to, from, layout->bytes - SAVED_FROM);
    EACH_TAIL(layout, group, {
        memcpy(to + ((const char *)tail - from), &(Buf){.length = tail->length}, sizeof(Buf));
        if (tail->length) end = mempcpy(end, tail->data, tail->length);
    })
}

Error *group_view(const GroupLayout *layout, Str saved, Group *out) {
    size_t fixed_bytes = layout->bytes - SAVED_FROM;
    if (LIKELY(saved.length >= fixed_bytes)) {
        memcpy(group_at(out, SAVED_FROM), saved.data, fixed_bytes);
        Reader tails = {str_skip(saved, fixed_bytes)};
        EACH_TAIL(layout, out, tail->data = (char *)read_bytes(&tails, tail->length).data)
        if (LIKELY(!tails.overrun && !tails.rest.length)) return NULL;
    }
    memset(group_at(out, SAVED_FROM), 0, fixed_bytes);
    return error_new(SQLSTATE_DATA_CORRUPTED, "the state of an aggregate has the wrong size");
}

Error *group_load(const GroupLayout *layout, Str saved, Group *out) {
    TRY(group_view(layout, saved, out));
    EACH_TAIL(layout, out, {
        Buf borrowed = TAKE(*tail);
        buf_append_str(tail, buf_str(&borrowed));
    })
    return NULL;
}

void group_release(const GroupLayout *layout, Group *group) {
    EACH_TAIL(layout, group, buf_fini(tail))
}

void groups_in_scratch(const GroupLayout *layout, Buf *scratch, size_t count, Group **groups) {
    scratch->length = 0;
    char *memory = memset(buf_extend(scratch, count * layout->bytes), 0, count * layout->bytes);
    for (size_t i = 0; i < count; i++) groups[i] = (Group *)(memory + i * layout->bytes);
}
