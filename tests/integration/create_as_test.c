#include "tests/integration/expect.h"

#include <unistd.h>

static void await_tables(PGconn *connection, const char *wanted) {
    AUTO(arena_fini) Arena arena = {0};
    while (strcmp(sql_text(&arena, connection, "SHOW TABLES"), wanted) != 0) usleep(10000);
}

Test(create_as, a_client_that_leaves_takes_its_table_along, .timeout = 120) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "--parallelism 2");
    AUTO(PQfinish) PGconn *watcher = server_connect(server);
    AUTO(PQclear)
    PGresult *made = PQexecParams(watcher, "CREATE TABLE kept AS SELECT $1 + 1 AS n", 1, NULL,
                                  (const char *[]){"4"}, NULL, NULL, 0);
    cr_assert_str_eq(PQcmdStatus(made), "SELECT 1");

    PGconn *leaver = server_connect(server);
    cr_assert(PQsendQuery(
        leaver, "CREATE TABLE lost AS SELECT i FROM generate_series(1, 9000000000000000000) g(i) "
                "WHERE i % 1000000000000 = 0"));
    await_tables(watcher, "kept; lost");
    PQfinish(leaver);
    await_tables(watcher, "kept");
    require_sql(watcher, "TABLE kept", "5");
}
