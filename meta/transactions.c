/* Commits epochs, bases and generations to the meta store, and orders the sweeps that follow. */
#include "meta/shards.h"
#include "meta/state.h"

/* --- Committing epochs --- */

static void answer_waiters(Meta *meta, OpenEpoch *epoch) {
    casualties_add(&meta->of_sources, &epoch->of_sources);
    Pb__Casualties of_sources = meta->of_sources;
    VEC_EACH (waiter, &epoch->waiters) {
        const Pb__Envelope *request = waiter->request->envelope;
        if (request->body_case == PB__ENVELOPE__BODY_FLUSH && request->flush->sources) {
            waiter->casualties = of_sources;
            pb__casualties__init(&meta->of_sources);
        }
        meta_answer(meta, waiter->request, ENVELOPE(casualties, CASUALTIES, &waiter->casualties));
    }
    epoch->waiters.count = 0;
}

/* Makes the first so many open epochs the committed version. */
static void publish(Meta *meta, size_t count) {
    if (!count) return;
    meta->committed = meta->epochs.items[count - 1].epoch;
    if (meta->phase == PHASE_RUNNING) meta->is_readable = true;
    snapshots_announce(meta);
    while (count--) {
        OpenEpoch *epoch = &meta->epochs.items[0];
        if (epoch->deltas.count) {
            meta->last_change = epoch->epoch;
            meta->failures = 0;
        }
        answer_waiters(meta, epoch);
        barriers_remove_first(meta, NULL);
    }
}

void transactions_skip_idle(Meta *meta) {
    if (meta->phase != PHASE_RUNNING || meta->transaction.is_running) return;
    size_t idle = 0;
    for (size_t finished = barriers_finished(meta); idle < finished; idle++) {
        const OpenEpoch *epoch = &meta->epochs.items[idle];
        if (epoch->deltas.count || epoch->raised.count || epoch->ends_ddl) break;
    }
    publish(meta, idle);
}

/* --- Writing --- */

static ShardEditor begin(Meta *meta) {
    CHECK(!meta->transaction.is_running);
    MetaChanges *changes = &meta->transaction.changes;
    Pb__MetaState *state = pb_copy(&changes->arena, meta->records.state);
    state->generation = meta->generation;
    state->epoch = meta->committed;
    state->history_horizon = snapshots_horizon(meta);
    state->next_relation = meta->next_relation;
    return (ShardEditor){state, &meta->placement, changes};
}

static void launch(Meta *meta, const ShardEditor *editor) {
    editor->state->ceiling = snapshots_next_ceiling(meta);
    changes_put_state(editor->changes, editor->state);
    meta->transaction.is_running = true;
    meta->wants_write = false;
    meta->host.transact(meta->host.owner, editor->changes->list.items, editor->changes->list.count);
}

static void write_ddl(Meta *meta, const ShardEditor *editor, Epoch epoch) {
    ddl_write(meta, epoch, editor->state, editor->changes);
    meta->transaction.has_ddl = true;
}

void transactions_store_generation(Meta *meta, bool with_ddl) {
    ShardEditor editor = begin(meta);
    shards_split_by_node(&editor);
    editor.state->nodes = ARENA_ARRAY(&editor.changes->arena, NodeId, meta->nodes.count);
    editor.state->n_nodes = 0;
    VEC_EACH (node, &meta->nodes) editor.state->nodes[editor.state->n_nodes++] = node->id;
    editor.state->drained = meta->drained.items;
    editor.state->n_drained = meta->drained.count;
    if (with_ddl) write_ddl(meta, &editor, meta_time(meta));
    // A creation that failed may have left some.
    const Pb__Version *version = records_version(&meta->records, 0, &editor.changes->arena);
    for (size_t i = 0; i < version->n_watermarks; i++)
        if (!ddl_is_live(meta, table_relation(version->watermarks[i]->id)))
            changes_delete_watermark(editor.changes, version->watermarks[i]->id);
    launch(meta, &editor);
}

static void write_epoch(Meta *meta, const ShardEditor *editor, const OpenEpoch *epoch) {
    editor->state->epoch = epoch->epoch;
    VEC_EACH (delta, &epoch->deltas) shards_add_delta(editor, delta);
    VEC_EACH (mark, &epoch->raised) changes_put_watermark(editor->changes, mark);
    VEC_EACH (id, &epoch->forgotten) changes_delete_watermark(editor->changes, *id);
    if (epoch->ends_ddl) write_ddl(meta, editor, epoch->epoch);
}

