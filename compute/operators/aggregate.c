/* The WHOLE and FINAL phases of an aggregate.
 *
 * Results are not kept. When a group first changes in an epoch, its saved form is set aside; the
 * row to retract is worked out from that, and so is the row that was given out. */
#include "common/hash.h"
#include "compute/operators/aggregate_values.h"
#include "compute/state/open_windows.h"

typedef struct GroupWatermark {
    int64_t received, passed;
} GroupWatermark;

typedef struct Aggregate {
    Operator base;
    const Pb__Aggregate *plan;
    GroupLayout layout;
    StateTable groups;
    CallSets sets;
    Keys keys;
    Buf scratch;

    /* In a job, unless it emits on close: groups as they were at the last barrier. Each group has,
     * at `former_offset`, the position of its own here, from 1, or 0 if it had no row. */
    Buf former;
    size_t former_offset;

    /* In a job with a window: each group has a WindowLink at `link_offset`. */
    OpenWindows windows;
    IndexVec window_columns; // the group columns that `windows` knows
    size_t link_offset;
    GroupWatermark *watermarks; // for each group column

    bool is_at_barrier;
    size_t unvisited; // changed groups that the barrier, or the end of a query, has not come to yet
} Aggregate;

static size_t *former_at(const Aggregate *aggregate, const Group *group) {
    return group_at(group, aggregate->former_offset);
}

static WindowLink *link_of(const Aggregate *aggregate, const Group *group) {
    return group_at(group, aggregate->link_offset);
}

static bool emits_on_close(const Aggregate *aggregate) {
    return aggregate->link_offset && aggregate->plan->emit_on_close;
}

static bool has_row(const Aggregate *aggregate, const Group *group) {
    return group->rows > 0 || !aggregate->plan->n_group;
}

/* --- State --- */

static void save_group(void *owner, const StateEntry *entry, Buf *out) {
    const GroupLayout *layout = &((Aggregate *)owner)->layout;
    const Group *group = (const Group *)entry;
    group_save(layout, group, buf_extend(out, group_saved_bytes(layout, group)));
}

static Error *load_group(void *owner, StateEntry *entry, Str saved) {
    return group_load(&((Aggregate *)owner)->layout, saved, (Group *)entry);
}

static void release_group(void *owner, StateEntry *entry) {
    Aggregate *aggregate = owner;
    group_release(&aggregate->layout, (Group *)entry);
    call_sets_orphan(&aggregate->sets, (Group *)entry);
}

/* `keys` has the group columns, with a row for each group. */
static void open_groups(Aggregate *aggregate, const Chunk *keys, Group *const *groups,
                        size_t count) {
    ColumnList columns = {aggregate->window_columns.items, aggregate->window_columns.count};
    AUTO(chunk_unref) Chunk *times = chunk_project(keys, columns);
    for (size_t i = 0; i < count; i++)
        open_windows_add(&aggregate->windows, link_of(aggregate, groups[i]), times->columns, i);
}

static void reopen_windows(Aggregate *aggregate) {
    for (size_t cursor = 0;;) {
        Group *groups[CHUNK_ROWS_MAX];
        size_t count = 0;
        for (; count < CHUNK_ROWS_MAX; count++) {
            groups[count] = (Group *)state_table_next(&aggregate->groups, &cursor);
            if (!groups[count]) break;
        }
        if (!count) return;
        AUTO(chunk_unref) Chunk *keys = chunk_new(aggregate->layout.key.width, count);
        groups_decode(&aggregate->layout, &aggregate->groups, groups, count, keys->columns);
        open_groups(aggregate, keys, groups, count);
    }
}

/* Groups that wait for their window hold back the watermark of any group column, so the least value
 * of each must be known. */
static void plan_windows(Aggregate *aggregate) {
    Arena *arena = aggregate->base.arena;
    Schema key = aggregate->layout.key;
    arena_push(arena, &aggregate->window_columns, aggregate->plan->window);
    for (size_t c = 0; aggregate->plan->emit_on_close && c < key.width; c++)
        if (c != aggregate->plan->window && key.types[c]->representation == REPRESENT_INTEGER)
            arena_push(arena, &aggregate->window_columns, c);
    open_windows_init(&aggregate->windows, aggregate->window_columns.count);
}

