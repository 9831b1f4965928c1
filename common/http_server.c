#include "common/http_server.h"

#include "common/memory.h"
#include "common/net.h"
#include "common/thread.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { HEADER_BYTES_MAX = 16 << 10, IDLE_SEC_MAX = 30 };

struct HttpServer {
    struct event_base *events;
    struct evhttp *http;
    int stop_signal;
    pthread_t thread;
    bool (*is_ready)(void *owner);
    void *owner;
};

static void answer(struct evhttp_request *request, bool is_well) {
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                        is_well ? "ok\n" : "not ready\n");
    evhttp_send_reply(request, is_well ? HTTP_OK : HTTP_SERVUNAVAIL, NULL, NULL);
}

static void on_health(struct evhttp_request *request, UNUSED void *owner) {
    answer(request, true);
}

static void on_readiness(struct evhttp_request *request, void *owner) {
    const HttpServer *server = owner;
    answer(request, server->is_ready(server->owner));
}

static void on_stop(UNUSED evutil_socket_t descriptor, UNUSED short what, void *events) {
    event_base_loopbreak(events);
}

static void serve(void *events) {
    event_base_dispatch(events);
}

Error *http_server_start(const char *listen, bool (*is_ready)(void *owner), void *owner,
                         HttpServer **out) {
    int socket;
    TRY(net_listen(listen, &socket));
    HttpServer *server = *out = NEW(HttpServer);
    *server = (HttpServer){event_base_new(), .stop_signal = eventfd(0, EFD_CLOEXEC),
                           .is_ready = is_ready, .owner = owner};
    CHECK(server->events && server->stop_signal >= 0);
    server->http = evhttp_new(server->events);
    CHECK(server->http && evhttp_accept_socket(server->http, socket) == 0);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_timeout(server->http, IDLE_SEC_MAX);
    evhttp_set_cb(server->http, "/healthz", on_health, server);
    evhttp_set_cb(server->http, "/readyz", on_readiness, server);
    event_base_once(server->events, server->stop_signal, EV_READ, on_stop, server->events, NULL);
    server->thread = thread_start("http", serve, server->events);
    return NULL;
}

void http_server_stop(HttpServer *server) {
    eventfd_write(server->stop_signal, 1);
    thread_join(server->thread);
    evhttp_free(server->http);
    event_base_free(server->events);
    close(server->stop_signal);
    mem_free(server);
}
