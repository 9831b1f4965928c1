#include "common/formats/csv_syntax.h"

#include "common/limits.h"

enum { QUOTED_RUN_RECORDS = 8 };

static inline Lanes lanes_of_cell_ends(Lanes bytes, int8_t delimiter) {
    return (bytes == delimiter) | lanes_of_line_breaks(bytes, 0);
}

static const char *skip_spaces(const char *at, char delimiter) {
    while (*at == ' ' && delimiter != ' ') at++;
    return at;
}

static inline Lanes lanes_of_quotes(Lanes bytes, UNUSED int8_t argument) {
    return (bytes == '"') | (bytes == '\n');
}

ALWAYS_INLINE CsvCell read_cell(const char *at, const char *end, char delimiter) {
    const char *opener = skip_spaces(at, delimiter);
    if (*opener != '"') {
        const char *stop = scan_until(at, lanes_of_cell_ends, delimiter);
        return (CsvCell){CSV_BARE, {at, stop - at}, stop};
    }
    CsvCell cell = {CSV_QUOTED, {opener + 1, 0}, end};
    for (at = opener + 1;; at++) {
        at = scan_until(at, lanes_of_quotes, 0);
        if (at >= end) return (CsvCell){CSV_UNCLOSED, cell.spelt, end};
        if (*at == '\n') continue;
        if (at[1] != '"') break;
        cell.quoting = CSV_QUOTED_WITH_QUOTES;
        at++;
    }
    cell.spelt.length = at - cell.spelt.data;
    cell.end = skip_spaces(at + 1, delimiter);
    if (*cell.end != delimiter && !is_line_break(*cell.end)) cell.quoting = CSV_OVERRUN;
    return cell;
}

CsvCell csv_read_cell(const char *at, const char *end, char delimiter) {
    return read_cell(at, end, delimiter);
}

Str csv_unescape(Str spelt, char *room) {
    size_t length = 0;
    for (size_t i = 0; i < spelt.length; i += 1 + (spelt.data[i] == '"'))
        room[length++] = spelt.data[i];
    return (Str){room, length};
}

ALWAYS_INLINE CsvRecord read_record(const char *at, const char *end, char delimiter,
                                    bool counts_used) {
    const char *start = at;
    for (CsvRecord record = {0};; at = record.end + 1) {
        CsvCell cell = read_cell(at, end, delimiter);
        record.quoting = cell.quoting;
        record.end = cell.end;
        record.cells++;
        if (counts_used && str_trim(cell.spelt).length) record.used_cells = record.cells;
        // Lines that each close a quote and open the next would be read to the end once per line.
        if (record.cells == CSV_CELLS_MAX && *record.end == delimiter) record.quoting = CSV_OVERRUN;
        if (csv_is_broken(record.quoting)) record.end = scan_line(start);
        if (*record.end != delimiter) return record;
    }
}

CsvRecord csv_read_record(const char *at, const char *end, char delimiter) {
    return read_record(at, end, delimiter, true);
}

/* Where the last line starts. */
static const char *after_last_break(const char *start, const char *end) {
    while (end > start && !is_line_break(end[-1])) end--;
    return end;
}

size_t csv_whole_records(Str text, char delimiter) {
    const char *at = text.data, *end = at + text.length;
    for (;;) {
        // Up to the next quote, each line is a record.
        const char *quote = memchr(at, '"', end - at);
        at = after_last_break(at, quote ? quote : end);
        if (!quote) break;
        // Where one record has quotes, the next is likely to.
        for (int i = 0; i < QUOTED_RUN_RECORDS; i++) {
            CsvRecord record = read_record(at, end, delimiter, false);
            if (record.quoting == CSV_UNCLOSED || record.end == end) return at - text.data;
            at = record.end + 1;
        }
    }
    return at - text.data;
}
