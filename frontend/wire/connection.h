/* One PostgreSQL client: its socket, its session, and the state of the protocol between them. */
#pragma once

#include "frontend/session/session.h"
#include "frontend/wire/client_socket.h"
#include "frontend/wire/codec.h"
#include "frontend/wire/server.h"

typedef struct Connection {
    WireServer *server;
    CancelKey key;
    Task task;
    ClientSocket socket;
    Session session;
    bool has_started;
    bool skips_to_sync; // after an error in the extended protocol
    Variables reported; // as the client knows them
    Map prepared;       // name -> Prepared *
    Map portals;        // name -> Portal *
} Connection;

/* Takes the descriptor. The connection frees itself when its task is killed. */
Connection *connection_open(WireServer *server, Cluster *cluster, int descriptor, CancelKey key);

/* The rest is for the files of this folder. */

/* Handles one message, whose body is valid until the first wait. An error goes to the client. */
typedef Error *MessageHandler(Connection *connection, Reader *body);
MessageHandler handle_query; // simple.c
MessageHandler handle_parse, handle_bind, handle_describe, handle_execute,
    handle_close; // extended.c

/* Reads the client's first messages, and answers up to the first ReadyForQuery. */
MUST_USE Error *connection_start(Connection *connection);
/* For a statement that reads messages itself. The body is valid until the next wait. */
MUST_USE Error *connection_await_message(Connection *connection, char *type, Reader *body);
/* Ends the connection without a word. */
void connection_hang_up(Connection *connection);
/* Takes the error, which arose in `sql` unless that is empty. */
void connection_send_error(Connection *connection, Error *error, Str sql);
/* Sends ParameterStatus for all reported variables, or for those that have changed. */
void connection_report_variables(Connection *connection, bool all);
void connection_send_ready(Connection *connection);
