#include "tests/integration/chaos.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/thread.h"
#include "common/vec.h"
#include "tests/integration/cluster.h"
#include "tests/integration/expect.h"
#include "tests/integration/hosts.h"
#include "tests/unit/support/random.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WRITERS = 2,
    ACCOUNTS = 20,
    SILENCE_US = 4500000, // longer than nodes and etcd wait for a silent peer
    PROGRESS_US_MAX = 90000000,
};

typedef enum Outcome { DONE, REFUSED, UNKNOWN } Outcome;

typedef struct Chaos {
    TestCluster *cluster;
    Random random;
    atomic_bool is_over;
    atomic_long writes, transfers, reads, violations;
    long lines;
} Chaos;

typedef struct Client {
    Chaos *chaos;
    int number;
    Random random;
    PGconn *connections[CLUSTER_FRONTENDS];
    VEC(Outcome) outcomes; // of a writer's inserts
} Client;

/* --- The load --- */

static void ignore_notice(UNUSED void *owner, UNUSED const char *text) {
}

/* The text of the answer, or NULL with the outcome that a client could infer. */
static const char *ask(Client *client, int frontend, Arena *arena, const char *sql,
                       Outcome *outcome) {
    PGconn **connection = &client->connections[frontend];
    if (!*connection)
        *connection = server_try_connect(client->chaos->cluster->frontends[frontend].port);
    const char *answer = "ERROR";
    if (*connection) {
        PQsetNoticeProcessor(*connection, ignore_notice, NULL);
        answer = sql_text(arena, *connection, sql);
    }
    bool is_lost = *connection && PQstatus(*connection) != CONNECTION_OK;
    *outcome = strncmp(answer, "ERROR", 5) != 0                ? DONE
               : is_lost || strcmp(answer, "ERROR 08007") == 0 ? UNKNOWN
                                                               : REFUSED;
    if (is_lost) PQfinish(TAKE(*connection));
    if (*outcome == DONE) return answer;
    usleep(20000);
    return NULL;
}

static void check_answer(Client *client, const char *answer, const char *expected,
                         const char *what) {
    if (!answer || strcmp(answer, expected) == 0) return;
    fprintf(stderr, "%s: expected %s, got %s\n", what, expected, answer);
    client->chaos->violations++;
}

static void insert_numbers(void *argument) {
    Client *client = argument;
    while (!client->chaos->is_over) {
        AUTO(arena_fini) Arena arena = {0};
        int w = client->number;
        size_t n = client->outcomes.count;
        Outcome outcome, ignored;
        ask(client, w, &arena,
            arena_printf(&arena, "INSERT INTO events VALUES (%d, %zu, 1), (%d, %zu, 2)", w, n, w,
                         n),
            &outcome);
        vec_push(&client->outcomes, outcome);
        if (outcome != DONE) continue;
        client->chaos->writes++;
        const char *sql =
            arena_printf(&arena, "SELECT c FROM event_counts WHERE writer = %d AND n = %zu", w, n);
        check_answer(client, ask(client, !w, &arena, sql, &ignored), "2",
                     "a write, read through the other frontend");
    }
}

static void transfer(void *argument) {
    Client *client = argument;
    while (!client->chaos->is_over) {
        AUTO(arena_fini) Arena arena = {0};
        int from = (int)random_below(&client->random, ACCOUNTS),
            to = (from + 1 + (int)random_below(&client->random, ACCOUNTS - 1)) % ACCOUNTS;
        Outcome outcome;
        const char *sql = arena_printf(&arena,
                                       "UPDATE accounts SET balance = balance + CASE id WHEN %d "
                                       "THEN -3 ELSE 3 END WHERE id IN (%d, %d)",
                                       from, from, to);
        check_answer(client, ask(client, client->number % 2, &arena, sql, &outcome), "UPDATE 2",
                     "a transfer");
        client->chaos->transfers += outcome == DONE;
    }
}

