/* Meta under seeded schedules of requests, delays, failures, crashes and jumps of the clock, with a
 * model of a compute node and of the object store. The data is the set of writes, one bit each. */
#include "common/ids.h"
#include "tests/unit/meta/meta_sim.h"
#include "tests/unit/support/chunks.h"
#include "tests/unit/support/random.h"

#include <inttypes.h>

enum { SEEDS = 500, MOVES = 600, WRITES_MAX = 64, REQUESTS_MAX = 2 * MOVES };

typedef uint64_t Writes;
typedef QUEUE(Pb__Envelope) Outbox;

typedef struct Request {
    bool is_waiting;
    Writes write;
    Epoch must_see; // of a snapshot: what was committed when it was asked for
} Request;

typedef struct Node {
    NodeId id;
    uint64_t generation, sequence;
    Writes applied;
    VEC(struct NodeEpoch {
        Epoch epoch;
        Writes writes;
        Pb__DeltaRange *delta;
    }) open;
    Pb__DeltaRange *last_delta;
    Epoch uncollected;
    Outbox control, uploads; // each is in order, but they overtake each other
} Node;

typedef struct World {
    Random random;
    Arena arena;
    MetaSim *sim;
    Node node;
    ObjectStore objects;
    Map contents; // Writes by name
    bool has_faults;
    StoredChanges in_doubt;
    bool store_is_down;

    Request requests[REQUESTS_MAX];
    size_t writes;
    Writes acknowledged, refused;
    Epoch committed, written;   // the latest, and the latest with changes
    int64_t told, told_durably; // now()
    RelationId last_job;
} World;

#define ENSURE(condition) ((condition) ? (void)0 : violated(world, #condition))

static void violated(const World *world, const char *condition) {
    cr_assert_fail("seed %" PRIu64 ": %s", world->random.seed, condition);
}

static bool one_in(World *world, uint64_t odds) {
    return random_below(&world->random, odds) == 0;
}

static bool fault(World *world, uint64_t odds) {
    return world->has_faults && one_in(world, odds);
}

/* --- The object store --- */

static Error *remove_object(ObjectStore *store, const char *name) {
    World *world = CONTAINER_OF(store, World, objects);
    if (fault(world, 10)) return error_new(SQLSTATE_IO_ERROR, "the removal has failed");
    Writes *object = map_get(&world->contents, str_of(name));
    if (object) map_remove(&world->contents, object);
    return NULL;
}

static Error *list_objects(ObjectStore *store, UNUSED const char *prefix,
                           void (*visit)(void *owner, const ObjectInfo *object), void *owner) {
    World *world = CONTAINER_OF(store, World, objects);
    MAP_EACH (Writes, object, &world->contents)
        visit(owner,
              &(ObjectInfo){arena_cstring(&world->arena, map_key(&world->contents, object))});
    return NULL;
}

static void add_object(World *world, const char *name, Writes *writes) {
    const Writes *object = map_get(&world->contents, str_of(name));
    ENSURE(object && !(*object & *writes));
    if (object) *writes |= *object;
}

/* Returns how many objects the version names. */
static size_t read_version(World *world, const Pb__Version *version, Writes *writes) {
    const Pb__Shard *shard = version->shards[0];
    size_t objects = shard->checkpoint != NULL;
    *writes = 0;
    if (shard->checkpoint) add_object(world, shard->checkpoint->objects[0], writes);
    for (size_t i = 0; i < shard->n_deltas; i++) {
        const Pb__DeltaRange *range = shard->deltas[i];
        for (uint64_t n = 0; n < range->count; n++, objects++)
            add_object(
                world,
                delta_object_name(range->generation, range->node, range->first_sequence + n).text,
                writes);
    }
    return objects;
}

/* --- The compute node --- */

static void post(Node *node, Outbox *outbox, Pb__Envelope envelope) {
    envelope.generation = node->generation;
    vec_push(outbox, envelope);
}

