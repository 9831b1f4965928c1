/* A real server for a test, on free loopback ports and a temporary folder, and SQL through libpq.
 */
#pragma once

#include "common/arena.h"
#include "tests/integration/child.h"

#include <libpq-fe.h>

typedef struct Server {
    char folder[64]; // holds `data`, `server.log`, and whatever the test puts there
    int port, http_port, rpc_port;
    Child child;
} Server;

/* Makes the folder, but starts nothing. */
Server *server_new(void);
/* Stops the server if it is up, and removes the folder. */
void server_free(Server *server);
DEFINE_AUTO(Server, server_free)

/* Returns once it takes connections. `flags` are separated by blanks; a word like NAME=value goes
 * into the environment. */
void server_start(Server *server, const char *flags);
/* The same without waiting, as `child`, which may be a second process. */
void server_spawn(const Server *server, Child *child, const char *flags);
/* As child_stop and child_kill. */
void server_stop(Server *server);
void server_kill(Server *server);

/* NULL if the server cannot be reached. */
PGconn *server_try_connect(int port);
PGconn *server_connect(const Server *server);
DEFINE_AUTO(PGconn, PQfinish)
DEFINE_AUTO(PGresult, PQclear)

/* The rows, with blanks between values and "; " between rows; the command tag if there are no
 * columns; or "ERROR <sqlstate>". */
const char *sql_text(Arena *arena, PGconn *connection, const char *sql);
