/* A cluster around a MetaSim: models of the network, the compute nodes, the frontends and the
 * object store, and a judge who sees all that meta hears, says and stores.
 *
 * The data is the set of writes, one bit each. A write changes two vnodes. */
#pragma once

#include "common/placement.h"
#include "meta/records.h"
#include "tests/unit/meta/meta_sim.h"
#include "tests/unit/support/random.h"

enum { WRITES_MAX = 64, PEERS_MAX = 48, PEER_FIRST = 100 };

typedef uint64_t Writes;
typedef QUEUE(Message *) Wire;

typedef struct Object {
    VnodeSet vnodes;
    Writes writes;
    Epoch epoch;
    bool is_named;
} Object;

typedef struct NodeEpoch {
    Epoch epoch;
    Writes writes;
    Pb__DeltaRange *delta;
} NodeEpoch;

/* A process other than meta. */
typedef struct Peer {
    NodeId id;
    uint32_t workers; // 0 for a frontend
    bool is_dead, is_linked;
    Wire to_meta, from_meta;
    uint64_t generation; // of a frontend: that of its last snapshot

    /* A compute node's. */
    char *address;
    bool is_running;
    bool is_busy, is_broken; // it takes no orders; it can fetch nothing
    VnodeSet held;
    Writes applied;
    Epoch applied_epoch;
    uint64_t sequence;
    QUEUE(NodeEpoch) open;
    Pb__DeltaRange *last_delta;
    char *file;                  // of its last base, which the next one may share
    QUEUE(Pb__Envelope) uploads; // reports that later barriers overtake

    /* A frontend's. */
    uint64_t writer, last_writer, last_writers_generation;
    VEC(uint64_t) pins;

    /* The judge's. */
    uint64_t known_writer; // to meta
    Writes heard;          // the commits that have reached meta
    bool is_asked_to_drain, is_drained;
    bool has_other_cache; // than the last placement gave it
} Peer;

typedef struct Request {
    Peer *from, *drained;
    bool is_waiting, is_answered;
    char sqlstate[6]; // of a refusal
    Writes write;
    Writes settles; // of a snapshot: the writes whose fate it must tell
} Request;

typedef struct Write {
    Vnode vnodes[2];
    uint64_t generation;
    Epoch epoch; // that released it, or 0
} Write;

typedef struct Writer {
    uint64_t generation; // in which it last staged
    bool is_lost, is_announced;
} Writer;

typedef struct HeldPin {
    uint64_t pin;
    const Peer *frontend;
    Epoch epoch;
} HeldPin;

typedef struct World {
    Random random;
    Arena arena;
    MetaSim *sim;
    bool has_faults;
    Peer peers[PEERS_MAX];
    size_t peer_count;
    Peer *apart[2]; // compute nodes that cannot reach each other
    ObjectStore objects;
    Map contents; // Object by name
    StoredChanges in_doubt;
    bool store_is_down;

    VEC(Request) requests; // by number
    VEC(Writer) writers;   // by id
    Write writes[WRITES_MAX];
    size_t write_count;

    /* The judge's. */
    Records stored;
    Writes committed, acknowledged;
    Writes denied;       // by an error, or by a query
    Writes orphaned;     // their frontend has lost its link since
    Placement placement; // the last that was sent, if the next must build on it
    uint64_t generation; // of the last Recover
    Epoch stamped, announced, written;
    int64_t told, told_durably; // now()
    RelationId last_job;
    VEC(HeldPin) pins;
} World;

#define ENSURE(condition) ((condition) ? (void)0 : world_violated(world, #condition))
_Noreturn void world_violated(const World *world, const char *condition);

static inline uint64_t world_below(World *world, uint64_t bound) {
    return random_below(&world->random, bound);
}

static inline bool world_one_in(World *world, uint64_t odds) {
    return world_below(world, odds) == 0;
}

static inline bool world_fault(World *world, uint64_t odds) {
    return world->has_faults && world_one_in(world, odds);
}

#define PEER_EACH(peer, world)                                                                     \
    for (Peer *peer = (world)->peers; peer < (world)->peers + (world)->peer_count; peer++)

/* --- world.c: the network and the stores. Each move says whether there was anything to do. --- */

World *world_new(uint64_t seed);
void world_free(World *world);
/* A compute node or, without workers, a frontend. */
Peer *world_start(World *world, uint32_t workers);
void world_send(Peer *from, uint64_t generation, Pb__Envelope envelope);
/* Loses the end of what is under way in each direction, and then tells both sides. */
void world_cut(World *world, Peer *peer);
void world_kill(World *world, Peer *peer);
void world_change_leader(World *world);
void world_pass(World *world, int64_t duration_us);
bool world_deliver_to_meta(World *world, Peer *peer);
bool world_deliver_to_peer(World *world, Peer *peer);
bool world_transact(World *world);
bool world_sweep(World *world);
/* One move of each kind for this peer. */
bool world_serve(World *world, Peer *peer);
/* Moves until nothing is left to do. No time passes, so whoever waits for a timer goes on waiting.
 */
void world_settle(World *world);
/* Those that change any of these vnodes. */
Writes world_writes_in(const World *world, const VnodeSet *vnodes);
/* What a shard holds for some of its vnodes. False if an object is missing. */
bool world_read(World *world, const Pb__Shard *shard, VnodeSet vnodes, Writes *out);

/* --- world_peers.c --- */

void peer_register(World *world, Peer *peer);
void peer_receive(World *world, Peer *peer, const Pb__Envelope *envelope);
bool peer_finish_upload(Peer *node);
void peer_report_cut(World *world, Peer *node, const Peer *unreached);
Writes peer_commit(World *world, Peer *frontend);
void peer_ask_snapshot(World *world, Peer *frontend);
void peer_ask_drain(World *world, Peer *frontend, Peer *node);
void peer_ask_create(World *world, Peer *frontend, char *name);
void peer_ask_something(World *world, Peer *frontend);

/* --- world_judge.c --- */

void judge_heard(World *world, Peer *from, const Pb__Envelope *envelope);
void judge_said(World *world, Peer *to, const Pb__Envelope *envelope);
void judge_stored(World *world, const StoredChanges *changes);
void judge_new_leader(World *world);
/* The stored version is whole and right. Marks the objects that it names. */
void judge_store(World *world);
