#include "meta/store/election.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/thread.h"

#define FOLDER_NODES "meta/"

enum {
    LEASE_SEC = 2, // the least that etcd grants
    /* The term ends this much before the lease can, for clocks that run at different rates. */
    LEASE_MARGIN_US = 200000,
    ROUND_US = 200000,
    /* After its term a node lets the others stand first, for the trouble may be its own. */
    ABSTENTION_US = 1000000,
    CALL_TIMEOUT_MS = 700,
    COMPACTION_INTERVAL_US = 30000000,
};

struct Election {
    Etcd *etcd;
    char *address;
    void (*on_follow)(void *owner, const char *leader);
    void *owner;
    pthread_t thread;

    /* The thread's. */
    int64_t lease, abstains_until_us;
    int64_t compaction_us, old_revision; // the revision at that time

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    int64_t term, term_until_us;
    int64_t ended_term; // is not taken up again, even if its lease turns out to have lasted
    bool is_interrupted, is_stopping, is_connected;
    Arena nodes_arena;
    VEC(char *) nodes;
};

static void wait_until(Election *election, int64_t deadline_us) {
    struct timespec until = {deadline_us / 1000000, deadline_us % 1000000 * 1000};
    pthread_cond_clockwait(&election->changed, &election->lock, CLOCK_MONOTONIC, &until);
}

static void end_term(Election *election) {
    if (election->term) election->ended_term = TAKE(election->term);
    pthread_cond_broadcast(&election->changed);
}

static bool holds(Election *election, int64_t term) {
    if (election->term && clock_steady_us() >= election->term_until_us) end_term(election);
    return term && election->term == term;
}

static json_t *leader_key(void) {
    return etcd_key("", STR("leader"));
}

json_t *election_fence(int64_t term) {
    return json_pack("{s:o, s:s, s:s, s:o}", "key", leader_key(), "target", "CREATE", "result",
                     "EQUAL", "create_revision", etcd_number(term));
}

static Error *call(Election *election, const char *method, json_t *request, json_t **out) {
    AUTO(json_decref) json_t *answer = NULL;
    TRY(etcd_call(election->etcd, method, request, CALL_TIMEOUT_MS, &answer));
    if (out) *out = TAKE(answer);
    return NULL;
}

static json_t *lease_request(const Election *election) {
    return json_pack("{s:o}", "ID", etcd_number(election->lease));
}

static json_t *leased_put(const Election *election, json_t *key) {
    return json_pack("{s:o, s:o, s:o}", "key", key, "value", etcd_bytes(str_of(election->address)),
                     "lease", etcd_number(election->lease));
}

static Error *keep_lease(Election *election) {
    AUTO(json_decref) json_t *kept = NULL;
    if (election->lease) TRY(call(election, "lease/keepalive", lease_request(election), &kept));
    if (etcd_get_number(json_object_get(kept, "result"), "TTL") > 0) return NULL;
    AUTO(json_decref) json_t *granted = NULL;
    TRY(call(election, "lease/grant", json_pack("{s:i}", "TTL", LEASE_SEC), &granted));
    election->lease = etcd_get_number(granted, "ID");
    Error *error =
        call(election, "kv/put",
             leased_put(election, etcd_key(FOLDER_NODES, str_of(election->address))), NULL);
    if (error) election->lease = 0;
    return error;
}

static void note_nodes(Election *election, const json_t *pairs) {
    arena_fini(&election->nodes_arena);
    election->nodes = (typeof(election->nodes)){0};
    for (size_t i = 0; i < json_array_size(pairs); i++)
        arena_push(
            &election->nodes_arena, &election->nodes,
            (char *)etcd_get_bytes(&election->nodes_arena, json_array_get(pairs, i), "value").data);
}

/* Returns whether the term is one that has ended here, while etcd still knows it. */
static bool note_outcome(Election *election, int64_t term, int64_t renewed_us,
                         const json_t *nodes) {
    LOCK(&election->lock);
    note_nodes(election, nodes);
    if (!holds(election, term)) end_term(election);
    if (term && term == election->ended_term) return true;
    election->term = term;
    election->term_until_us = renewed_us + LEASE_SEC * 1000000 - LEASE_MARGIN_US;
    return false;
}

/* Each commit leaves a revision, which would fill etcd within days. */
static void compact(Election *election, int64_t revision) {
    if (clock_steady_us() < election->compaction_us + COMPACTION_INTERVAL_US) return;
    // It fails if somebody else has compacted further, which is as good.
    if (election->old_revision && election->old_revision != revision)
        error_free(call(election, "kv/compaction",
                        json_pack("{s:o}", "revision", etcd_number(election->old_revision)), NULL));
    election->old_revision = revision;
    election->compaction_us = clock_steady_us();
}

