#include "frontend/wire/copy.h"

static void put_response(Buf *out, char type, const CopyFormat *format, size_t width) {
    bool is_binary = format->encoding == COPY_BINARY;
    size_t start = wire_begin(out, type);
    buf_append_byte(out, (char)is_binary);
    wire_put_u16(out, width);
    for (size_t i = 0; i < width; i++) wire_put_u16(out, is_binary);
    wire_end(out, start);
}

Error *copy_in_begin(void *owner, const CopyFormat *format, size_t width) {
    Connection *connection = owner;
    put_response(&connection->socket.output, WIRE_COPY_IN_RESPONSE, format, width);
    client_socket_expect_bulk(&connection->socket);
    return client_socket_flush(&connection->socket, task_wait);
}

Error *copy_in_read(void *owner, Str *data, bool *is_done) {
    Connection *connection = owner;
    char type;
    Reader body;
    TRY(connection_await_message(connection, &type, &body));
    if (type == WIRE_COPY_DATA) {
        *data = body.rest;
    } else if (type == WIRE_COPY_DONE) {
        *is_done = true;
    } else if (type == WIRE_COPY_FAIL) {
        const char *reason;
        TRY(wire_read_text(&body, &reason));
        return error_new(SQLSTATE_QUERY_CANCELED, "COPY from stdin failed: %s", reason);
    } else if (type != 'S' && type != 'H') { // drivers send Sync and Flush before they know of COPY
        task_kill(&connection->task, error_new(SQLSTATE_PROTOCOL_VIOLATION,
                                               "unexpected message type %d during COPY", type));
        return error_copy(connection->task.fate);
    }
    return NULL;
}

/* The two below respell the value that lies from `start` to the end of `out`. */

static void escape_value(Buf *out, size_t start, char delimiter) {
    static const char letters[UINT8_MAX + 1] = {
        ['\b'] = 'b', ['\f'] = 'f', ['\n'] = 'n', ['\r'] = 'r',
        ['\t'] = 't', ['\v'] = 'v', ['\\'] = '\\'};
    size_t added = 0, from = out->length;
    for (size_t i = start; i < from; i++)
        added += letters[(uint8_t)out->data[i]] || out->data[i] == delimiter;
    buf_extend(out, added);
    for (size_t to = out->length; to > from;) {
        char byte = out->data[--from], letter = letters[(uint8_t)byte];
        out->data[--to] = (char)(letter ? letter : byte);
        if (letter || byte == delimiter) out->data[--to] = '\\';
    }
}

static void quote_value(Buf *out, size_t start, const CopyFormat *format, bool is_forced) {
    Str value = str_skip(buf_str(out), start);
    bool needs_quotes = is_forced || str_equal(value, format->null);
    size_t added = 2, from = out->length;
    for (size_t i = 0; i < value.length; i++) {
        char byte = value.data[i];
        needs_quotes |=
            byte == format->delimiter || byte == format->quote || byte == '\n' || byte == '\r';
        added += byte == format->quote || byte == format->escape;
    }
    if (!needs_quotes) return;
    buf_extend(out, added);
    char *to = out->data + out->length;
    *--to = format->quote;
    while (from > start) {
        char byte = *--to = out->data[--from];
        if (byte == format->quote || byte == format->escape) *--to = format->escape;
    }
    *--to = format->quote;
}

static void finish_value(Buf *out, size_t start, const CopyOut *copy, bool is_forced) {
    if (copy->format.encoding == COPY_TEXT) {
        escape_value(out, start, copy->format.delimiter);
        return;
    }
    bool is_end_marker = copy->width == 1 && str_equal(str_skip(buf_str(out), start), STR("\\."));
    quote_value(out, start, &copy->format, is_forced || is_end_marker);
}

static void end_cell(Buf *out, const CopyOut *copy, size_t column) {
    buf_append_byte(out, (char)(column + 1 < copy->width ? copy->format.delimiter : '\n'));
}

void copy_out_begin(Buf *out, const CopyOut *copy) {
    put_response(out, WIRE_COPY_OUT_RESPONSE, &copy->format, copy->width);
    if (!copy->format.header) return;
    size_t message = wire_begin(out, WIRE_COPY_DATA);
    for (size_t i = 0; i < copy->width; i++) {
        size_t start = out->length;
        buf_append_str(out, str_of(copy->format.columns[i].name));
        finish_value(out, start, copy, false);
        end_cell(out, copy, i);
    }
    wire_end(out, message);
}

/* Drivers expect the header of binary data in one message with what follows it. */
static size_t begin_data(Buf *out, CopyOut *copy) {
    size_t message = wire_begin(out, WIRE_COPY_DATA);
    if (copy->format.encoding == COPY_BINARY && !copy->has_sent_data) {
        buf_append_str(out, COPY_SIGNATURE);
        wire_put_u32(out, 0); // no flags
        wire_put_u32(out, 0); // no extension
    }
    copy->has_sent_data = true;
    return message;
}

Error *copy_out_row(Buf *out, CopyOut *copy, const Chunk *chunk, size_t row, const TimeZone *zone) {
    size_t message = begin_data(out, copy);
    if (copy->format.encoding == COPY_BINARY)
        return wire_end_with_row(out, message, chunk, row, (Formats){&(bool){true}, 1}, zone);
    for (size_t i = 0; i < chunk->width; i++) {
        const Column *column = chunk->columns[i];
        if (column_is_null(column, row)) {
            buf_append_str(out, copy->format.null);
        } else {
            size_t start = out->length;
            column->type->format(column_at(column, row), zone, out);
            finish_value(out, start, copy, copy->format.columns[i].force_quote);
        }
        end_cell(out, copy, i);
        TRY(wire_check_row_size(out, message));
    }
    wire_end(out, message);
    return NULL;
}

void copy_out_end(Buf *out, CopyOut *copy) {
    if (copy->format.encoding == COPY_BINARY) {
        size_t message = begin_data(out, copy);
        wire_put_u16(out, UINT16_MAX);
        wire_end(out, message);
    }
    wire_put_signal(out, WIRE_COPY_DONE);
}
