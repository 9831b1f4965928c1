/* The bytes of PostgreSQL's protocol, version 3: the fields of what clients send, and the whole
 * messages that the server sends. */
#pragma once

#include "common/bytes.h"
#include "frontend/session/result.h"

static inline uint16_t wire_read_u16(Reader *reader) {
    return be16toh(READ(uint16_t, reader));
}

static inline uint32_t wire_read_u32(Reader *reader) {
    return be32toh(READ(uint32_t, reader));
}

/* Text up to a NUL, which must be UTF-8. It points into the message. */
MUST_USE Error *wire_read_text(Reader *reader, const char **out);
/* Fails if the message was shorter or longer than what has been read. */
MUST_USE Error *wire_read_end(const Reader *reader);
MUST_USE Error *wire_check_text(Str text);

/* Whether each value is in binary form. No entry means text, and a single one serves all. */
typedef struct Formats {
    bool *is_binary;
    size_t count;
} Formats;

MUST_USE Error *wire_read_formats(Reader *reader, Arena *arena, Formats *out);

static inline bool formats_is_binary(Formats formats, size_t index) {
    return formats.count && formats.is_binary[formats.count == 1 ? 0 : index];
}

/* A message of any type: wire_begin, its fields, then wire_end with what wire_begin gave. */
size_t wire_begin(Buf *out, char type);
void wire_put_u16(Buf *out, uint16_t value);
void wire_put_u32(Buf *out, uint32_t value);
void wire_put_text(Buf *out, const char *text);
void wire_end(Buf *out, size_t start);

/* The types of the server's messages. */
enum {
    WIRE_AUTHENTICATION = 'R',
    WIRE_BACKEND_KEY_DATA = 'K',
    WIRE_BIND_COMPLETE = '2',
    WIRE_CLOSE_COMPLETE = '3',
    WIRE_COMMAND_COMPLETE = 'C',
    WIRE_COPY_DATA = 'd', // clients send these three too
    WIRE_COPY_DONE = 'c',
    WIRE_COPY_FAIL = 'f',
    WIRE_COPY_IN_RESPONSE = 'G',
    WIRE_COPY_OUT_RESPONSE = 'H',
    WIRE_DATA_ROW = 'D',
    WIRE_EMPTY_QUERY = 'I',
    WIRE_ERROR = 'E',
    WIRE_NEGOTIATE_VERSION = 'v',
    WIRE_NO_DATA = 'n',
    WIRE_NOTICE = 'N',
    WIRE_PARAMETER_DESCRIPTION = 't',
    WIRE_PARAMETER_STATUS = 'S',
    WIRE_PARSE_COMPLETE = '1',
    WIRE_PORTAL_SUSPENDED = 's',
    WIRE_READY_FOR_QUERY = 'Z',
    WIRE_ROW_DESCRIPTION = 'T',
};

/* A message without fields. */
void wire_put_signal(Buf *out, char type);
/* WIRE_ERROR or WIRE_NOTICE. The error's position is in `sql`, which is empty if there is none. */
void wire_put_report(Buf *out, char type, const char *severity, const Error *error, Str sql);
/* RowDescription, or NoData for a shape without rows. */
void wire_put_shape(Buf *out, const ResultShape *shape, Formats formats);
MUST_USE Error *wire_put_row(Buf *out, const Chunk *chunk, size_t row, Formats formats,
                             const TimeZone *zone);
/* The same fields as the rest of a message that has been begun. */
MUST_USE Error *wire_end_with_row(Buf *out, size_t start, const Chunk *chunk, size_t row,
                                  Formats formats, const TimeZone *zone);
/* Takes the message back and fails if it has grown too large for a client. */
MUST_USE Error *wire_check_row_size(Buf *out, size_t start);
