#include "tests/unit/meta/world.h"

#include "tests/unit/support/chunks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { GATHERING_US = 1000000, GENERATIONS_PER_TERM = 1000 };

void world_violated(const World *world, const char *condition) {
    fflush(stderr);
    cr_assert_fail("seed %" PRIu64 ": %s", world->random.seed, condition);
    abort();
}

/* --- The object store --- */

static Error *remove_object(ObjectStore *store, const char *name) {
    World *world = CONTAINER_OF(store, World, objects);
    if (world_fault(world, 10)) return error_new(SQLSTATE_IO_ERROR, "the removal has failed");
    Object *object = map_get(&world->contents, str_of(name));
    if (object) map_remove(&world->contents, object);
    return NULL;
}

static Error *list_objects(ObjectStore *store, UNUSED const char *prefix,
                           void (*visit)(void *owner, const ObjectInfo *object), void *owner) {
    World *world = CONTAINER_OF(store, World, objects);
    AUTO(arena_fini) Arena arena = {0};
    MAP_EACH (Object, object, &world->contents)
        visit(owner, &(ObjectInfo){arena_cstring(&arena, map_key(&world->contents, object))});
    return NULL;
}

Writes world_writes_in(const World *world, const VnodeSet *vnodes) {
    Writes writes = 0;
    for (size_t i = 0; i < world->write_count; i++) {
        const Vnode *changed = world->writes[i].vnodes;
        if (vnode_set_has(vnodes, changed[0]) || vnode_set_has(vnodes, changed[1]))
            writes |= 1ULL << i;
    }
    return writes;
}

/* Adds an object to what has been read so far. */
static bool read_object(World *world, const char *name, Object *sum) {
    Object *object = map_get(&world->contents, str_of(name));
    if (!object) return false;
    object->is_named = true;
    if (!object->epoch) return true; // a file of a base
    VnodeSet foreign = vnode_set_difference(sum->vnodes, object->vnodes);
    ENSURE(!vnode_set_count(&foreign));
    ENSURE(object->epoch > sum->epoch && !(object->writes & sum->writes));
    sum->epoch = object->epoch;
    sum->writes |= object->writes;
    return true;
}

bool world_read(World *world, const Pb__Shard *shard, VnodeSet vnodes, Writes *out) {
    Object sum = {vnodes};
    for (size_t i = 0; shard->checkpoint && i < shard->checkpoint->n_objects; i++)
        if (!read_object(world, shard->checkpoint->objects[i], &sum)) return false;
    for (size_t i = 0; i < shard->n_deltas; i++) {
        const Pb__DeltaRange *range = shard->deltas[i];
        for (uint64_t n = 0; n < range->count; n++) {
            ObjectName name =
                delta_object_name(range->generation, range->node, range->first_sequence + n);
            if (!read_object(world, name.text, &sum)) return false;
        }
    }
    *out = sum.writes & world_writes_in(world, &vnodes);
    return true;
}

bool world_sweep(World *world) {
    if (!queue_length(&world->sim->sweeps)) return false;
    Sweep *order = queue_pop(&world->sim->sweeps);
    Sweeper sweeper = SWEEPER_OF(&world->objects);
    size_t before = world->contents.count;
    for (Error *error; (error = sweeper_run(&sweeper, order));) error_free(error);
    sweeper_fini(&sweeper);
    sweep_free(order);
    if (world->contents.count < before) judge_store(world);
    return true;
}

/* --- The network --- */

static void route_sent(World *world) {
    while (queue_length(&world->sim->sent)) {
        AUTO(message_free) Message *message = queue_pop(&world->sim->sent);
        Peer *peer = &world->peers[message->from.node - PEER_FIRST];
        judge_said(world, peer, message->envelope);
        if (peer->is_linked) vec_push(&peer->from_meta, TAKE(message));
    }
}

void world_pass(World *world, int64_t duration_us) {
    sim_pass(world->sim, duration_us);
    route_sent(world);
}

void world_send(Peer *from, uint64_t generation, Pb__Envelope envelope) {
    envelope.generation = generation;
    if (from->is_linked) vec_push(&from->to_meta, sim_message((Address){from->id}, &envelope));
}

static void empty(Wire *wire) {
    while (queue_length(wire)) message_free(queue_pop(wire));
    vec_fini(wire);
}

static void break_wire(World *world, Wire *wire, NodeId lost) {
    while (queue_length(wire) && !world_one_in(world, 3) &&
           vec_last(wire)->envelope->body_case != PB__ENVELOPE__BODY_PEER_LOST)
        message_free(vec_pop(wire));
    Pb__PeerLost news = PB__PEER_LOST__INIT;
    news.node = lost;
    Pb__Envelope envelope = ENVELOPE(peer_lost, PEER_LOST, &news);
    envelope.error = sim_failure(&world->arena, SQLSTATE_CONNECTION_FAILURE).error;
    vec_push(wire, sim_message((Address){lost}, &envelope));
}

