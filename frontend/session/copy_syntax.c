#include "frontend/session/copy_syntax.h"

#include "common/formats/scan.h"

#include <ctype.h>

/* The next line break, `a` or `b`. */
ALWAYS_INLINE const char *find_either(const char *at, char a, char b) {
    for (;; at += sizeof(Lanes)) {
        Lanes bytes = lanes_at(at);
        uint64_t bits = lanes_bits((bytes == (int8_t)a) | (bytes == (int8_t)b) |
                                   lanes_of_line_breaks(bytes, 0));
        if (LIKELY(bits)) return at + __builtin_ctzll(bits);
    }
}

/* Moves what comes before that to the record's room. */
static const char *keep_until(const char *at, char a, char b, char **room) {
    const char *stop = find_either(at, a, b);
    memcpy(*room, at, stop - at);
    *room += stop - at;
    return stop;
}

/* What a backslash and the bytes from `*at` on stand for. */
static char read_escape(const char **at) {
    static const char controls[UINT8_MAX + 1] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
    const uint8_t *bytes = (const uint8_t *)*at;
    size_t length = 0;
    unsigned value = 0;
    if (bytes[0] == 'x' && isxdigit(bytes[1])) {
        for (length = 1; length < 3 && isxdigit(bytes[length]); length++)
            value = value * 16 + (bytes[length] & 15) + (bytes[length] > '9' ? 9 : 0);
    } else {
        for (; length < 3 && bytes[length] >= '0' && bytes[length] <= '7'; length++)
            value = value * 8 + (bytes[length] - '0');
    }
    if (!length) value = controls[bytes[0]] ? (uint8_t)controls[bytes[0]] : bytes[0];
    *at += MAX(length, 1);
    return (char)value;
}

/* These two write a cell's value to the room, and give the cell's end. */
static const char *unescape(const CopyFormat *format, const char *at, const char *end,
                            CopyRecord *record, char **room) {
    for (;;) {
        at = keep_until(at, format->delimiter, '\\', room);
        if (*at != '\\' || ++at == end) return at;
        record->inner_lines += *at == '\n';
        *(*room)++ = read_escape(&at);
    }
}

static const char *unquote(const CopyFormat *format, const char *at, const char *end,
                           CopyRecord *record, char **room) {
    char quote = format->quote, escape = format->escape;
    for (;; at++) {
        at = keep_until(at, format->delimiter, quote, room);
        if (*at != quote) return at;
        for (at++;; at++) {
            at = keep_until(at, quote, escape, room);
            record->is_unclosed = at == end;
            if (at == end) return end;
            if (*at == escape && (at[1] == quote || at[1] == escape))
                at++;
            else if (*at == quote)
                break;
            record->inner_lines += *at == '\n';
            *(*room)++ = *at;
        }
    }
}

const char *copy_split_line(const CopyFormat *format, const char *at, const char *end,
                            CopyRecord *record) {
    bool is_csv = format->encoding == COPY_CSV;
    char delimiter = format->delimiter, special = (char)(is_csv ? format->quote : '\\');
    char *room = record->room;
    record->inner_lines = 0;
    record->is_unclosed = false;
    for (size_t count = 0;;) {
        CopyCell *cell = &record->cells[MIN(count, record->width)];
        count++;
        const char *stop = find_either(at, delimiter, special);
        cell->value = (Str){at, stop - at};
        if (UNLIKELY(*stop == special)) {
            char *start = room;
            stop = (is_csv ? unquote : unescape)(format, at, end, record, &room);
            cell->value = (Str){start, room - start};
        }
        cell->is_null = str_equal((Str){at, stop - at}, format->null);
        if (*stop != delimiter) {
            record->count = count;
            return stop;
        }
        at = stop + 1;
    }
}