static void read_totals(void *argument) {
    Client *client = argument;
    while (!client->chaos->is_over) {
        AUTO(arena_fini) Arena arena = {0};
        Outcome outcome;
        const char *answer = ask(client, (int)random_below(&client->random, 2), &arena,
                                 "SELECT s, total, m = moment FROM funds, (SELECT sum(balance) AS "
                                 "s, sum(balance * id) AS m FROM accounts)",
                                 &outcome);
        check_answer(client, answer, "2000 2000 t", "the total");
        client->chaos->reads += outcome == DONE;
        usleep(10000);
    }
}

static void grow_file(void *argument) {
    Chaos *chaos = ((Client *)argument)->chaos;
    AUTO(mem_free) char *path = mem_printf("%s/clicks/log", chaos->cluster->folder);
    AUTO(file_close) int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    for (; !chaos->is_over; usleep(20000)) {
        AUTO(buf_fini) Buf text = {0};
        for (int i = 0; i < 10; i++) buf_printf(&text, "{\"n\": %ld}\n", chaos->lines++);
        CHECK(write(file, text.data, text.length) == (ssize_t)text.length);
    }
}

static void create_schema(const TestCluster *cluster, PGconn *sql) {
    AUTO(mem_free) char *clicks = mem_printf("%s/clicks", cluster->folder);
    CHECK(!folder_make(clicks));
    require_ok(sql,
               "CREATE SOURCE clicks (n BIGINT) WITH (connector = 'posix_fs', posix_fs.root = "
               "'%s') FORMAT PLAIN ENCODE JSON",
               clicks);
    require_ok(sql, "CREATE TABLE events (writer INT, n BIGINT, part INT);"
                    "CREATE MATERIALIZED VIEW event_counts AS SELECT writer, n, count(*) AS c FROM "
                    "events GROUP BY writer, n;"
                    "CREATE TABLE accounts (id BIGINT PRIMARY KEY, balance BIGINT);"
                    "INSERT INTO accounts SELECT i, 100 FROM generate_series(0, 19) AS i;"
                    "CREATE MATERIALIZED VIEW funds AS SELECT sum(balance) AS total, sum(balance * "
                    "id) AS moment FROM accounts;"
                    "CREATE MATERIALIZED VIEW click_sums AS SELECT count(*) AS c, count(DISTINCT "
                    "n) AS d, sum(n) AS s FROM clicks;"
                    "CREATE MATERIALIZED VIEW click_owners AS SELECT id, count(*) AS c FROM clicks "
                    "JOIN accounts ON id = n %% 20 GROUP BY id");
}

/* --- Faults --- */

static ClusterNode *any_compute(Chaos *chaos) {
    return &chaos->cluster->computes[random_below(&chaos->random, CLUSTER_COMPUTES)];
}

static void await_progress(Chaos *chaos) {
    long writes = chaos->writes + 5, transfers = chaos->transfers + 2, reads = chaos->reads + 2;
    for (int64_t deadline = clock_steady_us() + PROGRESS_US_MAX;
         chaos->writes < writes || chaos->transfers < transfers || chaos->reads < reads;
         usleep(10000)) {
        if (clock_steady_us() < deadline) continue;
        test_cluster_print_logs(chaos->cluster);
        cr_assert_fail("the cluster has not recovered");
    }
}

/* The others must go on without it. */
static void kill_node(Chaos *chaos, ClusterNode *node, bool wipes) {
    child_kill(&node->child);
    if (wipes) test_cluster_wipe_disk(chaos->cluster, node);
    await_progress(chaos);
    test_cluster_start_node(chaos->cluster, node);
}

static void freeze(Chaos *chaos, const ClusterNode *node) {
    kill(node->child.pid, SIGSTOP);
    usleep(SILENCE_US / 4);
    await_progress(chaos);
    kill(node->child.pid, SIGCONT);
}