static Error *aggregate_open(Operator *op) {
    Aggregate *aggregate = (Aggregate *)op;
    const Pb__Aggregate *plan = aggregate->plan = op->plan->aggregate;
    TRY(group_layout_init(&aggregate->layout, op));
    aggregate->watermarks = ARENA_ARRAY(op->arena, GroupWatermark, plan->n_group);
    for (size_t c = 0; c < plan->n_group; c++)
        aggregate->watermarks[c] = (GroupWatermark){WATERMARK_NONE, WATERMARK_NONE};

    size_t bytes = aggregate->layout.bytes;
    if (op->flow->is_job && plan->has_window) {
        aggregate->link_offset = bytes;
        bytes += sizeof(WindowLink);
        plan_windows(aggregate);
    }
    if (op->flow->is_job && !emits_on_close(aggregate)) {
        aggregate->former_offset = bytes;
        bytes += sizeof(size_t);
    }
    call_sets_plan(&aggregate->sets, op, &aggregate->layout, aggregate->link_offset, &bytes);

    bool owns_memory = aggregate->layout.has_tails || aggregate->sets.count;
    StateCodec codec = {save_group, load_group, owns_memory ? release_group : NULL};
    state_table_init(&aggregate->groups, op, 0, bytes, codec, aggregate);
    TRY(state_table_load(&aggregate->groups));
    if (aggregate->link_offset) reopen_windows(aggregate);
    return call_sets_open(&aggregate->sets, op, &aggregate->groups);
}

static Error *aggregate_checkpoint(Operator *op, const Barrier *barrier) {
    Aggregate *aggregate = (Aggregate *)op;
    state_table_checkpoint(&aggregate->groups, barrier);
    call_sets_checkpoint(&aggregate->sets, barrier);
    buf_fini(&aggregate->former);
    aggregate->is_at_barrier = false;
    return NULL;
}

static void aggregate_close(Operator *op) {
    Aggregate *aggregate = (Aggregate *)op;
    state_table_fini(&aggregate->groups);
    call_sets_fini(&aggregate->sets);
    open_windows_fini(&aggregate->windows);
    keys_fini(&aggregate->keys);
    buf_fini(&aggregate->scratch);
    buf_fini(&aggregate->former);
}

/* --- Input --- */

static void set_aside(Aggregate *aggregate, Group *group) {
    *former_at(aggregate, group) = 0;
    if (!group->entry.is_stored || !has_row(aggregate, group)) return;
    *former_at(aggregate, group) = aggregate->former.length + 1;
    BUF_PUT(size_t, &aggregate->former, group_saved_bytes(&aggregate->layout, group));
    save_group(aggregate, &group->entry, &aggregate->former);
}

/* Sets the vnodes of the groups of these rows, whose keys are still in `aggregate->keys`. */
static void place_groups(Aggregate *aggregate, Chunk *chunk, const RowIndex *rows, size_t count,
                         Group *const *groups) {
    const Pb__Aggregate *plan = aggregate->plan;
    if (!plan->n_distribution) return;
    if (plan->n_distribution == plan->n_group &&
        memcmp(plan->distribution, plan->group, plan->n_group * sizeof *plan->group) == 0) {
        for (size_t i = 0; i < count; i++)
            groups[i]->entry.vnode = vnode_of_hash(aggregate->keys.hashes[rows[i]]);
        return;
    }
    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, PB_COLUMNS(plan, distribution));
    AUTO(chunk_unref) Chunk *listed = chunk_select(narrow, rows, count);
    Vnode vnodes[CHUNK_ROWS_MAX];
    chunk_vnodes(listed, columns_all(listed->width), &aggregate->keys, vnodes);
    for (size_t i = 0; i < count; i++) groups[i]->entry.vnode = vnodes[i];
}

