/* A real cluster for a test: etcd, an object store, and each node a process. */
#pragma once

#include "tests/integration/server.h"
#include "tests/integration/services.h"

enum { CLUSTER_METAS = 2, CLUSTER_COMPUTES = 3, CLUSTER_COMPUTES_MAX = 4, CLUSTER_FRONTENDS = 2 };

typedef struct ClusterNode {
    Child child;
    const char *role;
    int number; // among all nodes, and of its host
    char host[16], address[24];
    int port;
} ClusterNode;

typedef struct ClusterOptions {
    bool on_s3;
    bool on_hosts; // hosts_begin has succeeded: each meta and compute node gets a host of its own
} ClusterOptions;

typedef struct TestCluster {
    ClusterOptions options;
    char folder[64];
    Service etcd, s3;
    /* The last compute node is a spare, which is not started. */
    ClusterNode metas[CLUSTER_METAS], computes[CLUSTER_COMPUTES_MAX], frontends[CLUSTER_FRONTENDS];
    char meta_list[64];
} TestCluster;

/* Starts etcd and the object store, but no node. */
TestCluster *test_cluster_new(ClusterOptions options);
/* Stops what is up, and removes the folder. */
void test_cluster_free(TestCluster *cluster);
DEFINE_AUTO(TestCluster, test_cluster_free)

/* Returns when every node has its share and the frontends take connections. */
void test_cluster_start(TestCluster *cluster);
/* Ends every node that is up, with child_stop or child_kill. */
void test_cluster_end(TestCluster *cluster, void (*end)(Child *child));
void test_cluster_print_logs(TestCluster *cluster);

/* Returns when it takes connections. */
void test_cluster_start_node(TestCluster *cluster, ClusterNode *node);
void test_cluster_wipe_disk(const TestCluster *cluster, const ClusterNode *node);

/* What `tidemark ctl` prints, in the arena; behind "FAILED: " if it fails. */
PRINTF(3, 4)
const char *test_cluster_ctl(const TestCluster *cluster, Arena *arena, const char *format, ...);
ClusterNode *test_cluster_leader(TestCluster *cluster);
/* Waits until so many compute nodes own vnodes. */
void test_cluster_await_computes(TestCluster *cluster, size_t count);
