/* What every server does with its process. */
#pragma once

/* Before any thread starts: sets up signals and limits, and makes new files private. */
void process_prepare(void);
/* Returns when SIGTERM or SIGINT has come. */
void process_await_stop(void);
