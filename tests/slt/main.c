/* Plays one sqllogictest file against a server or cluster of its own. */
#include "common/files.h"
#include "common/map.h"
#include "tests/integration/cluster.h"
#include "tests/slt/judge.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define bad_script(...) error_new(SQLSTATE_SYNTAX_ERROR, __VA_ARGS__)

typedef struct Player {
    Arena arena;
    Server *server;       // has the scratch folder, even if it is not started
    TestCluster *cluster; // or NULL
    bool is_up;
    const char *flags;
    Map connections, variables;
    const char *next_connection;
    bool substitutes, uses_extended_protocol;
    Buf notices;
} Player;

static void set_variable(Player *player, const char *name, const char *value) {
    *(const char **)map_put(&player->variables, str_of(name)) =
        arena_cstring(&player->arena, str_of(value));
}

static Error *substitute(const Player *player, const char *text, Buf *out) {
    for (const char *start; player->substitutes && (start = strstr(text, "${"));) {
        const char *end = strchrnul(start, '}');
        Str name = {start + 2, end - start - 2};
        const char **value = *end ? map_get(&player->variables, name) : NULL;
        if (!value) return bad_script("unknown variable %.*s", STR_ARG(name));
        buf_printf(out, "%.*s%s", (int)(start - text), text, *value);
        text = end + 1;
    }
    buf_printf(out, "%s", text);
    return NULL;
}

static void on_notice(void *owner, const char *text) {
    buf_printf(&((Player *)owner)->notices, "%s", text);
}

static void disconnect_all(Player *player) {
    MAP_EACH (PGconn *, connection, &player->connections) PQfinish(*connection);
    map_fini(&player->connections);
}

static PGconn *connect_to_next(Player *player) {
    TestCluster *cluster = player->cluster;
    if (!player->is_up && cluster) test_cluster_start(cluster);
    if (!player->is_up && !cluster) server_start(player->server, player->flags);
    player->is_up = true;
    if (!cluster) return server_connect(player->server);
    return server_try_connect(
        cluster->frontends[player->connections.count % CLUSTER_FRONTENDS].port);
}

static Error *execute(Player *player, const Record *record, PGresult **out) {
    PGconn **connection = map_put(&player->connections, str_of(player->next_connection));
    if (!*connection) *connection = connect_to_next(player);
    PQsetNoticeProcessor(*connection, on_notice, player);
    player->notices.length = 0;

    AUTO(buf_fini) Buf sql = {0};
    TRY(substitute(player, lines_join(&player->arena, &record->body, 0, record->body.count, "\n"),
                   &sql));
    *out = player->uses_extended_protocol
               ? PQexecParams(*connection, buf_cstring(&sql), 0, NULL, NULL, NULL, NULL, 0)
               : PQexec(*connection, buf_cstring(&sql));
    return NULL;
}

static Error *sleep_for(const char *duration) {
    char *unit;
    long amount = strtol(duration, &unit, 10);
    if (strcmp(unit, "s") != 0 && strcmp(unit, "ms") != 0)
        return bad_script("bad duration %s", duration);
    usleep(amount * (*unit == 's' ? 1000000 : 1000));
    return NULL;
}

static Error *try_once(Player *player, const Record *record) {
    AUTO(PQclear) PGresult *result = NULL;
    TRY(execute(player, record, &result));
    return judge(&player->arena, record, result, buf_cstring(&player->notices));
}

static Error *play_sql(Player *player, const Record *whole) {
    Record record = *whole;
    size_t retry_at = record.words.count - 4; // retry N backoff DURATION
    long attempts = 1;
    if (strcmp(record_word(whole, retry_at), "retry") == 0) {
        attempts = strtol(record_word(whole, retry_at + 1), NULL, 10);
        record.words.count = retry_at;
    }
    for (;;) {
        AUTO(error_free) Error *error = try_once(player, &record);
        if (!error || --attempts <= 0) return TAKE(error);
        TRY(sleep_for(record_word(whole, retry_at + 3)));
    }
}

static Error *play_let(Player *player, const Record *record) {
    AUTO(PQclear) PGresult *result = NULL;
    TRY(execute(player, record, &result));
    Lines names =
        split_words(&player->arena,
                    lines_join(&player->arena, &record->words, 1, record->words.count, " "), " ,");
    if (PQntuples(result) != 1 || PQnfields(result) != (int)names.count)
        return bad_script("expected one row of %zu values. %s", names.count,
                          PQresultErrorMessage(result));
    for (size_t i = 0; i < names.count; i++)
        set_variable(player, names.items[i], PQgetvalue(result, 0, (int)i));
    return NULL;
}

static Error *play_sleep(UNUSED Player *player, const Record *record) {
    return sleep_for(record_word(record, 1));
}

