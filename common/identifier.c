#include "common/identifier.h"

#include <stdlib.h>

/* In byte order. */
static const char *const reserved_words[] = {
    "all",
    "analyse",
    "analyze",
    "and",
    "any",
    "array",
    "as",
    "asc",
    "asymmetric",
    "both",
    "case",
    "cast",
    "check",
    "collate",
    "column",
    "constraint",
    "create",
    "cross",
    "current_catalog",
    "current_date",
    "current_role",
    "current_schema",
    "current_time",
    "current_timestamp",
    "current_user",
    "default",
    "deferrable",
    "desc",
    "distinct",
    "do",
    "else",
    "end",
    "except",
    "false",
    "fetch",
    "for",
    "foreign",
    "from",
    "full",
    "grant",
    "group",
    "having",
    "ilike",
    "in",
    "initially",
    "inner",
    "intersect",
    "into",
    "is",
    "isnull",
    "join",
    "lateral",
    "leading",
    "left",
    "like",
    "limit",
    "localtime",
    "localtimestamp",
    "natural",
    "not",
    "notnull",
    "null",
    "offset",
    "on",
    "only",
    "or",
    "order",
    "outer",
    "overlaps",
    "placing",
    "primary",
    "references",
    "returning",
    "right",
    "select",
    "session_user",
    "similar",
    "some",
    "symmetric",
    "table",
    "tablesample",
    "then",
    "to",
    "trailing",
    "true",
    "union",
    "unique",
    "using",
    "variadic",
    "when",
    "where",
    "window",
    "with",
};

/* Names to us, but keywords in some places to PostgreSQL. In byte order. */
static const char *const keywords[] = {
    "authorization", "between",    "bigint",       "binary",    "bit",           "boolean",
    "char",          "character",  "coalesce",     "collation", "concurrently",  "dec",
    "decimal",       "exists",     "extract",      "float",     "freeze",        "greatest",
    "grouping",      "inout",      "int",          "integer",   "interval",      "least",
    "national",      "nchar",      "none",         "normalize", "nullif",        "numeric",
    "out",           "overlay",    "position",     "precision", "real",          "row",
    "setof",         "smallint",   "substring",    "time",      "timestamp",     "treat",
    "trim",          "user",       "values",       "varchar",   "verbose",       "xmlattributes",
    "xmlconcat",     "xmlelement", "xmlexists",    "xmlforest", "xmlnamespaces", "xmlparse",
    "xmlpi",         "xmlroot",    "xmlserialize", "xmltable",
};

static int compare_word(const void *word, const void *entry) {
    return strcmp(word, *(const char *const *)entry);
}

bool word_is_reserved(const char *word) {
    return bsearch(word, reserved_words, COUNT_OF(reserved_words), sizeof *reserved_words,
                   compare_word);
}

void append_identifier(Buf *out, const char *name) {
    bool is_plain = !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")] &&
                    !strchr("0123456789", name[0]) && !word_is_reserved(name) &&
                    !bsearch(name, keywords, COUNT_OF(keywords), sizeof *keywords, compare_word);
    if (!is_plain) buf_append_byte(out, '"');
    for (const char *at = name; *at; at++)
        buf_append(out, *at == '"' ? "\"\"" : at, 1 + (*at == '"'));
    if (!is_plain) buf_append_byte(out, '"');
}
