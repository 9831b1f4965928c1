#include "common/thread.h"
#include "tests/integration/expect.h"

enum { CLIENTS = 32, ROUNDS = 20 };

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
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) threads[i] = thread_start("client", increment, server);
    for (int i = 0; i < CLIENTS; i++) thread_join(threads[i]);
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
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) threads[i] = thread_start("client", draw_tickets, server);
    for (int i = 0; i < CLIENTS; i++) thread_join(threads[i]);
    require_sql(sql, "SELECT count(*), max(n) FROM drawn", "%d %d", CLIENTS * ROUNDS,
                CLIENTS * ROUNDS);
}
