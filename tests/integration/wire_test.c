/* The wire protocol against a real server: through libpq, and as raw messages where libpq has no
 * call or would not send them. */
#include "common/bytes.h"
#include "tests/integration/expect.h"

#include <netinet/in.h>
#include <unistd.h>

#define ENDLESS_ROWS "SELECT * FROM generate_series(1, 9000000000000000000)"

static Server *server;
static PGconn *client;
static Arena arena;

static void set_up(void) {
    server = server_new();
    server_start(server, "--parallelism 2");
    client = server_connect(server);
}

static void tear_down(void) {
    PQfinish(client);
    server_free(server);
    arena_fini(&arena);
}

TestSuite(wire, .init = set_up, .fini = tear_down, .timeout = 120);

static const char *sqlstate(const PGresult *result) {
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return code ? code : "none";
}

static void send_bytes(int descriptor, Str bytes) {
    cr_assert_eq(send(descriptor, bytes.data, bytes.length, MSG_NOSIGNAL), (ssize_t)bytes.length);
}

/* A type of 0 is left out, as at start-up. */
static void send_message(int descriptor, char type, Str body) {
    AUTO(buf_fini) Buf message = {0};
    if (type) buf_append_byte(&message, type);
    BUF_PUT(uint32_t, &message, htobe32(body.length + 4));
    buf_append_str(&message, body);
    send_bytes(descriptor, buf_str(&message));
}
#define SEND(descriptor, type, body) send_message(descriptor, type, STR(body))

static bool receive_bytes(int descriptor, void *out, size_t length) {
    return !length || recv(descriptor, out, length, MSG_WAITALL) == (ssize_t)length;
}

/* The types of the messages up to one of type `last`, with the gist of some in brackets and without
 * ParameterStatus. A closed connection is a full stop. */
static const char *receive_until(int descriptor, char last) {
    AUTO(buf_fini) Buf trace = {0};
    for (char header[5] = {0}; header[0] != last;) {
        if (!receive_bytes(descriptor, header, sizeof header)) {
            buf_append_byte(&trace, '.');
            break;
        }
        size_t length = be32toh(LOAD(uint32_t, header + 1)) - 4;
        char *body = arena_alloc(&arena, length + 1);
        cr_assert(receive_bytes(descriptor, body, length));
        if (header[0] != 'S') buf_append_byte(&trace, header[0]);
        if (header[0] == 'C' || header[0] == 'Z') buf_printf(&trace, "(%s)", body);
        if (header[0] == 'D') buf_printf(&trace, "(%s)", body + 6);
        if (header[0] == 'E')
            buf_printf(&trace, "(%s)", (char *)memmem(body, length, "\0C", 2) + 2);
    }
    return arena_cstring(&arena, buf_str(&trace));
}
#define EXPECT_MESSAGES(descriptor, last, expected)                                                \
    do {                                                                                           \
        const char *trace = receive_until(descriptor, last);                                       \
        cr_expect_str_eq(trace, expected, "got %s", trace);                                        \
    } while (0)

static int dial(void) {
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons(server->port), {htonl(INADDR_LOOPBACK)}};
    cr_assert_eq(connect(descriptor, (struct sockaddr *)&address, sizeof address), 0);
    return descriptor;
}

static int log_in(void) {
    int descriptor = dial();
    SEND(descriptor, 0, "\0\3\0\0user\0root\0database\0dev\0\0");
    EXPECT_MESSAGES(descriptor, 'Z', "RKZ(I)");
    return descriptor;
}

static void expect_refusal(Str greeting, const char *expected) {
    int descriptor = dial();
    send_message(descriptor, 0, greeting);
    EXPECT_MESSAGES(descriptor, 'Z', expected);
    close(descriptor);
}

