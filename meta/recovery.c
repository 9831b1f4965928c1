/* Generations: how one ends, and how the next one starts. */
#include "common/log.h"
#include "meta/state.h"

#include <inttypes.h>

enum { BACK_OFF_FIRST_US = 50000, BACK_OFF_DOUBLINGS_MAX = 6 };

static void enter(Meta *meta, Phase phase) {
    static const unsigned moves[] = {
        [PHASE_DOWN] = BIT(PHASE_STORING),
        [PHASE_STORING] = BIT(PHASE_RESTORING) | BIT(PHASE_STOPPING),
        [PHASE_RESTORING] = BIT(PHASE_PAUSED) | BIT(PHASE_STOPPING),
        [PHASE_PAUSED] = BIT(PHASE_RUNNING) | BIT(PHASE_STOPPING),
        [PHASE_RUNNING] = BIT(PHASE_STOPPING),
        [PHASE_STOPPING] = BIT(PHASE_DOWN) | BIT(PHASE_STOPPING),
    };
    CHECK(moves[meta->phase] & BIT(phase));
    meta->phase = phase;
}

static void back_off(Meta *meta) {
    meta->retry_us = meta_steady_us(meta);
    if (meta->failures)
        meta->retry_us += BACK_OFF_FIRST_US
                          << MIN(meta->failures - 1, (unsigned)BACK_OFF_DOUBLINGS_MAX);
}

/* --- Ending --- */

static void stop(Meta *meta, Error *cause) {
    error_free(meta->cause);
    meta->cause = cause;
    meta->is_readable = false;
    enter(meta, PHASE_STOPPING);
}

void recovery_fail(Meta *meta, Error *cause) {
    log_error("generation %" PRIu64 " has failed: %s", meta->generation, cause->message);
    meta->failures++;
    if (meta->phase == PHASE_RESTORING) snapshots_refuse_all(meta, cause);
    // Queries wait for the restoring, so the first attempt at it is made at once.
    if (meta->phase == PHASE_RUNNING)
        meta->retry_us = 0;
    else
        back_off(meta);
    stop(meta, cause);
}

void recovery_interrupt(Meta *meta, Error *cause) {
    meta->retry_us = 0;
    if (meta->phase == PHASE_DOWN || meta->phase == PHASE_STOPPING) {
        error_free(cause);
        return;
    }
    log_info("generation %" PRIu64 " ends: %s", meta->generation, cause->message);
    stop(meta, cause);
}

/* Drops all that belongs to the generation. */
static void abandon(Meta *meta) {
    while (meta->epochs.count) barriers_remove_first(meta, meta->cause);
    waiters_end(meta, &meta->queued, meta->cause);
    ddl_refuse_all(meta, meta->cause, true);
    while (queue_length(&meta->bases)) message_free(queue_pop(&meta->bases));
    map_fini(&meta->pins);
    meta->dropped.count = 0;
    meta->lost_writers.count = 0;
    meta->stamped = 0;
    enter(meta, PHASE_DOWN);
}

/* --- Starting --- */

static void place_vnodes(Meta *meta) {
    balance_vnodes(meta, MEMBER_ACTIVE, &meta->placement);
    meta->wants_rescaling = false;
    meta->nodes.count = 0;
    VEC_EACH (member, &meta->members) {
        VnodeSet vnodes = placement_node_vnodes(&meta->placement, member->id);
        if (!vnode_set_count(&vnodes)) continue;
        if (member->state != MEMBER_DRAINING) member->state = MEMBER_ACTIVE;
        member->held = vnodes;
        vec_push(&meta->nodes, (ComputeNode){member->id});
    }
}

Pb__Placement *recovery_placement(const Meta *meta, const Placement *placement, Arena *arena) {
    Pb__Placement *proto = PB_NEW(arena, placement);
    proto->generation = placement->generation;
    proto->n_workers = placement->worker_count;
    proto->workers = ARENA_ARRAY(arena, Pb__Address *, proto->n_workers);
    for (size_t i = 0; i < proto->n_workers; i++) {
        proto->workers[i] = PB_NEW(arena, address);
        proto->workers[i]->node = placement->workers[i].node;
        proto->workers[i]->port = placement->workers[i].port;
    }
    proto->n_owners = VNODE_COUNT;
    proto->owners = ARENA_ARRAY(arena, uint32_t, VNODE_COUNT);
    for (size_t i = 0; i < VNODE_COUNT; i++) proto->owners[i] = placement->owners[i];
    proto->endpoints = ARENA_ARRAY(arena, Pb__Endpoint *, meta->members.count);
    VEC_EACH (member, &meta->members) {
        if (placement_find(placement, (Address){member->id, PORT_FIRST_WORKER}) < 0) continue;
        Pb__Endpoint *endpoint = proto->endpoints[proto->n_endpoints++] = PB_NEW(arena, endpoint);
        endpoint->node = member->id;
        endpoint->address = member->address;
    }
    return proto;
}

