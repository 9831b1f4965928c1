#include "common/thread.h"
#include "tests/integration/expect.h"

enum { CLIENTS = 32, ROUNDS = 20 };

static void run_clients(Server *server, void (*client)(void *server)) {
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) threads[i] = thread_start("client", client, server);
    for (int i = 0; i < CLIENTS; i++) thread_join(threads[i]);
}

static void increment(void *server) {
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    for (int i = 0; i < ROUNDS; i++) {
        require_sql(sql, "UPDATE counters SET n = n + 1", "UPDATE 8");
        // One snapshot for the table and the view, and whole statements only.
        require_sql(sql, "SELECT count(*) FROM counters, total WHERE n * 8 = s", "8");
    }
}

Test(concurrency, updates_of_the_same_rows_never_lose_one_another) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "--parallelism 3");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_ok(sql, "CREATE TABLE counters (id INT PRIMARY KEY, n BIGINT)");
    require_ok(sql, "CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS s FROM counters");
    require_ok(sql, "INSERT INTO counters SELECT i, 0 FROM generate_series(1, 8) AS i");
    run_clients(server, increment);
    require_sql(sql, "SELECT s FROM total", "%d", 8 * CLIENTS * ROUNDS);
}

static void draw_tickets(void *server) {
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    AUTO(arena_fini) Arena arena = {0};
    for (int i = 0; i < ROUNDS; i++)
        require_ok(sql, "INSERT INTO drawn VALUES (%s)",
                   sql_text(&arena, sql, "UPDATE tickets SET n = n + 1 RETURNING n"));
}

Test(concurrency, returning_gives_only_the_attempt_that_committed) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "--parallelism 3");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_ok(sql,
               "CREATE TABLE tickets AS SELECT 0 AS n; CREATE TABLE drawn (n INT PRIMARY KEY)");
    run_clients(server, draw_tickets);
    require_sql(sql, "SELECT count(*), max(n) FROM drawn", "%d %d", CLIENTS * ROUNDS,
                CLIENTS * ROUNDS);
}

/* Each round has a key of its own too, so that clients also race to be the first. */
static void count_hits(void *server) {
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    for (int i = 1; i <= ROUNDS; i++)
        require_ok(sql,
                   "INSERT INTO hits VALUES (0, 1), (%d, 1) "
                   "ON CONFLICT (page) DO UPDATE SET n = hits.n + excluded.n",
                   i);
}

Test(concurrency, upserts_lose_no_increment) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "--parallelism 3");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_ok(sql, "CREATE TABLE hits (page INT PRIMARY KEY, n INT)");
    run_clients(server, count_hits);
    require_sql(sql, "SELECT n, count(*) FROM hits GROUP BY n ORDER BY n", "%d %d; %d 1", CLIENTS,
                ROUNDS, CLIENTS * ROUNDS);
}

/* The new balance is worked out by the client, so only isolation keeps it right. */
static bool try_transfer(PGconn *sql, int account) {
    AUTO(arena_fini) Arena arena = {0};
    require_ok(sql, "BEGIN");
    const char *left =
        sql_text(&arena, sql,
                 arena_printf(&arena, "SELECT balance - 1 FROM checking WHERE id = %d", account));
    if (sql_try(sql, "UPDATE checking SET balance = %s WHERE id = %d", left, account) &&
        sql_try(sql, "UPDATE savings SET balance = balance + 1 WHERE id = %d", account))
        return sql_try(sql, "COMMIT");
    cr_assert(strstr(PQerrorMessage(sql), "could not serialize"), "%s", PQerrorMessage(sql));
    require_ok(sql, "ROLLBACK");
    return false;
}

enum { TRANSFERS = 4, ACCOUNTS = 8 };

static void transfer(void *server) {
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    for (int i = 0; i < TRANSFERS; i++) {
        while (!try_transfer(sql, (PQbackendPID(sql) + i) % ACCOUNTS)) continue;
        require_sql(sql,
                    "SELECT sum(c.balance + s.balance) FROM checking c JOIN savings s USING (id)",
                    "%d", 1000 * ACCOUNTS);
    }
}

Test(concurrency, transfers_in_transactions_keep_the_total) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "--parallelism 3");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_ok(sql,
               "CREATE TABLE checking (id INT PRIMARY KEY, balance INT);"
               "CREATE TABLE savings (id INT PRIMARY KEY, balance INT);"
               "INSERT INTO checking SELECT i, 1000 FROM range(0, %d) AS i;"
               "INSERT INTO savings SELECT id, 0 FROM checking",
               ACCOUNTS);
    run_clients(server, transfer);
    require_sql(sql, "SELECT sum(balance) FROM savings", "%d", CLIENTS * TRANSFERS);
}
