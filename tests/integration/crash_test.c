/* Kills the server under concurrent writes, DDL and file input. What each view should hold is
 * worked out here, from the numbers that have been written. */
#include "common/files.h"
#include "common/thread.h"
#include "tests/integration/expect.h"
#include "tests/unit/support/random.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { KILLS = 50, WRITERS = 2, ACCOUNTS = 20, ITEMS_KEPT = 5, USERS = 7, LINES_PER_FILE = 20000 };

static const char *const schema[] = {
    "CREATE TABLE events (writer INT, n BIGINT, part INT) APPEND ONLY",
    "CREATE MATERIALIZED VIEW event_sums AS SELECT writer, count(*) AS c, sum(n) AS s FROM events "
    "GROUP BY writer",
    "CREATE TABLE items (writer INT, n BIGINT, PRIMARY KEY (writer, n))",
    "CREATE MATERIALIZED VIEW item_ends AS SELECT writer, min(n) AS lo, max(n) AS hi, count(*) AS "
    "c FROM items GROUP BY writer",
    "CREATE MATERIALIZED VIEW live_events AS SELECT e.writer, i.n FROM events e LEFT JOIN items i "
    "ON i.writer = e.writer AND i.n = e.n",
    "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT)",
    "INSERT INTO accounts SELECT i, 100 FROM generate_series(0, 19) AS i",
    "CREATE MATERIALIZED VIEW funds AS SELECT sum(balance) AS total, sum(balance * id) AS moment "
    "FROM accounts",
    "CREATE TABLE users (id BIGINT PRIMARY KEY, points BIGINT)",
    "INSERT INTO users SELECT i, i * 10 FROM generate_series(0, 6) AS i",
    "CREATE MATERIALIZED VIEW click_rows AS SELECT n, filler FROM clicks",
    "CREATE MATERIALIZED VIEW click_sums AS SELECT count(*) AS c, count(DISTINCT n / 2) AS pairs, "
    "sum(n) AS s FROM clicks",
    "CREATE MATERIALIZED VIEW click_points AS SELECT sum(points) AS s FROM clicks JOIN users FOR "
    "SYSTEM_TIME AS OF PROCTIME() ON id = n % 7",
    "CREATE MATERIALIZED VIEW click_minutes AS SELECT window_start, count(*) AS c FROM "
    "TUMBLE(clicks, at, INTERVAL '1 minute') GROUP BY window_start EMIT ON WINDOW CLOSE",
    "CREATE MATERIALIZED VIEW matched AS SELECT count(*) AS c, sum(length(note)) AS s FROM clicks "
    "JOIN taps ON taps.n = clicks.n",
};

typedef struct Run {
    Server *server;
    atomic_bool is_over;
    long lines; // in each source
} Run;

typedef struct Client {
    Run *run;
    PGconn *connection;
    Random random;
    int writer;
    long done; // the last step that is known to have been committed
} Client;

/* One transaction: three events, one item more, and an old item gone. */
static void write_steps(void *argument) {
    Client *client = argument;
    for (int w = client->writer;; client->done++) {
        long n = client->done + 1;
        if (!sql_try(client->connection,
                     "BEGIN; DELETE FROM items WHERE writer = %d AND n = %ld; INSERT INTO items "
                     "VALUES (%d, %ld);"
                     "INSERT INTO events VALUES (%d, %ld, 1), (%d, %ld, 2), (%d, %ld, 3); COMMIT",
                     w, n - ITEMS_KEPT, w, n, w, n, w, n, w, n))
            return;
    }
}

static void transfer(void *argument) {
    Client *client = argument;
    for (;;) {
        int from = (int)random_below(&client->random, ACCOUNTS),
            to = (from + 1 + (int)random_below(&client->random, ACCOUNTS - 1)) % ACCOUNTS;
        if (!sql_try(client->connection,
                     "UPDATE accounts SET balance = balance + CASE id WHEN %d THEN -3 ELSE 3 END "
                     "WHERE id IN (%d, %d)",
                     from, from, to))
            return;
    }
}

