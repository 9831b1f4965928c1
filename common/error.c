#define DEFINES_ERRORS
#include "common/error.h"

#include "common/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMATTED(format)                                                                          \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted;                                                                           \
        CHECK(vasprintf(&formatted, format, arguments) >= 0);                                      \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

static Error *make(int position, const char *sqlstate, char *message) {
    Error *error = NEW(Error);
    *error = (Error){.position = position, .message = message};
    snprintf(error->sqlstate, sizeof error->sqlstate, "%.5s", sqlstate);
    return error;
}

static void replace(char **field, char *text) {
    mem_free(*field);
    *field = text;
}

Error *error_new(const char *sqlstate, const char *format, ...) {
    return make(0, sqlstate, FORMATTED(format));
}

Error *error_at(int position, const char *sqlstate, const char *format, ...) {
    return make(position, sqlstate, FORMATTED(format));
}

static const char *sqlstate_of_errno(int number) {
    switch (number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return SQLSTATE_DISK_FULL;
    case ENOENT:
        return SQLSTATE_UNDEFINED_FILE;
    case EACCES:
    case EPERM:
        return SQLSTATE_INSUFFICIENT_PRIVILEGE;
    default:
        return SQLSTATE_IO_ERROR;
    }
}

Error *error_from_errno(const char *format, ...) {
    int number = errno;
    AUTO(mem_free) char *what = FORMATTED(format);
    char scratch[128];
    return error_new(sqlstate_of_errno(number), "%s: %s", what,
                     strerror_r(number, scratch, sizeof scratch));
}

Error *error_copy(const Error *error) {
    Error *copy = make(error->position, error->sqlstate, mem_strdup(error->message));
    if (error->detail) copy->detail = mem_strdup(error->detail);
    if (error->hint) copy->hint = mem_strdup(error->hint);
    return copy;
}

Error *error_hint(Error *error, const char *format, ...) {
    replace(&error->hint, FORMATTED(format));
    return error;
}

Error *error_detail(Error *error, const char *format, ...) {
    replace(&error->detail, FORMATTED(format));
    return error;
}

Error *error_context(Error *error, const char *format, ...) {
    char *context = FORMATTED(format);
    replace(&error->message, mem_printf("%s: %s", context, error->message));
    mem_free(context);
    return error;
}

Error *error_locate(Error *error, int position) {
    if (error && !error->position) error->position = position;
    return error;
}

bool error_is(const Error *error, const char *sqlstate) {
    return error && strcmp(error->sqlstate, sqlstate) == 0;
}

void error_free(Error *error) {
    if (!error) return;
    mem_free(error->message);
    mem_free(error->detail);
    mem_free(error->hint);
    mem_free(error);
}
