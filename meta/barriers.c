/* Sends barriers, and gathers what the nodes report about each epoch. */
#include "meta/state.h"

void waiters_end(Meta *meta, WaiterVec *waiters, const Error *error) {
    VEC_EACH (waiter, waiters) {
        if (error)
            meta_refuse(meta, waiter->request, error);
        else
            message_free(waiter->request);
    }
    vec_fini(waiters);
}

void barriers_remove_first(Meta *meta, const Error *error) {
    OpenEpoch *epoch = &meta->epochs.items[0];
    waiters_end(meta, &epoch->waiters, error);
    vec_fini(&epoch->deltas);
    vec_fini(&epoch->raised);
    vec_fini(&epoch->forgotten);
    vec_remove(&meta->epochs, 0);
}

static const Pb__CommitRequest *commit_of(const Message *request) {
    const Pb__Envelope *envelope = request->envelope;
    return envelope->body_case == PB__ENVELOPE__BODY_COMMIT ? envelope->commit : NULL;
}

/* Refuses a commit whose staged rows are gone. */
static bool admit(Meta *meta, Message *request) {
    const Pb__CommitRequest *commit = commit_of(request);
    if (!commit) return true;
    const char *reason = NULL;
    for (size_t i = 0; i < commit->n_tables; i++) {
        if (ddl_is_altered(meta, commit->tables[i], commit->catalog_version))
            reason = "its table was altered";
        if (!ddl_is_live(meta, commit->tables[i])) reason = "its table was dropped";
    }
    if (request->envelope->generation != meta->generation || meta->phase == PHASE_DOWN)
        reason = "the server had to recover";
    if (!frontends_has_writer(meta, request->from.node, commit->write->owner))
        reason = "its frontend lost a connection";
    if (!reason) return true;
    AUTO(error_free)
    Error *error =
        error_new(SQLSTATE_SERIALIZATION_FAILURE, "could not commit the write: %s", reason);
    meta_refuse(meta, request, error);
    return false;
}

void barriers_enqueue(Meta *meta, Message *request) {
    if (admit(meta, request)) vec_push(&meta->queued, (Waiter){request, PB__CASUALTIES__INIT});
}

/* --- Sending --- */

static void release_queued(Meta *meta, OpenEpoch *epoch, Pb__Barrier *barrier, Arena *arena) {
    barrier->commits = ARENA_ARRAY(arena, Pb__CommitRequest *, meta->queued.count);
    VEC_EACH (waiter, &meta->queued) {
        if (!admit(meta, waiter->request)) continue;
        vec_push(&epoch->waiters, *waiter);
        const Pb__CommitRequest *commit = commit_of(waiter->request);
        if (!commit) continue;
        shared_watermarks_raise(meta, epoch, commit->watermarks, commit->n_watermarks);
        Pb__CommitRequest *released = arena_copy(arena, commit, sizeof *commit);
        released->n_watermarks = 0;
        barrier->commits[barrier->n_commits++] = released;
    }
    meta->queued.count = 0;
}

static void send_barrier(Meta *meta) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__Barrier barrier = PB__BARRIER__INIT;
    barrier.starts_generation = !meta->stamped;
    barrier.epoch = meta->stamped = meta_stamp(meta);
    OpenEpoch epoch = {barrier.epoch, .of_sources = PB__CASUALTIES__INIT};
    if (!barrier.starts_generation) {
        // First, so that no commit is released into a table that this barrier drops.
        epoch.ends_ddl = ddl_join_barrier(meta, &barrier, &arena);
        if (barrier.n_drop_relations) watermarks_forget_dropped(meta, &epoch);
        release_queued(meta, &epoch, &barrier, &arena);
    }
    barrier.n_lost_writers = TAKE(meta->lost_writers.count);
    barrier.lost_writers = meta->lost_writers.items;
    watermarks_send(meta, &barrier, &arena);
    barrier.keeps_history =
        meta_param(meta, PARAM_TIME_TRAVEL_RETENTION_MS) > 0 || ddl_turns_history_on(meta);
    vec_push(&meta->epochs, epoch);
    meta->barrier_us = meta_steady_us(meta);
    meta_broadcast(meta, ENVELOPE(barrier, BARRIER, &barrier));
}

