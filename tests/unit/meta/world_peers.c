/* Models of a compute node and of a frontend. */
#include "tests/unit/meta/world.h"

#include <inttypes.h>

/* --- A compute node --- */

static Object *put_object(World *world, const char *name) {
    ENSURE(!map_get(&world->contents, str_of(name)));
    return map_put(&world->contents, str_of(name));
}

/* Returns the SQLSTATE of a failure. */
static const char *fetch(World *world, Peer *node, const Pb__Version *version, VnodeSet vnodes) {
    if (node->is_broken || world_fault(world, 20)) return SQLSTATE_IO_ERROR;
    Writes applied = 0;
    node->file = NULL;
    for (size_t i = 0; i < version->n_shards; i++) {
        const Pb__Shard *shard = version->shards[i];
        VnodeSet wanted = vnode_set_intersection(vnodes, vnode_set_from_proto(shard->vnodes));
        if (!vnode_set_count(&wanted)) continue;
        Writes writes;
        if (!world_read(world, shard, wanted, &writes)) return SQLSTATE_UNDEFINED_FILE;
        applied |= writes;
        if (shard->checkpoint)
            node->file = arena_cstring(&world->arena, str_of(shard->checkpoint->objects[0]));
    }
    node->held = vnodes;
    node->applied = applied;
    node->applied_epoch = version->epoch;
    return NULL;
}

void peer_report_cut(World *world, Peer *node, const Peer *unreached) {
    Pb__PeerLost lost = PB__PEER_LOST__INIT;
    lost.node = unreached->id;
    Pb__Envelope report = ENVELOPE(cut_off, CUT_OFF, &lost);
    report.error = sim_failure(&world->arena, SQLSTATE_SERIALIZATION_FAILURE).error;
    world_send(node, node->generation, report);
    node->is_running = false;
}

static void recover(World *world, Peer *node, const Pb__Envelope *request) {
    const Pb__Recover *order = request->recover;
    Placement placement;
    placement_from_proto(order->placement, &placement);
    VnodeSet vnodes = placement_node_vnodes(&placement, node->id);
    if (!order->only_prefetch) {
        ENSURE(placement.generation > node->generation);
        node->generation = placement.generation;
    }
    node->sequence = node->open.count = node->open.head = 0;
    node->uploads.count = node->uploads.head = 0;
    node->last_delta = NULL;
    bool is_placed = vnode_set_count(&vnodes);
    const char *failure = is_placed ? fetch(world, node, order->version, vnodes) : NULL;
    node->is_running = is_placed && !failure && !order->only_prefetch;

    Pb__Envelope reply = sim_restored();
    reply.request = request->request;
    if (failure) reply.error = sim_failure(&world->arena, failure).error;
    world_send(node, request->generation, reply);

    for (size_t i = 0; i < 2 && node->is_running; i++) {
        const Peer *other = world->apart[1 - i];
        if (node == world->apart[i] &&
            placement_find(&placement, (Address){other->id, PORT_FIRST_WORKER}) >= 0)
            peer_report_cut(world, node, other);
    }
}

static void pass_barrier(World *world, Peer *node, const Pb__Barrier *barrier) {
    NodeEpoch open = {barrier->epoch};
    for (size_t i = 0; i < barrier->n_commits; i++)
        open.writes |= barrier->commits[i]->write->number;
    open.writes &= world_writes_in(world, &node->held);
    if (open.writes || world_one_in(world, 8)) {
        open.delta = PB_NEW(&world->arena, delta_range);
        *open.delta =
            (Pb__DeltaRange){open.delta->base, node->generation, node->id, node->sequence++, 1};
        ObjectName name = delta_object_name(node->generation, node->id, open.delta->first_sequence);
        *put_object(world, name.text) = (Object){node->held, open.writes, open.epoch};
    }
    arena_push(&world->arena, &node->open, open);

    Pb__BarrierCollected collected = PB__BARRIER_COLLECTED__INIT;
    Pb__EpochStored *stored = PB_NEW(&world->arena, epoch_stored);
    collected.epoch = stored->epoch = open.epoch;
    stored->delta = open.delta;
    arena_push(&world->arena, &node->uploads, ENVELOPE(epoch_stored, EPOCH_STORED, stored));
    while (world_one_in(world, 2) && peer_finish_upload(node)) continue;
    world_send(node, node->generation, ENVELOPE(barrier_collected, BARRIER_COLLECTED, &collected));
}

