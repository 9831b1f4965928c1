#include "cli/ctl.h"
#include "cli/process.h"
#include "cli/roles.h"

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

static const struct {
    const char *name, *doc;
    Error *(*run)(const Flags *flags);
    void (*print_actions)(FILE *out); // of a command that is not a server
} commands[COMMAND_COUNT] = {
    [COMMAND_STANDALONE] = {"standalone", "Runs a whole database in one process.", standalone_run},
    [COMMAND_META] = {"meta", "Runs a cluster's coordinator, or a standby for it.", meta_run},
    [COMMAND_COMPUTE] = {"compute", "Runs a share of a cluster's jobs and queries.", compute_run},
    [COMMAND_FRONTEND] = {"frontend", "Serves a cluster to PostgreSQL clients.", frontend_run},
    [COMMAND_CTL] = {"ctl", "Administers a standalone server or a cluster.", ctl_run,
                     ctl_print_actions},
};

static void print_commands(FILE *out) {
    fputs("usage: tidemark COMMAND [FLAGS]\n\n", out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].doc);
    fputs("\n`tidemark COMMAND --help` lists a command's flags.\n", out);
}

/* Takes the error. */
static int report(Error *error, int status) {
    if (!error) return 0;
    fprintf(stderr, "tidemark: %s\n", error->message);
    if (error->detail) fprintf(stderr, "%s\n", error->detail);
    if (error->hint) fprintf(stderr, "%s\n", error->hint);
    error_free(error);
    return status;
}

static int run(Command command, int count, char **arguments) {
    AUTO(flags_fini) Flags flags;
    Error *error = flags_parse(command, count, arguments, &flags);
    bool is_server = !commands[command].print_actions;
    if (!error && flags.words.count && is_server)
        error =
            error_new(SQLSTATE_SYNTAX_ERROR, "unexpected argument \"%s\"", flags.words.items[0]);
    if (error) return report(error, EXIT_USAGE);
    if (!flags.values[FLAG_HELP] && is_server) process_prepare();
    if (!flags.values[FLAG_HELP]) return report(commands[command].run(&flags), EXIT_FAILED);
    printf("usage: tidemark %s [FLAGS]%s\n\n%s\n\n", commands[command].name,
           is_server ? "" : " ACTION", commands[command].doc);
    if (!is_server) commands[command].print_actions(stdout);
    flags_print_help(command, stdout);
    return 0;
}

int main(int count, char **arguments) {
    const char *name = count > 1 ? arguments[1] : "";
    for (Command command = 0; command < COMMAND_COUNT; command++)
        if (strcmp(name, commands[command].name) == 0)
            return run(command, count - 2, arguments + 2);
    if (strcmp(name, "--version") == 0) {
        puts("tidemark " TIDEMARK_VERSION);
        return 0;
    }
    bool wants_help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0;
    if (strcmp(name, "sql") == 0)
        fprintf(stderr, "tidemark: the command \"%s\" is not supported yet\n", name);
    else if (*name && !wants_help)
        fprintf(stderr, "tidemark: unknown command \"%s\"\n", name);
    print_commands(wants_help ? stdout : stderr);
    return wants_help ? 0 : EXIT_USAGE;
}
