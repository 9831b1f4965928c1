#include "tests/slt/judge.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdlib.h>

#define mismatch(...) error_new(SQLSTATE_DATA_EXCEPTION, __VA_ARGS__)

static bool is_word(const Record *record, size_t at, const char *word) {
    return strcmp(record_word(record, at), word) == 0;
}

static Error *search(const char *pattern, const char *text) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        return mismatch("bad pattern %s", pattern);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found ? NULL : mismatch("expected /%s/ in: %s", pattern, text);
}

static Error *judge_failure(Arena *arena, const Record *record, const PGresult *result) {
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorMessage(result);
    if (!is_word(record, 1, "error") || !sqlstate || strncmp(sqlstate, "XX", 2) == 0)
        return mismatch("failed with %s: %s", sqlstate ? sqlstate : "no SQLSTATE", message);
    const char *first = record_word(record, 2);
    bool names_sqlstate = strlen(first) == 7 && first[0] == '(' && first[6] == ')';
    if (names_sqlstate && strncmp(first + 1, sqlstate, 5) != 0)
        return mismatch("expected SQLSTATE %s, got %s: %s", first, sqlstate, message);
    return search(lines_join(arena, &record->words, 2 + names_sqlstate, record->words.count, " "),
                  message);
}

static const char *squeezed(Arena *arena, const char *text) {
    Lines words = split_words(arena, text, " \t\n");
    return lines_join(arena, &words, 0, words.count, " ");
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Lines rows_of(Arena *arena, const PGresult *result) {
    Lines rows = {0};
    for (int row = 0; row < PQntuples(result); row++) {
        Lines values = {0};
        for (int column = 0; column < PQnfields(result); column++) {
            const char *value =
                PQgetisnull(result, row, column) ? "NULL" : PQgetvalue(result, row, column);
            arena_push(arena, &values, *value ? value : "(empty)");
        }
        arena_push(arena, &rows, squeezed(arena, lines_join(arena, &values, 0, values.count, " ")));
    }
    return rows;
}

/* As a shell pattern, in which the marker is the only wildcard. */
static const char *as_pattern(Arena *arena, const char *expected) {
    static const char marker[] = "<slt:ignore>";
    AUTO(buf_fini) Buf pattern = {0};
    while (*expected) {
        if (strncmp(expected, marker, strlen(marker)) == 0) {
            buf_append_byte(&pattern, '*');
            expected += strlen(marker);
            continue;
        }
        if (strchr("*?[\\", *expected)) buf_append_byte(&pattern, '\\');
        buf_append_byte(&pattern, *expected++);
    }
    return arena_cstring(arena, buf_str(&pattern));
}

static Error *judge_rows(Arena *arena, const Record *record, const PGresult *result) {
    Lines rows = rows_of(arena, result), expected = {0};
    if (is_word(record, 2, "rowsort") && rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_lines);
    VEC_EACH (line, &record->expected) arena_push(arena, &expected, squeezed(arena, *line));
    const char *got = lines_join(arena, &rows, 0, rows.count, "\n");
    const char *wanted = lines_join(arena, &expected, 0, expected.count, "\n");
    if (fnmatch(as_pattern(arena, wanted), got, 0) == 0) return NULL;
    return mismatch("expected\n%s\ngot\n%s", wanted, got);
}

Error *judge(Arena *arena, const Record *record, const PGresult *result, const char *notices) {
    ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK && status != PGRES_EMPTY_QUERY)
        return judge_failure(arena, record, result);
    if (is_word(record, 1, "error")) return mismatch("succeeded, but should have failed");
    if (is_word(record, 0, "query")) return judge_rows(arena, record, result);
    if (is_word(record, 1, "notice"))
        return search(lines_join(arena, &record->words, 2, record->words.count, " "), notices);
    if (is_word(record, 1, "count")) {
        const char *count = PQcmdTuples((PGresult *)result);
        return is_word(record, 2, count) ? NULL : mismatch("affected %s rows", count);
    }
    return is_word(record, 1, "ok") ? NULL : mismatch("expected ok, count, notice or error");
}
