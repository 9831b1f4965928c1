/* What every server does with its process. */
#pragma once

#include "common/error.h"

/* Before any thread starts: sets up signals and limits, and makes new files private. */
void process_prepare(void);
/* Returns when SIGTERM or SIGINT has come, or with the error of process_fail. */
MUST_USE Error *process_await_stop(void);
/* Whether that would return at once. */
bool process_is_stopping(void);
/* Any thread, once. Takes the error, and stops the server with it. */
void process_fail(Error *error);