static void recover(World *world, const Pb__Recover *order) {
    Node *node = &world->node;
    ENSURE(order->placement->generation > node->generation);
    ENSURE(order->version->epoch >= world->written);
    node->generation = order->placement->generation;
    node->sequence = node->open.count = node->uncollected = 0;
    node->last_delta = NULL;
    read_version(world, order->version, &node->applied);
    ENSURE((node->applied & world->acknowledged) == world->acknowledged);
    ENSURE(!(node->applied & world->refused));
    post(node, &node->control,
         fault(world, 8) ? sim_failure(&world->arena, SQLSTATE_IO_ERROR) : sim_restored());
}

static void pass_barrier(World *world, const Pb__Barrier *barrier) {
    Node *node = &world->node;
    ENSURE(!node->uncollected && node->open.count < EPOCHS_UNCOMMITTED_MAX);
    ENSURE(barrier->epoch > world->told && barrier->epoch > world->committed);
    if (barrier->add_job) {
        ENSURE(barrier->add_job->relation > world->last_job);
        world->last_job = barrier->add_job->relation;
    }
    struct NodeEpoch open = {node->uncollected = barrier->epoch};
    for (size_t i = 0; i < barrier->n_commits; i++)
        open.writes |= barrier->commits[i]->write->number;
    if (open.writes || one_in(world, 4)) {
        open.delta = PB_NEW(&world->arena, delta_range);
        *open.delta =
            (Pb__DeltaRange){open.delta->base, node->generation, node->id, node->sequence++, 1};
        ObjectName name = delta_object_name(node->generation, node->id, open.delta->first_sequence);
        *(Writes *)map_put(&world->contents, str_of(name.text)) = open.writes;
    }
    vec_push(&node->open, open);

    Pb__BarrierCollected *collected = PB_NEW(&world->arena, barrier_collected);
    Pb__EpochStored *stored = PB_NEW(&world->arena, epoch_stored);
    collected->epoch = stored->epoch = open.epoch;
    stored->delta = open.delta;
    post(node, &node->control, ENVELOPE(barrier_collected, BARRIER_COLLECTED, collected));
    post(node, &node->uploads, ENVELOPE(epoch_stored, EPOCH_STORED, stored));
}

static void make_base(World *world) {
    Node *node = &world->node;
    char *file = arena_printf(&world->arena, "%" PRIu64, world->random.drawn);
    Pb__BaseStored *stored = PB_NEW(&world->arena, base_stored);
    Pb__Base *base = stored->checkpoint = PB_NEW(&world->arena, base);
    base->manifest = arena_cstring(&world->arena,
                                   str_of(base_object_name(node->generation, node->id, file).text));
    base->n_objects = 1;
    base->objects = &base->manifest;
    stored->last_delta = node->last_delta;
    *(Writes *)map_put(&world->contents, str_of(base->manifest)) = node->applied;
    post(node, &node->uploads, ENVELOPE(base_stored, BASE_STORED, stored));
}

static void apply(World *world, Epoch committed) {
    Node *node = &world->node;
    ENSURE(committed > world->committed);
    world->committed = committed;
    while (node->open.count && node->open.items[0].epoch <= committed) {
        struct NodeEpoch open = node->open.items[0];
        vec_remove(&node->open, 0);
        node->applied |= open.writes;
        if (!open.delta) continue;
        node->last_delta = open.delta;
        world->written = open.epoch;
    }
    if (node->last_delta && one_in(world, 4)) make_base(world);
}

/* --- The frontend --- */

static void take_reply(World *world, const Pb__Envelope *reply) {
    Request *request = &world->requests[reply->request];
    ENSURE(TAKE(request->is_waiting));
    if (reply->error) {
        if (strcmp(reply->error->sqlstate, SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN) != 0)
            world->refused |= request->write;
        return;
    }
    world->acknowledged |= request->write;
    ENSURE((world->node.applied & request->write) == request->write);
    if (reply->body_case != PB__ENVELOPE__BODY_SNAPSHOT) return;
    const Pb__Snapshot *snapshot = reply->snapshot;
    ENSURE(snapshot->epoch >= request->must_see);
    ENSURE(!world->committed || snapshot->epoch == world->committed);
    ENSURE(snapshot->now >= world->told && snapshot->now >= snapshot->epoch);
    world->told = snapshot->now;
    if (!world->store_is_down) world->told_durably = snapshot->now;
}

