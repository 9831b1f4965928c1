#include "cli/listing.h"

#include "common/vec.h"

#include <ctype.h>

typedef struct ListedColumn {
    const char *field;
    int width;
} ListedColumn;

typedef VEC(ListedColumn) ListedColumns;

/* Names come from users, and must not steer the terminal. */
static const char *cell_text(Arena *arena, const json_t *value) {
    if (json_is_integer(value))
        return arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_boolean(value)) return json_is_true(value) ? "yes" : "no";
    char *text = arena_printf(arena, "%s", json_string_value(value) ?: "");
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at)) *at = '?';
    return text;
}

static void widen(Arena *arena, ListedColumns *columns, const char *field, const json_t *value) {
    size_t at = 0;
    while (at < columns->count && strcmp(columns->items[at].field, field) != 0) at++;
    if (at == columns->count) arena_push(arena, columns, (ListedColumn){field, (int)strlen(field)});
    int width = (int)strlen(cell_text(arena, value));
    columns->items[at].width = MAX(columns->items[at].width, width);
}

/* The headings if `row` is NULL. */
static void print_line(Arena *arena, const ListedColumns *columns, const json_t *row, FILE *out) {
    AUTO(buf_fini) Buf line = {0};
    VEC_EACH (column, columns)
        buf_printf(&line, "%-*s  ", column->width,
                   row ? cell_text(arena, json_object_get(row, column->field)) : column->field);
    while (line.length && line.data[line.length - 1] == ' ') line.length--;
    fprintf(out, "%s\n", buf_cstring(&line));
}

static void print_table(json_t *rows, FILE *out) {
    AUTO(arena_fini) Arena arena = {0};
    ListedColumns columns = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *field;
        json_t *value;
        json_object_foreach(json_array_get(rows, i), field, value)
            widen(&arena, &columns, field, value);
    }
    if (columns.count) print_line(&arena, &columns, NULL, out);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_line(&arena, &columns, json_array_get(rows, i), out);
}

void listing_print(json_t *rows, bool as_json, FILE *out) {
    if (as_json) {
        json_dumpf(rows, out, JSON_INDENT(2));
        fputc('\n', out);
    } else {
        print_table(rows, out);
    }
    json_decref(rows);
}
