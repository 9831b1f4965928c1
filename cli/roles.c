/* In each function, a part stops before those that it depends on. */
#include "cli/roles.h"

#include "cli/meta_client.h"
#include "cli/process.h"
#include "common/files.h"
#include "common/http_server.h"
#include "common/log.h"
#include "common/store/cluster_store.h"
#include "compute/compute.h"
#include "frontend/frontend.h"
#include "meta/candidate.h"
#include "meta/claim.h"
#include "meta/store/data_folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

enum {
    /* Nodes notice a frozen leader within 3 s, and its lease takes over 2 s of those to run out. */
    GATHERING_US = 1500000,
    JOIN_TIMEOUT_SEC = 2,
    DRAIN_TIMEOUT_SEC = 25, // Kubernetes waits 30
};

static Error *start_http(const Flags *flags, bool (*is_ready)(void *), void *owner,
                         HttpServer **out) {
    const char *listen = flags->values[FLAG_HTTP_LISTEN];
    return listen ? http_server_start(listen, is_ready, owner, out) : NULL;
}

static bool candidate_ready(void *candidate) {
    return candidate_is_ready(candidate);
}

static bool meta_ready(void *node) {
    return meta_node_is_ready(node);
}

static bool compute_ready(void *slot) {
    Compute *compute = *(_Atomic(Compute *) *)slot;
    return compute && compute_is_ready(compute);
}

static bool flag_is_set(void *flag) {
    return *(atomic_bool *)flag;
}

static Error *advertised(const Flags *flags, FlagId listen, const char **out) {
    *out = flags->values[FLAG_ADVERTISE] ?: flags->values[listen];
    if (strncmp(*out, "0.0.0.0:", 8) != 0 && strncmp(*out, "[::]:", 5) != 0) return NULL;
    return error_hint(
        error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "other nodes cannot dial %s", *out),
        "Give this node's address with --advertise.");
}

static Error *size_compute(const Flags *flags, ComputeConfig *config) {
    *config = (ComputeConfig){.node = node_id_random(), .cluster_id = ""};
    TRY(flags_parallelism(flags, &config->workers));
    return flags_memory_bytes(flags, &config->memory_bytes);
}

/* Waits for a leader, which tells the node about its cluster. `*status` stays NULL if the process
 * is asked to stop first. */
static Error *join(const char *meta, Message **status) {
    for (bool has_complained = false; !process_is_stopping(); has_complained = true) {
        AUTO(error_free) Error *error = meta_ask_status(meta, JOIN_TIMEOUT_SEC, status);
        if (!error_is(error, SQLSTATE_CONNECTION_FAILURE)) return TAKE(error);
        if (!has_complained) log_warning("still waiting: %s", error->message);
    }
    return NULL;
}

/* An object store that is down is waited for. */
static Error *open_cluster_store(const Pb__Status *status, ObjectStore **out) {
    if (!*status->object_store)
        return error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                         "a standalone server takes no other compute nodes");
    TRY(object_store_open(status->object_store, out));
    while (!process_is_stopping()) {
        AUTO(error_free) Error *error = object_store_require_mark(*out, status->cluster_id);
        if (!error_is(error, SQLSTATE_CONNECTION_FAILURE)) return TAKE(error);
        log_warning("still waiting: %s", error->message);
    }
    return NULL;
}

/* The cache has a name of its own, since all in it may be deleted. */
static Error *lock_cache(const char *folder, int *lock, char **cache) {
    TRY(folder_make(folder));
    TRY(file_open(folder, O_RDONLY | O_DIRECTORY, lock));
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0)
        return error_new(SQLSTATE_OBJECT_IN_USE, "\"%s\" is in use by another process", folder);
    *cache = mem_printf("%s/tidemark-cache", folder);
    return NULL;
}

/* Without other nodes, or without meta, there is nobody to hand the vnodes to. */
static void hand_over(const char *meta, const char *address) {
    AUTO(message_free) Message *status = NULL;
    AUTO(error_free)
    Error *error = meta_ask_status(meta, JOIN_TIMEOUT_SEC, &status)
                       ?: meta_ask_to_drain(meta, address, DRAIN_TIMEOUT_SEC);
    if (error) log_info("stopping without handing over: %s", error->message);
}

Error *compute_run(const Flags *flags) {
    const char *const *values = flags->values;
    ComputeConfig config;
    TRY(size_compute(flags, &config));
    TRY(advertised(flags, FLAG_LISTEN, &config.address));
    AUTO(file_close) int lock = -1;
    AUTO(mem_free) char *cache = NULL;
    TRY(lock_cache(values[FLAG_DATA_DIR], &lock, &cache));
    config.folder = cache;

    AUTO(message_free) Message *status = NULL;
    AUTO(object_store_close) ObjectStore *objects = NULL;
    AUTO(router_free) Router *router = config.router = router_new();
    AUTO(network_stop) Network *network = NULL;
    TRY(network_start(&(NetworkConfig){router, config.node, values[FLAG_LISTEN], values[FLAG_META]},
                      &network));
    AUTO(compute_stop) Compute *compute = NULL;
    _Atomic(Compute *) started = NULL;
    AUTO(http_server_stop) HttpServer *http = NULL;
    TRY(start_http(flags, compute_ready, &started, &http));

    TRY(join(values[FLAG_META], &status));
    if (status) TRY(open_cluster_store(status->envelope->status, &objects));
    if (!status || process_is_stopping()) return NULL;
    config.objects = objects;
    config.cluster_id = status->envelope->status->cluster_id;
    started = compute = compute_start(&config);
    log_info("compute node %s has joined cluster %s, with %zu workers", config.address,
             config.cluster_id, config.workers);
    TRY(process_await_stop());
    hand_over(values[FLAG_META], config.address);
    return NULL;
}

