/* The system catalogs, as psql and drivers read them. */
#include "tests/integration/expect.h"

Test(catalogs, each_system_relation_has_the_columns_that_are_listed_for_it) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(PQfinish) PGconn *connection = server_connect(server);
    AUTO(arena_fini) Arena arena = {0};
    AUTO(PQclear) PGresult *names = PQexec(connection, "SELECT oid::regclass FROM pg_class");
    cr_assert_gt(PQntuples(names), 30, "%s", PQerrorMessage(connection));
    for (int row = 0; row < PQntuples(names); row++) {
        const char *name = PQgetvalue(names, row, 0);
        AUTO(PQclear) PGresult *rows = PQexec(connection, arena_printf(&arena, "TABLE %s", name));
        cr_assert_eq(PQresultStatus(rows), PGRES_TUPLES_OK, "%s", PQerrorMessage(connection));
        AUTO(buf_fini) Buf columns = {0};
        for (int i = 0; i < PQnfields(rows); i++)
            buf_printf(&columns, "%s%s %u", i ? "; " : "", PQfname(rows, i), PQftype(rows, i));
        const char *listing = arena_printf(&arena,
                                           "SELECT attname, atttypid FROM pg_attribute WHERE "
                                           "attrelid = '%s'::regclass ORDER BY attnum",
                                           name);
        require_sql(connection, listing, "%s", buf_cstring(&columns));
    }
}

Test(catalogs, the_backend_pid_is_the_one_that_the_driver_was_told) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(PQfinish) PGconn *first = server_connect(server);
    AUTO(PQfinish) PGconn *second = server_connect(server);
    require_sql(first, "SELECT pg_backend_pid()", "%d", PQbackendPID(first));
    require_sql(second, "SELECT pg_backend_pid()", "%d", PQbackendPID(second));
}