Test(wire, start_up_declines_encryption_and_newer_protocols) {
    int descriptor = dial();
    char answers[2] = {0};
    SEND(descriptor, 0, "\x04\xd2\x16\x30");
    receive_bytes(descriptor, &answers[0], 1);
    SEND(descriptor, 0, "\x04\xd2\x16\x2f");
    receive_bytes(descriptor, &answers[1], 1);
    cr_expect_arr_eq(answers, "NN", 2);
    SEND(descriptor, 0, "\0\3\0\2user\0root\0_pq_.novel\0on\0\0");
    EXPECT_MESSAGES(descriptor, 'Z', "vRKZ(I)");
    close(descriptor);

    expect_refusal(STR("\0\2\0\0"), "E(0A000).");
    expect_refusal(STR("\0\3\0\0user\0ann\0\0"), "E(28000).");
    expect_refusal(STR("\0\3\0\0user\0root\0database\0prod\0\0"), "E(3D000).");
    expect_refusal(STR("\0\3\0\0user\0root\0colour\0red\0\0"), "E(42704).");
    expect_refusal(STR("\0\3\0\0user\0root"), "E(08P01).");
}

Test(wire, start_up_options_are_defaults_and_changes_are_reported) {
    PQfinish(client);
    client = PQconnectdb(arena_printf(&arena,
                                      "host=127.0.0.1 port=%d user=root dbname=dev "
                                      "application_name=report options='-c timezone=Asia/Tokyo'",
                                      server->port));
    cr_expect_str_eq(PQparameterStatus(client, "application_name"), "report");
    require_sql(client, "BEGIN; SET TIME ZONE 'Europe/Paris'", "SET");
    cr_expect_str_eq(PQparameterStatus(client, "TimeZone"), "Europe/Paris");
    require_sql(client, "ROLLBACK", "ROLLBACK");
    cr_expect_str_eq(PQparameterStatus(client, "TimeZone"), "Asia/Tokyo");
    require_sql(client, "SET timezone = 'UTC'; RESET timezone; SHOW timezone", "Asia/Tokyo");
}

Test(wire, simple_queries) {
    int descriptor = log_in();
    SEND(descriptor, 'Q', " ; \0");
    EXPECT_MESSAGES(descriptor, 'Z', "IZ(I)");
    SEND(descriptor, 'Q',
         "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); UPDATE t SET n = 3 WHERE n = 2;"
         "DELETE FROM t WHERE n = 1; SELECT n FROM t; SELECT n / 0 FROM t; DROP TABLE t\0");
    EXPECT_MESSAGES(
        descriptor, 'Z',
        "C(CREATE TABLE)C(INSERT 0 2)C(UPDATE 1)C(DELETE 1)TD(3)C(SELECT 1)E(22012)Z(I)");
    SEND(descriptor, 'Q', "BEGIN; SELECT nothing\0");
    EXPECT_MESSAGES(descriptor, 'Z', "C(BEGIN)E(42703)Z(E)");
    SEND(descriptor, 'Q', "COMMIT; DROP TABLE IF EXISTS t, u\0");
    EXPECT_MESSAGES(descriptor, 'Z', "C(ROLLBACK)NC(DROP TABLE)Z(I)");
    close(descriptor);

    AUTO(PQclear) PGresult *failure = PQexec(client, "SELECT 'äö€', nothing");
    cr_expect_str_eq(PQresultErrorField(failure, PG_DIAG_STATEMENT_POSITION), "15");
}

Test(wire, parameters_are_inferred_and_may_be_binary) {
    require_sql(client, "CREATE TABLE t (id bigint PRIMARY KEY, note varchar)", "CREATE TABLE");
    PQclear(PQprepare(client, "add", "INSERT INTO t VALUES ($1, $2)", 0, NULL));
    AUTO(PQclear) PGresult *description = PQdescribePrepared(client, "add");
    cr_assert_eq(PQnparams(description), 2);
    cr_expect_eq(PQparamtype(description, 0), 20);
    cr_expect_eq(PQparamtype(description, 1), 1043);

    const char *id = "\0\0\0\0\0\0\1\2";
    PQclear(PQexecPrepared(client, "add", 2, (const char *[]){id, "it's"}, (int[]){8, 0},
                           (int[]){1, 0}, 0));
    PQclear(PQexecPrepared(client, "add", 2, (const char *[]){"7", NULL}, NULL, NULL, 0));
    require_sql(client, "SELECT id, note IS NULL FROM t ORDER BY id", "7 t; 258 f");
    AUTO(PQclear)
    PGresult *rows = PQexecParams(client, "SELECT id FROM t WHERE note = $1", 1, (Oid[]){25},
                                  (const char *[]){"it's"}, NULL, NULL, 1);
    cr_assert_eq(PQntuples(rows), 1);
    cr_expect_arr_eq(PQgetvalue(rows, 0, 0), id, 8);

    AUTO(PQclear)
    PGresult *too_short =
        PQexecPrepared(client, "add", 2, (const char *[]){id, ""}, (int[]){3, 0}, (int[]){1, 0}, 0);
    cr_expect_str_eq(sqlstate(too_short), "22P03");
    require_sql(client, "DEALLOCATE add", "DEALLOCATE");
    require_sql(client, "DEALLOCATE add", "ERROR 26000");
}

