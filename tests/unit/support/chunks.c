#include "tests/unit/support/chunks.h"

#include "common/types/time_zone.h"

#include <inttypes.h>
#include <stdlib.h>

static void set_from_word(Column *column, size_t row, char *word) {
    cr_assert_not_null(word, "a row has too few values");
    if (strcmp(word, "NULL") == 0) {
        column_set(column, row, NULL);
        return;
    }
    for (char *at = word; (at = strchr(at, '_'));) *at = ' ';
    Datum value;
    REQUIRE(
        column->type->parse(strcmp(word, "''") ? str_of(word) : STR(""), time_zone_utc(), &value));
    column_set(column, row, &value);
}

Chunk *chunk_from_text(Schema schema, const char *text) {
    AUTO(mem_free) char *copy = mem_strdup(text);
    Chunk *chunk = chunk_with_capacity(schema, CHUNK_ROWS_MAX);
    Weight weights[CHUNK_ROWS_MAX];
    char *rows, *words;
    for (char *row = strtok_r(copy, ";", &rows); row; row = strtok_r(NULL, ";", &rows)) {
        weights[chunk->rows] = strtoll(strtok_r(row, " ", &words), NULL, 10);
        for (size_t c = 0; c < schema.width; c++)
            set_from_word(chunk->columns[c], chunk->rows, strtok_r(NULL, " ", &words));
        cr_assert_null(strtok_r(NULL, " ", &words), "a row has too many values");
        chunk->rows++;
    }
    chunk_set_weights(chunk, weights);
    return chunk;
}

static void value_to_text(const Column *column, size_t row, Buf *out) {
    size_t start = out->length;
    if (column_is_null(column, row)) {
        buf_printf(out, "NULL");
    } else {
        column->type->format(column_at(column, row), time_zone_utc(), out);
    }
    if (out->length == start) buf_printf(out, "''");
    for (size_t i = start; i < out->length; i++)
        if (out->data[i] == ' ') out->data[i] = '_';
}

void chunk_to_text(const Chunk *chunk, Buf *out) {
    for (size_t row = 0; row < chunk->rows; row++) {
        buf_printf(out, "%s%+" PRId64, out->length ? "; " : "", chunk_weight(chunk, row));
        for (size_t c = 0; c < chunk->width; c++) {
            buf_append_byte(out, ' ');
            value_to_text(chunk->columns[c], row, out);
        }
    }
}

void expect_chunk(const Chunk *chunk, const char *expected) {
    AUTO(buf_fini) Buf text = {0};
    chunk_to_text(chunk, &text);
    cr_expect_str_eq(buf_cstring(&text), expected);
}
