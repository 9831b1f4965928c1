#include "frontend/wire/codec.h"

#include <stdio.h>

/* What PostgreSQL allows a message, and so what clients expect at most. */
enum { ROW_BYTES_MAX = 1 << 30 };

static Error *malformed(void) {
    return error_new(SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
}

Error *wire_check_text(Str text) {
    if (str_is_text(text)) return NULL;
    return error_new(SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE,
                     "invalid byte sequence for encoding \"UTF8\"");
}

Error *wire_read_text(Reader *reader, const char **out) {
    Str rest = reader->rest;
    const char *end = rest.length ? memchr(rest.data, 0, rest.length) : NULL;
    if (!end) return malformed();
    Str text = {rest.data, end - rest.data};
    reader->rest = str_skip(rest, text.length + 1);
    *out = text.data;
    return wire_check_text(text);
}

Error *wire_read_end(const Reader *reader) {
    return reader->overrun || reader->rest.length ? malformed() : NULL;
}

Error *wire_read_formats(Reader *reader, Arena *arena, Formats *out) {
    out->count = wire_read_u16(reader);
    out->is_binary = ARENA_ARRAY(arena, bool, out->count);
    for (size_t i = 0; i < out->count; i++) {
        uint16_t code = wire_read_u16(reader);
        if (code > 1)
            return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "unsupported format code: %u", code);
        out->is_binary[i] = code;
    }
    return reader->overrun ? malformed() : NULL;
}

void wire_put_u16(Buf *out, uint16_t value) {
    BUF_PUT(uint16_t, out, htobe16(value));
}

void wire_put_u32(Buf *out, uint32_t value) {
    BUF_PUT(uint32_t, out, htobe32(value));
}

void wire_put_text(Buf *out, const char *text) {
    buf_append(out, text, strlen(text) + 1);
}

size_t wire_begin(Buf *out, char type) {
    buf_append_byte(out, type);
    size_t start = out->length;
    wire_put_u32(out, 0);
    return start;
}

void wire_end(Buf *out, size_t start) {
    STORE(uint32_t, out->data + start, htobe32(out->length - start));
}

void wire_put_signal(Buf *out, char type) {
    wire_end(out, wire_begin(out, type));
}

static void put_field(Buf *out, char code, const char *text) {
    if (!text) return;
    buf_append_byte(out, code);
    wire_put_text(out, text);
}

/* Errors count bytes from 1, and clients characters. */
static size_t character_position(Str sql, size_t byte_position) {
    size_t position = 1;
    for (size_t i = 0; i < MIN(byte_position - 1, sql.length); i++)
        position += (sql.data[i] & 0xC0) != 0x80;
    return position;
}

void wire_put_report(Buf *out, char type, const char *severity, const Error *error, Str sql) {
    size_t start = wire_begin(out, type);
    put_field(out, 'S', severity);
    put_field(out, 'V', severity);
    put_field(out, 'C', error->sqlstate);
    put_field(out, 'M', error->message);
    put_field(out, 'D', error->detail);
    put_field(out, 'H', error->hint);
    if (error->position > 0 && sql.length) {
        char position[24];
        snprintf(position, sizeof position, "%zu", character_position(sql, error->position));
        put_field(out, 'P', position);
    }
    buf_append_byte(out, 0);
    wire_end(out, start);
}

/* pg_type.typlen */
static int16_t binary_length(const Type *type) {
    if (type->representation == REPRESENT_BYTES || type == &type_numeric) return -1;
    return type->width;
}

void wire_put_shape(Buf *out, const ResultShape *shape, Formats formats) {
    if (!shape->has_rows) {
        wire_put_signal(out, WIRE_NO_DATA);
        return;
    }
    size_t start = wire_begin(out, WIRE_ROW_DESCRIPTION);
    wire_put_u16(out, shape->schema.width);
    for (size_t i = 0; i < shape->schema.width; i++) {
        wire_put_text(out, shape->names[i]);
        wire_put_u32(out, 0); // the table that it comes from,
        wire_put_u16(out, 0); // and the column
        wire_put_u32(out, shape->schema.types[i]->oid);
        wire_put_u16(out, binary_length(shape->schema.types[i]));
        wire_put_u32(out, -1); // no type modifier
        wire_put_u16(out, formats_is_binary(formats, i));
    }
    wire_end(out, start);
}

Error *wire_put_row(Buf *out, const Chunk *chunk, size_t row, Formats formats,
                    const TimeZone *zone) {
    return wire_end_with_row(out, wire_begin(out, WIRE_DATA_ROW), chunk, row, formats, zone);
}

Error *wire_check_row_size(Buf *out, size_t start) {
    if (out->length - start <= ROW_BYTES_MAX) return NULL;
    out->length = start - 1;
    return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a result row is larger than 1 GB");
}

Error *wire_end_with_row(Buf *out, size_t start, const Chunk *chunk, size_t row, Formats formats,
                         const TimeZone *zone) {
    wire_put_u16(out, chunk->width);
    for (size_t i = 0; i < chunk->width; i++) {
        const Column *column = chunk->columns[i];
        wire_put_u32(out, -1); // the length of NULL
        if (column_is_null(column, row)) continue;
        size_t value_start = out->length;
        if (formats_is_binary(formats, i))
            column->type->send(column_at(column, row), out);
        else
            column->type->format(column_at(column, row), zone, out);
        STORE(uint32_t, out->data + value_start - 4, htobe32(out->length - value_start));
        TRY(wire_check_row_size(out, start));
    }
    wire_end(out, start);
    return NULL;
}
