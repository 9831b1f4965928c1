/* The system catalogs, as psql and drivers read them. */
#include "tests/integration/expect.h"
#include "tests/integration/psql.h"

static void expect_psql(const Server *server, const char *script, const char *wanted) {
    AUTO(arena_fini) Arena arena = {0};
    const char *got = psql_run(&arena, server, script);
    cr_expect_str_eq(got, wanted, "%s\nexpected:\n%sgot:\n%s", script, wanted, got);
}

Test(catalogs, psql_lists_relations_and_schemas) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(PQfinish) PGconn *connection = server_connect(server);
    expect_psql(server, "\\d", "");
    require_ok(connection,
               "CREATE TABLE trades (id int PRIMARY KEY); CREATE TABLE \"Odd One\" (a int);"
               "CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM trades;"
               "CREATE SINK drain FROM totals WITH (connector = 'blackhole');"
               "CREATE SOURCE ticks (a int) WITH (connector = 'posix_fs', posix_fs.root = '%s',"
               " match_pattern = '*.json') FORMAT PLAIN ENCODE JSON",
               server->folder);
    expect_psql(server, "\\dt", "public|Odd One|table|root\npublic|trades|table|root\n");
    expect_psql(server, "\\dt public.t*", "public|trades|table|root\n");
    expect_psql(server, "\\dt \"Odd One\"", "public|Odd One|table|root\n");
    expect_psql(server, "\\dm", "public|totals|materialized view|root\n");
    expect_psql(server, "\\dE", "public|ticks|foreign table|root\n");
    expect_psql(server, "\\dv\n\\di\n\\ds", "");
    expect_psql(server, "\\dv tidemark.*",
                "tidemark|errors|view|root\ntidemark|rejected_rows|view|root\n");
    expect_psql(server, "\\dn", "public|root\nrw_catalog|root\ntidemark|root\n");
    expect_psql(server, "DROP TABLE \"Odd One\";\n\\d",
                "public|ticks|foreign table|root\npublic|totals|materialized view|root\n"
                "public|trades|table|root\n");
}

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
