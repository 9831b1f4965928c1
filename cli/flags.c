#include "cli/flags.h"

#include "cli/resources.h"
#include "common/files.h"
#include "common/limits.h"

#include <ctype.h>
#include <stdlib.h>

#define bad_flag(...) error_new(SQLSTATE_INVALID_PARAMETER_VALUE, __VA_ARGS__)

typedef struct Flag {
    const char *name;
    const char *operand; // NULL for a switch
    const char *doc;
    /* For each command: NULL if it lacks the flag, else the default, or "" for none. */
    const char *defaults[COMMAND_COUNT];
} Flag;

#define META_ADDRESS "127.0.0.1:5690"

/* The defaults are those of standalone, meta, compute, frontend and ctl. */
static const Flag table[FLAG_COUNT] = {
    [FLAG_DATA_DIR] = {"data-dir",
                       "DIR",
                       "Where data is kept; by a compute node, only as a cache.",
                       {"data", NULL, "data"}},
    [FLAG_LISTEN] = {"listen",
                     "H:P",
                     "Where PostgreSQL clients connect; for meta and compute, other nodes.",
                     {"127.0.0.1:4566", META_ADDRESS, "127.0.0.1:5688", "127.0.0.1:4566"}},
    [FLAG_HTTP_LISTEN] = {"http-listen",
                          "H:P",
                          "Where /healthz and /readyz are served.",
                          {"127.0.0.1:5691", "", "", ""}},
    [FLAG_RPC_LISTEN] = {"rpc-listen", "H:P", "Where `tidemark ctl` connects.", {META_ADDRESS}},
    [FLAG_PARALLELISM] = {"parallelism",
                          "N",
                          "Worker threads; by default the cores available.",
                          {"", NULL, ""}},
    [FLAG_MEMORY_LIMIT] = {"memory-limit",
                           "SIZE",
                           "At least 128MB; by default 70 % of the memory available.",
                           {"", NULL, ""}},
    [FLAG_ADVERTISE] = {"advertise",
                        "H:P",
                        "The address that other nodes dial; by default the one listened on.",
                        {"", "", "", ""}},
    [FLAG_ETCD] = {"etcd",
                   "URL[,URL]",
                   "The endpoints of the etcd that keeps the catalog and versions.",
                   {"", ""}},
    [FLAG_OBJECT_STORE] = {"object-store",
                           "URL",
                           "Where the data is kept: file:///DIR or s3://BUCKET/PREFIX.",
                           {"", ""}},
    [FLAG_META] = {"meta",
                   "H:P[,H:P]",
                   "The meta nodes.",
                   {NULL, NULL, META_ADDRESS, META_ADDRESS, META_ADDRESS}},
    [FLAG_JSON] = {"json", NULL, "Print JSON instead of a table.", {[COMMAND_CTL] = ""}},
    [FLAG_CONFIG] = {"config",
                     "FILE",
                     "Flags from a file, as lines like `parallelism = 4`.",
                     {"", "", "", "", ""}},
    [FLAG_HELP] = {"help", NULL, "Print this.", {"", "", "", "", ""}},
};

/* In a file, an underscore may stand for a hyphen. */
static Error *find_flag(Flags *flags, Str name, FlagId *out) {
    char *spelt = arena_cstring(&flags->arena, name);
    for (char *at = spelt; (at = strchr(at, '_'));) *at = '-';
    for (*out = 0; *out < FLAG_COUNT; ++*out)
        if (str_equal_ignoring_case(str_of(spelt), str_of(table[*out].name))) return NULL;
    return error_hint(bad_flag("unknown flag \"%s\"", spelt), "--help lists the flags.");
}

static bool applies(const Flags *flags, FlagId id) {
    return table[id].defaults[flags->command];
}

static void set_if_absent(Flags *flags, FlagId id, const char *value) {
    if (!flags->values[id] && applies(flags, id) && value && *value) flags->values[id] = value;
}

static Error *read_arguments(Flags *flags, int count, char *const *arguments) {
    for (int i = 0; i < count; i++) {
        const char *argument = strcmp(arguments[i], "-h") ? arguments[i] : "--help";
        if (strncmp(argument, "--", 2) != 0) {
            arena_push(&flags->arena, &flags->words, argument);
            continue;
        }
        const char *equals = strchrnul(argument, '=');
        FlagId id;
        TRY(find_flag(flags, (Str){argument + 2, equals - argument - 2}, &id));
        if (!applies(flags, id)) return bad_flag("this command has no flag --%s", table[id].name);
        if (table[id].operand && !*equals &&
            (i + 1 == count || strncmp(arguments[i + 1], "--", 2) == 0))
            return bad_flag("--%s needs a value", table[id].name);
        flags->values[id] = !table[id].operand ? "on" : *equals ? equals + 1 : arguments[++i];
    }
    return NULL;
}

