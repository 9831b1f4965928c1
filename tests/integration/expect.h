/* Criterion assertions on SQL. */
#pragma once

#include "tests/integration/server.h"

#include <criterion/criterion.h>

/* Ends the test unless sql_text of the statement is the formatted text. */
#define require_sql(connection, sql, ...)                                                          \
    do {                                                                                           \
        AUTO(arena_fini) Arena require_arena = {0};                                                \
        const char *require_got = sql_text(&require_arena, connection, sql);                       \
        const char *require_wanted = arena_printf(&require_arena, __VA_ARGS__);                    \
        if (strcmp(require_got, require_wanted) != 0)                                              \
            cr_assert_fail("%.300s\nexpected: %.300s\ngot: %.300s %s", sql, require_wanted,        \
                           require_got, PQerrorMessage(connection));                               \
    } while (0)

/* Runs formatted SQL, and returns whether it succeeded. */
PRINTF(2, 3) bool sql_try(PGconn *connection, const char *format, ...);
#define require_ok(connection, ...)                                                                \
    do {                                                                                           \
        if (!sql_try(connection, __VA_ARGS__)) cr_assert_fail("%s", PQerrorMessage(connection));   \
    } while (0)