static Error *campaign(Election *election) {
    int64_t renewed_us = clock_steady_us();
    TRY(keep_lease(election));
    AUTO(json_decref)
    json_t *reads = json_pack("[{s:{s:o}}, {s:o}]", "request_range", "key", leader_key(),
                              "request_range", etcd_folder(FOLDER_NODES));
    AUTO(json_decref) json_t *seen = NULL;
    // Only reads, as a rule, so that an idle cluster writes nothing to etcd's disk.
    TRY(call(election, "kv/txn", json_pack("{s:O}", "success", reads), &seen));
    bool abstains =
        renewed_us < election->abstains_until_us && json_array_size(etcd_get_pairs(seen, 1)) > 1;
    if (!etcd_get_pairs(seen, 0) && !abstains) {
        TRY(call(election, "kv/txn",
                 json_pack("{s:[o], s:[{s:o}]}", "compare", election_fence(0), "success",
                           "request_put", leased_put(election, leader_key())),
                 NULL));
        json_decref(TAKE(seen));
        TRY(call(election, "kv/txn", json_pack("{s:O}", "success", reads), &seen));
    }
    const json_t *leader = json_array_get(etcd_get_pairs(seen, 0), 0);
    int64_t term = etcd_get_number(leader, "lease") == election->lease
                       ? etcd_get_number(leader, "create_revision")
                       : 0;
    if (note_outcome(election, term, renewed_us, etcd_get_pairs(seen, 1))) {
        election->abstains_until_us = clock_steady_us() + ABSTENTION_US;
        return call(election, "lease/revoke", lease_request(election), NULL);
    }
    AUTO(arena_fini) Arena arena = {0};
    if (term) {
        compact(election, etcd_get_number(json_object_get(seen, "header"), "revision"));
    } else {
        election->on_follow(election->owner,
                            leader ? etcd_get_bytes(&arena, leader, "value").data : NULL);
    }
    return NULL;
}

static void election_main(void *argument) {
    Election *election = argument;
    for (bool was_down = false;;) {
        AUTO(error_free) Error *error = campaign(election);
        if (error && !was_down) log_warning("%s", error->message);
        if (!error && was_down) log_info("etcd answers again");
        was_down = error;
        LOCK(&election->lock);
        election->is_connected = !error;
        if (!election->is_stopping) wait_until(election, clock_steady_us() + ROUND_US);
        if (election->is_stopping) return;
    }
}

Election *election_start(Etcd *etcd, const char *address,
                         void (*on_follow)(void *owner, const char *leader), void *owner) {
    Election *election = NEW(Election);
    *election = (Election){etcd,
                           mem_strdup(address),
                           on_follow,
                           owner,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    election->thread = thread_start("election", election_main, election);
    return election;
}

static void raise_flag(Election *election, bool *flag) {
    LOCK(&election->lock);
    *flag = true;
    pthread_cond_broadcast(&election->changed);
}

void election_interrupt(Election *election) {
    raise_flag(election, &election->is_interrupted);
}

void election_stop(Election *election) {
    raise_flag(election, &election->is_stopping);
    thread_join(election->thread);
    if (election->lease)
        error_free(call(election, "lease/revoke", lease_request(election), NULL)); // or it runs out
    arena_fini(&election->nodes_arena);
    mem_free(election->address);
    mem_free(election);
}

int64_t election_await_term(Election *election) {
    LOCK(&election->lock);
    while (!election->is_interrupted && !holds(election, election->term))
        pthread_cond_wait(&election->changed, &election->lock);
    return election->is_interrupted ? 0 : election->term;
}

void election_await_end(Election *election, int64_t term) {
    LOCK(&election->lock);
    while (!election->is_interrupted && holds(election, term))
        wait_until(election, election->term_until_us);
}

bool election_holds(Election *election, int64_t term) {
    LOCK(&election->lock);
    return holds(election, term);
}

void election_resign(Election *election, int64_t term) {
    LOCK(&election->lock);
    if (election->term == term) end_term(election);
}

void election_list_nodes(Election *election, Arena *arena, Pb__Status *status) {
    LOCK(&election->lock);
    status->nodes = ARENA_ARRAY(arena, Pb__NodeStatus *, election->nodes.count);
    VEC_EACH (address, &election->nodes) {
        Pb__NodeStatus *node = status->nodes[status->n_nodes++] = PB_NEW(arena, node_status);
        node->role = "meta";
        node->address = arena_cstring(arena, str_of(*address));
        node->leader = strcmp(*address, election->address) == 0;
    }
}

bool election_is_connected(Election *election) {
    LOCK(&election->lock);
    return election->is_connected;
}
