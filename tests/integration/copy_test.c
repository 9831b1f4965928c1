/* COPY through libpq. */
#include "tests/integration/expect.h"

static Server *server;
static PGconn *client;
static Arena arena;

static void set_up(void) {
    server = server_new();
    server_start(server, "--parallelism 2");
    client = server_connect(server);
    require_ok(client, "CREATE TABLE t (k int PRIMARY KEY, s varchar)");
}

static void tear_down(void) {
    PQfinish(client);
    server_free(server);
    arena_fini(&arena);
}

TestSuite(copy, .init = set_up, .fini = tear_down, .timeout = 120);

/* The command tag, or the SQLSTATE and the message. */
static const char *outcome(void) {
    AUTO(PQclear) PGresult *result = PQgetResult(client);
    cr_assert_null(PQgetResult(client));
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        return arena_printf(&arena, "%s", PQcmdStatus(result));
    return arena_printf(&arena, "%s %s", PQresultErrorField(result, PG_DIAG_SQLSTATE),
                        PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
}

static void start(const char *sql, bool is_extended, ExecStatusType status) {
    AUTO(PQclear)
    PGresult *result =
        is_extended ? PQexecParams(client, sql, 0, NULL, NULL, NULL, NULL, 0) : PQexec(client, sql);
    cr_assert_eq(PQresultStatus(result), status, "%s: %s", sql, PQerrorMessage(client));
}

static const char *copy_in(const char *sql, Str data) {
    enum { PIECE_BYTES = 1021 };
    start(sql, true, PGRES_COPY_IN);
    for (size_t at = 0; at < data.length; at += PIECE_BYTES)
        PQputCopyData(client, data.data + at, (int)MIN(data.length - at, PIECE_BYTES));
    PQputCopyEnd(client, NULL);
    return outcome();
}

static Str copy_out(const char *sql, bool is_extended) {
    start(sql, is_extended, PGRES_COPY_OUT);
    AUTO(buf_fini) Buf all = {0};
    char *row;
    for (int length; (length = PQgetCopyData(client, &row, false)) > 0; PQfreemem(row))
        buf_append(&all, row, length);
    cr_assert_eq(strncmp(outcome(), "COPY ", 5), 0);
    return (Str){arena_cstring(&arena, buf_str(&all)), all.length};
}

#define require_in(sql, data, wanted) cr_assert_str_eq(copy_in(sql, STR(data)), wanted)
#define require_out(sql, wanted) cr_assert_str_eq(copy_out(sql, false).data, wanted)
#define ALL_ROWS "COPY (SELECT * FROM t ORDER BY k) TO STDOUT "

Test(copy, text_has_escapes) {
    require_in("COPY t FROM STDIN",
               "1\ta\\tb\\\\\n2\t\\N\n3\t\\\\N\n4\t\\101\\x4a\\q\\\n\n5\t\n\\.\n", "COPY 5");
    require_out(ALL_ROWS, "1\ta\\tb\\\\\n2\t\\N\n3\t\\\\N\n4\tAJq\\n\n5\t\n");
    require_in("COPY t (s, k) FROM STDIN WITH DELIMITER AS '|' NULL AS 'nil'", "a\\|b|1\nnil|3",
               "COPY 2");
    require_out(ALL_ROWS "(DELIMITER '|', HEADER)", "k|s\n1|a\\|b\n2|\\N\n3|\\N\n4|AJq\\n\n5|\n");
}

Test(copy, csv_has_quotes) {
    require_in("COPY t FROM STDIN (FORMAT csv, HEADER MATCH)",
               "\xEF\xBB\xBFk,s\r\n1,\"a,\"\"b\"\"\nc\"\r\n\r\n2,\r\n3,\"\"\r\n4, x\"y,\"z\r\n",
               "COPY 4");
    require_out(ALL_ROWS "CSV", "1,\"a,\"\"b\"\"\nc\"\n2,\n3,\"\"\n4,\" xy,z\"\n");
    require_in("COPY t FROM STDIN CSV QUOTE '''' ESCAPE '\\'", "1,'\\'\\\\\\x'\r4,y\r", "COPY 2");
    require_in("COPY t FROM STDIN CSV FORCE NOT NULL s", "2,\n", "COPY 1");
    require_in("COPY t FROM STDIN (FORMAT csv, FORCE_NULL (s))", "3,\"\"\n", "COPY 1");
    require_out(ALL_ROWS "(FORMAT csv, FORCE_QUOTE *, ESCAPE '\\')",
                "\"1\",\"'\\\\\\\\x\"\n\"2\",\"\"\n\"3\",\n\"4\",\"y\"\n");
    require_out("COPY (SELECT '\\.') TO STDOUT CSV", "\"\\.\"\n");
}

Test(copy, binary_is_postgresqls) {
    Str data = STR("PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"
                   "\0\2\0\0\0\4\0\0\0\7\0\0\0\2hi"
                   "\377\377");
    cr_assert_str_eq(copy_in("COPY t FROM STDIN BINARY", data), "COPY 1");
    require_sql(client, "TABLE t", "7 hi");
    cr_assert(str_equal(copy_out("COPY t TO STDOUT (FORMAT binary)", true), data));
    cr_assert_str_eq(copy_in("COPY t FROM STDIN BINARY", (Str){data.data, data.length - 3}),
                     "22P04 COPY t, line 1: the data ends within a row");
    require_in("COPY t FROM STDIN BINARY", "1\ta\n",
               "22P04 COPY t, line 1: the data lacks the signature of binary COPY");
}

Test(copy, what_goes_out_comes_back) {
    static const char *const formats[] = {"", "CSV HEADER", "CSV ESCAPE '\\' NULL 'x'", "BINARY"};
    static const char columns[] =
        "(k int, s varchar, n numeric, b bytea, at timestamp, g int AS k + 1)";
    require_ok(client, "CREATE TABLE a %s", columns);
    require_ok(client,
               "INSERT INTO a SELECT i, nullif(repeat(E'é\\t\"\\\\,\\r\\n', i %% 9), ''), i / 8.0, "
               "'\\x005c', "
               "TIMESTAMP '2027-01-01' + i * INTERVAL '1 s' FROM generate_series(1, 9000) g(i)");
    require_ok(client, "INSERT INTO a (k, s) VALUES (0, repeat(E'\"\\n', 400000))");
    Str wanted = copy_out("COPY (SELECT * FROM a ORDER BY k) TO STDOUT", false);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        require_ok(client, "CREATE TABLE b %s APPEND ONLY", columns);
        Str data = copy_out(arena_printf(&arena, "COPY a TO STDOUT %s", formats[i]), i % 2);
        cr_assert_str_eq(copy_in(arena_printf(&arena, "COPY b FROM STDIN %s", formats[i]), data),
                         "COPY 9001");
        cr_assert(
            str_equal(copy_out("COPY (SELECT * FROM b ORDER BY k) TO STDOUT", false), wanted));
        require_ok(client, "DROP TABLE b");
    }
}

