#include "tests/integration/cluster.h"

#include "common/files.h"
#include "tests/integration/hosts.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NODE_COUNT = CLUSTER_METAS + CLUSTER_COMPUTES_MAX + CLUSTER_FRONTENDS,
    POLLS_MAX = 300,
    POLL_US = 100000
};

DEFINE_AUTO(json_t, json_decref)

static ClusterNode *node_at(TestCluster *cluster, size_t index) {
    if (index < CLUSTER_METAS) return &cluster->metas[index];
    index -= CLUSTER_METAS;
    return index < CLUSTER_COMPUTES_MAX ? &cluster->computes[index]
                                        : &cluster->frontends[index - CLUSTER_COMPUTES_MAX];
}

static void lay_out_node(TestCluster *cluster, size_t index) {
    ClusterNode *node = node_at(cluster, index);
    bool is_frontend = index >= CLUSTER_METAS + CLUSTER_COMPUTES_MAX;
    *node = (ClusterNode){.role = is_frontend             ? "frontend"
                                  : index < CLUSTER_METAS ? "meta"
                                                          : "compute",
                          (int)index + 2,
                          "127.0.0.1",
                          .port = free_port()};
    if (cluster->options.on_hosts && !is_frontend) {
        node->child.namespace = hosts_add(node->number);
        snprintf(node->host, sizeof node->host, HOSTS_PREFIX "%hhu", (unsigned char)node->number);
    }
    AUTO(mem_free) char *address = mem_printf("%s:%d", node->host, node->port);
    AUTO(mem_free)
    char *log = mem_printf("%s/%s-%d.log", cluster->folder, node->role, node->number);
    CHECK(memccpy(node->address, address, 0, sizeof node->address) &&
          memccpy(node->child.log, log, 0, sizeof node->child.log));
}

TestCluster *test_cluster_new(ClusterOptions options) {
    TestCluster *cluster = NEW(TestCluster);
    *cluster = (TestCluster){options, "/tmp/tidemark-test-XXXXXX"};
    CHECK(mkdtemp(cluster->folder));
    cluster->etcd = cluster->s3 =
        (Service){.folder = cluster->folder, .host = options.on_hosts ? HOSTS_OWN : NULL};
    etcd_service_start(&cluster->etcd);
    if (options.on_s3) s3_service_start(&cluster->s3);
    for (size_t i = 0; i < NODE_COUNT; i++) lay_out_node(cluster, i);
    snprintf(cluster->meta_list, sizeof cluster->meta_list, "%s,%s", cluster->metas[0].address,
             cluster->metas[1].address);
    return cluster;
}

void test_cluster_end(TestCluster *cluster, void (*end)(Child *child)) {
    for (size_t i = NODE_COUNT; i--;)
        if (node_at(cluster, i)->child.pid) end(&node_at(cluster, i)->child);
}

void test_cluster_free(TestCluster *cluster) {
    test_cluster_end(cluster, child_stop);
    service_end(&cluster->etcd);
    service_end(&cluster->s3);
    CHECK(!folder_remove(cluster->folder));
    mem_free(cluster);
}

void test_cluster_print_logs(TestCluster *cluster) {
    for (size_t i = 0; i < NODE_COUNT; i++) child_print_log(&node_at(cluster, i)->child);
}

static void launch(TestCluster *cluster, ClusterNode *node) {
    AUTO(buf_fini) Buf flags = {0};
    if (strcmp(node->role, "meta") != 0) {
        buf_printf(&flags, "--meta %s", cluster->meta_list);
    } else if (cluster->options.on_s3) {
        buf_printf(&flags, "--etcd %s --object-store s3://" S3_BUCKET "/a/cluster",
                   cluster->etcd.url);
    } else {
        buf_printf(&flags, "--etcd %s --object-store file://%s/store", cluster->etcd.url,
                   cluster->folder);
    }
    if (strcmp(node->role, "compute") == 0)
        buf_printf(&flags, " --data-dir %s/disk-%d --parallelism %d", cluster->folder, node->number,
                   1 + node->number % 2);
    if (cluster->options.on_s3)
        buf_printf(&flags,
                   " AWS_ENDPOINT_URL=%s AWS_ACCESS_KEY_ID=" S3_ACCESS_KEY
                   " AWS_SECRET_ACCESS_KEY=" S3_SECRET_KEY,
                   cluster->s3.url);
    child_start(&node->child, TIDEMARK_BINARY " %s --listen %s %s", node->role, node->address,
                buf_cstring(&flags));
}

void test_cluster_start_node(TestCluster *cluster, ClusterNode *node) {
    launch(cluster, node);
    child_await_port(&node->child, node->host, node->port);
}

void test_cluster_start(TestCluster *cluster) {
    const ClusterNode *spare = &cluster->computes[CLUSTER_COMPUTES];
    for (size_t i = 0; i < NODE_COUNT; i++)
        if (node_at(cluster, i) != spare) launch(cluster, node_at(cluster, i));
    for (ClusterNode *node = cluster->frontends; node < cluster->frontends + CLUSTER_FRONTENDS;
         node++)
        child_await_port(&node->child, node->host, node->port);
    test_cluster_await_computes(cluster, CLUSTER_COMPUTES);
}

void test_cluster_wipe_disk(const TestCluster *cluster, const ClusterNode *node) {
    AUTO(mem_free) char *disk = mem_printf("%s/disk-%d", cluster->folder, node->number);
    CHECK(!folder_remove(disk));
}

const char *test_cluster_ctl(const TestCluster *cluster, Arena *arena, const char *format, ...) {
    va_list list;
    va_start(list, format);
    AUTO(mem_free) char *words = NULL;
    CHECK(vasprintf(&words, format, list) >= 0);
    va_end(list);
    Child ctl = {0};
    snprintf(ctl.log, sizeof ctl.log, "%s/ctl.log", cluster->folder);
    CHECK(!file_remove(ctl.log));
    child_start(&ctl, TIDEMARK_BINARY " ctl --meta %s %s", cluster->meta_list, words);
    int status = child_end(&ctl, 0);
    AUTO(buf_fini) Buf output = {0};
    CHECK(!file_read(ctl.log, &output));
    return arena_printf(arena, "%s%s", status ? "FAILED: " : "", buf_cstring(&output));
}

/* Counts the nodes that have a field set, and gives the address of the last. */
static size_t count_nodes(TestCluster *cluster, Arena *arena, const char *field,
                          const char **address) {
    AUTO(json_decref)
    json_t *nodes = json_loads(test_cluster_ctl(cluster, arena, "--json nodes"), 0, NULL);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i), *value = json_object_get(node, field);
        if (!json_is_true(value) && !json_integer_value(value)) continue;
        *address = arena_printf(arena, "%s", json_string_value(json_object_get(node, "address")));
        count++;
    }
    return count;
}

static const char *await_count(TestCluster *cluster, Arena *arena, const char *field,
                               size_t count) {
    const char *address = "";
    for (int polls = 0; count_nodes(cluster, arena, field, &address) != count; polls++) {
        if (polls == POLLS_MAX) test_cluster_print_logs(cluster);
        CHECK(polls < POLLS_MAX);
        usleep(POLL_US);
    }
    return address;
}

ClusterNode *test_cluster_leader(TestCluster *cluster) {
    AUTO(arena_fini) Arena arena = {0};
    return &cluster->metas[strcmp(await_count(cluster, &arena, "leader", 1),
                                  cluster->metas[0].address) != 0];
}

void test_cluster_await_computes(TestCluster *cluster, size_t count) {
    AUTO(arena_fini) Arena arena = {0};
    await_count(cluster, &arena, "vnodes", count);
}
