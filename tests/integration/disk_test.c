/* The server and its data folder. */
#include "common/files.h"
#include "tests/integration/expect.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static PGconn *connect_and_fill(const Server *server) {
    PGconn *sql = server_connect(server);
    require_ok(sql, "CREATE TABLE t (id INT PRIMARY KEY, v INT)");
    require_ok(sql, "CREATE MATERIALIZED VIEW total AS SELECT sum(v) AS s FROM t");
    require_ok(sql, "INSERT INTO t VALUES (1, 1), (2, 2)");
    return sql;
}

/* The server tries its disk again after a pause. */
static void insert_when_it_works(PGconn *sql) {
    for (int tries = 0; !sql_try(sql, "INSERT INTO t VALUES (4, 4)"); tries++) {
        cr_assert_lt(tries, 300, "%s", PQerrorMessage(sql));
        usleep(100000);
    }
}

static void expect_after_kill(Server *server, const char *ids, int total) {
    server_kill(server);
    server_start(server, "");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_sql(sql, "SELECT id FROM t ORDER BY id", "%s", ids);
    require_sql(sql, "SELECT s FROM total", "%d", total);
}

static void limit_file_size(const Server *server, rlim_t bytes) {
    CHECK(prlimit(server->child.pid, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL) ==
          0);
}

Test(disk, a_full_one_fails_writes_serves_reads_and_loses_nothing) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(PQfinish) PGconn *sql = connect_and_fill(server);
    limit_file_size(server, 0);
    for (int i = 0; i < 3; i++) {
        require_sql(sql, "INSERT INTO t VALUES (3, 100)", "ERROR " SQLSTATE_DISK_FULL);
        require_sql(sql, "SELECT s FROM total", "3");
    }
    limit_file_size(server, RLIM_INFINITY);
    insert_when_it_works(sql);
    require_sql(sql, "SELECT s FROM total", "7");
    expect_after_kill(server, "1; 2; 4", 7);
}

Test(disk, a_failed_sync_fails_the_write_and_loses_nothing) {
    AUTO(server_free) Server *server = server_new();
    AUTO(mem_free) char *trigger = mem_printf("%s/failing", server->folder);
    AUTO(mem_free)
    char *flags = mem_printf("LD_PRELOAD=" FAILING_SYNC_LIBRARY
                             " ASAN_OPTIONS=verify_asan_link_order=0 FAIL_SYNCS_WHILE=%s",
                             trigger);
    server_start(server, flags);
    AUTO(PQfinish) PGconn *sql = connect_and_fill(server);
    CHECK(!file_write(trigger, NULL, 0));
    cr_assert_not(sql_try(sql, "INSERT INTO t VALUES (3, 100)"));
    CHECK(!file_remove(trigger));
    insert_when_it_works(sql);
    require_sql(sql, "SELECT s FROM total", "7");
    expect_after_kill(server, "1; 2; 4", 7);
}

Test(disk, a_second_process_on_the_folder_is_refused) {
    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(PQfinish) PGconn *sql = connect_and_fill(server);
    Child second = server->child;
    second.pid = 0;
    server_spawn(server, &second, "");
    int status = child_end(&second, 0);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) != 0);
    AUTO(mem_free) char *path = mem_printf("%s/server.log", server->folder);
    AUTO(buf_fini) Buf log = {0};
    CHECK(!file_read(path, &log));
    cr_expect_not_null(strstr(buf_cstring(&log), "another process"), "%s", log.data);
    require_ok(sql, "INSERT INTO t VALUES (4, 4)");
    expect_after_kill(server, "1; 2; 4", 7);
}

typedef struct Usage {
    const char *folder;
    double bytes;
} Usage;

static double bytes_in(const char *folder);

static Error *add_entry(void *owner, const char *name, const struct stat *status) {
    Usage *usage = owner;
    AUTO(mem_free) char *path = mem_printf("%s/%s", usage->folder, name);
    usage->bytes += S_ISDIR(status->st_mode)
                        ? bytes_in(path)
                        : (double)status->st_size / (double)MAX(status->st_nlink, 1);
    return NULL;
}

static double bytes_in(const char *folder) {
    Usage usage = {folder};
    error_free(folder_visit(folder, add_entry, &usage)); // it may go away meanwhile
    return usage.bytes;
}

Test(disk, use_levels_off_under_steady_updates) {
    enum { ROWS = 40, ROW_BYTES = 100000, ROUNDS = 300 };
    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(PQfinish) PGconn *sql = server_connect(server);
    require_ok(sql, "CREATE TABLE t (id INT PRIMARY KEY, round INT, filler VARCHAR)");
    AUTO(buf_fini) Buf noise = {0};
    for (unsigned seed = 1; noise.length < ROW_BYTES;)
        buf_append_byte(&noise, (char)('0' + rand_r(&seed) % 75));
    for (int id = 0; id < ROWS; id++)
        require_ok(sql, "INSERT INTO t VALUES (%d, 0, $$%s$$)", id, buf_cstring(&noise));

    double peak = 0;
    for (int round = 0; round < ROUNDS; round++) {
        require_ok(sql, "UPDATE t SET round = round + 1");
        double now = bytes_in(server->folder);
        peak = MAX(peak, now);
    }
    double written = (double)ROWS * ROW_BYTES * ROUNDS;
    cr_expect_lt(peak, written / 2, "%.0f MB on disk at most, of %.0f MB written", peak / 1e6,
                 written / 1e6);
    server_kill(server);
    server_start(server, "");
    AUTO(PQfinish) PGconn *again = server_connect(server);
    require_sql(again, "SELECT count(*), min(round), max(round) FROM t", "%d %d %d", ROWS, ROUNDS,
                ROUNDS);
}
