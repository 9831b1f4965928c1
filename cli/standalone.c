#include "cli/standalone.h"

#include "cli/process.h"
#include "common/http_server.h"
#include "common/log.h"
#include "compute/compute.h"
#include "frontend/frontend.h"
#include "meta/meta.h"
#include "meta/store/data_folder.h"

DEFINE_AUTO(Router, router_free)
DEFINE_AUTO(Compute, compute_stop)
DEFINE_AUTO(Frontend, frontend_stop)

static bool is_ready(void *meta) {
    return meta_node_is_ready(meta);
}

Error *standalone_run(const Flags *flags) {
    const char *const *values = flags->values;
    if (values[FLAG_ETCD] || values[FLAG_OBJECT_STORE] || values[FLAG_ADVERTISE])
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "--etcd, --object-store and --advertise are not supported yet");
    ComputeConfig config = {0};
    TRY(flags_parallelism(flags, &config.workers));
    TRY(flags_memory_bytes(flags, &config.memory_bytes));
    process_prepare();

    // Each part stops before those that it depends on.
    AUTO(data_folder_close) DataFolder *folder = NULL;
    TRY(data_folder_open(values[FLAG_DATA_DIR], &folder));
    AUTO(router_free) Router *router = config.router = router_new();
    config.objects = local_log_objects(folder->log);
    config.folder = folder->cache;
    AUTO(meta_node_stop) MetaNode *meta = NULL;
    TRY(meta_node_start(&(MetaConfig){router, local_log_meta_store(folder->log), config.objects},
                        &meta));
    AUTO(compute_stop) Compute *compute = compute_start(&config);
    AUTO(http_server_stop) HttpServer *http = NULL;
    TRY(http_server_start(values[FLAG_HTTP_LISTEN], is_ready, meta, &http));
    AUTO(frontend_stop) Frontend *frontend = NULL;
    TRY(frontend_start(&(FrontendConfig){router, values[FLAG_LISTEN]}, &frontend));

    log_info("Tidemark %s serves %s from %s, with %zu workers", TIDEMARK_VERSION,
             values[FLAG_LISTEN], values[FLAG_DATA_DIR], config.workers);
    process_await_stop();
    return NULL;
}
