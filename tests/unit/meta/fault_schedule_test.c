/* Meta under seeded schedules of requests, delays, lost links, deaths, changes of leader and jumps
 * of the clock. world_judge.c has what must hold all along, and this file what must hold in the
 * end.
 *
 * TIDEMARK_SEEDS=N runs the first N seeds. */
#include "tests/unit/meta/world.h"
#include "tests/unit/support/chunks.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

enum { SEEDS = 10000, MOVES = 400, COMPUTES_MAX = 4, FRONTENDS = 2, SECOND = 1000000 };

/* A living compute node or frontend, or NULL. */
static Peer *some_peer(World *world, bool computes, size_t *count) {
    Peer *living[PEERS_MAX];
    *count = 0;
    PEER_EACH (peer, world)
        if (!peer->is_dead && (peer->workers > 0) == computes) living[(*count)++] = peer;
    return *count ? living[world_below(world, *count)] : NULL;
}

static Peer *start_compute(World *world) {
    return world_start(world, 1 + world_below(world, 3));
}

/* --- The schedule --- */

static void do_harm(World *world) {
    size_t computes, frontends;
    Peer *node = some_peer(world, true, &computes), *other = some_peer(world, true, &computes);
    Peer *frontend = some_peer(world, false, &frontends);
    bool may_start = world->peer_count < PEERS_MAX - 1; // one is for the ending
    uint64_t choice = world_below(world, 16);
    if (choice < 4 || !node) {
        if (may_start && computes < COMPUTES_MAX) start_compute(world);
    } else if (choice == 4) {
        world_kill(world, node);
    } else if (choice == 5) {
        world_cut(world, node);
    } else if (choice == 6) {
        world_send(node, node->generation, sim_failure(&world->arena, SQLSTATE_IO_ERROR));
    } else if (choice == 7 && node != other && node->is_running && other->is_running) {
        world->apart[0] = node;
        world->apart[1] = other;
        peer_report_cut(world, node, other);
    } else if (choice == 8) {
        peer_ask_drain(world, frontend, node);
    } else if (choice < 11) {
        world_cut(world, frontend);
    } else if (choice == 11) {
        peer_register(world, frontend); // as after losing a compute node
    } else if (choice == 12 && may_start) {
        world_kill(world, frontend);
        world_start(world, 0);
    } else if (choice == 13) {
        world_change_leader(world);
    } else if (choice == 14) {
        world->sim->wall_us += world_one_in(world, 2) ? 5 * SECOND : -5 * SECOND;
    } else {
        world_pass(world, 10 * SECOND);
    }
}

static void move(World *world, uint64_t calm) {
    size_t count;
    uint64_t choice = world_below(world, 12);
    if (world_one_in(world, calm)) do_harm(world);
    if (choice < 6) {
        PEER_EACH (peer, world) {
            if (world_one_in(world, 2)) world_deliver_to_peer(world, peer);
            if (world_one_in(world, 2)) peer_finish_upload(peer);
            if (world_one_in(world, 2)) world_deliver_to_meta(world, peer);
        }
    } else if (choice < 9) {
        world_transact(world);
    } else if (choice < 11) {
        peer_ask_something(world, some_peer(world, false, &count));
    } else if (world_one_in(world, 2)) {
        world_sweep(world);
    } else {
        world_pass(world, (int64_t)world_below(world, SECOND / 2));
    }
}

/* --- The ending --- */

/* Only a drain may have to wait for the end of a back-off. */
static void ensure_answered(World *world, bool drains_too) {
    world_settle(world);
    VEC_EACH (request, &world->requests) {
        if (drains_too || !request->drained) ENSURE(!request->is_waiting || request->from->is_dead);
    }
}

/* Each attempt may run into the partition once more. */
static void ensure_writable(World *world) {
    size_t count;
    Peer *frontend = some_peer(world, false, &count);
    for (Writes write = 0; !(world->acknowledged & write);) {
        ENSURE(world->write_count < WRITES_MAX);
        peer_ask_snapshot(world, frontend);
        ensure_answered(world, false);
        write = peer_commit(world, frontend);
        ensure_answered(world, false);
    }
}

static void check_ending(World *world) {
    world->has_faults = false;
    start_compute(world);
    world_settle(world);
    world_pass(world, world->sim->gathering_us);
    ensure_writable(world);

    // Once the partition has healed, every node that may have vnodes gets some.
    world->apart[0] = world->apart[1] = NULL;
    ensure_writable(world);
    world_pass(world, 400 * SECOND);
    ensure_answered(world, true);
    PEER_EACH (node, world) {
        if (node->workers && !node->is_dead && !node->is_asked_to_drain)
            ENSURE(node->is_running && node->generation == world->generation);
    }

    // The next leader finds all that was committed, and leaves no garbage.
    world_change_leader(world);
    while (!world->sim->is_transacting) {
        PEER_EACH (peer, world) world_serve(world, peer);
        world_pass(world, SECOND / 2);
    }
    world_transact(world);
    while (world_sweep(world)) continue;
    MAP_EACH (Object, object, &world->contents) object->is_named = false;
    judge_store(world);
    MAP_EACH (Object, object, &world->contents) ENSURE(object->is_named);
}

static World *run_schedule(uint64_t seed) {
    World *world = world_new(seed);
    world->has_faults = true;
    for (uint64_t i = world_below(world, COMPUTES_MAX); i < COMPUTES_MAX; i++) start_compute(world);
    for (int i = 0; i < FRONTENDS; i++) world_start(world, 0);
    uint64_t calm = 5 << world_below(world, 4);
    for (int i = 0; i < MOVES; i++) move(world, calm);
    check_ending(world);
    return world;
}

static void show_log(UNUSED int signal) {
    fflush(stderr); // NOLINT(bugprone-signal-handler): abort raises it, outside of stdio
}

Test(meta_faults, nothing_acknowledged_is_lost_and_nobody_waits_for_ever) {
    // Only a seed that fails shows its log.
    static char log[1 << 20];
    setvbuf(stderr, log, _IOFBF, sizeof log);
    signal(SIGABRT, show_log);
    const char *wanted = secure_getenv("TIDEMARK_SEEDS");
    uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : SEEDS;
    size_t acknowledged = 0, denied = 0, drained = 0;
    for (uint64_t seed = 1; seed <= seeds; seed++) {
        fprintf(stderr, "seed %" PRIu64 "\n", seed);
        World *world = run_schedule(seed);
        acknowledged += __builtin_popcountll(world->acknowledged);
        denied += __builtin_popcountll(world->denied);
        PEER_EACH (node, world) drained += node->is_drained;
        world_free(world);
        __fpurge(stderr);
    }
    // The schedules are worth running only if all outcomes are common.
    cr_assert(acknowledged > 4 * seeds && denied > 4 * seeds && drained > seeds / 4,
              "%zu, %zu, %zu", acknowledged, denied, drained);
}
