/* Administration, and what a cluster refuses. */
#include "common/files.h"
#include "tests/integration/cluster.h"
#include "tests/integration/expect.h"

#define expect_ctl(cluster, part, ...)                                                             \
    do {                                                                                           \
        AUTO(arena_fini) Arena ctl_arena = {0};                                                    \
        const char *output = test_cluster_ctl(cluster, &ctl_arena, __VA_ARGS__);                   \
        cr_expect_not_null(strstr(output, part), "expected \"%s\" in:\n%s", part, output);         \
    } while (0)

Test(cluster, is_administered_with_ctl) {
    AUTO(test_cluster_free) TestCluster *cluster = test_cluster_new((ClusterOptions){0});
    test_cluster_start(cluster);
    AUTO(PQfinish) PGconn *sql = server_try_connect(cluster->frontends[1].port);
    require_ok(sql, "CREATE TABLE orders (id INT PRIMARY KEY); INSERT INTO orders SELECT * FROM "
                    "generate_series(1, 500)");

    expect_ctl(cluster, "time_travel_retention_ms  60000",
               "param set time_travel_retention_ms 60000");
    require_sql(
        sql, "SELECT count(*) FROM orders FOR SYSTEM_TIME AS OF now() - INTERVAL '1 microsecond'",
        "500");
    expect_ctl(cluster, "\"value\": 60000", "--json param get time_travel_retention_ms");
    expect_ctl(cluster, "barrier_interval_ms", "param list");
    expect_ctl(cluster, "FAILED", "param set barrier_interval_ms soon");
    expect_ctl(cluster, "orders  table  running", "jobs");
    expect_ctl(cluster, "\"deltas\": 1", "--json versions");
    expect_ctl(cluster, "param set NAME VALUE", "--help");

    expect_ctl(cluster, "there is no compute node at nowhere:1", "drain nowhere:1");
    expect_ctl(cluster, "drained", "drain %s", cluster->computes[0].address);
    child_stop(&cluster->computes[1].child); // hands over by itself
    expect_ctl(cluster, "\"vnodes\": 256", "--json nodes");
    expect_ctl(cluster, "no other compute node can take over", "drain %s",
               cluster->computes[2].address);
    require_sql(sql, "SELECT count(*), sum(id) FROM orders", "500 125250");
}

Test(cluster, drops_the_locks_of_a_frontend_that_has_died) {
    AUTO(test_cluster_free) TestCluster *cluster = test_cluster_new((ClusterOptions){0});
    test_cluster_start(cluster);
    AUTO(PQfinish) PGconn *doomed = server_try_connect(cluster->frontends[0].port);
    AUTO(PQfinish) PGconn *sql = server_try_connect(cluster->frontends[1].port);
    require_ok(sql, "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT i, 0 FROM "
                    "generate_series(1, 50) AS i");
    require_ok(doomed, "BEGIN; UPDATE t SET v = 100");
    child_kill(&cluster->frontends[0].child);
    require_sql(sql, "UPDATE t SET v = v + 1", "UPDATE 50");
    require_sql(sql, "SELECT sum(v) FROM t", "50");
}

Test(cluster, fails_a_transaction_whose_rows_died_with_a_node) {
    AUTO(test_cluster_free) TestCluster *cluster = test_cluster_new((ClusterOptions){0});
    test_cluster_start(cluster);
    AUTO(PQfinish) PGconn *sql = server_try_connect(cluster->frontends[0].port);
    require_ok(sql, "CREATE TABLE t (id INT PRIMARY KEY)");
    require_ok(sql, "BEGIN; INSERT INTO t SELECT * FROM generate_series(1, 50)");
    child_kill(&cluster->computes[0].child);
    require_sql(sql, "COMMIT", "ERROR " SQLSTATE_SERIALIZATION_FAILURE);
    require_sql(sql, "SELECT count(*) FROM t", "0");
}

static void expect_refusal(Child *child, const char *reason) {
    cr_expect_neq(child_end(child, 0), 0);
    AUTO(buf_fini) Buf log = {0};
    CHECK(!file_read(child->log, &log));
    cr_expect_not_null(strstr(buf_cstring(&log), reason), "%s", log.data);
}

Test(cluster, refuses_the_object_store_of_another) {
    AUTO(test_cluster_free) TestCluster *first = test_cluster_new((ClusterOptions){0});
    test_cluster_start_node(first, &first->metas[0]);
    test_cluster_leader(first);
    AUTO(test_cluster_free) TestCluster *second = test_cluster_new((ClusterOptions){0});
    ClusterNode *meta = &second->metas[0];
    child_start(&meta->child,
                TIDEMARK_BINARY " meta --listen %s --etcd %s --object-store file://%s/store",
                meta->address, second->etcd.url, first->folder);
    expect_refusal(&meta->child, "belongs to another cluster");

    // A compute node on a machine where the same path is another folder.
    AUTO(mem_free) char *mark = mem_printf("%s/store/tidemark-cluster", first->folder);
    CHECK(!file_remove(mark));
    ClusterNode *compute = &first->computes[0];
    child_start(&compute->child,
                TIDEMARK_BINARY " compute --listen %s --meta %s --data-dir %s/disk",
                compute->address, first->meta_list, first->folder);
    expect_refusal(&compute->child, "is not that of cluster");
}

Test(cluster, standalone_runs_on_etcd_and_an_outside_store) {
    AUTO(test_cluster_free) TestCluster *services = test_cluster_new((ClusterOptions){0});
    AUTO(mem_free)
    char *flags = mem_printf("--etcd %s --object-store file://%s/store", services->etcd.url,
                             services->folder);
    {
        AUTO(server_free) Server *server = server_new();
        server_start(server, flags);
        AUTO(PQfinish) PGconn *sql = server_connect(server);
        require_ok(sql, "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
        service_end(&services->etcd);
        cr_expect_not(sql_try(sql, "INSERT INTO t VALUES (1)"));
        etcd_service_start(&services->etcd);
        require_ok(sql, "INSERT INTO t VALUES (2)");
    }
    AUTO(server_free) Server *elsewhere = server_new();
    server_start(elsewhere, flags);
    AUTO(PQfinish) PGconn *sql = server_connect(elsewhere);
    require_sql(sql, "SELECT sum(id) FROM t", "3");
}