static Error *play_control(Player *player, const Record *record) {
    const char *name = record_word(record, 1), *value = record_word(record, 2);
    if (strcmp(name, "substitution") == 0) {
        player->substitutes = strcmp(value, "on") == 0;
    } else if (strcmp(name, "protocol") == 0) {
        player->uses_extended_protocol = strcmp(value, "extended") == 0;
    } else if (strcmp(name, "messages") != 0) { // expected messages are always binding
        return bad_script("unknown control %s", name);
    }
    return NULL;
}

static Error *play_connection(Player *player, const Record *record) {
    player->next_connection = record_word(record, 1);
    return NULL;
}

static Error *play_restart(Player *player, const Record *record) {
    void (*end)(Child *) = strcmp(record_word(record, 0), "kill") == 0 ? child_kill : child_stop;
    if (player->cluster) test_cluster_end(player->cluster, end);
    if (player->server->child.pid) end(&player->server->child);
    player->is_up = false;
    disconnect_all(player);
    if (record->words.count > 1)
        player->flags = lines_join(&player->arena, &record->words, 1, record->words.count, " ");
    return NULL;
}

static char *scratch_path(Player *player, const char *name) {
    return arena_printf(&player->arena, "%s/scratch/%s", player->server->folder, name);
}

static Error *play_folder(Player *player, const Record *record) {
    return folder_make(scratch_path(player, record_word(record, 1)));
}

static Error *play_write(Player *player, const Record *record) {
    const char *path = scratch_path(player, record_word(record, 1));
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
    TRY(folder_make(dirname(scratch_path(player, record_word(record, 1)))));
    bool ends_line = strcmp(record_word(record, 2), "unterminated") != 0;
    Str parts[] = {str_of(lines_join(&player->arena, &record->body, 0, record->body.count, "\n")),
                   STR("\n")};
    AUTO(file_close) int file = -1;
    TRY(file_open(
        path, O_WRONLY | O_CREAT | (strcmp(record_word(record, 0), "write") ? 0 : O_TRUNC), &file));
    uint64_t size;
    TRY(file_size(file, path, &size));
    return file_write_at(file, path, size, parts, 1 + ends_line);
}

static const struct {
    const char *name;
    Error *(*play)(Player *player, const Record *record);
} directives[] = {
    {"statement", play_sql},   {"query", play_sql},       {"let", play_let},
    {"sleep", play_sleep},     {"control", play_control}, {"connection", play_connection},
    {"restart", play_restart}, {"kill", play_restart},    {"folder", play_folder},
    {"write", play_write},     {"append", play_write},
};

static Error *play_record(Player *player, const Record *record) {
    for (size_t i = 0; i < COUNT_OF(directives); i++) {
        if (strcmp(directives[i].name, record_word(record, 0)) != 0) continue;
        Error *error = directives[i].play(player, record);
        if (directives[i].play != play_connection) player->next_connection = "default";
        return error;
    }
    return bad_script("unknown directive %s", record_word(record, 0));
}

static Error *play_file(Player *player, const char *path) {
    Script script = {0};
    TRY(script_read(&player->arena, path, &script));
    TRY(folder_make(scratch_path(player, "")));
    // NOLINTNEXTLINE(concurrency-mt-unsafe): one thread
    set_variable(player, "scratch", dirname(scratch_path(player, "x")));
    VEC_EACH (record, &script) {
        Error *error = play_record(player, record);
        if (error)
            return error_context(
                error, "%s:%d\n%s\n", path, record->line,
                lines_join(&player->arena, &record->body, 0, record->body.count, "\n"));
    }
    return player->is_up ? NULL : bad_script("%s does not end with SQL", path);
}

int main(int count, char **arguments) {
    const char *mode = count == 3 ? arguments[1] : "";
    bool on_s3 = strcmp(mode, "--s3-cluster") == 0,
         on_cluster = on_s3 || strcmp(mode, "--cluster") == 0;
    if (count != 2 + on_cluster) {
        fputs("usage: slt [--cluster | --s3-cluster] FILE\n", stderr);
        return 2;
    }
    Player player = {
        .server = server_new(),
        .cluster = on_cluster ? test_cluster_new((ClusterOptions){on_s3}) : NULL,
        .flags = "--parallelism 3", // so that rows cross between workers
        .connections = MAP_OF(PGconn *),
        .variables = MAP_OF(const char *),
        .next_connection = "default",
    };
    AUTO(error_free) Error *error = play_file(&player, arguments[count - 1]);
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        on_cluster ? test_cluster_print_logs(player.cluster)
                   : child_print_log(&player.server->child);
    }
    disconnect_all(&player);
    if (on_cluster) test_cluster_free(player.cluster);
    server_free(player.server);
    map_fini(&player.variables);
    buf_fini(&player.notices);
    arena_fini(&player.arena);
    return error != NULL;
}