static void cut_off(Chaos *chaos, const ClusterNode *node) {
    hosts_cut_off(node->number, true);
    usleep(random_below(&chaos->random, SILENCE_US));
    if (random_below(&chaos->random, 2)) await_progress(chaos);
    hosts_cut_off(node->number, false);
}

static void restart(Chaos *chaos, Service *service, void (*start)(Service *)) {
    service_end(service);
    usleep(random_below(&chaos->random, SILENCE_US));
    start(service);
}

static void add_and_drain(Chaos *chaos) {
    TestCluster *cluster = chaos->cluster;
    ClusterNode *spare = &cluster->computes[CLUSTER_COMPUTES], *leaving = any_compute(chaos);
    test_cluster_start_node(cluster, spare);
    test_cluster_await_computes(cluster, CLUSTER_COMPUTES + 1);
    AUTO(arena_fini) Arena arena = {0};
    cr_assert_not_null(
        strstr(test_cluster_ctl(cluster, &arena, "drain %s", leaving->address), "drained"));
    child_stop(&leaving->child);
    await_progress(chaos);
    test_cluster_start_node(cluster, leaving);
    child_stop(&spare->child);
}

typedef enum Fault {
    KILL_COMPUTE,
    WIPE_COMPUTE,
    KILL_LEADER,
    KILL_FRONTEND,
    FREEZE_COMPUTE,
    FREEZE_LEADER,
    RESTART_ETCD,
    ADD_AND_DRAIN,
    CUT_OFF_COMPUTE,
    CUT_OFF_LEADER,
    RESTART_S3,
    FAULT_KINDS,
} Fault;

static bool is_possible(const TestCluster *cluster, Fault fault) {
    if (fault == RESTART_S3) return cluster->options.on_s3;
    return cluster->options.on_hosts || (fault != CUT_OFF_COMPUTE && fault != CUT_OFF_LEADER);
}

static void inflict(Chaos *chaos, Fault fault) {
    TestCluster *cluster = chaos->cluster;
    ClusterNode *frontend = &cluster->frontends[random_below(&chaos->random, CLUSTER_FRONTENDS)];
    switch (fault) {
    case KILL_COMPUTE:
    case WIPE_COMPUTE:
        kill_node(chaos, any_compute(chaos), fault == WIPE_COMPUTE);
        break;
    case KILL_LEADER:
        kill_node(chaos, test_cluster_leader(cluster), false);
        break;
    case KILL_FRONTEND:
        kill_node(chaos, frontend, false);
        break;
    case FREEZE_COMPUTE:
        freeze(chaos, any_compute(chaos));
        break;
    case FREEZE_LEADER:
        freeze(chaos, test_cluster_leader(cluster));
        break;
    case RESTART_ETCD:
        restart(chaos, &cluster->etcd, etcd_service_start);
        break;
    case ADD_AND_DRAIN:
        add_and_drain(chaos);
        break;
    case CUT_OFF_COMPUTE:
        cut_off(chaos, any_compute(chaos));
        break;
    case CUT_OFF_LEADER:
        cut_off(chaos, test_cluster_leader(cluster));
        break;
    default:
        restart(chaos, &cluster->s3, s3_service_start);
    }
}

