/* What must hold of all that meta says and stores, given what it has heard. */
#include "tests/unit/meta/world.h"

/* --- The store --- */

void judge_store(World *world) {
    AUTO(arena_fini) Arena arena = {0};
    const Pb__Version *version = records_version(&world->stored, 0, &arena);
    VnodeSet covered = {0};
    size_t vnode_count = 0;
    for (size_t i = 0; i < version->n_shards; i++) {
        VnodeSet vnodes = vnode_set_from_proto(version->shards[i]->vnodes);
        covered = vnode_set_union(covered, vnodes);
        vnode_count += vnode_set_count(&vnodes);
        Writes held;
        ENSURE(world_read(world, version->shards[i], vnodes, &held));
        ENSURE(held == (world->committed & world_writes_in(world, &vnodes)));
    }
    ENSURE(vnode_count == VNODE_COUNT && vnode_set_count(&covered) == VNODE_COUNT);
}

void judge_stored(World *world, const StoredChanges *changes) {
    Pb__MetaState before = *world->stored.state;
    VEC_EACH (change, &changes->list) ENSURE(!records_apply(&world->stored, change));
    const Pb__MetaState *state = world->stored.state;
    ENSURE(state->generation >= before.generation && state->epoch >= before.epoch);
    ENSURE(state->ceiling >= before.ceiling && state->ceiling >= state->epoch);
    for (size_t i = 0; i < world->write_count; i++) {
        const Write *write = &world->writes[i];
        if (!write->epoch || write->generation != state->generation || write->epoch > state->epoch)
            continue;
        world->committed |= 1ULL << i;
        world->written = MAX(world->written, write->epoch);
    }
    ENSURE(!(world->committed & world->denied));
    judge_store(world);
}

void judge_new_leader(World *world) {
    if (world->generation != world->stored.state->generation) world->placement.worker_count = 0;
    world->placement.generation = world->sim->generation_floor; // the next follows on from it
    // Epochs that changed nothing are not stored, and neither is the time while the store is down.
    world->stamped = world->announced = world->written;
    world->told = world->told_durably;
    world->last_job = world->pins.count = 0;
    PEER_EACH (peer, world) {
        peer->known_writer = 0;
        world->orphaned |= peer->heard;
    }
}

/* --- What meta hears --- */

static void drop_pins(World *world, const Peer *frontend, uint64_t pin) {
    for (size_t i = world->pins.count; i--;)
        if (world->pins.items[i].frontend == frontend || world->pins.items[i].pin == pin)
            vec_swap_remove(&world->pins, i);
}

static void replace_writer(World *world, Peer *frontend, uint64_t writer) {
    world->writers.items[frontend->known_writer].is_lost = true;
    frontend->known_writer = writer;
}

void judge_heard(World *world, Peer *from, const Pb__Envelope *envelope) {
    switch (envelope->body_case) {
    case PB__ENVELOPE__BODY_PEER_LOST:
        replace_writer(world, from, 0);
        drop_pins(world, from, 0);
        world->orphaned |= from->heard;
        break;
    case PB__ENVELOPE__BODY_REGISTER_FRONTEND:
        replace_writer(world, from, envelope->register_frontend->writer);
        break;
    case PB__ENVELOPE__BODY_REGISTER_COMPUTE: {
        VnodeSet held = vnode_set_from_proto(envelope->register_compute->held_vnodes);
        VnodeSet given = placement_node_vnodes(&world->placement, from->id);
        from->has_other_cache = memcmp(&held, &given, sizeof held) != 0;
        break;
    }
    case PB__ENVELOPE__BODY_RELEASE_SNAPSHOT:
        drop_pins(world, NULL, envelope->release_snapshot->pin);
        break;
    case PB__ENVELOPE__BODY_COMMIT:
        from->heard |= envelope->commit->write->number;
        break;
    case PB__ENVELOPE__BODY_SNAPSHOT_REQUEST:
        world->requests.items[envelope->request].settles = world->orphaned;
        break;
    default:
        break;
    }
}

/* --- Placements --- */

static void judge_shares(World *world, const Placement *placement) {
    bool is_used[VNODE_COUNT] = {0};
    size_t vnodes[PEERS_MAX] = {0}, workers = 0;
    for (size_t i = 0; i < VNODE_COUNT; i++) {
        is_used[placement->owners[i]] = true;
        vnodes[placement->workers[placement->owners[i]].node - PEER_FIRST]++;
    }
    for (size_t i = 0; i < placement->worker_count; i++) ENSURE(is_used[i]);
    bool has_drained = false, has_willing = false;
    PEER_EACH (node, world) {
        size_t has = vnodes[node->id - PEER_FIRST] * placement->worker_count;
        size_t due = (size_t)node->workers * VNODE_COUNT;
        if (!has) continue;
        ENSURE(has + placement->worker_count > due && has < due + placement->worker_count);
        workers += node->workers;
        has_drained |= node->is_drained;
        has_willing |= !node->is_asked_to_drain;
    }
    ENSURE(workers == placement->worker_count && !(has_drained && has_willing));
}

