/* PREPARE, EXECUTE and cursors, and how they mix with the extended protocol. */
#include "tests/integration/expect.h"

#define NUMBERS "SELECT i FROM generate_series(1, 5000) g(i) ORDER BY i"

static Server *server;
static PGconn *client;

static void set_up(void) {
    server = server_new();
    server_start(server, "--parallelism 2");
    client = server_connect(server);
}

static void tear_down(void) {
    PQfinish(client);
    server_free(server);
}

TestSuite(cursor, .init = set_up, .fini = tear_down, .timeout = 120);

/* Takes the result. */
static void require_value(PGresult *taken, const char *wanted) {
    AUTO(PQclear) PGresult *result = taken;
    cr_assert_eq(PQntuples(result), 1, "%s", PQerrorMessage(client));
    cr_assert_str_eq(PQgetvalue(result, 0, 0), wanted);
}

static PGresult *run_extended(const char *sql, const char *parameter) {
    return PQexecParams(client, sql, parameter != NULL, NULL, &parameter, NULL, NULL, 0);
}

Test(cursor, prepared_statements_take_arguments) {
    require_ok(client, "CREATE TABLE t (k int PRIMARY KEY, day date)");
    require_sql(client, "PREPARE put AS INSERT INTO t VALUES ($1, $2)", "PREPARE");
    require_sql(client, "EXECUTE put (1 + 1, '2027-01-31')", "INSERT 0 1");
    require_ok(
        client,
        "PREPARE later (bigint) AS UPDATE t SET day = day + $2::int WHERE k = $1 RETURNING day");
    require_sql(client, "EXECUTE later (2, 1)", "2027-02-01");
    require_value(run_extended("EXECUTE later (2, 1)", NULL), "2027-02-02");
    require_value(PQexecPrepared(client, "later", 2, (const char *[]){"2", "1"}, NULL, NULL, 0),
                  "2027-02-03");
    PQclear(PQprepare(client, "parsed", "SELECT $1 + 1", 0, NULL));
    require_sql(client, "EXECUTE parsed (4)", "5");

    require_sql(client, "PREPARE put AS SELECT 1", "ERROR 42P05");
    require_sql(client, "EXECUTE put (1)", "ERROR 42601");
    require_sql(client, "EXECUTE put ('x', NULL)", "ERROR 22P02");
    require_sql(client, "BEGIN READ ONLY; EXECUTE put (1, NULL)", "ERROR 25006");
    require_sql(client, "ROLLBACK; DEALLOCATE put; EXECUTE put (1, NULL)", "ERROR 26000");
    AUTO(PQclear) PGresult *bad = PQexec(client, "PREPARE p AS SELECT nothing");
    cr_assert_str_eq(PQresultErrorField(bad, PG_DIAG_STATEMENT_POSITION), "21");
}

Test(cursor, reads_forward_without_a_transaction) {
    require_sql(client, "DECLARE c NO SCROLL CURSOR FOR " NUMBERS, "DECLARE CURSOR");
    require_sql(client, "FETCH c", "1");
    require_sql(client, "FETCH 2 FROM c", "2; 3");
    require_sql(client, "MOVE FORWARD 4990 IN c", "MOVE 4990");
    require_sql(client, "BEGIN; ROLLBACK; FETCH NEXT FROM c", "4994");
    require_sql(client, "FETCH PRIOR FROM c", "ERROR 0A000");
    require_sql(client, "FETCH -1 FROM c", "ERROR 0A000");
    require_sql(client, "DECLARE c CURSOR FOR SELECT 1", "ERROR 42P03");
    require_sql(client, "MOVE 4 c; FETCH ALL c", "4999; 5000");
    require_sql(client, "MOVE ALL c", "MOVE 0");
    require_sql(client, "CLOSE c; FETCH c", "ERROR 34000");
}

Test(cursor, keeps_its_snapshot) {
    require_ok(client,
               "CREATE TABLE t (k int); INSERT INTO t SELECT * FROM generate_series(1, 90000)");
    require_ok(client, "DECLARE c CURSOR FOR TABLE t; DELETE FROM t WHERE k > 5");
    require_sql(client, "MOVE ALL c", "MOVE 90000");
}

Test(cursor, outlives_a_transaction_only_with_hold_and_commit) {
    require_ok(
        client,
        "BEGIN; DECLARE a CURSOR FOR SELECT 1; DECLARE b CURSOR WITH HOLD FOR SELECT 2; COMMIT");
    require_ok(client, "BEGIN; DECLARE c CURSOR WITH HOLD FOR SELECT 3");
    require_sql(client, "FETCH a", "ERROR 34000");
    require_sql(client, "FETCH c", "ERROR 25P02");
    require_sql(client, "COMMIT; FETCH c", "ERROR 34000");
    require_sql(client, "FETCH b", "2");
    require_sql(client, "DISCARD ALL; FETCH b", "ERROR 34000");
}

Test(cursor, does_not_seem_to_end_after_a_failure) {
    require_ok(client,
               "DECLARE c CURSOR FOR SELECT * FROM generate_series(1, 9000000000000000000)");
    require_sql(client, "SET statement_timeout = 50; MOVE ALL c", "ERROR 57014");
    require_sql(client, "RESET statement_timeout; FETCH c", "ERROR 55000");
    require_sql(client, "CLOSE c", "CLOSE CURSOR");
}

Test(cursor, is_a_portal) {
    PQclear(run_extended("DECLARE c CURSOR FOR SELECT i + $1 AS n FROM (" NUMBERS ") ORDER BY 1",
                         "10"));
    AUTO(PQclear) PGresult *description = PQdescribePortal(client, "c");
    cr_assert_str_eq(PQfname(description, 0), "n");
    require_value(run_extended("FETCH c", NULL), "11");
    PQclear(run_extended("CLOSE ALL", NULL));
    require_sql(client, "FETCH c", "ERROR 34000");
    // This one is still open when the client leaves.
    require_value(
        PQexec(client, "DECLARE b BINARY CURSOR FOR SELECT 1094861636 FROM (" NUMBERS "); FETCH b"),
        "ABCD");
}
