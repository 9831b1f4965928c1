/* The options of COPY, with PostgreSQL's rules for which go together. */
#include "frontend/binder/binding.h"
#include "frontend/binder/copy.h"

#include <strings.h>

typedef enum OptionId {
    OPTION_FORMAT,
    OPTION_DELIMITER,
    OPTION_NULL,
    OPTION_HEADER,
    OPTION_QUOTE,
    OPTION_ESCAPE,
    OPTION_FORCE_QUOTE,
    OPTION_FORCE_NOT_NULL,
    OPTION_FORCE_NULL,
    OPTION_ENCODING,
    OPTION_FREEZE,
    OPTION_COUNT,
} OptionId;

typedef enum OptionRule {
    NEEDS_VALUE = BIT(0),
    NEEDS_COLUMNS = BIT(1),
    NOT_BINARY = BIT(2),
    ONLY_CSV = BIT(3),
    ONLY_FROM = BIT(4),
    ONLY_TO = BIT(5),
} OptionRule;

static const struct {
    const char *name;
    unsigned rules;
} known_options[] = {
    [OPTION_FORMAT] = {"format", NEEDS_VALUE},
    [OPTION_DELIMITER] = {"delimiter", NEEDS_VALUE | NOT_BINARY},
    [OPTION_NULL] = {"null", NEEDS_VALUE | NOT_BINARY},
    [OPTION_HEADER] = {"header"},
    [OPTION_QUOTE] = {"quote", NEEDS_VALUE | ONLY_CSV},
    [OPTION_ESCAPE] = {"escape", NEEDS_VALUE | ONLY_CSV},
    [OPTION_FORCE_QUOTE] = {"force_quote", NEEDS_COLUMNS | ONLY_CSV | ONLY_TO},
    [OPTION_FORCE_NOT_NULL] = {"force_not_null", NEEDS_COLUMNS | ONLY_CSV | ONLY_FROM},
    [OPTION_FORCE_NULL] = {"force_null", NEEDS_COLUMNS | ONLY_CSV | ONLY_FROM},
    [OPTION_ENCODING] = {"encoding", NEEDS_VALUE},
    [OPTION_FREEZE] = {"freeze"}, // about PostgreSQL's storage; pgbench sends it
};

typedef const AstCopyOption *GivenOptions[OPTION_COUNT];

static Error *refuse(const AstCopyOption *option, const char *sqlstate, const char *complaint) {
    return error_at(option->name.position, sqlstate, "COPY option \"%s\" %s", option->name.text,
                    complaint);
}

static Error *collect(const AstCopyOption *option, GivenOptions given) {
    OptionId id = 0;
    while (id < OPTION_COUNT && !names_equal(known_options[id].name, option->name.text)) id++;
    if (name_is_among(option->name.text, (const char *[]){"default", "on_error", "reject_limit",
                                                          "log_verbosity", NULL}))
        return refuse(option, SQLSTATE_FEATURE_NOT_SUPPORTED, "is not supported");
    if (id == OPTION_COUNT) return refuse(option, SQLSTATE_SYNTAX_ERROR, "is not recognized");
    if (given[id]) return refuse(option, SQLSTATE_SYNTAX_ERROR, "is given twice");
    unsigned rules = known_options[id].rules;
    bool has_columns = option->columns.count || option->all_columns;
    if (has_columns != !!(rules & NEEDS_COLUMNS))
        return refuse(option, SQLSTATE_SYNTAX_ERROR,
                      has_columns ? "takes no list of columns" : "needs a list of columns");
    if (rules & NEEDS_VALUE && !option->value)
        return refuse(option, SQLSTATE_SYNTAX_ERROR, "needs a value");
    given[id] = option;
    return NULL;
}

static Error *check_fits(const AstCopyOption *option, unsigned rules, CopyEncoding encoding,
                         bool is_from) {
    if (rules & NOT_BINARY && encoding == COPY_BINARY)
        return refuse(option, SQLSTATE_SYNTAX_ERROR, "cannot be used with FORMAT binary");
    if (rules & ONLY_CSV && encoding != COPY_CSV)
        return refuse(option, SQLSTATE_FEATURE_NOT_SUPPORTED, "needs FORMAT csv");
    if (rules & (is_from ? ONLY_TO : ONLY_FROM))
        return refuse(option, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      is_from ? "is only for COPY TO" : "is only for COPY FROM");
    return NULL;
}

/* This and those below leave `out` alone if the option is NULL. */
static Error *read_format(const AstCopyOption *option, CopyEncoding *out) {
    static const char *const names[] = {
        [COPY_TEXT] = "text", [COPY_CSV] = "csv", [COPY_BINARY] = "binary"};
    if (!option) return NULL;
    for (*out = 0; *out < COUNT_OF(names); ++*out)
        if (strcasecmp(option->value, names[*out]) == 0) return NULL;
    return refuse(option, SQLSTATE_INVALID_PARAMETER_VALUE, "must be text, csv or binary");
}

