#include "common/log.h"

#include "common/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void log_line(const char *level, const char *format, ...) {
    int64_t now_us = clock_wall_us();
    time_t seconds = now_us / 1000000;
    struct tm parts;
    char stamp[32], message[2048];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&seconds, &parts));

    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    // Messages quote users' text, which must not be able to forge a line.
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ') *at = ' ';
    fprintf(stderr, "%s.%03dZ %-5s %s\n", stamp, (int)(now_us / 1000 % 1000), level, message);
}

void check_failed(const char *condition, const char *file, int line) {
    log_error("internal check failed at %s:%d: %s", file, line, condition);
    abort();
}
