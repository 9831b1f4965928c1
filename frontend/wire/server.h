/* Accepts PostgreSQL clients and keeps track of their connections. */
#pragma once

#include "frontend/cluster/cluster.h"

typedef struct WireServer WireServer;

/* Takes the descriptor, which is listening. */
WireServer *wire_server_new(Cluster *cluster, int descriptor);
/* Ends every connection. The event loop must run until wire_server_is_idle. */
void wire_server_stop(WireServer *server);
bool wire_server_is_idle(const WireServer *server);
void wire_server_free(WireServer *server);

/* For its connections. */

/* Names a connection in a CancelRequest. */
typedef struct CancelKey {
    uint32_t number, secret;
} CancelKey;

/* Does nothing if the key is wrong. */
void wire_server_cancel(WireServer *server, CancelKey key);
/* Fails if there are too many connections. */
MUST_USE Error *wire_server_admit(const WireServer *server);
void wire_server_forget(WireServer *server, CancelKey key);
