/* Reads sqllogictest files. docs/testing.md describes the format. */
#pragma once

#include "common/error.h"
#include "common/vec.h"

typedef VEC(const char *) Lines;

/* A directive, with the lines that belong to it. */
typedef struct Record {
    int line;
    Lines words;    // of the directive; at least one
    Lines body;     // SQL, or the lines of a file
    Lines expected; // behind "----"
} Record;

typedef VEC(Record) Script;

MUST_USE Error *script_read(Arena *arena, const char *path, Script *out);

/* The word at this position, or "". */
const char *record_word(const Record *record, size_t at);
/* Lines `from` up to `to`, with the separator between them. */
char *lines_join(Arena *arena, const Lines *lines, size_t from, size_t to, const char *separator);
/* The words of a line. */
Lines split_words(Arena *arena, const char *text, const char *separators);