static char *put_base_object(World *world, const Peer *node, const char *kind, Object object) {
    char *file = arena_printf(&world->arena, "%s%" PRIu64, kind, world->random.drawn);
    ObjectName name = base_object_name(node->generation, node->id, file);
    *put_object(world, name.text) = object;
    return arena_cstring(&world->arena, str_of(name.text));
}

static void make_base(World *world, Peer *node) {
    Pb__BaseStored *stored = PB_NEW(&world->arena, base_stored);
    Pb__Base *base = stored->checkpoint = PB_NEW(&world->arena, base);
    if (world_one_in(world, 2) || !node->file)
        node->file = put_base_object(world, node, "file", (Object){0});
    base->manifest = put_base_object(world, node, "manifest",
                                     (Object){node->held, node->applied, node->applied_epoch});
    base->n_objects = 2;
    base->objects =
        arena_copy(&world->arena, (char *[]){node->file, base->manifest}, 2 * sizeof(char *));
    stored->last_delta = node->last_delta;
    arena_push(&world->arena, &node->uploads, ENVELOPE(base_stored, BASE_STORED, stored));
}

static void apply(World *world, Peer *node, Epoch committed) {
    while (queue_length(&node->open) && queue_first(&node->open).epoch <= committed) {
        NodeEpoch open = queue_pop(&node->open);
        node->applied |= open.writes;
        if (open.delta) node->last_delta = open.delta;
    }
    node->applied_epoch = committed;
    if (world_one_in(world, 5)) make_base(world, node);
}

bool peer_finish_upload(Peer *node) {
    if (node->is_dead || !queue_length(&node->uploads)) return false;
    world_send(node, node->generation, queue_pop(&node->uploads));
    return true;
}

static void receive_order(World *world, Peer *node, const Pb__Envelope *order) {
    if (order->generation < node->generation) return;
    if (order->body_case == PB__ENVELOPE__BODY_RECOVER)
        recover(world, node, order);
    else if (node->is_running && order->body_case == PB__ENVELOPE__BODY_BARRIER)
        pass_barrier(world, node, order->barrier);
    else if (node->is_running)
        apply(world, node, order->epoch_committed->epoch);
}

/* --- A frontend --- */

static void ask(World *world, Peer *frontend, Pb__Envelope envelope, Request request) {
    request.from = frontend;
    request.is_waiting = true;
    envelope.request = world->requests.count;
    arena_push(&world->arena, &world->requests, request);
    world_send(frontend, envelope.generation, envelope);
}

Writes peer_commit(World *world, Peer *frontend) {
    // A statement may send its commit just before it hears that its writer is no more.
    bool is_late = frontend->last_writer && world_fault(world, 8);
    uint64_t generation = is_late ? frontend->last_writers_generation : frontend->generation;
    Pb__WorkId id = PB__WORK_ID__INIT;
    id.owner = is_late ? frontend->last_writer : frontend->writer;
    id.number = 1ULL << world->write_count;
    world->writers.items[id.owner].generation = generation;
    Write *write = &world->writes[world->write_count++];
    *write = (Write){.generation = generation};
    for (size_t i = 0; i < 2; i++) write->vnodes[i] = world_below(world, VNODE_COUNT);

    Pb__CommitRequest commit = PB__COMMIT_REQUEST__INIT;
    commit.write = &id;
    Pb__Envelope envelope = ENVELOPE(commit, COMMIT, &commit);
    envelope.generation = generation;
    ask(world, frontend, envelope, (Request){.write = id.number});
    return id.number;
}

void peer_ask_snapshot(World *world, Peer *frontend) {
    Pb__SnapshotRequest request = PB__SNAPSHOT_REQUEST__INIT;
    request.generation = frontend->generation;
    request.newest_as_of = world_one_in(world, 4) ? world->sim->wall_us : 0;
    ask(world, frontend, ENVELOPE(snapshot_request, SNAPSHOT_REQUEST, &request), (Request){0});
}

void peer_ask_drain(World *world, Peer *frontend, Peer *node) {
    Pb__DrainNode drain = PB__DRAIN_NODE__INIT;
    drain.address = node->address;
    node->is_asked_to_drain = true;
    ask(world, frontend, ENVELOPE(drain_node, DRAIN_NODE, &drain), (Request){.drained = node});
}

