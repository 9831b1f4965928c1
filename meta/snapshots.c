/* Meta's clock, and what it tells queries: their epoch, their now(), and how far back they can
 * read. */
#include "meta/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* A restart resumes at the ceiling, so this is how far now() may then be ahead of the wall. */
    CEILING_LEAD_US = 250000,
    /* While the clock is ahead of the wall it advances by single ticks, so this lasts long, and
     * quick restarts do not push it further and further ahead. */
    CEILING_LEAD_TICKS = 1000,
};

typedef struct Pin {
    NodeId frontend;
    Epoch epoch;
    int64_t oldest_as_of; // INT64_MAX if it reads no history
} Pin;

void snapshots_init(Meta *meta) {
    meta->time = meta->records.state->ceiling;
    meta->pins = MAP_OF(Pin);
    meta->last_pin =
        meta->time; // so that the release of an earlier leader's pin hits none of these
}

int64_t meta_time(Meta *meta) {
    int64_t wall = meta->host.wall_us(meta->host.owner);
    meta->time = MAX(meta->time, wall);
    return meta->time;
}

Epoch meta_stamp(Meta *meta) {
    meta->time++;
    return meta_time(meta);
}

int64_t snapshots_next_ceiling(Meta *meta) {
    int64_t by_wall = meta->host.wall_us(meta->host.owner) + CEILING_LEAD_US;
    int64_t by_ticks = meta_time(meta) + CEILING_LEAD_TICKS;
    int64_t ceiling = MAX(by_wall, by_ticks);
    return MAX(ceiling, meta->records.state->ceiling);
}

static int64_t retention_us(const Meta *meta) {
    return meta_param(meta, PARAM_TIME_TRAVEL_RETENTION_MS) * 1000;
}

static int64_t advance_horizon(Meta *meta, int64_t now) {
    meta->horizon = MAX(meta->horizon, meta->records.state->history_horizon);
    if (retention_us(meta)) meta->horizon = MAX(meta->horizon, now - retention_us(meta));
    return meta->horizon;
}

int64_t snapshots_horizon(Meta *meta) {
    return advance_horizon(meta, meta_time(meta));
}

/* --- Requests --- */

void snapshots_request(Meta *meta, Message *request) {
    Reading reading = {request, meta_time(meta)};
    // A time in the future gives the present, which is the time of the request.
    reading.needs = MIN(request->envelope->snapshot_request->newest_as_of, reading.arrived);
    meta->wanted = MAX(meta->wanted, reading.needs);
    reading.needs = MAX(reading.needs, meta->in_doubt);
    vec_push(&meta->readings, reading);
}

void snapshots_release(Meta *meta, uint64_t pin) {
    Pin *found = map_get(&meta->pins, KEY_OF(pin));
    if (found) map_remove(&meta->pins, found);
}

void snapshots_release_all_of(Meta *meta, NodeId frontend) {
    AUTO(vec_fini) VEC(Pin *) owned = {0};
    MAP_EACH (Pin, pin, &meta->pins)
        if (pin->frontend == frontend) vec_push(&owned, pin);
    VEC_EACH (pin, &owned) map_remove(&meta->pins, *pin);
    // Their answers would go nowhere, and leave pins that nobody releases.
    for (size_t i = meta->readings.count; i--;) {
        if (meta->readings.items[i].request->from.node != frontend) continue;
        message_free(meta->readings.items[i].request);
        vec_remove(&meta->readings, i);
    }
}

void snapshots_refuse_all(Meta *meta, const Error *error) {
    VEC_EACH (reading, &meta->readings) meta_refuse(meta, reading->request, error);
    meta->readings.count = 0;
}

typedef struct TimeText {
    char text[64];
} TimeText;

static TimeText time_text(int64_t time_us) {
    TimeText out;
    struct tm parts;
    gmtime_r(&(time_t){time_us / 1000000}, &parts);
    size_t length = strftime(out.text, sizeof out.text, "%F %T", &parts);
    snprintf(out.text + length, sizeof out.text - length, ".%06d+00:00", (int)(time_us % 1000000));
    return out;
}

static Error *version_not_found(const Meta *meta, int64_t as_of, const Pb__Snapshot *snapshot) {
    Error *error = error_new(
        SQLSTATE_SNAPSHOT_TOO_OLD,
        "time travel: version not found for epoch %" PRId64 "; the available range is %s to %s",
        as_of, time_text(snapshot->history_horizon).text, time_text(snapshot->now).text);
    if (retention_us(meta))
        return error_hint(error,
                          "History is kept for time_travel_retention_ms, from when that was set.");
    return error_hint(error, "Time travel is off. ALTER SYSTEM SET time_travel_retention_ms = "
                             "86400000 keeps a day of history from then on.");
}

