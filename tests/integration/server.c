#include "tests/integration/server.h"

#include "common/files.h"

#include <stdio.h>
#include <stdlib.h>

Server *server_new(void) {
    Server *server = NEW(Server);
    *server = (Server){"/tmp/tidemark-test-XXXXXX", free_port(), free_port(), free_port()};
    CHECK(mkdtemp(server->folder));
    snprintf(server->child.log, sizeof server->child.log, "%s/server.log", server->folder);
    return server;
}

void server_free(Server *server) {
    if (server->child.pid) server_stop(server);
    CHECK(!folder_remove(server->folder));
    mem_free(server);
}

void server_spawn(const Server *server, Child *child, const char *flags) {
    child_start(child,
                TIDEMARK_BINARY " standalone --data-dir %s/data --listen 127.0.0.1:%d "
                                "--http-listen 127.0.0.1:%d --rpc-listen 127.0.0.1:%d %s",
                server->folder, server->port, server->http_port, server->rpc_port, flags);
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
    if (!connection) child_give_up(&server->child, "could not connect to the server");
    return connection;
}

void server_start(Server *server, const char *flags) {
    server_spawn(server, &server->child, flags);
    child_await_port(&server->child, "127.0.0.1", server->port);
}

void server_stop(Server *server) {
    child_stop(&server->child);
}

void server_kill(Server *server) {
    child_kill(&server->child);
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