void peer_ask_create(World *world, Peer *frontend, char *name) {
    Pb__CreateRelation create = PB__CREATE_RELATION__INIT;
    create.relation = PB_NEW(&world->arena, relation);
    create.relation->name = name;
    create.relation->job = PB_NEW(&world->arena, flow);
    ask(world, frontend, ENVELOPE(create_relation, CREATE_RELATION, &create), (Request){0});
}

static Pb__Envelope drop_or_setting(World *world) {
    Arena *arena = &world->arena;
    if (world_one_in(world, 2)) {
        Pb__DropRelation *drop = PB_NEW(arena, drop_relation);
        drop->n_relations = 1;
        drop->relations = ARENA_NEW(arena, uint32_t, world->last_job);
        return ENVELOPE(drop_relation, DROP_RELATION, drop);
    }
    Pb__SetParameter *set = PB_NEW(arena, set_parameter);
    set->name = "time_travel_retention_ms";
    set->value = world_one_in(world, 2) ? "0" : "500";
    return ENVELOPE(set_parameter, SET_PARAMETER, set);
}

void peer_ask_something(World *world, Peer *frontend) {
    enum { WRITES_FOR_THE_ENDING = 8 };
    uint64_t choice = world_below(world, 12);
    if (choice < 5 && world->write_count < WRITES_MAX - WRITES_FOR_THE_ENDING) {
        peer_commit(world, frontend);
    } else if (choice < 9) {
        peer_ask_snapshot(world, frontend);
    } else if (choice == 9 && world_one_in(world, 3)) {
        peer_ask_create(world, frontend, world_one_in(world, 2) ? "a" : "b");
    } else if (choice == 9) {
        ask(world, frontend, drop_or_setting(world), (Request){0});
    } else if (choice == 10 && frontend->pins.count) {
        Pb__ReleaseSnapshot release = PB__RELEASE_SNAPSHOT__INIT;
        release.pin = vec_pop(&frontend->pins);
        world_send(frontend, 0, ENVELOPE(release_snapshot, RELEASE_SNAPSHOT, &release));
    } else {
        Pb__FlushRequest flush = PB__FLUSH_REQUEST__INIT;
        ask(world, frontend, ENVELOPE(flush, FLUSH, &flush), (Request){0});
    }
}

static void receive_reply(World *world, Peer *frontend, const Pb__Envelope *reply) {
    if (!TAKE(world->requests.items[reply->request].is_waiting)) return;
    if (reply->body_case != PB__ENVELOPE__BODY_SNAPSHOT) return;
    arena_push(&world->arena, &frontend->pins, reply->snapshot->pin);
    if (reply->snapshot->placement) frontend->generation = reply->snapshot->placement->generation;
}

/* --- Both --- */

void peer_register(World *world, Peer *peer) {
    if (peer->workers) {
        AUTO(arena_fini) Arena arena = {0};
        Pb__RegisterCompute compute = PB__REGISTER_COMPUTE__INIT;
        compute.workers = peer->workers;
        compute.address = peer->address;
        compute.held_vnodes = vnode_set_to_proto(&arena, &peer->held);
        world_send(peer, peer->generation, ENVELOPE(register_compute, REGISTER_COMPUTE, &compute));
        return;
    }
    peer->last_writer = peer->writer;
    peer->last_writers_generation = peer->generation;
    Pb__RegisterFrontend frontend = PB__REGISTER_FRONTEND__INIT;
    frontend.writer = peer->writer = world->writers.count;
    arena_push(&world->arena, &world->writers, (Writer){0});
    world_send(peer, 0, ENVELOPE(register_frontend, REGISTER_FRONTEND, &frontend));
}

void peer_receive(World *world, Peer *peer, const Pb__Envelope *envelope) {
    if (envelope->body_case == PB__ENVELOPE__BODY_PEER_LOST) {
        VEC_EACH (request, &world->requests)
            if (request->from == peer) request->is_waiting = false;
        peer->is_linked = true;
        peer_register(world, peer);
    } else if (peer->workers) {
        receive_order(world, peer, envelope);
    } else {
        receive_reply(world, peer, envelope);
    }
}