static void answer(Meta *meta, const Reading *reading, int64_t now) {
    const Pb__SnapshotRequest *request = reading->request->envelope->snapshot_request;
    Pb__Snapshot snapshot = PB__SNAPSHOT__INIT;
    snapshot.epoch = meta->committed;
    snapshot.now = meta->told_now = now;
    snapshot.history_horizon = retention_us(meta) ? advance_horizon(meta, now) : now;
    if (request->oldest_as_of && request->oldest_as_of < snapshot.history_horizon) {
        AUTO(error_free) Error *error = version_not_found(meta, request->oldest_as_of, &snapshot);
        meta_refuse(meta, reading->request, error);
        return;
    }
    snapshot.pin = ++meta->last_pin;
    *(Pin *)map_put(&meta->pins, KEY_OF(snapshot.pin)) =
        (Pin){reading->request->from.node, snapshot.epoch,
              request->oldest_as_of ? request->oldest_as_of : INT64_MAX};

    AUTO(arena_fini) Arena arena = {0};
    if (request->catalog_version != meta->records.state->catalog_version)
        snapshot.catalog = records_catalog(&meta->records, &arena);
    if (request->generation != meta->placement.generation)
        snapshot.placement = recovery_placement(meta, &meta->placement, &arena);
    meta_answer(meta, reading->request, ENVELOPE(snapshot, SNAPSHOT, &snapshot));
}

void snapshots_serve(Meta *meta) {
    if (!meta->is_readable || !meta->readings.count) return;
    int64_t time = meta_time(meta);
    // While no ceiling can be stored, reading matters more than the guard against a wall clock that
    // is set back across a restart.
    int64_t ceiling = meta->store_is_down ? INT64_MAX : meta->records.state->ceiling;
    int64_t now = MIN(time, ceiling);
    bool is_current = now >= meta->committed && now >= meta->told_now;

    size_t kept = 0;
    for (size_t i = 0; i < meta->readings.count; i++) {
        Reading reading = meta->readings.items[i];
        // While paused, no epoch is open and all later ones come after `now`: the past is settled.
        bool is_settled = reading.needs <= meta->committed || meta->phase == PHASE_PAUSED;
        if (is_settled && is_current && now >= reading.arrived)
            answer(meta, &reading, now);
        else
            meta->readings.items[kept++] = reading;
    }
    meta->readings.count = kept;
    // Early, so that a steady run of queries never waits for it.
    int64_t wall = meta->host.wall_us(meta->host.owner);
    if (time > ceiling || wall > ceiling - CEILING_LEAD_US / 2) meta->wants_write = true;
}

/* --- Commits --- */

static int by_epoch(const void *a, const void *b) {
    return COMPARE(*(const Epoch *)a, *(const Epoch *)b);
}

void snapshots_announce(Meta *meta) {
    AUTO(arena_fini) Arena arena = {0};
    Pb__EpochCommitted committed = PB__EPOCH_COMMITTED__INIT;
    committed.epoch = committed.history_horizon = meta->committed;
    if (retention_us(meta))
        committed.history_horizon = MIN(meta->committed, meta->records.state->history_horizon);

    Epoch *pinned = committed.pinned_epochs = ARENA_ARRAY(&arena, Epoch, meta->pins.count);
    size_t pins = 0;
    MAP_EACH (Pin, pin, &meta->pins) {
        pinned[pins++] = pin->epoch;
        committed.history_horizon = MIN(committed.history_horizon, pin->oldest_as_of);
    }
    qsort(pinned, pins, sizeof *pinned, by_epoch);
    for (size_t i = 0; i < pins; i++)
        if (!i || pinned[i] != pinned[i - 1]) pinned[committed.n_pinned_epochs++] = pinned[i];

    Epoch oldest = pins ? pinned[0] : meta->committed;
    committed.dropped_relations = ARENA_ARRAY(&arena, uint32_t, meta->dropped.count);
    size_t kept = 0;
    for (size_t i = 0; i < meta->dropped.count; i++) {
        DroppedRelation relation = meta->dropped.items[i];
        if (relation.epoch <= oldest)
            committed.dropped_relations[committed.n_dropped_relations++] = relation.id;
        else
            meta->dropped.items[kept++] = relation;
    }
    meta->dropped.count = kept;
    meta_broadcast(meta, ENVELOPE(epoch_committed, EPOCH_COMMITTED, &committed));
}