static long setting(const char *name, long otherwise) {
    const char *value = secure_getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

/* Each kind once, then at random. */
static void inflict_all(Chaos *chaos, long count) {
    for (long done = 0, drawn = 0; done < count; drawn++) {
        Fault fault =
            drawn < FAULT_KINDS ? (uint64_t)drawn : random_below(&chaos->random, FAULT_KINDS);
        if (!is_possible(chaos->cluster, fault)) continue;
        inflict(chaos, fault);
        await_progress(chaos);
        // A node that is back may be in the middle of joining when the next fault comes.
        if (random_below(&chaos->random, 2))
            test_cluster_await_computes(chaos->cluster, CLUSTER_COMPUTES);
        done++;
    }
}

/* --- The verdict --- */

static void check_inserts(PGconn *sql, const Client *writer) {
    AUTO(mem_free)
    char *query =
        mem_printf("SELECT n, count(*) FROM events WHERE writer = %d GROUP BY n", writer->number);
    AUTO(PQclear) PGresult *rows = PQexec(sql, query);
    cr_assert_eq(PQresultStatus(rows), PGRES_TUPLES_OK);
    AUTO(mem_free) long *found = NEW_ARRAY(long, writer->outcomes.count);
    for (int row = 0; row < PQntuples(rows); row++) {
        size_t n = strtoul(PQgetvalue(rows, row, 0), NULL, 10);
        CHECK(n < writer->outcomes.count);
        found[n] = strtol(PQgetvalue(rows, row, 1), NULL, 10);
    }
    for (size_t n = 0; n < writer->outcomes.count; n++) {
        Outcome outcome = writer->outcomes.items[n];
        bool is_right = found[n] ? found[n] == 2 && outcome != REFUSED : outcome != DONE;
        if (!is_right)
            cr_assert_fail("insert %zu had outcome %d, and %ld of its 2 rows are there", n, outcome,
                           found[n]);
    }
}

static void check_end(const Chaos *chaos, const Client *writers) {
    AUTO(PQfinish) PGconn *sql = server_try_connect(chaos->cluster->frontends[0].port);
    cr_assert_eq(chaos->violations, 0);
    require_ok(sql, "FLUSH SOURCES");
    for (int i = 0; i < WRITERS; i++) check_inserts(sql, &writers[i]);
    require_sql(sql,
                "SELECT s = c FROM (SELECT sum(c) AS s FROM event_counts), (SELECT count(*) AS c "
                "FROM events)",
                "t");
    long lines = chaos->lines;
    require_sql(sql, "SELECT c, d, s FROM click_sums", "%ld %ld %ld", lines, lines,
                lines * (lines - 1) / 2);
    require_sql(sql, "SELECT count(*), sum(c) FROM click_owners", "%d %ld", ACCOUNTS, lines);
}

void chaos_run(bool on_s3) {
    static void (*const loads[])(void *) = {insert_numbers, insert_numbers, transfer,
                                            transfer,       read_totals,    grow_file};
    bool on_hosts = hosts_begin();
    if (!on_hosts)
        fprintf(stderr, "without the right to make network namespaces, no node is cut off\n");
    AUTO(test_cluster_free)
    TestCluster *cluster = test_cluster_new((ClusterOptions){on_s3, on_hosts});
    test_cluster_start(cluster);
    PGconn *sql = server_try_connect(cluster->frontends[0].port);
    create_schema(cluster, sql);
    PQfinish(sql);

    Chaos chaos = {cluster, {setting("CHAOS_SEED", 1)}};
    Client clients[COUNT_OF(loads)];
    pthread_t threads[COUNT_OF(loads)];
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        clients[i] = (Client){&chaos, (int)i, {i}};
        threads[i] = thread_start("load", loads[i], &clients[i]);
    }
    long faults = setting("CHAOS_FAULTS", FAULT_KINDS);
    inflict_all(&chaos, faults);
    chaos.is_over = true;
    for (size_t i = 0; i < COUNT_OF(loads); i++) thread_join(threads[i]);
    check_end(&chaos, clients);
    fprintf(stderr, "%ld faults, %ld inserts, %ld transfers, %ld reads and %ld lines\n", faults,
            (long)chaos.writes, (long)chaos.transfers, (long)chaos.reads, chaos.lines);
    for (size_t i = 0; i < COUNT_OF(loads); i++) {
        for (int frontend = 0; frontend < CLUSTER_FRONTENDS; frontend++)
            PQfinish(clients[i].connections[frontend]);
        vec_fini(&clients[i].outcomes);
    }
}