/* The groups of these rows are about to change for the first time in this epoch. */
static void begin_changes(Aggregate *aggregate, Chunk *chunk, Group *const *groups, RowIndex *rows,
                          size_t count) {
    Group *created[CHUNK_ROWS_MAX];
    size_t created_count = 0;
    for (size_t i = 0; i < count; i++) {
        Group *group = groups[rows[i]];
        if (aggregate->former_offset) set_aside(aggregate, group);
        if (group->entry.is_stored) continue;
        created[created_count] = group;
        rows[created_count++] = rows[i];
    }
    if (!created_count) return;
    place_groups(aggregate, chunk, rows, created_count, created);
    if (!aggregate->link_offset) return;
    AUTO(chunk_unref) Chunk *narrow = chunk_project(chunk, aggregate->layout.columns);
    AUTO(chunk_unref) Chunk *keys = chunk_select(narrow, rows, created_count);
    open_groups(aggregate, keys, created, created_count);
}

/* A group without a window would wait for ever. */
static Chunk *rows_that_can_come_out(const Aggregate *aggregate, Chunk *chunk) {
    if (!emits_on_close(aggregate)) return chunk_ref(chunk);
    const bool *nulls = chunk->columns[aggregate->plan->group[aggregate->plan->window]]->nulls;
    if (!nulls) return chunk_ref(chunk);
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t row = 0; row < chunk->rows; row++)
        if (!nulls[row]) rows[count++] = row;
    return chunk_select(chunk, rows, count);
}

static Error *aggregate_on_chunk(Operator *op, UNUSED int port, Chunk *input) {
    Aggregate *aggregate = (Aggregate *)op;
    AUTO(chunk_unref) Chunk *chunk = rows_that_can_come_out(aggregate, input);
    if (!chunk->rows) return NULL;
    Group *groups[CHUNK_ROWS_MAX];
    RowIndex first_rows[CHUNK_ROWS_MAX];
    size_t count = groups_find(&aggregate->layout, &aggregate->groups, chunk, &aggregate->keys,
                               groups, first_rows);
    if (op->flow->is_job) begin_changes(aggregate, chunk, groups, first_rows, count);
    if (aggregate->plan->phase == PB__AGGREGATE__PHASE__FINAL)
        return groups_merge(&aggregate->layout, chunk, groups);
    groups_update(&aggregate->layout, chunk, groups);
    call_sets_update(&aggregate->sets, chunk, groups);
    return NULL;
}

static Error *aggregate_on_watermark(Operator *op, UNUSED int port, Watermark mark) {
    Aggregate *aggregate = (Aggregate *)op;
    for (size_t c = 0; c < aggregate->plan->n_group; c++)
        if (aggregate->plan->group[c] == mark.column)
            aggregate->watermarks[c].received = mark.value;
    return NULL;
}

static void begin_visit(Aggregate *aggregate) {
    const FlowContext *flow = aggregate->base.flow;
    // Any sooner, and a temporal join would look the row up in a side that is not loaded yet.
    bool may_start = !flow->is_new || flow->stage >= JOB_LOADED;
    bool has_single_row = may_start && !aggregate->plan->n_group && vnode_set_has(&flow->vnodes, 0);
    if (has_single_row && !aggregate->groups.entries.count)
        state_table_write(&aggregate->groups, STR(""), hash_bytes(STR("")), 0);
    aggregate->unvisited = aggregate->groups.changed.count;
}

static Error *aggregate_on_barrier(Operator *op, UNUSED const Barrier *barrier) {
    Aggregate *aggregate = (Aggregate *)op;
    aggregate->is_at_barrier = true;
    // Such groups neither come out at a barrier nor become empty.
    if (!emits_on_close(aggregate) || !aggregate->plan->append_only) begin_visit(aggregate);
    return NULL;
}

static Error *aggregate_on_end(Operator *op, UNUSED int port) {
    begin_visit((Aggregate *)op);
    return NULL;
}

/* --- Output --- */

/* Fills in the results behind the group columns. One that fails is NULL if `eval` takes failures.
 */
