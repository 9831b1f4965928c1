/* A real server for a test, on free loopback ports and a temporary folder, and SQL through libpq.
 *
 * Trouble with the server itself prints its log and aborts the test. A server dies with the thread
 * that started it. */
#pragma once

#include "common/arena.h"

#include <libpq-fe.h>
#include <sys/types.h>

typedef struct Server {
    char folder[64]; // holds `data`, `server.log`, and whatever the test puts there
    int port, http_port, rpc_port;
    pid_t pid; // 0 while it is down
} Server;

/* Makes the folder, but starts nothing. */
Server *server_new(void);
/* Stops the server if it is up, and removes the folder. */
void server_free(Server *server);
DEFINE_AUTO(Server, server_free)

/* Returns once it takes connections. `flags` are separated by blanks; a word like NAME=value goes
 * into the environment. */
void server_start(Server *server, const char *flags);
/* The same without waiting. */
pid_t server_spawn(const Server *server, const char *flags);
/* SIGTERM. Demands exit status 0, so sanitizer reports and leaks fail the test. */
void server_stop(Server *server);
/* SIGKILL. Demands that it was still running. */
void server_kill(Server *server);
void server_print_log(const Server *server);

/* NULL if the server cannot be reached. */
PGconn *server_try_connect(int port);
PGconn *server_connect(const Server *server);
DEFINE_AUTO(PGconn, PQfinish)
DEFINE_AUTO(PGresult, PQclear)

/* The rows, with blanks between values and "; " between rows; the command tag if there are no
 * columns; or "ERROR <sqlstate>". */
const char *sql_text(Arena *arena, PGconn *connection, const char *sql);
