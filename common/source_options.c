#include "common/source_options.h"

#include "common/spelling.h"

#include <dirent.h>
#include <strings.h>

typedef struct OptionKind {
    const char *name;
    Error *(*set)(const char *value, SourceOptions *options); // NULL if it is read elsewhere
} OptionKind;

typedef struct Connector {
    const char *name;
    const OptionKind *options; // NULL if the connector is not supported
    Error *(*check)(const SourceOptions *options);
} Connector;

typedef struct EncodingKind {
    const char *name;
    Encoding encoding;
    const OptionKind *options;
} EncodingKind;

static Error *invalid_value(const char *value, const char *hint) {
    return error_hint(error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value \"%s\"", value),
                      "%s", hint);
}

static Error *set_root(const char *value, SourceOptions *options) {
    options->root = value;
    return NULL;
}

static Error *set_match_pattern(const char *value, SourceOptions *options) {
    while (strncmp(value, "./", 2) == 0) value += 2;
    if (!*value || *value == '/' || value[strlen(value) - 1] == '/' || strstr(value, "../"))
        return invalid_value(value, "A pattern names files below the root, such as '*.json' or "
                                    "'**/*.csv'.");
    options->match_pattern = value;
    return NULL;
}

static Error *set_time_mode(const char *value, SourceOptions *options) {
    static const struct {
        const char *name;
        TimeMode mode;
    } modes[] = {
        {"guess_number_unit", TIME_MODE_GUESS_UNIT},
        {"milli", TIME_MODE_MILLI},
        {"micro", TIME_MODE_MICRO},
        {"utc_string", TIME_MODE_UTC_STRING},
        {"utc_without_suffix", TIME_MODE_UTC_STRING},
    };
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strcasecmp(value, modes[i].name) != 0) continue;
        options->format.time_mode = modes[i].mode;
        return NULL;
    }
    return invalid_value(value, "The modes are guess_number_unit, milli, micro, utc_string and "
                                "utc_without_suffix.");
}

static Error *set_delimiter(const char *value, SourceOptions *options) {
    if (strcmp(value, "\\t") == 0) value = "\t";
    if (strlen(value) != 1 || strchr("\"\r\n0123456789", *value) || (uint8_t)*value > INT8_MAX)
        return invalid_value(
            value, "A delimiter is one ASCII character other than a digit, a double quote "
                   "or a line break, such as ',' or '\\t'.");
    options->format.delimiter = *value;
    return NULL;
}

static Error *set_without_header(const char *value, SourceOptions *options) {
    bool is_without;
    TRY(type_boolean.parse(str_of(value), NULL, &is_without));
    options->format.has_header = !is_without;
    return NULL;
}

static Error *check_folder(const SourceOptions *options) {
    DIR *folder = opendir(options->root);
    if (!folder)
        return error_hint(error_from_errno("could not open folder \"%s\"", options->root),
                          "posix_fs.root names an existing folder on the server, and match_pattern "
                          "the files in it.");
    closedir(folder);
    return NULL;
}

static const OptionKind posix_fs_options[] = {
    {"connector", NULL},
    {"posix_fs.root", set_root},
    {"match_pattern", set_match_pattern},
    {0},
};

static const Connector connectors[] = {
    {"posix_fs", posix_fs_options, check_folder},
    {"azblob"},
    {"citus-cdc"},
    {"datagen"},
    {"gcs"},
    {"google_pubsub"},
    {"iceberg"},
    {"kafka"},
    {"kinesis"},
    {"mongodb-cdc"},
    {"mqtt"},
    {"mysql-cdc"},
    {"nats"},
    {"nexmark"},
    {"postgres-cdc"},
    {"pulsar"},
    {"s3"},
    {"s3_v2"},
    {"sqlserver-cdc"},
    {"webhook"},
};

static const EncodingKind encodings[] = {
    {"JSON", ENCODING_JSON,
     (const OptionKind[]){{"timestamptz.handling.mode", set_time_mode}, {0}}},
    {"CSV", ENCODING_CSV,
     (const OptionKind[]){
         {"delimiter", set_delimiter}, {"without_header", set_without_header}, {0}}},
};

static const OptionKind *find_option(const OptionKind *kinds, const char *name) {
    for (; kinds->name; kinds++)
        if (strcasecmp(kinds->name, name) == 0) return kinds;
    return NULL;
}

