/* A frontend node: serves PostgreSQL clients on a thread of its own. */
#pragma once

#include "common/rpc/rpc.h"

typedef struct FrontendConfig {
    Router *router;
    NodeId node;
    const char *listen; // "host:port"
} FrontendConfig;

typedef struct Frontend Frontend;

/* Listens before it returns. Meta's mailbox must be open if it is in this process. */
MUST_USE Error *frontend_start(const FrontendConfig *config, Frontend **out);
/* Ends every session, also those that wait for meta or a worker. */
void frontend_stop(Frontend *frontend);
DEFINE_AUTO(Frontend, frontend_stop)