static Error *read_header(const AstCopyOption *option, bool is_from, CopyFormat *out) {
    if (!option) return NULL;
    bool is_match = option->value && strcasecmp(option->value, "match") == 0, is_on = true;
    if (option->value && !is_match)
        TRY(error_locate(type_boolean.parse(str_of(option->value), NULL, &is_on),
                         option->name.position));
    if (!is_on) return NULL;
    if (is_match && !is_from)
        return refuse(option, SQLSTATE_FEATURE_NOT_SUPPORTED, "can be MATCH only for COPY FROM");
    out->header = is_match ? COPY_HEADER_MATCH : COPY_HEADER_PRESENT;
    return check_fits(option, NOT_BINARY, out->encoding, is_from);
}

static Error *read_character(const AstCopyOption *option, char *out) {
    if (!option) return NULL;
    if (strlen(option->value) != 1)
        return refuse(option, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "must be a single one-byte character");
    *out = option->value[0];
    if (*out != '\n' && *out != '\r') return NULL;
    return refuse(option, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot be a line break");
}

static Error *check_encoding(const AstCopyOption *option) {
    if (!option || strcasecmp(option->value, "utf8") == 0 ||
        strcasecmp(option->value, "utf-8") == 0)
        return NULL;
    return refuse(option, SQLSTATE_FEATURE_NOT_SUPPORTED, "can only be UTF8");
}

static Error *force_columns(const AstCopyOption *option, OptionId id, CopyColumn *columns,
                            size_t width) {
    AstNameVec names = option->columns;
    for (size_t n = 0; n < (option->all_columns ? 1 : names.count); n++) {
        bool is_found = false;
        for (CopyColumn *column = columns; column < columns + width; column++) {
            if (!option->all_columns && !names_equal(column->name, names.items[n].text)) continue;
            is_found = true;
            column->force_quote |= id == OPTION_FORCE_QUOTE;
            column->force_not_null |= id == OPTION_FORCE_NOT_NULL;
            column->force_null |= id == OPTION_FORCE_NULL;
        }
        if (!is_found && !option->all_columns)
            return error_at(names.items[n].position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                            "column \"%s\" is not among those of the COPY", names.items[n].text);
    }
    return NULL;
}

/* Why data in this format could not be read back, or NULL. */
static const char *ambiguity(const CopyFormat *format) {
    const char *null = format->null.data;
    if (strpbrk(null, "\r\n")) return "the NULL string cannot have a line break";
    if (strchr(null, format->delimiter)) return "the delimiter must not appear in the NULL string";
    if (format->encoding == COPY_TEXT)
        return strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", format->delimiter)
                   ? "the delimiter cannot be a backslash, a dot, a small letter or a digit"
                   : NULL;
    if (format->delimiter == format->quote) return "the delimiter and the quote must differ";
    return strchr(null, format->quote) ? "the quote must not appear in the NULL string" : NULL;
}

static Error *read_spelling(Arena *arena, GivenOptions given, CopyFormat *out) {
    bool is_csv = out->encoding == COPY_CSV;
    out->delimiter = is_csv ? ',' : '\t';
    TRY(read_character(given[OPTION_DELIMITER], &out->delimiter));
    out->quote = '"';
    TRY(read_character(given[OPTION_QUOTE], &out->quote));
    out->escape = out->quote;
    TRY(read_character(given[OPTION_ESCAPE], &out->escape));
    out->null = is_csv ? STR("") : STR("\\N");
    if (given[OPTION_NULL])
        out->null = str_of(arena_cstring(arena, str_of(given[OPTION_NULL]->value)));
    const char *complaint = ambiguity(out);
    return complaint ? error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "in COPY, %s", complaint) : NULL;
}

Error *bind_copy_format(Arena *arena, const Statement *statement, const char **names, size_t width,
                        CopyFormat *out) {
    bool is_from = statement->kind == STATEMENT_COPY_FROM;
    GivenOptions given = {0};
    VEC_EACH (option, &statement->copy->options) TRY(collect(option, given));
    *out = (CopyFormat){.columns = ARENA_ARRAY(arena, CopyColumn, width)};
    for (size_t i = 0; i < width; i++) out->columns[i].name = names[i];
    TRY(read_format(given[OPTION_FORMAT], &out->encoding));
    for (OptionId id = 0; id < OPTION_COUNT; id++) {
        if (!given[id]) continue;
        unsigned rules = known_options[id].rules;
        TRY(check_fits(given[id], rules, out->encoding, is_from));
        if (rules & NEEDS_COLUMNS) TRY(force_columns(given[id], id, out->columns, width));
    }
    TRY(read_header(given[OPTION_HEADER], is_from, out));
    TRY(check_encoding(given[OPTION_ENCODING]));
    return read_spelling(arena, given, out);
}
