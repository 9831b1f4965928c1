#include "tests/integration/expect.h"

#include <stdarg.h>
#include <stdio.h>

bool sql_try(PGconn *connection, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO(mem_free) char *sql = NULL;
    CHECK(vasprintf(&sql, format, arguments) >= 0);
    va_end(arguments);
    AUTO(PQclear) PGresult *result = PQexec(connection, sql);
    return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}
