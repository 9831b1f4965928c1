#include "tests/integration/server.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/vec.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_ATTEMPTS = 3, PATIENCE_US = 120 * 1000 * 1000, POLL_US = 2000 };

typedef VEC(char *) Words;

void server_print_log(const Server *server) {
    AUTO(mem_free) char *path = mem_printf("%s/server.log", server->folder);
    AUTO(buf_fini) Buf log = {0};
    error_free(file_read(path, &log));
    fprintf(stderr, "--- %s\n%s---\n", path, buf_cstring(&log));
}

_Noreturn static void give_up(const Server *server, const char *reason) {
    fprintf(stderr, "%s\n", reason);
    server_print_log(server);
    abort();
}

Server *server_new(void) {
    Server *server = NEW(Server);
    *server = (Server){.folder = "/tmp/tidemark-test-XXXXXX"};
    CHECK(mkdtemp(server->folder));
    return server;
}

void server_free(Server *server) {
    if (server->pid) server_stop(server);
    CHECK(!folder_remove(server->folder));
    mem_free(server);
}

static void choose_ports(Server *server) {
    int *ports[] = {&server->port, &server->http_port, &server->rpc_port}, sockets[COUNT_OF(ports)];
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        socklen_t length = sizeof address;
        sockets[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        CHECK(bind(sockets[i], (struct sockaddr *)&address, length) == 0);
        CHECK(getsockname(sockets[i], (struct sockaddr *)&address, &length) == 0);
        *ports[i] = ntohs(address.sin_port);
    }
    for (size_t i = 0; i < COUNT_OF(ports); i++) close(sockets[i]);
}

pid_t server_spawn(const Server *server, const char *flags) {
    AUTO(arena_fini) Arena arena = {0};
    char *line =
        arena_printf(&arena,
                     "standalone --data-dir %s/data --listen 127.0.0.1:%d "
                     "--http-listen 127.0.0.1:%d --rpc-listen 127.0.0.1:%d %s",
                     server->folder, server->port, server->http_port, server->rpc_port, flags);
    Words arguments = {0}, environment = {0};
    arena_push(&arena, &arguments, TIDEMARK_BINARY);
    for (char *rest, *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        Words *words = *word != '-' && strchr(word, '=') ? &environment : &arguments;
        arena_push(&arena, words, word);
    }
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TIDEMARK_", 9) != 0) arena_push(&arena, &environment, *variable);
    arena_push(&arena, &arguments, NULL);
    arena_push(&arena, &environment, NULL);

    AUTO(file_close) int log = -1;
    CHECK(!file_open(arena_printf(&arena, "%s/server.log", server->folder),
                     O_WRONLY | O_CREAT | O_APPEND, &log));
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid) return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    execve(arguments.items[0], arguments.items, environment.items);
    _exit(127);
}

PGconn *server_try_connect(int port) {
    AUTO(mem_free)
    char *settings =
        mem_printf("host=127.0.0.1 port=%d dbname=dev user=root gssencmode=disable", port);
    AUTO(PQfinish) PGconn *connection = PQconnectdb(settings);
    return PQstatus(connection) == CONNECTION_OK ? TAKE(connection) : NULL;
}

PGconn *server_connect(const Server *server) {
    PGconn *connection = server_try_connect(server->port);
    if (!connection) give_up(server, "could not connect to the server");
    return connection;
}

static bool comes_up(Server *server) {
    for (int64_t deadline = clock_steady_us() + PATIENCE_US; clock_steady_us() < deadline;
         usleep(POLL_US)) {
        AUTO(PQfinish) PGconn *connection = server_try_connect(server->port);
        if (waitpid(server->pid, NULL, WNOHANG)) return false;
        if (connection) return true;
    }
    give_up(server, "the server did not come up in time");
}

void server_start(Server *server, const char *flags) {
    // Another program may take a port between our choosing it and the server's binding it.
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        choose_ports(server);
        server->pid = server_spawn(server, flags);
        if (comes_up(server)) return;
    }
    give_up(server, "the server ended as it started");
}

static int end_with(Server *server, int signal_number) {
    pid_t pid = TAKE(server->pid);
    CHECK(pid > 0);
    kill(pid, signal_number);
    int status;
    for (int64_t deadline = clock_steady_us() + PATIENCE_US; !waitpid(pid, &status, WNOHANG);
         usleep(POLL_US))
        if (clock_steady_us() > deadline) give_up(server, "the server did not end in time");
    return status;
}

void server_stop(Server *server) {
    if (end_with(server, SIGTERM) != 0) give_up(server, "the server did not stop cleanly");
}

void server_kill(Server *server) {
    int status = end_with(server, SIGKILL);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        give_up(server, "the server had ended by itself");
}

const char *sql_text(Arena *arena, PGconn *connection, const char *sql) {
    AUTO(PQclear) PGresult *result = PQexec(connection, sql);
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        return arena_printf(arena, "%s", PQcmdStatus(result));
    if (PQresultStatus(result) != PGRES_TUPLES_OK) {
        const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
        return arena_printf(arena, "ERROR %s", sqlstate ? sqlstate : SQLSTATE_CONNECTION_FAILURE);
    }
    AUTO(buf_fini) Buf text = {0};
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < PQnfields(result); column++) {
            const char *separator = column ? " " : row ? "; " : "";
            buf_printf(&text, "%s%s", separator,
                       PQgetisnull(result, row, column) ? "NULL" : PQgetvalue(result, row, column));
        }
    }
    return arena_cstring(arena, buf_str(&text));
}