static Error *finish_groups(const Aggregate *aggregate, const EvalContext *eval,
                            Group *const *groups, Chunk *out) {
    size_t c = aggregate->layout.key.width;
    VEC_EACH (call, &aggregate->layout.calls) {
        Column *column = out->columns[c] = column_new(aggregate->base.schema.types[c], out->rows);
        for (size_t i = 0; i < out->rows; i++) {
            Error *error = call->accumulator->finish(call->accumulator,
                                                     group_at(groups[i], call->offset), column, i);
            if (LIKELY(!error)) continue;
            if (!eval->on_failure) return error;
            eval->on_failure(eval->owner, error);
            column_set(column, i, NULL);
        }
        c++;
    }
    return NULL;
}

static void ignore_failure(UNUSED void *owner, Error *error) {
    error_free(error);
}

/* The rows that these groups had at the last barrier, with the group columns of `present`. */
static Error *former_rows(Aggregate *aggregate, Group *const *groups, const Chunk *present,
                          Chunk *out) {
    Group *former[CHUNK_ROWS_MAX];
    groups_in_scratch(&aggregate->layout, &aggregate->scratch, out->rows, former);
    for (size_t i = 0; i < out->rows; i++) {
        size_t at = *former_at(aggregate, groups[i]);
        if (!at) continue;
        const char *sized = aggregate->former.data + at - 1;
        Str saved = {sized + sizeof(size_t), LOAD(size_t, sized)};
        TRY(group_view(&aggregate->layout, saved, former[i]));
    }
    for (size_t c = 0; c < aggregate->layout.key.width; c++)
        out->columns[c] = column_ref(present->columns[c]);
    // Any failure was reported when the row went out.
    return finish_groups(aggregate, &(EvalContext){.on_failure = ignore_failure}, former, out);
}

static bool same_results(const Aggregate *aggregate, const Chunk *a, const Chunk *b, size_t row) {
    for (size_t c = aggregate->layout.key.width; c < a->width; c++) {
        const Type *type = a->columns[c]->type;
        const void *x = column_get(a->columns[c], row), *y = column_get(b->columns[c], row);
        bool same = !x || !y ? x == y
                    : type->representation == REPRESENT_BYTES
                        ? str_equal(*(const Str *)x, *(const Str *)y)
                        : memcmp(x, y, type->width) == 0;
        if (!same) return false;
    }
    return true;
}

/* Gives out the groups' rows, in place of any that they had at the last barrier. */
static Error *emit_groups(Aggregate *aggregate, Group *const *groups, size_t count) {
    if (!count) return NULL;
    Operator *op = &aggregate->base;
    AUTO(chunk_unref) Chunk *present = chunk_new(op->schema.width, count);
    AUTO(chunk_unref) Chunk *former = chunk_new(op->schema.width, count);
    groups_decode(&aggregate->layout, &aggregate->groups, groups, count, present->columns);
    call_sets_rebuild(&aggregate->sets, groups, count);
    TRY(finish_groups(aggregate, &op->flow->eval, groups, present));
    bool may_retract = aggregate->former.length;
    if (may_retract) TRY(former_rows(aggregate, groups, present, former));

    RowIndex inserted[CHUNK_ROWS_MAX], retracted[CHUNK_ROWS_MAX];
    size_t inserted_count = 0, retracted_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool had = may_retract && *former_at(aggregate, groups[i]);
        bool has = has_row(aggregate, groups[i]);
        if (had && has && same_results(aggregate, former, present, i)) continue;
        if (had) retracted[retracted_count++] = i;
        if (has) inserted[inserted_count++] = i;
    }
    if (retracted_count) {
        former->weights = column_repeat(&type_bigint, &(Weight){-1}, count);
        operator_emit(op, chunk_select(former, retracted, retracted_count));
    }
    if (inserted_count) operator_emit(op, chunk_select(present, inserted, inserted_count));
    return NULL;
}

/* Each of the next three does a slice of work, and sets `*count` to its size. */