/* No node both gains and loses, and nothing moves unless a node comes or goes. */
static void judge_moves(World *world, const Placement *before, const Placement *after) {
    if (!before->worker_count || after->generation != before->generation + 1) return;
    bool has_same_nodes = true, has_moves = false, has_swaps = false;
    PEER_EACH (node, world) {
        if (!node->workers) continue;
        VnodeSet old = placement_node_vnodes(before, node->id);
        VnodeSet new = placement_node_vnodes(after, node->id);
        if (vnode_set_count(&old) && node->has_other_cache) return;
        VnodeSet lost = vnode_set_difference(old, new), gained = vnode_set_difference(new, old);
        has_same_nodes &= !vnode_set_count(&old) == !vnode_set_count(&new);
        has_moves |= vnode_set_count(&gained) > 0;
        has_swaps |= vnode_set_count(&gained) && vnode_set_count(&lost);
    }
    ENSURE(!has_swaps && !(has_same_nodes && has_moves));
}

static void judge_recover(World *world, const Pb__Recover *order) {
    ENSURE(order->version->epoch >= world->written);
    if (order->only_prefetch || order->placement->generation == world->generation) return;
    ENSURE(order->placement->generation > world->generation);
    world->generation = order->placement->generation;
    world->pins.count = 0;
    Placement placement;
    placement_from_proto(order->placement, &placement);
    judge_shares(world, &placement);
    judge_moves(world, &world->placement, &placement);
    world->placement = placement;
    PEER_EACH (node, world) node->has_other_cache = false;
}

/* --- Epochs --- */

static void judge_barrier(World *world, uint64_t generation, const Pb__Barrier *barrier) {
    ENSURE(generation == world->generation && generation == world->stored.state->generation);
    ENSURE(barrier->epoch > world->stamped && barrier->epoch > world->told);
    world->stamped = barrier->epoch;
    if (barrier->add_job) {
        ENSURE(barrier->add_job->relation > world->last_job);
        world->last_job = barrier->add_job->relation;
    }
    for (size_t i = 0; i < barrier->n_commits; i++) {
        const Pb__WorkId *id = barrier->commits[i]->write;
        Write *write = &world->writes[__builtin_ctzll(id->number)];
        ENSURE(!write->epoch && write->generation == generation);
        ENSURE(!world->writers.items[id->owner].is_announced);
        write->epoch = barrier->epoch;
    }
    for (size_t i = 0; i < barrier->n_lost_writers; i++) {
        Writer *writer = &world->writers.items[barrier->lost_writers[i]];
        ENSURE(writer->is_lost && !writer->is_announced);
        writer->is_announced = true;
    }
    // Or its locks would stay.
    VEC_EACH (writer, &world->writers)
        ENSURE(!writer->is_lost || writer->generation != generation || writer->is_announced);
}

static void judge_commit(World *world, const Pb__EpochCommitted *committed) {
    ENSURE(committed->epoch > world->announced);
    world->announced = committed->epoch;
    size_t matched = 0;
    for (size_t i = 0; i < committed->n_pinned_epochs; i++) {
        size_t before = matched;
        VEC_EACH (pin, &world->pins) matched += pin->epoch == committed->pinned_epochs[i];
        ENSURE(matched > before);
    }
    ENSURE(matched == world->pins.count);
}

/* --- Replies --- */

static void judge_snapshot(World *world, const Request *request, const Pb__Snapshot *snapshot) {
    ENSURE(snapshot->epoch >= world->announced && snapshot->epoch >= world->written);
    ENSURE(snapshot->now >= world->told && snapshot->now >= snapshot->epoch);
    world->told = snapshot->now;
    arena_push(&world->arena, &world->pins,
               (HeldPin){snapshot->pin, request->from, snapshot->epoch});
    if (world->store_is_down) return;
    world->told_durably = snapshot->now;
    world->denied |= request->settles & ~world->committed;
}

static void judge_reply(World *world, const Peer *to, const Pb__Envelope *reply) {
    Request *request = &world->requests.items[reply->request];
    ENSURE(request->from == to && !request->is_answered);
    request->is_answered = true;
    if (reply->error) memcpy(request->sqlstate, reply->error->sqlstate, sizeof request->sqlstate);
    if (!reply->error) {
        world->acknowledged |= request->write;
        if (request->drained) request->drained->is_drained = true;
        if (reply->body_case == PB__ENVELOPE__BODY_SNAPSHOT)
            judge_snapshot(world, request, reply->snapshot);
    } else if (strcmp(reply->error->sqlstate, SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN) != 0) {
        world->denied |= request->write;
    }
    ENSURE(!(world->acknowledged & ~world->committed) && !(world->denied & world->committed));
}

void judge_said(World *world, Peer *to, const Pb__Envelope *envelope) {
    // Each node gets the same barriers and commits, so one copy is judged.
    bool is_first = to->id == world->placement.workers[0].node;
    if (envelope->is_reply)
        judge_reply(world, to, envelope);
    else if (envelope->body_case == PB__ENVELOPE__BODY_RECOVER)
        judge_recover(world, envelope->recover);
    else if (is_first && envelope->body_case == PB__ENVELOPE__BODY_BARRIER)
        judge_barrier(world, envelope->generation, envelope->barrier);
    else if (is_first)
        judge_commit(world, envelope->epoch_committed);
}
