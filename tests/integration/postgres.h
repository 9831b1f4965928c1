/* A real PostgreSQL for a test, on a socket in a temporary folder. It dies with the thread that
 * started it. Under root, which it refuses to run as, it runs as `nobody`. */
#pragma once

#include "tests/integration/server.h"

typedef struct Postgres {
    char folder[64];
    pid_t pid;
    PGconn *connection; // text is ordered by bytes, and the time zone is UTC
} Postgres;

Postgres *postgres_start(void);
/* Also removes the folder. */
void postgres_stop(Postgres *postgres);
DEFINE_AUTO(Postgres, postgres_stop)