static Error *close_groups(Aggregate *aggregate, size_t *count) {
    WindowLink *links[CHUNK_ROWS_MAX];
    *count = open_windows_take_closed(&aggregate->windows,
                                      aggregate->watermarks[aggregate->plan->window].received,
                                      links, CHUNK_ROWS_MAX);
    Group *closed[CHUNK_ROWS_MAX], *pending[CHUNK_ROWS_MAX];
    size_t pending_count = 0;
    for (size_t i = 0; i < *count; i++) {
        closed[i] = (Group *)((char *)links[i] - aggregate->link_offset);
        if (emits_on_close(aggregate) || closed[i]->entry.changed_at)
            pending[pending_count++] = closed[i];
    }
    TRY(emit_groups(aggregate, pending, pending_count));
    for (size_t i = 0; i < *count; i++) state_table_remove(&aggregate->groups, &closed[i]->entry);
    return NULL;
}

/* Works from the end of the list, where removing a group does not disturb what is left to do. */
static Error *settle_groups(Aggregate *aggregate, size_t *count) {
    *count = MIN(aggregate->unvisited, CHUNK_ROWS_MAX);
    aggregate->unvisited -= *count;
    Group *groups[CHUNK_ROWS_MAX];
    size_t live = 0;
    for (size_t i = 0; i < *count; i++) {
        StateEntry *entry = aggregate->groups.changed.items[aggregate->unvisited + i];
        if (!entry->is_removed) groups[live++] = (Group *)entry;
    }
    if (!emits_on_close(aggregate)) TRY(emit_groups(aggregate, groups, live));
    for (size_t i = 0; i < live; i++) {
        if (groups[i]->rows || !aggregate->plan->n_group) continue;
        if (aggregate->link_offset)
            open_windows_remove(&aggregate->windows, link_of(aggregate, groups[i]));
        state_table_remove(&aggregate->groups, &groups[i]->entry);
    }
    return NULL;
}

static Error *do_slice(Aggregate *aggregate, size_t *count) {
    *count = call_sets_discard(&aggregate->sets, CHUNK_ROWS_MAX);
    if (!*count && aggregate->link_offset) TRY(close_groups(aggregate, count));
    if (!*count && aggregate->unvisited) TRY(settle_groups(aggregate, count));
    return NULL;
}

static void pass_watermark(Aggregate *aggregate, size_t column, int64_t limit) {
    GroupWatermark *mark = &aggregate->watermarks[column];
    int64_t value = MIN(mark->received, limit);
    if (value <= mark->passed) return;
    mark->passed = value;
    operator_emit_watermark(&aggregate->base, (Watermark){column, value});
}

/* Once all that is due has gone out. */
static void pass_watermarks(Aggregate *aggregate) {
    for (size_t i = 0; i < aggregate->window_columns.count; i++)
        pass_watermark(aggregate, aggregate->window_columns.items[i],
                       open_windows_least(&aggregate->windows, i));
    if (!aggregate->is_at_barrier || emits_on_close(aggregate)) return;
    for (size_t c = 0; c < aggregate->plan->n_group; c++) pass_watermark(aggregate, c, INT64_MAX);
}

static Error *aggregate_next_output(Operator *op, Output *out) {
    Aggregate *aggregate = (Aggregate *)op;
    for (size_t done = 0, count; done < CHUNK_ROWS_MAX; done += count) {
        TRY(do_slice(aggregate, &count));
        if (!count) pass_watermarks(aggregate);
        if (!count || queue_length(&op->emitted)) return NULL;
    }
    operator_yield(op, out);
    return NULL;
}

const OperatorKind aggregate_operator = {
    .name = "Aggregate",
    .size = sizeof(Aggregate),
    .open = aggregate_open,
    .on_chunk = aggregate_on_chunk,
    .on_watermark = aggregate_on_watermark,
    .on_barrier = aggregate_on_barrier,
    .checkpoint = aggregate_checkpoint,
    .on_end = aggregate_on_end,
    .next_output = aggregate_next_output,
    .close = aggregate_close,
};