Test(copy, a_bad_line_is_named_and_fails_all) {
    AUTO(buf_fini) Buf data = {0};
    for (int i = 1; i < 50000; i++) buf_printf(&data, "%d,s\n", i == 30000 ? 0 : i);
    require_ok(
        client,
        "CREATE TABLE r (k int NOT NULL, s varchar, n numeric(3, 1) DEFAULT 2, g int AS 1 / k)");
    cr_assert_str_eq(copy_in("COPY r (k, s) FROM STDIN CSV", buf_str(&data)),
                     "22012 COPY r, line 30000, column g: division by zero");
    require_in("COPY r (k, s) FROM STDIN CSV", "1,\"a\nb\"\n,c\n",
               "23502 COPY r, line 3: null value in column \"k\" of relation \"r\" violates "
               "not-null constraint");
    require_in("COPY r (k, n) FROM STDIN CSV", "1,100\n",
               "22003 COPY r, line 1, column n: numeric field overflow");
    require_in("COPY r (k) FROM STDIN", "1\n", "COPY 1");
    require_sql(client, "SELECT k, n, g FROM r", "1 2 1");

    static const char sql[] = "COPY t FROM STDIN CSV";
    require_in(sql, "1,a\nx,b\n",
               "22P02 COPY t, line 2, column k: invalid input syntax for type integer: \"x\"");
    require_in(sql, "1;a\n", "22P04 COPY t, line 1, column s: missing data");
    require_in(sql, "1,a,b,c\n", "22P04 COPY t, line 1: extra data after the last column");
    require_in(sql, "1,\"a\n2,b\n",
               "22P04 COPY t, line 1, column s: unterminated CSV quoted field");
    require_in(sql, "\xE9,a\n",
               "22021 COPY t, line 1, column k: invalid byte sequence for encoding \"UTF8\"");
    require_in(sql, "1,a\n2,b\rc\n",
               "22P04 COPY t, line 2: a carriage return in a value must be quoted or escaped");
    require_in(sql, "1,a\n\\.\n2,b\n", "22P04 COPY t, line 3: data after the end marker \\.");
    require_in("COPY t FROM STDIN (HEADER match)", "s\tk\n",
               "22P04 COPY t, line 1, column k: the header has another name here");
    require_in(sql, "", "COPY 0");
    require_sql(client, "SELECT count(*) FROM t", "0");
}

Test(copy, can_be_given_up) {
    start("COPY t FROM STDIN", false, PGRES_COPY_IN);
    PQputCopyData(client, "1\ta\n", 4);
    PQputCopyEnd(client, "no more");
    cr_assert_str_eq(outcome(), "57014 COPY from stdin failed: no more");
    require_ok(client, "BEGIN");
    require_in("COPY t FROM STDIN", "2\tb\n", "COPY 1");
    require_ok(client, "ROLLBACK; BEGIN");
    require_in("COPY t FROM STDIN", "3\tc\n", "COPY 1");
    require_ok(client, "COMMIT");
    require_sql(client, "TABLE t", "3 c");
    start("COPY t FROM STDIN", false, PGRES_COPY_IN); // the client leaves in the middle
}

Test(copy, refusals_come_before_any_data) {
    static const char *const cases[][2] = {
        {"COPY t TO 'file'", "0A000"},
        {"COPY t FROM PROGRAM 'true'", "0A000"},
        {"COPY t FROM STDIN WHERE k > 1", "0A000"},
        {"COPY t FROM STDIN (QUOTE 'x')", "0A000"},
        {"COPY t FROM STDIN (ENCODING 'latin1')", "0A000"},
        {"COPY t FROM STDIN (colour 1)", "42601"},
        {"COPY t FROM STDIN CSV BINARY", "42601"},
        {"COPY t TO STDOUT (DELIMITER 'n')", "22023"},
        {"COPY t (k, k) TO STDOUT", "42701"},
        {"COPY t (z) FROM STDIN", "42703"},
        {"COPY t (k) TO STDOUT CSV FORCE QUOTE s", "42P10"},
        {"COPY nothing FROM STDIN", "42P01"},
        {"BEGIN READ ONLY; COPY t FROM STDIN", "25006"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        require_sql(client, cases[i][0], "ERROR %s", cases[i][1]);
}