static void read_sent(World *world) {
    while (queue_length(&world->sim->sent)) {
        AUTO(message_free) Message *message = queue_pop(&world->sim->sent);
        const Pb__Envelope *envelope = message->envelope;
        if (envelope->is_reply)
            take_reply(world, envelope);
        else if (envelope->body_case == PB__ENVELOPE__BODY_RECOVER)
            recover(world, envelope->recover);
        else if (envelope->body_case == PB__ENVELOPE__BODY_BARRIER)
            pass_barrier(world, envelope->barrier);
        else
            apply(world, envelope->epoch_committed->epoch);
    }
}

static void ask(World *world, Pb__Envelope envelope, Writes write) {
    world->requests[sim_ask(world->sim, world->node.generation, envelope)] =
        (Request){true, write, world->written};
    read_sent(world);
}

static Writes ask_commit(World *world) {
    Pb__CommitRequest *commit = PB_NEW(&world->arena, commit_request);
    commit->write = PB_NEW(&world->arena, work_id);
    commit->write->number = 1ULL << world->writes++;
    ask(world, ENVELOPE(commit, COMMIT, commit), commit->write->number);
    return commit->write->number;
}

static void ask_something(World *world) {
    Arena *arena = &world->arena;
    uint64_t choice = random_below(&world->random, 10);
    if (choice < 4 && world->writes < WRITES_MAX - 1) {
        ask_commit(world);
    } else if (choice < 7) {
        Pb__SnapshotRequest *request = PB_NEW(arena, snapshot_request);
        request->newest_as_of = one_in(world, 3) ? world->sim->wall_us : 0;
        ask(world, ENVELOPE(snapshot_request, SNAPSHOT_REQUEST, request), 0);
    } else if (choice == 7) {
        Pb__CreateRelation *create = PB_NEW(arena, create_relation);
        create->relation = PB_NEW(arena, relation);
        create->relation->name = one_in(world, 2) ? "a" : "b";
        create->relation->job = PB_NEW(arena, flow);
        ask(world, ENVELOPE(create_relation, CREATE_RELATION, create), 0);
    } else if (choice == 8) {
        Pb__DropRelation *drop = PB_NEW(arena, drop_relation);
        drop->relation = world->last_job;
        ask(world, ENVELOPE(drop_relation, DROP_RELATION, drop), 0);
    } else {
        Pb__SetParameter *set = PB_NEW(arena, set_parameter);
        set->name = "time_travel_retention_ms";
        set->value = one_in(world, 2) ? "0" : "500";
        ask(world, ENVELOPE(set_parameter, SET_PARAMETER, set), 0);
    }
}

/* --- The schedule. Each move says whether there was anything to do. --- */

static bool deliver(World *world, Outbox *outbox) {
    if (!queue_length(outbox)) return false;
    Node *node = &world->node;
    Pb__Envelope envelope = queue_pop(outbox);
    if (envelope.body_case == PB__ENVELOPE__BODY_BARRIER_COLLECTED &&
        envelope.generation == node->generation)
        node->uncollected = 0;
    sim_deliver(world->sim, node->id, envelope.generation, envelope);
    read_sent(world);
    return true;
}

static void forget_doubt(World *world) {
    arena_fini(&world->in_doubt.arena);
    world->in_doubt = (StoredChanges){0};
}

static bool transact(World *world) {
    if (!world->sim->is_transacting) return false;
    world->store_is_down = fault(world, world->store_is_down ? 2 : 15);
    const char *outcome = world->store_is_down ? SQLSTATE_DISK_FULL : NULL;
    if (!outcome) forget_doubt(world);
    if (outcome && !world->in_doubt.list.count && one_in(world, 2)) {
        outcome = SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN;
        world->in_doubt = TAKE(world->sim->changes);
    }
    sim_transact(world->sim, outcome);
    read_sent(world);
    return true;
}

