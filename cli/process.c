#include "cli/process.h"

#include "common/log.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic(Error *) failure;

static sigset_t stop_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

void process_prepare(void) {
    umask(0077); // for the files that RocksDB makes
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    // Both come back as errors of the write.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    CHECK(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

Error *process_await_stop(void) {
    sigset_t signals = stop_signals();
    int number;
    CHECK(sigwait(&signals, &number) == 0);
    log_info("stopping");
    return failure;
}

bool process_is_stopping(void) {
    sigset_t pending, signals = stop_signals();
    sigpending(&pending);
    sigandset(&pending, &pending, &signals);
    return !sigisemptyset(&pending);
}

void process_fail(Error *error) {
    failure = error;
    kill(getpid(), SIGTERM);
}
