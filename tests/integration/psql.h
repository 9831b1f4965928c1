/* The real psql, as a test's client. */
#pragma once

#include "tests/integration/server.h"

/* Runs a script, and gives its rows, with | between values. Its output ends with any error. */
const char *psql_run(Arena *arena, const Server *server, const char *script);