static bool sweep(World *world) {
    if (!queue_length(&world->sim->sweeps)) return false;
    Sweep *order = queue_pop(&world->sim->sweeps);
    Sweeper sweeper = SWEEPER_OF(&world->objects);
    for (Error *error; (error = sweeper_run(&sweeper, order));) error_free(error);
    sweeper_fini(&sweeper);
    sweep_free(order);
    return true;
}

static void free_node(Node *node) {
    vec_fini(&node->open);
    vec_fini(&node->control);
    vec_fini(&node->uploads);
}

static void crash(World *world) {
    MetaSim *sim = world->sim;
    if (one_in(world, 2))
        sim_apply(sim, &world->in_doubt);
    else if (sim->is_transacting && one_in(world, 2))
        sim_apply(sim, &sim->changes);
    forget_doubt(world);
    free_node(&world->node);
    world->node = (Node){world->node.id + 1};
    memset(world->requests, 0, sizeof world->requests);
    world->store_is_down = false;
    world->committed = world->last_job = 0;
    world->told = world->told_durably;
    sim_restart(sim);
    sim_register(sim, world->node.id, 2);
}

static void move(World *world) {
    Node *node = &world->node;
    if (fault(world, 150)) crash(world);
    if (fault(world, 100)) world->sim->wall_us += one_in(world, 2) ? 5000000 : -5000000;
    if (fault(world, 100))
        post(node, &node->control, sim_failure(&world->arena, SQLSTATE_IO_ERROR));
    uint64_t choice = random_below(&world->random, 12);
    if (choice < 3)
        deliver(world, &node->control);
    else if (choice < 6)
        deliver(world, &node->uploads);
    else if (choice < 8)
        transact(world);
    else if (choice < 10)
        ask_something(world);
    else if (choice == 10)
        sweep(world);
    else
        sim_pass(world->sim, (int64_t)random_below(&world->random, 400000));
    read_sent(world);
}

/* No time passes, so nobody may be waiting for a timer. */
static void settle(World *world) {
    Node *node = &world->node;
    for (int i = 0; deliver(world, &node->control) || deliver(world, &node->uploads) ||
                    transact(world) || sweep(world);
         i++)
        ENSURE(i < 10000);
    for (size_t i = 0; i < REQUESTS_MAX; i++) ENSURE(!world->requests[i].is_waiting);
}

static void check_ending(World *world) {
    world->has_faults = false;
    settle(world);
    Pb__FlushRequest flush = PB__FLUSH_REQUEST__INIT;
    ask(world, ENVELOPE(flush, FLUSH, &flush), 0);
    settle(world);
    Writes last = ask_commit(world);
    settle(world);
    ENSURE(world->acknowledged & last);

    // All that was acknowledged is still there, and no garbage is.
    crash(world);
    sim_transact(world->sim, NULL);
    Writes found;
    size_t named =
        read_version(world, queue_first(&world->sim->sent)->envelope->recover->version, &found);
    while (sweep(world)) continue;
    ENSURE(world->contents.count == named);
    read_sent(world);
}

Test(meta_faults, nothing_acknowledged_is_lost_and_nobody_waits_for_ever) {
    static const ObjectStoreKind kind = {.remove = remove_object, .list = list_objects};
    size_t acknowledged = 0, refused = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(mem_free) World *world = NEW(World);
        *world = (World){{seed},
                         .sim = sim_new(),
                         .node = {SIM_COMPUTE},
                         .objects = {&kind},
                         .contents = MAP_OF(Writes),
                         .has_faults = true};
        crash(world);
        for (int i = 0; i < MOVES; i++) move(world);
        check_ending(world);
        acknowledged += __builtin_popcountll(world->acknowledged);
        refused += __builtin_popcountll(world->refused);

        sim_free(world->sim);
        free_node(&world->node);
        map_fini(&world->contents);
        arena_fini(&world->arena);
    }
    // The schedules are worth running only if both outcomes are common.
    cr_assert(acknowledged > 5 * SEEDS && refused > 5 * SEEDS, "%zu, %zu", acknowledged, refused);
}
