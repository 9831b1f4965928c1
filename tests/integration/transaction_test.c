/* Statements and transaction blocks of several clients at once. */
#include "tests/integration/expect.h"

static Server *server;
static PGconn *one, *other;

static void set_up(void) {
    server = server_new();
    server_start(server, "--parallelism 2");
    one = server_connect(server);
    other = server_connect(server);
    require_sql(one,
                "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)",
                "INSERT 0 2");
}

static void tear_down(void) {
    PQfinish(one);
    PQfinish(other);
    server_free(server);
}

TestSuite(transaction, .init = set_up, .fini = tear_down, .timeout = 120);

Test(transaction, a_block_reads_one_snapshot_and_cannot_overwrite_a_later_change) {
    require_sql(one, "BEGIN; SELECT sum(n) FROM t", "0");
    require_sql(other, "UPDATE t SET n = 5 WHERE id = 1", "UPDATE 1");
    require_sql(one, "SELECT sum(n) FROM t", "0");
    require_sql(one, "UPDATE t SET n = n + 1", "ERROR 40001");
    // The failed block has let go of row 2 already.
    require_sql(other, "UPDATE t SET n = 7 WHERE id = 2", "UPDATE 1");
    require_sql(one, "COMMIT", "ROLLBACK");
    require_sql(one, "SELECT n FROM t ORDER BY id", "5; 7");
}

Test(transaction, an_upsert_fails_if_its_key_has_come_or_gone_since_the_snapshot) {
    require_sql(one, "BEGIN; SELECT sum(n) FROM t", "0");
    require_sql(other, "INSERT INTO t VALUES (3, 5)", "INSERT 0 1");
    require_sql(one, "INSERT INTO t VALUES (3, 1) ON CONFLICT DO NOTHING", "ERROR 40001");
    require_sql(one, "ROLLBACK; BEGIN; SELECT sum(n) FROM t", "5");
    require_sql(other, "DELETE FROM t WHERE id = 3", "DELETE 1");
    require_sql(one, "INSERT INTO t VALUES (3, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
                "ERROR 40001");
}

Test(transaction, writes_appear_together_at_commit) {
    require_sql(one, "BEGIN; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 0)",
                "INSERT 0 1");
    require_sql(other, "SELECT id FROM t ORDER BY id", "1; 2");
    require_sql(one, "COMMIT", "COMMIT");
    require_sql(other, "SELECT id FROM t ORDER BY id", "2; 3");
}

Test(transaction, a_lone_statement_waits_for_a_block_until_its_client_leaves) {
    require_sql(one, "BEGIN; UPDATE t SET n = 100 WHERE id = 1", "UPDATE 1");
    require_sql(other, "SET lock_timeout = 20; UPDATE t SET n = n + 1", "ERROR 40001");
    require_sql(other, "UPDATE t SET n = 2 WHERE id = 2", "UPDATE 1");
    cr_assert(PQsendQuery(other, "RESET lock_timeout; UPDATE t SET n = n + 1"));
    PQfinish(TAKE(one));
    require_sql(other, "SELECT n FROM t ORDER BY id", "1; 3");
}

Test(transaction, an_insert_finds_a_table_that_has_been_made_anew) {
    require_sql(other, "DROP TABLE t; CREATE TABLE t (id int, n varchar)", "CREATE TABLE");
    require_sql(one, "INSERT INTO t VALUES (1, '007')", "INSERT 0 1");
    require_sql(one, "SELECT n FROM t", "007");
    require_sql(other, "DROP TABLE t", "DROP TABLE");
    require_sql(one, "INSERT INTO t VALUES (1, 'x')", "ERROR 42P01");
}

Test(transaction, a_swap_redirects_inserts_and_outlasts_a_crash) {
    require_ok(one, "CREATE TABLE u (id int PRIMARY KEY, n int);"
                    "CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t;"
                    "COMMENT ON TABLE t IS 'first'; ALTER TABLE t SWAP WITH u");
    require_sql(one, "INSERT INTO u VALUES (3, 5)", "INSERT 0 1");
    server_kill(server);
    server_start(server, "--parallelism 2");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_sql(sql, "INSERT INTO u VALUES (4, 2); INSERT INTO t VALUES (5, 100); TABLE total",
                "7");
    require_sql(sql, "SELECT obj_description('u'::regclass)", "first");
    require_sql(sql, "SELECT definition FROM pg_matviews",
                "CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM u AS t");
}