static bool is_collected(const Meta *meta, Epoch epoch) {
    VEC_EACH (node, &meta->nodes) {
        if (node->collected < epoch) return false;
    }
    return true;
}

int64_t barriers_step(Meta *meta) {
    if (meta->phase != PHASE_RUNNING || !is_collected(meta, meta->stamped) ||
        meta->epochs.count >= EPOCHS_UNCOMMITTED_MAX)
        return INT64_MAX;
    if (meta->wants_rescaling && !(meta->ddl.request && meta->ddl.barriers_left)) return INT64_MAX;
    int64_t due_us = meta->barrier_us + meta_param(meta, PARAM_BARRIER_INTERVAL_MS) * 1000;
    bool is_awaited = !meta->stamped || (ddl_begin(meta) && meta->ddl.barriers_left) ||
                      meta->queued.count || meta->wanted > meta->stamped ||
                      meta->lost_writers.count;
    if (!is_awaited && meta_steady_us(meta) < due_us) return due_us;
    send_barrier(meta);
    return INT64_MAX;
}

/* --- Reports --- */

static OpenEpoch *find_epoch(Meta *meta, Epoch epoch) {
    VEC_EACH (open, &meta->epochs) {
        if (open->epoch == epoch) return open;
    }
    return NULL;
}

static void add_write_casualties(Waiter *waiter, const Pb__BarrierCollected *collected) {
    const Pb__CommitRequest *commit = commit_of(waiter->request);
    if (!commit) return;
    casualties_add(&waiter->casualties, collected->of_tables);
    for (size_t i = 0; i < collected->n_writes; i++) {
        const Pb__WriteReport *report = collected->writes[i];
        if (report->write->owner == commit->write->owner &&
            report->write->number == commit->write->number)
            casualties_add(&waiter->casualties, report->casualties);
    }
}

/* The sources' watermarks have risen, and only the next barrier takes them through the jobs. */
static void follow_up_flushes(Meta *meta, OpenEpoch *epoch) {
    for (size_t i = epoch->waiters.count; i--;) {
        Waiter waiter = epoch->waiters.items[i];
        if (commit_of(waiter.request) || !waiter.request->envelope->flush->sources ||
            waiter.is_followed_up)
            continue;
        waiter.is_followed_up = true;
        vec_push(&meta->queued, waiter);
        vec_remove(&epoch->waiters, i);
    }
}

void barriers_collected(Meta *meta, ComputeNode *node, const Pb__BarrierCollected *collected) {
    OpenEpoch *epoch = find_epoch(meta, collected->epoch);
    if (!epoch || collected->epoch <= node->collected) return;
    node->collected = collected->epoch;
    VEC_EACH (waiter, &epoch->waiters) add_write_casualties(waiter, collected);
    if (meta->ddl.request && (meta->ddl.barriers_left || epoch->ends_ddl))
        casualties_add(&meta->ddl.casualties, collected->of_tables);
    casualties_add(&epoch->of_sources, collected->of_sources);
    shared_watermarks_raise(meta, epoch, collected->watermarks, collected->n_watermarks);
    if (meta->unsent.count && is_collected(meta, epoch->epoch)) follow_up_flushes(meta, epoch);
}

void barriers_stored(Meta *meta, ComputeNode *node, const Pb__EpochStored *stored) {
    OpenEpoch *epoch = find_epoch(meta, stored->epoch);
    if (!epoch || stored->epoch <= node->stored) return;
    node->stored = stored->epoch;
    if (!stored->delta) return;
    Pb__DeltaRange delta = *stored->delta;
    delta.base.n_unknown_fields = 0; // they would be freed with the message
    vec_push(&epoch->deltas, delta);
}

size_t barriers_finished(const Meta *meta) {
    Epoch through = INT64_MAX;
    VEC_EACH (node, &meta->nodes) {
        through = MIN(through, node->collected);
        through = MIN(through, node->stored);
    }
    size_t count = 0;
    while (count < meta->epochs.count && meta->epochs.items[count].epoch <= through) count++;
    return count;
}