static void write_what_is_ready(Meta *meta) {
    size_t epochs = barriers_finished(meta);
    bool has_base = meta->phase == PHASE_RUNNING && queue_length(&meta->bases);
    if (!epochs && !has_base && !meta->wants_write) return;

    ShardEditor editor = begin(meta);
    meta->transaction.epochs = epochs;
    for (size_t i = 0; i < epochs; i++) write_epoch(meta, &editor, &meta->epochs.items[i]);
    meta->transaction.has_base = has_base;
    if (has_base) {
        const Message *base = queue_first(&meta->bases);
        shards_set_base(&editor, base->from.node, base->envelope->base_stored);
    }
    launch(meta, &editor);
}

/* --- Garbage --- */

static Pb__Version *copy_version(const Meta *meta, Sweep *sweep) {
    AUTO(arena_fini) Arena scratch = {0};
    return pb_copy(&sweep->arena, records_version(&meta->records, meta->committed, &scratch));
}

static void sweep_orphans(Meta *meta) {
    Sweep *sweep = NEW(Sweep);
    sweep->kept = copy_version(meta, sweep);
    sweep->generation = meta->records.state->generation;
    sweep->modified_by_us = meta->host.wall_us(meta->host.owner) -
                            meta_param(meta, PARAM_MIN_SST_RETENTION_TIME_SEC) * 1000000;
    meta->listing_us = meta_steady_us(meta);
    meta->host.sweep(meta->host.owner, sweep);
}

/* Returns when the next is due. */
static int64_t run_chores(Meta *meta) {
    int64_t now_us = meta_steady_us(meta);
    int64_t vacuum_interval_us = meta_param(meta, PARAM_VACUUM_INTERVAL_SEC) * 1000000;
    if (now_us >= meta->vacuum_us + vacuum_interval_us) {
        meta->vacuum_us = now_us;
        // Nodes drop history only behind a stored horizon. Any transaction stores it.
        int64_t stored = meta->records.state->history_horizon;
        if (stored < meta->last_change && stored < snapshots_horizon(meta))
            meta->wants_write = true;
    }
    int64_t listing_interval_us = meta_param(meta, PARAM_FULL_GC_INTERVAL_SEC) * 1000000;
    bool relists = now_us >= meta->relisting_us;
    if (relists) meta->relisting_us = INT64_MAX;
    if (relists || now_us >= meta->listing_us + listing_interval_us) sweep_orphans(meta);

    int64_t due_us =
        MIN(meta->vacuum_us + vacuum_interval_us, meta->listing_us + listing_interval_us);
    return MIN(due_us, meta->relisting_us);
}

int64_t transactions_step(Meta *meta) {
    // After a failure the store may hold another version than the records, so nothing is swept.
    if ((meta->phase != PHASE_RUNNING && meta->phase != PHASE_PAUSED) || meta->store_is_down)
        return INT64_MAX;
    int64_t due_us = run_chores(meta);
    if (!meta->transaction.is_running) write_what_is_ready(meta);
    return due_us;
}

/* --- Outcomes --- */

static void succeed(Meta *meta) {
    const Transaction *transaction = &meta->transaction;
    uint64_t generation_before = meta->records.state->generation;
    Sweep *sweep = transaction->has_base ? NEW(Sweep) : NULL;
    if (sweep) sweep->superseded = copy_version(meta, sweep);
    VEC_EACH (change, &transaction->changes.list) CHECK(!records_apply(&meta->records, change));

    publish(meta, transaction->epochs);
    if (transaction->has_ddl) ddl_end(meta, NULL);
    if (sweep) {
        message_free(queue_pop(&meta->bases));
        sweep->kept = copy_version(meta, sweep);
        meta->host.sweep(meta->host.owner, sweep);
    }
    if (meta->records.state->generation != generation_before) {
        sweep_orphans(meta);
        meta->relisting_us =
            meta->listing_us + (meta_param(meta, PARAM_MIN_SST_RETENTION_TIME_SEC) + 1) * 1000000;
    }
}

/* Returns the error for those who were not part of the transaction. */
static Error *fail(Meta *meta, Error *error) {
    for (size_t i = 0; i < meta->transaction.epochs; i++) barriers_remove_first(meta, error);
    if (meta->transaction.has_ddl) ddl_end(meta, error);
    if (!error_is(error, SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN)) return error;
    Error *certain = error_new(SQLSTATE_IO_ERROR, "%s", error->message);
    error_free(error);
    return certain;
}

void meta_transaction_done(Meta *meta, Error *error) {
    CHECK(meta->transaction.is_running);
    if (error)
        error = fail(meta, error);
    else
        succeed(meta);
    changes_fini(&meta->transaction.changes);
    meta->transaction = (Transaction){0};
    meta->wants_write = false; // whoever still needs one asks again
    recovery_transaction_done(meta, error);
}
