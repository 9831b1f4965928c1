/* One line per event on standard error, from any thread. */
#pragma once

#include "common/base.h"

PRINTF(2, 3) void log_line(const char *level, const char *format, ...);

#define log_info(...) log_line("INFO", __VA_ARGS__)
#define log_warning(...) log_line("WARN", __VA_ARGS__)
#define log_error(...) log_line("ERROR", __VA_ARGS__)