Test(wire, a_prepared_statement_keeps_its_result_type) {
    require_sql(client, "CREATE TABLE t (a int)", "CREATE TABLE");
    PQclear(PQprepare(client, "all", "SELECT * FROM t", 0, NULL));
    require_sql(client, "DROP TABLE t; CREATE TABLE t (a varchar)", "CREATE TABLE");
    AUTO(PQclear) PGresult *result = PQexecPrepared(client, "all", 0, NULL, NULL, NULL, 0);
    cr_expect_str_eq(sqlstate(result), "0A000");
}

Test(wire, portals_are_suspended_and_end_with_their_transaction) {
    int descriptor = log_in();
    SEND(descriptor, 'Q', "BEGIN\0");
    EXPECT_MESSAGES(descriptor, 'Z', "C(BEGIN)Z(T)");
    SEND(descriptor, 'P', "three\0SELECT * FROM generate_series(1, 3)\0\0\0");
    SEND(descriptor, 'P', "\0" ENDLESS_ROWS "\0\0\0");
    SEND(descriptor, 'B', "a\0three\0\0\0\0\0\0\0");
    SEND(descriptor, 'B', "b\0\0\0\0\0\0\0\0");
    SEND(descriptor, 'D', "Pa\0");
    SEND(descriptor, 'E', "a\0\0\0\0\2");
    SEND(descriptor, 'H', "");
    EXPECT_MESSAGES(descriptor, 's', "1122TD(1)D(2)s");
    SEND(descriptor, 'E', "b\0\0\0\0\1");
    SEND(descriptor, 'S', "");
    EXPECT_MESSAGES(descriptor, 'Z', "D(1)sZ(T)");
    SEND(descriptor, 'E', "a\0\0\0\0\2");
    SEND(descriptor, 'E', "a\0\0\0\0\0");
    SEND(descriptor, 'C', "Pa\0");
    SEND(descriptor, 'E', "b\0\0\0\0\1");
    SEND(descriptor, 'Q', "COMMIT\0");
    EXPECT_MESSAGES(descriptor, 'Z', "D(3)C(SELECT 1)C(SELECT 0)3D(2)sC(COMMIT)Z(I)");
    SEND(descriptor, 'E', "b\0\0\0\0\1");
    SEND(descriptor, 'S', "");
    EXPECT_MESSAGES(descriptor, 'Z', "E(34000)Z(I)");
    close(descriptor);
}

Test(wire, a_pipeline_skips_to_sync_after_an_error) {
    cr_assert(PQenterPipelineMode(client));
    const char *statements[] = {"SELECT 1", "SELECT 1 / 0", "SELECT 2", NULL, "SELECT 3", NULL};
    const ExecStatusType expected[] = {PGRES_TUPLES_OK,        PGRES_FATAL_ERROR,
                                       PGRES_PIPELINE_ABORTED, PGRES_PIPELINE_SYNC,
                                       PGRES_TUPLES_OK,        PGRES_PIPELINE_SYNC};
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        cr_assert(statements[i]
                      ? PQsendQueryParams(client, statements[i], 0, NULL, NULL, NULL, NULL, 0)
                      : PQpipelineSync(client));
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        AUTO(PQclear) PGresult *result = PQgetResult(client);
        cr_expect_eq(PQresultStatus(result), expected[i], "result %zu", i);
        if (statements[i]) cr_assert_null(PQgetResult(client));
    }
}