Pb__Job *recovery_job(const Pb__Relation *relation, Arena *arena) {
    Pb__Job *job = PB_NEW(arena, job);
    job->relation = relation->id;
    job->name = relation->name;
    job->flow = relation->job;
    return job;
}

Pb__Recover *recovery_order(const Meta *meta, const Placement *placement, Arena *arena) {
    Pb__Recover *recover = PB_NEW(arena, recover);
    recover->placement = recovery_placement(meta, placement, arena);
    recover->version = records_version(&meta->records, meta->committed, arena);
    recover->jobs = ARENA_ARRAY(arena, Pb__Job *, meta->records.relations.count);
    recover->relations = ARENA_ARRAY(arena, uint32_t, meta->records.relations.count);
    VEC_EACH (relation, &meta->records.relations) {
        recover->relations[recover->n_relations++] = (*relation)->id;
        if ((*relation)->job) recover->jobs[recover->n_jobs++] = recovery_job(*relation, arena);
    }
    return recover;
}

static void send_recover(Meta *meta) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__Recover *recover = recovery_order(meta, &meta->placement, &arena);
    watermarks_restore(meta, recover->version);
    Pb__Envelope envelope = ENVELOPE(recover, RECOVER, recover);
    envelope.request = envelope.generation = meta->generation;
    VEC_EACH (member, &meta->members)
        meta->host.send(meta->host.owner, (Address){member->id, PORT_CONTROL}, &envelope);
    enter(meta, PHASE_RESTORING);
}

void recovery_restored(Meta *meta, ComputeNode *node) {
    if (node->is_restored) return;
    node->is_restored = true;
    VEC_EACH (other, &meta->nodes) {
        if (!other->is_restored) return;
    }
    enter(meta, PHASE_PAUSED);
    back_off(meta);
    // Normally queries wait for the first barrier, which brings views that use now() up to date.
    meta->is_readable = meta->failures > 0;
    snapshots_serve(meta);
}

void recovery_transaction_done(Meta *meta, Error *error) {
    bool was_down = meta->store_is_down;
    meta->store_is_down = error != NULL;
    if (error) ddl_refuse_all(meta, error, false);
    if (error && (meta->phase == PHASE_RUNNING || meta->phase == PHASE_STOPPING)) {
        recovery_fail(meta, error);
    } else if (error) {
        // No epoch is open, so the generation is still good for reading.
        if (!was_down) log_error("writes are refused: %s", error->message);
        waiters_end(meta, &meta->queued, error);
        error_free(error);
        meta->failures++;
        back_off(meta);
    } else if (was_down) {
        log_info("writes are accepted again");
        meta->retry_us = 0;
    }
    if (meta->phase == PHASE_STORING) send_recover(meta);
}

/* Backing off spares the machine. A client that waits gets an attempt, and its outcome, at once. */
static bool is_due(const Meta *meta) {
    return meta->queued.count || queue_length(&meta->ddls) || meta->ddl.request ||
           (meta->phase == PHASE_DOWN && meta->readings.count) ||
           meta_steady_us(meta) >= meta->retry_us;
}

int64_t recovery_step(Meta *meta) {
    if (meta->transaction.is_running) return INT64_MAX;
    // Vnodes move between two epochs, so that no work is lost.
    if (meta->wants_rescaling && !meta->epochs.count && !meta->ddl.request)
        recovery_interrupt(meta,
                           error_new(SQLSTATE_SERIALIZATION_FAILURE, "the cluster is rescaling"));
    if (meta->phase == PHASE_STOPPING) abandon(meta);
    if (meta->phase != PHASE_DOWN && meta->phase != PHASE_PAUSED) return INT64_MAX;
    if (meta->phase == PHASE_DOWN && meta_steady_us(meta) < members_ready_us(meta))
        return members_ready_us(meta);
    if (!is_due(meta)) return meta->retry_us;

    if (meta->phase == PHASE_DOWN) {
        meta->generation++;
        place_vnodes(meta);
        enter(meta, PHASE_STORING);
        transactions_store_generation(meta, ddl_begin_without_barrier(meta));
    } else if (meta->store_is_down) {
        transactions_store_generation(meta, false);
    } else {
        enter(meta, PHASE_RUNNING);
    }
    return INT64_MAX;
}