static void read_environment(Flags *flags) {
    for (FlagId id = 0; id < FLAG_COUNT; id++) {
        char *variable = arena_printf(&flags->arena, "TIDEMARK_%s", table[id].name);
        for (char *at = variable; *at; at++) *at = (char)(*at == '-' ? '_' : toupper(*at));
        set_if_absent(flags, id, secure_getenv(variable));
    }
}

/* Without its quotes, and without a comment behind it. */
static Error *read_value(Str text, Str *out) {
    if (text.length && strchr("'\"", *text.data)) {
        const char *closing = memchr(text.data + 1, *text.data, text.length - 1);
        if (!closing) return bad_flag("the quote is not closed");
        *out = (Str){text.data + 1, closing - text.data - 1};
        return NULL;
    }
    size_t length = 0;
    while (length < text.length &&
           !(text.data[length] == '#' && (!length || isblank(text.data[length - 1]))))
        length++;
    *out = str_trim((Str){text.data, length});
    return NULL;
}

static Error *read_setting(Flags *flags, Str line) {
    line = str_trim(line);
    if (!line.length || *line.data == '#') return NULL;
    const char *equals = memchr(line.data, '=', line.length);
    if (!equals) return bad_flag("expected name = value");
    Str name = {line.data, equals - line.data}, value = {0};
    TRY(read_value(str_trim(str_skip(line, name.length + 1)), &value));
    FlagId id;
    TRY(find_flag(flags, str_trim(name), &id));
    set_if_absent(flags, id, arena_cstring(&flags->arena, value));
    return NULL;
}

/* One file may serve several commands, so the flags of the others are passed over. */
static Error *read_config(Flags *flags, const char *path) {
    AUTO(buf_fini) Buf text = {0};
    TRY(file_read(path, &text));
    if (!str_is_text(buf_str(&text))) return bad_flag("\"%s\" is not UTF-8 text", path);
    char *rest = (char *)buf_cstring(&text);
    if (strncmp(rest, "\xEF\xBB\xBF", 3) == 0) rest += 3;
    for (int number = 1; rest; number++) {
        Error *error = read_setting(flags, str_of(strsep(&rest, "\n")));
        if (error) return error_context(error, "%s:%d", path, number);
    }
    return NULL;
}

Error *flags_parse(Command command, int count, char *const *arguments, Flags *flags) {
    *flags = (Flags){command};
    TRY(read_arguments(flags, count, arguments));
    read_environment(flags);
    if (flags->values[FLAG_CONFIG]) TRY(read_config(flags, flags->values[FLAG_CONFIG]));
    for (FlagId id = 0; id < FLAG_COUNT; id++)
        set_if_absent(flags, id, table[id].defaults[command]);
    return NULL;
}

void flags_fini(Flags *flags) {
    arena_fini(&flags->arena);
}

void flags_print_help(Command command, FILE *out) {
    for (const Flag *flag = table; flag < table + FLAG_COUNT; flag++) {
        const char *initial = flag->defaults[command];
        if (!initial) continue;
        AUTO(mem_free)
        char *usage = mem_printf("--%s %s", flag->name, flag->operand ? flag->operand : "");
        fprintf(out, "  %-22s %s%s%s\n", usage, flag->doc, *initial ? " Default: " : "", initial);
    }
    fputs("\nEach flag can also be set in the environment: TIDEMARK_DATA_DIR for --data-dir.\n",
          out);
}

Error *flags_parallelism(const Flags *flags, size_t *out) {
    const char *text = flags->values[FLAG_PARALLELISM];
    if (!text) {
        size_t cores = resources_cores();
        *out = MIN(cores, (size_t)VNODE_COUNT);
        return NULL;
    }
    char *end;
    *out = strtoul(text, &end, 10);
    if (!*end && *out >= 1 && *out <= VNODE_COUNT) return NULL;
    return bad_flag("--parallelism must be between 1 and %d, not \"%s\"", VNODE_COUNT, text);
}

Error *flags_memory_bytes(const Flags *flags, size_t *out) {
    static const char prefixes[] = "KMGT";
    static const double least = 128 << 20;
    const char *text = flags->values[FLAG_MEMORY_LIMIT];
    if (!text) {
        double share = (double)resources_memory_bytes() * 0.7; // the rest is for the page cache
        *out = (size_t)MAX(share, least);
        return NULL;
    }
    char *unit;
    double bytes = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, toupper(*unit)) : NULL;
    if (prefix) {
        bytes *= (double)(1ULL << 10 * (prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    if ((*unit && strcasecmp(unit, "b") != 0) || !(bytes >= least && bytes < 0x1p62))
        return bad_flag("--memory-limit must be a size of at least 128MB, such as 2GB, not \"%s\"",
                        text);
    *out = (size_t)bytes;
    return NULL;
}
