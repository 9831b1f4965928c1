/* Random views under random writes, kills and restarts. After each step every view, and its query
 * run once, must give what PostgreSQL gives; and time travel must give what it gave before.
 *
 * DIFFERENTIAL_SEEDS="100 200" runs the seeds from 100 up to 200 instead of the usual few. */
#include "tests/integration/expect.h"
#include "tests/integration/postgres.h"
#include "tests/integration/random_sql.h"

#include <stdlib.h>

enum { SEEDS = 10, STEPS = 40, FIRST_VIEWS = 5, JOINS_MAX = 3, NUMERIC_OID = 1700 };

typedef struct View {
    const char *name, *query; // the query is NULL if it cannot run once
} View;

/* A read of the past, and what it must give. */
typedef struct Memory {
    const char *sql, *rows;
} Memory;

typedef struct Trial {
    Arena *arena;
    RandomSql sql;
    Server *server;
    PGconn *ours, *theirs;
    VEC(View) views;
    VEC(Memory) memories;
    Buf history; // for the report of a failure
} Trial;

static uint64_t draw(Trial *trial, uint64_t bound) {
    return random_below(&trial->sql.random, bound);
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static const char *row_text(Arena *arena, const PGresult *result, int row) {
    AUTO(buf_fini) Buf line = {0};
    for (int column = 0; column < PQnfields(result); column++) {
        Str value =
            str_of(PQgetisnull(result, row, column) ? "NULL" : PQgetvalue(result, row, column));
        // Of equal numerics, such as 1 and 1.0, either may stand for a group.
        if (PQftype(result, column) == NUMERIC_OID && strchr(value.data, '.')) {
            while (value.data[value.length - 1] == '0') value.length--;
            value.length -= value.data[value.length - 1] == '.';
        }
        buf_printf(&line, "%.*s|", (int)value.length, value.data);
    }
    return arena_cstring(arena, buf_str(&line));
}

/* The sorted rows, or the number of rows that a statement wrote. */
static const char *answer(Trial *trial, Dialect dialect, const char *text) {
    AUTO(arena_fini) Arena arena = {0};
    PGconn *connection = dialect == DIALECT_TIDEMARK ? trial->ours : trial->theirs;
    const char *sql = in_dialect(&arena, text, dialect);
    AUTO(PQclear) PGresult *result = PQexec(connection, sql);
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        return arena_printf(trial->arena, "%s", PQcmdTuples(result));
    if (PQresultStatus(result) != PGRES_TUPLES_OK) {
        fprintf(stderr, "%s%s;\n", buf_cstring(&trial->history), sql);
        child_print_log(&trial->server->child);
        cr_assert_fail("%s", PQerrorMessage(connection));
    }
    int count = PQntuples(result);
    const char **lines = ARENA_ARRAY(&arena, const char *, count + 1);
    for (int row = 0; row < count; row++) lines[row] = row_text(&arena, result, row);
    qsort(lines, count, sizeof *lines, compare_lines);
    AUTO(buf_fini) Buf rows = {0};
    for (int row = 0; row < count; row++) buf_printf(&rows, "%s\n", lines[row]);
    return arena_cstring(trial->arena, buf_str(&rows));
}

static void require_answer(Trial *trial, const char *text, const char *expected) {
    const char *got = answer(trial, DIALECT_TIDEMARK, text);
    if (strcmp(got, expected) == 0) return;
    fprintf(stderr, "%s%s;\n-- expected:\n%s-- got:\n%s", buf_cstring(&trial->history),
            in_dialect(trial->arena, text, DIALECT_TIDEMARK), expected, got);
    cr_assert_fail("seed %lu differs from PostgreSQL", trial->sql.random.seed);
}

static void run_on_both(Trial *trial, const char *pattern) {
    const char *text = random_sql_expand(&trial->sql, pattern);
    const char *theirs = answer(trial, DIALECT_POSTGRES, text);
    const char *ours = answer(trial, DIALECT_TIDEMARK, text);
    buf_printf(&trial->history, "%s;\n", in_dialect(trial->arena, text, DIALECT_TIDEMARK));
    if (strncmp(text, "UPDATE", 6) == 0 || strncmp(text, "DELETE", 6) == 0)
        cr_assert_str_eq(ours, theirs, "%s wrote %s rows, not %s", text, ours, theirs);
}

static void start(Trial *trial) {
    const char *flags = arena_printf(trial->arena, "--parallelism %lu", 1 + draw(trial, 4));
    buf_printf(&trial->history, "-- start with %s\n", flags);
    server_start(trial->server, flags);
    trial->ours = server_connect(trial->server);
}

static void add_table(Trial *trial, const char *name, const char *ending) {
    run_on_both(trial, arena_printf(trial->arena,
                                    "CREATE TABLE %s (a INT, b INT, s VARCHAR, n NUMERIC, "
                                    "t TIMESTAMP%s",
                                    name, ending));
    arena_push(trial->arena, &trial->sql.relations, (RandomRelation){name});
}

static void add_view(Trial *trial, const char *query, bool runs_once) {
    const char *name = arena_printf(trial->arena, "v%zu", trial->views.count);
    run_on_both(trial,
                arena_printf(trial->arena, "CREATE {MATERIALIZED~} VIEW %s AS %s", name, query));
    arena_push(trial->arena, &trial->views, (View){name, runs_once ? query : NULL});
    arena_push(trial->arena, &trial->sql.relations, (RandomRelation){name, trial->sql.joins});
}

static void add_random_view(Trial *trial) {
    const char *query;
    do {
        trial->sql.joins = 0;
        query = random_sql_expand(&trial->sql, "[query]");
    } while (trial->sql.joins > JOINS_MAX);
    add_view(trial, query, true);
}

static void add_view_on_close(Trial *trial) {
    static const char *const patterns[] = {
        "SELECT [int] AS a, [int_call] AS b, [text_call] AS s, [numeric_call] AS n, window_end AS "
        "t "
        "FROM {TUMBLE(events, t, INTERVAL '3 minutes')~(SELECT *, date_bin('3 minutes', t, "
        "'epoch') "
        "+ '3 minutes' AS window_end FROM events)} x [where] GROUP BY 1, 5 "
        "{EMIT ON WINDOW CLOSE~HAVING window_end <= (SELECT max(t) - INTERVAL '4 minutes' FROM "
        "events)}",
        "SELECT * FROM events x WHERE [test] "
        "{EMIT ON WINDOW CLOSE~AND t < (SELECT max(t) - INTERVAL '4 minutes' FROM events)}"};
    trial->sql.joins = 0;
    add_view(trial, random_sql_expand(&trial->sql, patterns[draw(trial, COUNT_OF(patterns))]),
             false);
}

static void set_up(Trial *trial) {
    run_on_both(
        trial,
        "{ALTER SYSTEM SET time_travel_retention_ms = 3600000~"
        "SET client_min_messages = warning; DROP SCHEMA public CASCADE; CREATE SCHEMA public}");
    add_table(trial, "keyed", ", PRIMARY KEY (a))");
    add_table(trial, "paired", ", PRIMARY KEY (b, a))");
    add_table(trial, "keyless", ")");
    add_table(trial, "appended", ") {APPEND ONLY~}");
    add_table(trial, "firsts", ", PRIMARY KEY (a)) {APPEND ONLY~}");
    add_table(trial, "events", "{, WATERMARK FOR t AS t - INTERVAL '4 minutes') APPEND ONLY~)}");
    // It never changes, so a temporal join with it is an ordinary one.
    add_table(trial, "fixed", ", PRIMARY KEY (a))");
    run_on_both(trial,
                "INSERT INTO fixed VALUES (0, 1, [rest]), (1, 1, [rest]), (3, NULL, [rest])");
    for (int i = 0; i < FIRST_VIEWS; i++) (i ? add_random_view : add_view_on_close)(trial);
}

static void step(Trial *trial) {
    uint64_t choice = draw(trial, 20);
    if (choice < 2) {
        PQfinish(trial->ours);
        (choice ? server_kill : server_stop)(trial->server);
        start(trial);
    } else if (choice < 8) {
        (choice == 2 ? add_view_on_close : add_random_view)(trial);
    }
    trial->sql.minute += (int)draw(trial, 2);
    for (uint64_t writes = draw(trial, 4); writes; writes--) run_on_both(trial, "[write]");
}

static void check(Trial *trial) {
    const char *now = sql_text(trial->arena, trial->ours, "SELECT now()");
    VEC_EACH (relation, &trial->sql.relations) {
        const char *read = arena_printf(trial->arena, "SELECT * FROM %s", relation->name);
        const char *rows = answer(trial, DIALECT_POSTGRES, read);
        require_answer(trial, read, rows);
        VEC_EACH (view, &trial->views)
            if (view->name == relation->name && view->query && draw(trial, 3) == 0)
                require_answer(trial, view->query, rows);
        read = arena_printf(trial->arena, "%s FOR SYSTEM_TIME AS OF '%s'", read, now);
        arena_push(trial->arena, &trial->memories, (Memory){read, rows});
    }
    trial->sql.joins = 0;
    const char *top = random_sql_expand(&trial->sql, "SELECT * FROM ([query]) x [first_rows]");
    if (trial->sql.joins <= JOINS_MAX)
        require_answer(trial, top, answer(trial, DIALECT_POSTGRES, top));
    for (int i = 0; i < 5; i++) {
        Memory memory = trial->memories.items[draw(trial, trial->memories.count)];
        require_answer(trial, memory.sql, memory.rows);
    }
}

Test(differential, views_and_queries_agree_with_postgresql) {
    uint64_t seed = 0, end = SEEDS;
    char *range = secure_getenv("DIFFERENTIAL_SEEDS");
    if (range) {
        seed = strtoull(range, &range, 10);
        end = strtoull(range, NULL, 10);
    }
    AUTO(postgres_stop) Postgres *postgres = postgres_start();
    for (; seed < end; seed++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(server_free) Server *server = server_new();
        Trial trial = {&arena, {&arena, {seed}}, server, .theirs = postgres->connection};
        buf_printf(&trial.history, "-- seed %lu\n", seed);
        start(&trial);
        set_up(&trial);
        for (int i = 0; i < STEPS; i++) {
            step(&trial);
            check(&trial);
        }
        PQfinish(trial.ours);
        buf_fini(&trial.history);
    }
}