void world_cut(World *world, Peer *peer) {
    if (!TAKE(peer->is_linked)) return;
    break_wire(world, &peer->to_meta, peer->id);
    break_wire(world, &peer->from_meta, NODE_META);
}

void world_kill(World *world, Peer *peer) {
    world_cut(world, peer);
    peer->is_dead = true;
}

/* Like its thread, this sometimes gives meta several messages before one step. */
bool world_deliver_to_meta(World *world, Peer *peer) {
    if (!queue_length(&peer->to_meta)) return false;
    do {
        Message *message = queue_pop(&peer->to_meta);
        judge_heard(world, peer, message->envelope);
        meta_receive(world->sim->meta, message);
        route_sent(world);
    } while (queue_length(&peer->to_meta) && world_one_in(world, 2));
    world_pass(world, 0);
    return true;
}

bool world_deliver_to_peer(World *world, Peer *peer) {
    if (peer->is_dead || peer->is_busy || !queue_length(&peer->from_meta)) return false;
    AUTO(message_free) Message *message = queue_pop(&peer->from_meta);
    peer_receive(world, peer, message->envelope);
    return true;
}

Peer *world_start(World *world, uint32_t workers) {
    CHECK(world->peer_count < PEERS_MAX);
    Peer *peer = &world->peers[world->peer_count];
    *peer = (Peer){PEER_FIRST + world->peer_count++, workers, .is_linked = true};
    peer->address = arena_printf(&world->arena, "node-%" PRIu64, peer->id);
    peer_register(world, peer);
    return peer;
}

/* --- The meta store --- */

static void forget_doubt(World *world) {
    arena_fini(&world->in_doubt.arena);
    world->in_doubt = (StoredChanges){0};
}

bool world_transact(World *world) {
    MetaSim *sim = world->sim;
    if (!sim->is_transacting) return false;
    world->store_is_down = world_fault(world, world->store_is_down ? 2 : 25);
    const char *outcome = world->store_is_down ? SQLSTATE_DISK_FULL : NULL;
    if (!outcome) {
        forget_doubt(world);
        judge_stored(world, &sim->changes);
    } else if (!world->in_doubt.list.count && world_one_in(world, 2)) {
        outcome = SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN;
        world->in_doubt = TAKE(sim->changes);
    }
    sim_transact(sim, outcome);
    route_sent(world);
    // On etcd the leader then resigns; on the local log it goes on.
    if (outcome && world->in_doubt.list.count && world_one_in(world, 2)) world_change_leader(world);
    return true;
}

void world_change_leader(World *world) {
    MetaSim *sim = world->sim;
    const StoredChanges *late = sim->is_transacting ? &sim->changes : &world->in_doubt;
    if (world_one_in(world, 2)) late = &world->in_doubt;
    if (late->list.count && !world_one_in(world, 3)) {
        sim_apply(sim, late);
        judge_stored(world, late);
    }
    forget_doubt(world);
    world->store_is_down = false;
    PEER_EACH (peer, world) {
        world_cut(world, peer);
        empty(&peer->to_meta);
    }
    sim->generation_floor += GENERATIONS_PER_TERM;
    judge_new_leader(world);

    // The deposed leader's deletes cannot be fenced.
    typeof(sim->sweeps) sweeps = TAKE(sim->sweeps);
    sim_restart(sim);
    sim->sweeps = sweeps;
}

/* --- The whole --- */

bool world_serve(World *world, Peer *peer) {
    bool has_received = world_deliver_to_peer(world, peer);
    bool has_uploaded = peer_finish_upload(peer);
    return world_deliver_to_meta(world, peer) || has_received || has_uploaded;
}

void world_settle(World *world) {
    for (int round = 0, is_busy = true; is_busy; round++) {
        ENSURE(round < 2000);
        is_busy = world_transact(world) || world_sweep(world);
        PEER_EACH (peer, world) is_busy |= world_serve(world, peer);
    }
}

World *world_new(uint64_t seed) {
    static const ObjectStoreKind kind = {.remove = remove_object, .list = list_objects};
    World *world = NEW(World);
    world->random.seed = seed;
    world->sim = sim_new();
    world->sim->gathering_us = GATHERING_US;
    world->objects.kind = &kind;
    world->contents = MAP_OF(Object);
    records_init(&world->stored);
    arena_push(&world->arena, &world->writers, (Writer){0}); // so that 0 is none
    return world;
}

void world_free(World *world) {
    PEER_EACH (peer, world) {
        empty(&peer->to_meta);
        empty(&peer->from_meta);
    }
    forget_doubt(world);
    sim_free(world->sim);
    records_fini(&world->stored);
    map_fini(&world->contents);
    arena_fini(&world->arena);
    mem_free(world);
}