static void skip_rows(int count) {
    for (int i = 0; i < count; i++) {
        AUTO(PQclear) PGresult *row = PQgetResult(client);
        cr_assert_eq(PQresultStatus(row), PGRES_SINGLE_TUPLE);
    }
}

Test(wire, only_the_right_key_cancels) {
    cr_assert(PQsendQuery(client, ENDLESS_ROWS) && PQsetSingleRowMode(client));
    skip_rows(1);
    int descriptor = dial();
    uint32_t wrong[] = {htobe32(80877102), htobe32(PQbackendPID(client)), 0};
    send_message(descriptor, 0, (Str){(char *)wrong, sizeof wrong});
    EXPECT_MESSAGES(descriptor, 'Z', ".");
    close(descriptor);
    skip_rows(1000000); // more than the sockets can have held

    PGcancel *key = PQgetCancel(client);
    cr_assert(PQcancel(key, (char[256]){0}, 256));
    PQfreeCancel(key);
    PGresult *result;
    while (PQresultStatus(result = PQgetResult(client)) == PGRES_SINGLE_TUPLE) PQclear(result);
    cr_expect_str_eq(sqlstate(result), "57014");
    PQclear(result);
    require_sql(client, "SELECT 1", "1");
    require_sql(client, "SET statement_timeout = '50ms'; SELECT count(*) FROM (" ENDLESS_ROWS ") s",
                "ERROR 57014");
}

Test(wire, bad_messages_are_refused) {
    int descriptor = log_in();
    SEND(descriptor, 'Q', "SELECT '\xff'\0");
    EXPECT_MESSAGES(descriptor, 'Z', "E(22021)Z(I)");
    SEND(descriptor, 'Q', "SELECT 1");
    EXPECT_MESSAGES(descriptor, 'Z', "E(08P01)Z(I)");
    SEND(descriptor, 'P', "\0SELECT 1; SELECT 2\0\0\0");
    SEND(descriptor, 'S', "");
    EXPECT_MESSAGES(descriptor, 'Z', "E(42601)Z(I)");
    SEND(descriptor, 'P', "\0SELECT $1\0\0\0");
    SEND(descriptor, 'B', "\0\0\0\0\0\1\0\0\0\x09short\0\0");
    SEND(descriptor, 'E', "\0\0\0\0\0");
    SEND(descriptor, 'S', "");
    EXPECT_MESSAGES(descriptor, 'Z', "1E(08P01)Z(I)");
    SEND(descriptor, '?', "");
    EXPECT_MESSAGES(descriptor, 'Z', "E(08P01).");
    close(descriptor);

    descriptor = log_in();
    send_bytes(descriptor, STR("Q\x7f\xff\xff\xff"));
    EXPECT_MESSAGES(descriptor, 'Z', "E(54000).");
    close(descriptor);
}

Test(wire, a_message_may_arrive_in_many_reads) {
    enum { BYTES = 5 << 20 };
    char *text = memset(arena_alloc(&arena, BYTES + 1), 'x', BYTES);
    AUTO(PQclear)
    PGresult *echo =
        PQexecParams(client, "SELECT $1", 1, NULL, (const char *[]){text}, NULL, NULL, 0);
    cr_assert_eq(PQntuples(echo), 1);
    cr_expect(strcmp(PQgetvalue(echo, 0, 0), text) == 0);
}

Test(wire, a_client_that_reads_nothing_holds_up_neither_others_nor_a_stop) {
    int stalled = log_in(), idle = log_in();
    SEND(stalled, 'Q', ENDLESS_ROWS "\0");
    EXPECT_MESSAGES(stalled, 'T', "T");
    require_sql(client, "CREATE TABLE t (n int); INSERT INTO t VALUES (1); SELECT n FROM t", "1");
    server_stop(server);
    EXPECT_MESSAGES(idle, 'Z', "E(57P01).");
    close(stalled);
    close(idle);
}
