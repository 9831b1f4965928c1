#include "frontend/wire/server.h"

#include "common/log.h"
#include "frontend/wire/connection.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { ACCEPT_PAUSE_US = 200000 };

struct WireServer {
    Cluster *cluster;
    struct evconnlistener *listener;
    struct event *resume;
    Map connections; // CancelKey.number -> Connection *
    size_t connections_max;
    uint32_t last_number;
};

static void on_accept(UNUSED struct evconnlistener *listener, evutil_socket_t descriptor,
                      UNUSED struct sockaddr *peer, UNUSED int peer_bytes, void *argument) {
    WireServer *server = argument;
    // Clients take the number for a process id, which is positive.
    do server->last_number = server->last_number % INT32_MAX + 1;
    while (map_get(&server->connections, KEY_OF(server->last_number)));
    CancelKey key = {server->last_number, arc4random()};
    *(Connection **)map_put(&server->connections, KEY_OF(key.number)) =
        connection_open(server, server->cluster, descriptor, key);
}

/* Out of descriptors or memory, the socket stays readable, so going on at once would spin. */
static void on_accept_error(struct evconnlistener *listener, void *argument) {
    WireServer *server = argument;
    AUTO(error_free) Error *error = error_from_errno("cannot accept a client");
    log_warning("%s", error->message);
    evconnlistener_disable(listener);
    evtimer_add(server->resume, &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
}

static void on_resume(UNUSED evutil_socket_t descriptor, UNUSED short what, void *listener) {
    evconnlistener_enable(listener);
}

/* Clients must leave descriptors for the files of storage. */
static size_t connections_allowed(void) {
    struct rlimit descriptors;
    CHECK(getrlimit(RLIMIT_NOFILE, &descriptors) == 0);
    return MIN(descriptors.rlim_cur / 2, (rlim_t)CONNECTIONS_MAX);
}

WireServer *wire_server_new(Cluster *cluster, int descriptor) {
    struct event_base *events = cluster->scheduler.events;
    WireServer *server = NEW(WireServer);
    *server = (WireServer){.cluster = cluster,
                           .connections = MAP_OF(Connection *),
                           .connections_max = connections_allowed()};
    server->listener = evconnlistener_new(
        events, on_accept, server, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, descriptor);
    server->resume = evtimer_new(events, on_resume, server->listener);
    CHECK(server->listener && server->resume);
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    return server;
}

void wire_server_stop(WireServer *server) {
    evconnlistener_disable(server->listener);
    event_del(server->resume);
    MAP_EACH (Connection *, connection, &server->connections) {
        task_kill(&(*connection)->task,
                  error_new(SQLSTATE_ADMIN_SHUTDOWN,
                            "terminating connection because the server is shutting down"));
    }
}

bool wire_server_is_idle(const WireServer *server) {
    return !server->connections.count;
}

void wire_server_free(WireServer *server) {
    CHECK(wire_server_is_idle(server));
    event_free(server->resume);
    evconnlistener_free(server->listener);
    map_fini(&server->connections);
    mem_free(server);
}

void wire_server_cancel(WireServer *server, CancelKey key) {
    Connection **connection = map_get(&server->connections, KEY_OF(key.number));
    if (connection && (*connection)->key.secret == key.secret) task_cancel(&(*connection)->task);
}

Error *wire_server_admit(const WireServer *server) {
    if (server->connections.count <= server->connections_max) return NULL;
    return error_detail(error_new(SQLSTATE_TOO_MANY_CONNECTIONS, "too many clients already"),
                        "The limit is %zu: half the process's open files, and at most %d.",
                        server->connections_max, CONNECTIONS_MAX);
}

void wire_server_forget(WireServer *server, CancelKey key) {
    map_remove(&server->connections, map_get(&server->connections, KEY_OF(key.number)));
}
