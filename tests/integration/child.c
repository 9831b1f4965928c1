#include "tests/integration/child.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/vec.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_US = 120 * 1000 * 1000, POLL_US = 2000, PORT_FIRST = 10000, PORT_COUNT = 22000 };

typedef VEC(char *) Words;

void child_print_log(const Child *child) {
    AUTO(buf_fini) Buf log = {0};
    error_free(file_read(child->log, &log));
    fprintf(stderr, "--- %s\n%s---\n", child->log, buf_cstring(&log));
}

void child_give_up(const Child *child, const char *reason) {
    fprintf(stderr, "%s\n", reason);
    child_print_log(child);
    abort();
}

void child_start(Child *child, const char *format, ...) {
    va_list list;
    va_start(list, format);
    AUTO(mem_free) char *line = NULL;
    CHECK(vasprintf(&line, format, list) >= 0 && !child->pid);
    va_end(list);
    AUTO(vec_fini) Words arguments = {0};
    AUTO(vec_fini) Words environment = {0};
    for (char *rest, *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        bool is_variable = *word >= 'A' && *word <= 'Z' && strchr(word, '=');
        vec_push(is_variable ? &environment : &arguments, word);
    }
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "TIDEMARK_", 9) != 0 && strncmp(*variable, "AWS_", 4) != 0)
            vec_push(&environment, *variable);
    CHECK(arguments.count > 0);
    vec_push(&arguments, NULL);
    vec_push(&environment, NULL);

    AUTO(file_close) int log = -1;
    CHECK(!file_open(child->log, O_WRONLY | O_CREAT | O_APPEND, &log));
    child->pid = fork();
    CHECK(child->pid >= 0);
    if (child->pid) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    if (!child->namespace || setns(child->namespace, CLONE_NEWNET) == 0)
        execvpe(arguments.items[0], arguments.items, environment.items);
    perror(arguments.items[0]);
    _exit(127);
}

bool child_has_ended(Child *child) {
    if (child->pid && waitpid(child->pid, NULL, WNOHANG)) child->pid = 0;
    return !child->pid;
}

int child_end(Child *child, int signal_number) {
    pid_t pid = TAKE(child->pid);
    CHECK(pid > 0);
    kill(pid, signal_number);
    int status;
    for (int64_t deadline = clock_steady_us() + PATIENCE_US; !waitpid(pid, &status, WNOHANG);
         usleep(POLL_US))
        if (clock_steady_us() > deadline) child_give_up(child, "it did not end in time");
    return status;
}

void child_stop(Child *child) {
    if (child_end(child, SIGTERM) != 0) child_give_up(child, "it did not stop cleanly");
}

void child_kill(Child *child) {
    int status = child_end(child, SIGKILL);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        child_give_up(child, "it had ended by itself");
}

int free_port(void) {
    for (;;) {
        uint32_t drawn;
        CHECK(getrandom(&drawn, sizeof drawn, 0) == sizeof drawn);
        int port = PORT_FIRST + (int)(drawn % PORT_COUNT);
        // Tests run side by side. This name, which lasts as long as the process, reserves the port.
        struct sockaddr name = {AF_UNIX};
        snprintf(name.sa_data + 1, sizeof name.sa_data - 1, "tm-%d", port);
        int reservation = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
        AUTO(file_close) int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        CHECK(reservation >= 0 && probe >= 0);
        if (bind(reservation, &name, sizeof name) == 0 &&
            bind(probe, (struct sockaddr *)&address, sizeof address) == 0)
            return port;
        close(reservation);
    }
}

void child_await_port(Child *child, const char *host, int port) {
    struct sockaddr_in address = {AF_INET, htons(port)};
    CHECK(inet_pton(AF_INET, host, &address.sin_addr) == 1);
    for (int64_t deadline = clock_steady_us() + PATIENCE_US; clock_steady_us() < deadline;
         usleep(POLL_US)) {
        if (child_has_ended(child)) child_give_up(child, "it ended as it started");
        AUTO(file_close) int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        CHECK(probe >= 0);
        if (connect(probe, (struct sockaddr *)&address, sizeof address) == 0) return;
    }
    child_give_up(child, "it did not come up in time");
}
