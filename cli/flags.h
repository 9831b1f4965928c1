/* The flags of all commands. Each may also come from a TIDEMARK_* variable or from --config FILE;
 * the command line wins over the environment, and that over the file. */
#pragma once

#include "common/error.h"
#include "common/vec.h"

#include <stdio.h>

typedef enum Command {
    COMMAND_STANDALONE,
    COMMAND_META,
    COMMAND_COMPUTE,
    COMMAND_FRONTEND,
    COMMAND_CTL,
    COMMAND_COUNT
} Command;

typedef enum FlagId {
    FLAG_DATA_DIR,
    FLAG_LISTEN,
    FLAG_HTTP_LISTEN,
    FLAG_RPC_LISTEN,
    FLAG_PARALLELISM,
    FLAG_MEMORY_LIMIT,
    FLAG_ADVERTISE,
    FLAG_ETCD,
    FLAG_OBJECT_STORE,
    FLAG_META,
    FLAG_JSON,
    FLAG_CONFIG,
    FLAG_HELP,
    FLAG_COUNT,
} FlagId;

typedef struct Flags {
    Command command;
    const char *values[FLAG_COUNT]; // NULL if absent and without a default
    VEC(const char *) words;        // the arguments that are not flags
    Arena arena;
} Flags;

/* Reads the arguments behind the command's name. `flags` must be finished even if this fails. */
MUST_USE Error *flags_parse(Command command, int count, char *const *arguments, Flags *flags);
void flags_fini(Flags *flags);
DEFINE_AUTO_VALUE(Flags, flags_fini)

void flags_print_help(Command command, FILE *out);

/* These flags as numbers, with their defaults worked out for this machine. */
MUST_USE Error *flags_parallelism(const Flags *flags, size_t *out);
MUST_USE Error *flags_memory_bytes(const Flags *flags, size_t *out);
