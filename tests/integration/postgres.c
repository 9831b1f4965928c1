#include "tests/integration/postgres.h"

#include "common/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 20 * 1000 };

static pid_t spawn(const Postgres *postgres, const char *const *arguments) {
    struct passwd entry, *user = NULL;
    char strings[1024];
    if (geteuid() == 0) {
        CHECK(getpwnam_r("nobody", &entry, strings, sizeof strings, &user) == 0 && user);
        CHECK(chown(postgres->folder, user->pw_uid, user->pw_gid) == 0);
    }
    AUTO(file_close) int nowhere = -1;
    CHECK(!file_open("/dev/null", O_WRONLY, &nowhere));
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid) return pid;
    if (chdir(postgres->folder) || (user && (setgid(user->pw_gid) || setuid(user->pw_uid))))
        _exit(127);
    prctl(PR_SET_PDEATHSIG, SIGQUIT); // a change of user would clear it
    dup2(nowhere, STDOUT_FILENO);
    execv(arguments[0], (char *const *)arguments);
    _exit(127);
}

Postgres *postgres_start(void) {
    static const char initdb[] = POSTGRES_PROGRAMS "/initdb",
                      daemon[] = POSTGRES_PROGRAMS "/postgres";
    Postgres *postgres = NEW(Postgres);
    *postgres = (Postgres){.folder = "/tmp/tidemark-postgres-XXXXXX"};
    CHECK(mkdtemp(postgres->folder));
    pid_t maker = spawn(postgres, (const char *[]){initdb, "--no-sync", "--no-locale", "-Atrust",
                                                   "-Utest", "-EUTF8", "data", NULL});
    int status;
    CHECK(waitpid(maker, &status, 0) == maker && status == 0);
    postgres->pid =
        spawn(postgres, (const char *[]){daemon, "-Ddata", "-k", postgres->folder, "-F",
                                         "--listen_addresses=", "--port=5432", "--jit=off",
                                         "--timezone=UTC", "--log_min_messages=panic", NULL});
    AUTO(mem_free)
    char *settings = mem_printf("host=%s port=5432 user=test dbname=postgres", postgres->folder);
    while (PQping(settings) != PQPING_OK) {
        CHECK(!waitpid(postgres->pid, NULL, WNOHANG));
        usleep(POLL_US);
    }
    postgres->connection = PQconnectdb(settings);
    CHECK(PQstatus(postgres->connection) == CONNECTION_OK);
    return postgres;
}

void postgres_stop(Postgres *postgres) {
    PQfinish(postgres->connection);
    kill(postgres->pid, SIGQUIT);
    waitpid(postgres->pid, NULL, 0);
    CHECK(!folder_remove(postgres->folder));
    mem_free(postgres);
}
