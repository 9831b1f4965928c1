/* Statements and transaction blocks of several clients at once. */
#include "common/thread.h"
#include "tests/integration/server.h"

#include <criterion/criterion.h>

enum { CLIENTS = 32, INCREMENTS = 10 };

static Server *server;
static PGconn *one, *other;
static Arena arena;

#define EXPECT_SQL(client, sql, expected) cr_expect_str_eq(sql_text(&arena, client, sql), expected)

static void set_up(void) {
    server = server_new();
    server_start(server, "--parallelism 2");
    one = server_connect(server);
    other = server_connect(server);
    EXPECT_SQL(one,
               "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)",
               "INSERT 0 2");
}

static void tear_down(void) {
    PQfinish(one);
    PQfinish(other);
    server_free(server);
    arena_fini(&arena);
}

TestSuite(transaction, .init = set_up, .fini = tear_down, .timeout = 120);

static void increment(void *connection) {
    for (int i = 0; i < INCREMENTS; i++) PQclear(PQexec(connection, "UPDATE t SET n = n + 1"));
    PQfinish(connection);
}

Test(transaction, concurrent_increments_all_count) {
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        threads[i] = thread_start("client", increment, server_connect(server));
    for (int i = 0; i < CLIENTS; i++) thread_join(threads[i]);
    EXPECT_SQL(one, "SELECT n FROM t", "320; 320");
}

Test(transaction, a_block_reads_one_snapshot_and_cannot_overwrite_a_later_change) {
    EXPECT_SQL(one, "BEGIN; SELECT sum(n) FROM t", "0");
    EXPECT_SQL(other, "UPDATE t SET n = 5 WHERE id = 1", "UPDATE 1");
    EXPECT_SQL(one, "SELECT sum(n) FROM t", "0");
    EXPECT_SQL(one, "UPDATE t SET n = n + 1", "ERROR 40001");
    // The failed block has let go of row 2 already.
    EXPECT_SQL(other, "UPDATE t SET n = 7 WHERE id = 2", "UPDATE 1");
    EXPECT_SQL(one, "COMMIT", "ROLLBACK");
    EXPECT_SQL(one, "SELECT n FROM t ORDER BY id", "5; 7");
}

Test(transaction, writes_appear_together_at_commit) {
    EXPECT_SQL(one, "BEGIN; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 0)", "INSERT 0 1");
    EXPECT_SQL(other, "SELECT id FROM t ORDER BY id", "1; 2");
    EXPECT_SQL(one, "COMMIT", "COMMIT");
    EXPECT_SQL(other, "SELECT id FROM t ORDER BY id", "2; 3");
}

Test(transaction, a_lone_statement_waits_for_a_block_until_its_client_leaves) {
    EXPECT_SQL(one, "BEGIN; UPDATE t SET n = 100 WHERE id = 1", "UPDATE 1");
    EXPECT_SQL(other, "SET lock_timeout = 20; UPDATE t SET n = n + 1", "ERROR 40001");
    EXPECT_SQL(other, "UPDATE t SET n = 2 WHERE id = 2", "UPDATE 1");
    cr_assert(PQsendQuery(other, "RESET lock_timeout; UPDATE t SET n = n + 1"));
    PQfinish(TAKE(one));
    EXPECT_SQL(other, "SELECT n FROM t ORDER BY id", "1; 3");
}

Test(transaction, an_insert_finds_a_table_that_has_been_made_anew) {
    EXPECT_SQL(other, "DROP TABLE t; CREATE TABLE t (id int, n varchar)", "CREATE TABLE");
    EXPECT_SQL(one, "INSERT INTO t VALUES (1, '007')", "INSERT 0 1");
    EXPECT_SQL(one, "SELECT n FROM t", "007");
    EXPECT_SQL(other, "DROP TABLE t", "DROP TABLE");
    EXPECT_SQL(one, "INSERT INTO t VALUES (1, 'x')", "ERROR 42P01");
}