static void change_views(void *argument) {
    Client *client = argument;
    while (sql_try(client->connection, "DROP MATERIALIZED VIEW IF EXISTS passing") &&
           sql_try(client->connection,
                   "CREATE MATERIALIZED VIEW passing AS SELECT count(*) AS c FROM events"))
        usleep(50000);
}

/* In two pieces, so that the server often sees half a line. */
static void append_to(const Run *run, const char *source, Random *random, const Buf *text) {
    AUTO(mem_free)
    char *path =
        mem_printf("%s/%s/%04ld", run->server->folder, source, run->lines / LINES_PER_FILE);
    AUTO(file_close) int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    size_t cut = random_below(random, text->length);
    CHECK(write(file, text->data, cut) == (ssize_t)cut);
    usleep(2000);
    CHECK(write(file, text->data + cut, text->length - cut) == (ssize_t)(text->length - cut));
}

static void grow_files(void *argument) {
    enum { BATCH = 50, FILLER_WORDS = 50 };
    Client *client = argument;
    Run *run = client->run;
    while (!run->is_over) {
        AUTO(buf_fini) Buf json = {0};
        AUTO(buf_fini) Buf csv = {0};
        for (long n = run->lines; n < run->lines + BATCH; n++) {
            buf_printf(&json, "{\"n\": %ld, \"filler\": \"", n);
            for (int i = 0; i < FILLER_WORDS; i++)
                buf_printf(&json, "%016lx", random_below(&client->random, UINT64_MAX));
            buf_printf(&json, "\"}\n");
            buf_printf(&csv, "%ld,\"a,\nb\"\n", n);
        }
        append_to(run, "clicks", &client->random, &json);
        append_to(run, "taps", &client->random, &csv);
        run->lines += BATCH;
    }
}

static void create_schema(const Run *run) {
    AUTO(PQfinish) PGconn *sql = server_connect(run->server);
    const char *folder = run->server->folder;
    AUTO(arena_fini) Arena arena = {0};
    CHECK(!folder_make(arena_printf(&arena, "%s/clicks", folder)));
    CHECK(!folder_make(arena_printf(&arena, "%s/taps", folder)));
    require_ok(
        sql,
        "CREATE SOURCE clicks (n BIGINT, filler VARCHAR, at TIMESTAMPTZ AS to_timestamp(n), "
        "WATERMARK FOR at AS at) "
        "WITH (connector = 'posix_fs', posix_fs.root = '%s/clicks') FORMAT PLAIN ENCODE JSON",
        folder);
    require_ok(sql,
               "CREATE SOURCE taps (n BIGINT, note VARCHAR) WITH (connector = 'posix_fs', "
               "posix_fs.root = '%s/taps') "
               "FORMAT PLAIN ENCODE CSV (without_header = 'true')",
               folder);
    for (size_t i = 0; i < COUNT_OF(schema); i++) require_ok(sql, "%s", schema[i]);
}

static void check_writer(PGconn *sql, Client *client) {
    AUTO(arena_fini) Arena arena = {0};
#define ITS(query) arena_printf(&arena, query " WHERE writer = %d", client->writer)
    long n = strtol(sql_text(&arena, sql, ITS("SELECT coalesce(max(n), 0) FROM events")), NULL, 10);
    cr_assert(n == client->done || n == client->done + 1,
              "%ld steps were acknowledged, and %ld are there", client->done, n);
    client->done = n;
    if (!n) return;
    long kept = MIN(n, ITEMS_KEPT), sum = 3 * n * (n + 1) / 2;
    require_sql(sql, ITS("SELECT count(*), sum(n) FROM events"), "%ld %ld", 3 * n, sum);
    require_sql(sql, ITS("SELECT c, s FROM event_sums"), "%ld %ld", 3 * n, sum);
    require_sql(sql, ITS("SELECT min(n), max(n), count(*) FROM items"), "%ld %ld %ld", n - kept + 1,
                n, kept);
    require_sql(sql, ITS("SELECT lo, hi, c FROM item_ends"), "%ld %ld %ld", n - kept + 1, n, kept);
    require_sql(sql, ITS("SELECT count(*), count(n), min(n) FROM live_events"), "%ld %ld %ld",
                3 * n, 3 * kept, n - kept + 1);
}