static Error *unknown_option(const OptionKind *kinds, const char *owner, const char *name) {
    Error *error =
        error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "%s has no option \"%s\"", owner, name);
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (find_option(encodings[i].options, name))
            return error_hint(error, "It belongs to the encoding: ENCODE %s (%s = ...).",
                              encodings[i].name, name);
    Spelling spelling = {.typed = name};
    AUTO(buf_fini) Buf names = {0};
    for (; kinds->name; kinds++) {
        spelling_offer(&spelling, kinds->name);
        buf_printf(&names, "%s%s", names.length ? ", " : "", kinds->name);
    }
    if (spelling.best) return error_hint(error, "Perhaps you meant \"%s\".", spelling.best);
    return error_hint(error, "Its options are: %s.", buf_cstring(&names));
}

static Error *set_options(const OptionKind *kinds, const char *owner, Pb__Option *const *given,
                          size_t count, SourceOptions *out) {
    uint32_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        const OptionKind *kind = find_option(kinds, given[i]->name);
        if (!kind) return unknown_option(kinds, owner, given[i]->name);
        if (seen & BIT(kind - kinds))
            return error_new(SQLSTATE_SYNTAX_ERROR, "option \"%s\" is given twice", kind->name);
        seen |= BIT(kind - kinds);
        Error *error = kind->set ? kind->set(given[i]->value, out) : NULL;
        if (error) return error_context(error, "option \"%s\"", kind->name);
    }
    return NULL;
}

static Error *find_connector(const Pb__SourceSpec *spec, const Connector **out) {
    static const char *const hint = "Files are read with connector = 'posix_fs'.";
    Spelling spelling = {0};
    for (size_t i = 0; i < spec->n_options; i++)
        if (strcmp(spec->options[i]->name, "connector") == 0)
            spelling.typed = spec->options[i]->value;
    if (!spelling.typed)
        return error_hint(
            error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "a source needs the option \"connector\""),
            "%s", hint);
    for (const Connector *kind = connectors; kind < connectors + COUNT_OF(connectors); kind++) {
        spelling_offer(&spelling, kind->name);
        if (strcasecmp(kind->name, spelling.typed) != 0) continue;
        *out = kind;
        if (kind->options) return NULL;
        return error_hint(error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                    "connector \"%s\" is not supported", kind->name),
                          "%s", hint);
    }
    Error *error =
        error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "unknown connector \"%s\"", spelling.typed);
    if (spelling.best) return error_hint(error, "Perhaps you meant \"%s\".", spelling.best);
    return error_hint(error, "%s", hint);
}

static Error *parse_encoding(const Pb__SourceSpec *spec, SourceOptions *out) {
    for (const EncodingKind *kind = encodings; kind < encodings + COUNT_OF(encodings); kind++) {
        if (strcasecmp(kind->name, spec->encoding) != 0) continue;
        out->format.encoding = kind->encoding;
        AUTO(mem_free) char *owner = mem_printf("ENCODE %s", kind->name);
        return set_options(kind->options, owner, spec->encoding_options, spec->n_encoding_options,
                           out);
    }
    Error *error = *spec->encoding
                       ? error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                   "encoding \"%s\" is not supported", spec->encoding)
                       : error_new(SQLSTATE_SYNTAX_ERROR, "a source needs FORMAT and ENCODE");
    return error_hint(error, "Use FORMAT PLAIN ENCODE JSON or FORMAT PLAIN ENCODE CSV.");
}

static Error *parse(const Pb__SourceSpec *spec, const Connector **connector, SourceOptions *out) {
    *out = (SourceOptions){.match_pattern = "*", .format = {.delimiter = ',', .has_header = true}};
    TRY(find_connector(spec, connector));
    AUTO(mem_free) char *owner = mem_printf("connector \"%s\"", (*connector)->name);
    TRY(set_options((*connector)->options, owner, spec->options, spec->n_options, out));
    if (!out->root)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "%s needs the option \"posix_fs.root\"",
                         owner);
    return parse_encoding(spec, out);
}

Error *source_options_parse(const Pb__SourceSpec *spec, SourceOptions *out) {
    const Connector *connector = NULL;
    return parse(spec, &connector, out);
}

Error *source_spec_check(const Pb__SourceSpec *spec) {
    const Connector *connector = NULL;
    SourceOptions options;
    TRY(parse(spec, &connector, &options));
    return connector->check(&options);
}

static const Type *file_split_types[SPLIT_WIDTH] = {
    [SPLIT_FILE] = &type_varchar,   [SPLIT_OFFSET] = &type_bigint,   [SPLIT_LENGTH] = &type_bigint,
    [SPLIT_HEADER] = &type_varchar, [SPLIT_EDITION] = &type_bigint,  [SPLIT_BYTES] = &type_bytea,
    [SPLIT_CHECK] = &type_bigint,   [SPLIT_PROBLEM] = &type_varchar,
};
const Schema file_split_schema = {file_split_types, SPLIT_WIDTH};