Error *frontend_run(const Flags *flags) {
    const char *const *values = flags->values;
    atomic_bool is_serving = false;
    AUTO(http_server_stop) HttpServer *http = NULL;
    TRY(start_http(flags, flag_is_set, &is_serving, &http));
    AUTO(router_free) Router *router = router_new();
    NodeId node = node_id_random();
    AUTO(network_stop) Network *network = NULL;
    TRY(network_start(&(NetworkConfig){router, node, .meta = values[FLAG_META]}, &network));
    AUTO(message_free) Message *status = NULL;
    TRY(join(values[FLAG_META], &status));
    if (!status) return NULL;
    AUTO(frontend_stop) Frontend *frontend = NULL;
    TRY(frontend_start(&(FrontendConfig){router, node, values[FLAG_LISTEN]}, &frontend));
    is_serving = true;
    log_info("frontend serves %s", values[FLAG_LISTEN]);
    return process_await_stop();
}

Error *meta_run(const Flags *flags) {
    const char *const *values = flags->values;
    if (!values[FLAG_ETCD] || !values[FLAG_OBJECT_STORE])
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                         "a meta node needs --etcd and --object-store");
    const char *address;
    TRY(advertised(flags, FLAG_LISTEN, &address));
    AUTO(object_store_close) ObjectStore *objects = NULL;
    TRY(object_store_open(values[FLAG_OBJECT_STORE], &objects));
    AUTO(router_free) Router *router = router_new();
    AUTO(network_stop) Network *network = NULL;
    TRY(network_start(&(NetworkConfig){router, NODE_META, values[FLAG_LISTEN]}, &network));
    MetaConfig meta = {router, NULL, objects, values[FLAG_OBJECT_STORE], GATHERING_US};
    AUTO(candidate_stop)
    Candidate *candidate = candidate_start(
        &(CandidateConfig){meta, network, values[FLAG_ETCD], address, process_fail});
    AUTO(http_server_stop) HttpServer *http = NULL;
    TRY(start_http(flags, candidate_ready, candidate, &http));
    log_info("meta node %s stands for election", address);
    return process_await_stop();
}

/* --- Standalone --- */

static void list_own_meta(void *address, Arena *arena, Pb__Status *status) {
    Pb__NodeStatus *node = PB_NEW(arena, node_status);
    node->role = "meta";
    node->address = address;
    node->leader = true;
    status->nodes = arena_copy(arena, &node, sizeof node);
    status->n_nodes = 1;
}

/* The compute role in this process uses meta's own object store, so it needs no id to prove it. */
Error *standalone_run(const Flags *flags) {
    const char *const *values = flags->values;
    ComputeConfig config;
    TRY(size_compute(flags, &config));
    TRY(advertised(flags, FLAG_RPC_LISTEN, &config.address));
    AUTO(data_folder_close) DataFolder *folder = NULL;
    TRY(data_folder_open(values[FLAG_DATA_DIR], &folder));
    config.folder = folder->cache;

    // The log makes a delta durable only with its own next transaction.
    AUTO(mem_free) char *own_url = NULL;
    if (values[FLAG_ETCD] && !values[FLAG_OBJECT_STORE]) {
        AUTO(mem_free) char *path = realpath(values[FLAG_DATA_DIR], NULL);
        CHECK(path);
        own_url = mem_printf("file://%s/store", path);
    }
    const char *url = values[FLAG_OBJECT_STORE] ?: own_url;
    AUTO(object_store_close) ObjectStore *outside = NULL;
    if (url) TRY(object_store_open(url, &outside));
    config.objects = outside ?: local_log_objects(folder->log);

    AUTO(router_free) Router *router = config.router = router_new();
    AUTO(network_stop) Network *network = NULL;
    TRY(network_start(&(NetworkConfig){router, NODE_META, values[FLAG_RPC_LISTEN]}, &network));
    MetaConfig meta = {router, local_log_meta_store(folder->log), config.objects,
                       .owner = (void *)config.address, .list_meta_nodes = list_own_meta};
    AUTO(candidate_stop) Candidate *candidate = NULL;
    AUTO(meta_node_stop) MetaNode *node = NULL;
    if (values[FLAG_ETCD]) {
        candidate = candidate_start(
            &(CandidateConfig){meta, network, values[FLAG_ETCD], config.address, process_fail});
    } else {
        TRY(claim_stores(meta.store, outside));
        TRY(meta_node_start(&meta, &node));
        network_lead(network);
    }
    AUTO(compute_stop) Compute *compute = compute_start(&config);
    AUTO(http_server_stop) HttpServer *http = NULL;
    TRY(node ? start_http(flags, meta_ready, node, &http)
             : start_http(flags, candidate_ready, candidate, &http));
    AUTO(frontend_stop) Frontend *frontend = NULL;
    TRY(frontend_start(&(FrontendConfig){router, node_id_random(), values[FLAG_LISTEN]},
                       &frontend));
    log_info("Tidemark %s serves %s from %s, with %zu workers", TIDEMARK_VERSION,
             values[FLAG_LISTEN], values[FLAG_DATA_DIR], config.workers);
    return process_await_stop();
}