static void check_sources(PGconn *sql, long lines) {
    require_ok(sql, "FLUSH SOURCES");
    long sum = lines * (lines - 1) / 2, points = 0, minutes = (lines - 1) / 60;
    for (long n = 0; n < lines; n++) points += n % USERS * 10;
    require_sql(sql, "SELECT count(*), sum(n) FROM click_rows", "%ld %ld", lines, sum);
    require_sql(sql, "SELECT c, pairs, s FROM click_sums", "%ld %ld %ld", lines, lines / 2, sum);
    require_sql(sql, "SELECT s FROM click_points", "%ld", points);
    require_sql(sql, "SELECT count(*), count(*) FILTER (WHERE c = 60) FROM click_minutes",
                "%ld %ld", minutes, minutes);
    require_sql(sql, "SELECT c, s FROM matched", "%ld %ld", lines, 4 * lines);
    require_sql(sql, "SELECT count(*) FROM tidemark.rejected_rows", "0");
    require_sql(sql, "SELECT count(*) FROM late_rows(clicks)", "0");
}

static void check_all(const Run *run, Client *writers) {
    AUTO(PQfinish) PGconn *sql = server_connect(run->server);
    AUTO(arena_fini) Arena arena = {0};
    for (int i = 0; i < WRITERS; i++) check_writer(sql, &writers[i]);
    require_sql(sql, "SELECT count(*), sum(balance) FROM accounts", "%d %d", ACCOUNTS,
                100 * ACCOUNTS);
    require_sql(sql, "SELECT total, moment FROM funds", "%s",
                sql_text(&arena, sql, "SELECT sum(balance), sum(balance * id) FROM accounts"));
    if (strcmp(sql_text(&arena, sql, "SELECT c FROM passing"), "ERROR " SQLSTATE_UNDEFINED_TABLE) !=
        0)
        require_sql(sql, "SELECT c FROM passing", "%ld", 3 * (writers[0].done + writers[1].done));
    require_sql(sql, "SELECT count(*) FROM tidemark.errors", "0");
    check_sources(sql, run->lines);
}

static void ignore_notice(UNUSED void *owner, UNUSED const char *text) {
}

Test(crash, loses_and_doubles_nothing_in_fifty_kills) {
    static void (*const loads[])(void *) = {write_steps, write_steps,  transfer,
                                            transfer,    change_views, grow_files};
    static const char *const flags[] = {"--parallelism 1", "--parallelism 2", "--parallelism 3",
                                        "--parallelism 5"};
    AUTO(server_free) Server *server = server_new();
    Run run = {server};
    Client clients[COUNT_OF(loads)];
    for (size_t i = 0; i < COUNT_OF(loads); i++)
        clients[i] = (Client){&run, .random = {i}, .writer = (int)i};
    Random random = {2027};
    server_start(server, "");
    create_schema(&run);

    for (int kills = 0; kills < KILLS; kills++) {
        pthread_t threads[COUNT_OF(loads)];
        run.is_over = false;
        for (size_t i = 0; i < COUNT_OF(loads); i++) {
            clients[i].connection = server_connect(server);
            PQsetNoticeProcessor(clients[i].connection, ignore_notice, NULL);
            threads[i] = thread_start("load", loads[i], &clients[i]);
        }
        usleep(20000 + random_below(&random, 300000));
        server_kill(server);
        run.is_over = true;
        for (size_t i = 0; i < COUNT_OF(loads); i++) {
            thread_join(threads[i]);
            PGconn *connection = clients[i].connection;
            cr_assert(loads[i] == grow_files || PQstatus(connection) == CONNECTION_BAD,
                      "a statement failed before the kill: %s", PQerrorMessage(connection));
            PQfinish(connection);
        }
        if (kills % 5 == 4) { // also in the middle of recovering
            server_spawn(server, &server->child, "");
            usleep(random_below(&random, 400000));
            server_kill(server);
        }
        server_start(server, flags[random_below(&random, COUNT_OF(flags))]);
        check_all(&run, clients);
    }
    cr_assert(clients[0].done > KILLS && clients[1].done > KILLS,
              "too few writes to prove anything");
    fprintf(stderr, "%ld transactions and %ld lines in each source\n",
            clients[0].done + clients[1].done, run.lines);
}
