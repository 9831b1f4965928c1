/* A program that a test runs. Trouble with it prints its log and aborts the test. It dies with the
 * thread that started it. */
#pragma once

#include "common/base.h"

#include <sys/types.h>

typedef struct Child {
    pid_t pid; // 0 while it is down
    char log[128];
    int namespace; // the descriptor of a network namespace to run in; 0 for the test's own
} Child;

/* The words are separated by blanks. One like NAME=value goes into the environment. */
PRINTF(2, 3) void child_start(Child *child, const char *format, ...);
/* Returns whether it has ended by itself, and then it is down. */
bool child_has_ended(Child *child);
/* Waits for its end, and returns its status as waitpid gives it. Signal 0 sends none. */
int child_end(Child *child, int signal_number);
/* SIGTERM. Demands exit status 0, so sanitizer reports and leaks fail the test. */
void child_stop(Child *child);
/* SIGKILL. Demands that it was still running. */
void child_kill(Child *child);

void child_print_log(const Child *child);
_Noreturn void child_give_up(const Child *child, const char *reason);

/* A loopback port that is free now. It lies below those that the kernel hands out, so it stays free
 * while its server is down. */
int free_port(void);
/* Waits until something takes connections there, for as long as the child runs. */
void child_await_port(Child *child, const char *host, int port);
