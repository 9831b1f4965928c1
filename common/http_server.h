/* The HTTP endpoint of a node, on a thread of its own: /healthz and /readyz. */
#pragma once

#include "common/error.h"

typedef struct HttpServer HttpServer;

/* `is_ready` is called on the server's thread. */
MUST_USE Error *http_server_start(const char *listen, bool (*is_ready)(void *owner), void *owner,
                                  HttpServer **out);
void http_server_stop(HttpServer *server);
DEFINE_AUTO(HttpServer, http_server_stop)
