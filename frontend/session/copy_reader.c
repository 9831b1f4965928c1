#include "frontend/session/copy_reader.h"

#include "common/formats/csv_syntax.h"

enum {
    BATCH_BYTES = 64 << 10,
    /* Ends a chunk of long rows early, since several chunks are on their way at once. */
    CHUNK_BYTES = 1 << 20,
};

void copy_reader_init(CopyReader *reader, const BoundCopyFrom *copy, const TimeZone *zone) {
    size_t width = copy->schema.width;
    *reader = (CopyReader){
        .copy = copy,
        .zone = zone,
        .lines = NEW_ARRAY(uint64_t, CHUNK_ROWS_MAX),
        .wanted = BATCH_BYTES,
        .line = 1,
        .record = {NEW_ARRAY(CopyCell, width + 1), width},
    };
}

void copy_reader_fini(CopyReader *reader) {
    mem_free(reader->lines);
    mem_free(reader->record.cells);
    buf_fini(&reader->input);
    buf_fini(&reader->room);
    if (reader->chunk) chunk_unref(reader->chunk);
}

void copy_reader_feed(CopyReader *reader, Str data) {
    buf_append_str(&reader->input, data);
}

void copy_reader_feed_end(CopyReader *reader) {
    reader->is_complete = true;
}

Error *copy_error_at(const CopyReader *reader, uint64_t line, const char *column, Error *error) {
    if (column)
        return error_context(error, "COPY %s, line %lu, column %s", reader->copy->table->name, line,
                             column);
    return error_context(error, "COPY %s, line %lu", reader->copy->table->name, line);
}

static Error *malformed(const CopyReader *reader, const char *column, const char *message) {
    return copy_error_at(reader, reader->line, column,
                         error_new(SQLSTATE_BAD_FILE_FORMAT, "%s", message));
}

static bool starts_with(Str text, Str prefix) {
    return str_equal((Str){text.data, MIN(text.length, prefix.length)}, prefix);
}

/* --- From cells to a row --- */

static Error *check_cell_count(const CopyReader *reader, size_t count) {
    const CopyRecord *record = &reader->record;
    if (LIKELY(count == record->width)) return NULL;
    if (count > record->width) return malformed(reader, NULL, "extra data after the last column");
    const CopyFormat *format = &reader->copy->format;
    Error *error = malformed(reader, format->columns[count].name, "missing data");
    Str first = count == 1 && format->encoding != COPY_BINARY ? record->cells[0].value : STR("");
    for (const char *other = CSV_USUAL_DELIMITERS; *other; other++)
        if (*other != format->delimiter && memchr(first.data, *other, first.length))
            return error_hint(error, "The line has no delimiter. Does it need DELIMITER %s'%s'?",
                              *other == '\t' ? "E" : "",
                              *other == '\t' ? "\\t" : (char[]){*other, 0});
    return error;
}

static Error *explain_bad_value(const CopyReader *reader, const char *column, Str text,
                                Error *error) {
    // The message quotes the value, and must be text itself.
    if (reader->copy->format.encoding != COPY_BINARY && !str_is_text(text)) {
        error_free(error);
        error = error_new(SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE,
                          "invalid byte sequence for encoding \"UTF8\"");
    } else if (str_equal_ignoring_case(text, str_of(column))) {
        error = error_hint(error, "If the first line names the columns, add the option HEADER.");
    }
    return copy_error_at(reader, reader->line, column, error);
}

static Error *add_row(CopyReader *reader) {
    const CopyFormat *format = &reader->copy->format;
    if (!reader->chunk) reader->chunk = chunk_with_capacity(reader->copy->schema, CHUNK_ROWS_MAX);
    Chunk *chunk = reader->chunk;
    size_t row = chunk->rows;
    for (size_t i = 0; i < chunk->width; i++) {
        const CopyColumn *rules = &format->columns[i];
        const CopyCell *cell = &reader->record.cells[i];
        Column *column = chunk->columns[i];
        if (cell->is_null ? !rules->force_not_null
                          : rules->force_null && str_equal(cell->value, format->null)) {
            column_set(column, row, NULL);
            continue;
        }
        const Type *type = column->type;
        void *value = column_at(column, row);
        Error *error = format->encoding == COPY_BINARY
                           ? type->receive(cell->value, value)
                           : type->parse(cell->value, reader->zone, value);
        if (UNLIKELY(error)) return explain_bad_value(reader, rules->name, cell->value, error);
        if (type->representation == REPRESENT_BYTES)
            column_set(column, row, &(Datum){.str = *(Str *)value});
    }
    reader->lines[chunk->rows++] = reader->line;
    return NULL;
}

/* Each of the readers below takes one record off `*rest`, or nothing if it is not all there. */

/* --- Text and CSV --- */

static Error *check_header(const CopyReader *reader) {
    const CopyFormat *format = &reader->copy->format;
    if (format->header != COPY_HEADER_MATCH) return NULL;
    TRY(check_cell_count(reader, reader->record.count));
    for (size_t i = 0; i < reader->record.width; i++)
        if (!str_equal(reader->record.cells[i].value, str_of(format->columns[i].name)))
            return malformed(reader, format->columns[i].name, "the header has another name here");
    return NULL;
}

static Error *use_line(CopyReader *reader, Str line) {
    const CopyRecord *record = &reader->record;
    const CopyFormat *format = &reader->copy->format;
    // Only with one column can an empty line be a row.
    if (!line.length && (record->width > 1 || reader->has_end_marker)) return NULL;
    if (reader->has_end_marker) return malformed(reader, NULL, "data after the end marker \\.");
    if (record->is_unclosed)
        return malformed(
            reader, record->count <= record->width ? format->columns[record->count - 1].name : NULL,
            "unterminated CSV quoted field");
    reader->has_end_marker = str_equal(line, STR("\\."));
    if (reader->has_end_marker) return NULL;
    bool is_header = !reader->has_started && format->header;
    reader->has_started = true;
    if (is_header) return check_header(reader);
    TRY(check_cell_count(reader, record->count));
    return add_row(reader);
}

static Error *read_line(CopyReader *reader, Str *rest) {
    const char *at = rest->data, *end = at + rest->length;
    if (reader->line == 1 && starts_with(*rest, STR("\xEF\xBB\xBF"))) at += 3;
    const char *stop = copy_split_line(&reader->copy->format, at, end, &reader->record);
    if (stop + (*stop == '\r') >= end && !reader->is_complete) return NULL;
    bool is_lone_return = *stop == '\r' && stop[1] != '\n';
    if (!reader->has_started) reader->ends_lines_with_return = is_lone_return;
    if (is_lone_return && !reader->ends_lines_with_return)
        return malformed(reader, NULL, "a carriage return in a value must be quoted or escaped");
    TRY(use_line(reader, (Str){at, stop - at}));
    reader->line += 1 + reader->record.inner_lines;
    stop += 1 + (*stop == '\r' && !is_lone_return);
    *rest = str_skip(*rest, MIN(stop, end) - rest->data);
    return NULL;
}

/* --- Binary --- */

static Error *read_binary_header(CopyReader *reader, Str *rest) {
    Reader bytes = {*rest};
    if (!str_equal(read_bytes(&bytes, COPY_SIGNATURE.length), COPY_SIGNATURE))
        return malformed(reader, NULL, "the data lacks the signature of binary COPY");
    // The lower half of the flags may be ignored, and so may the extension behind them.
    if (be32toh(READ(uint32_t, &bytes)) >> 16)
        return malformed(reader, NULL, "the header has unknown critical flags");
    read_bytes(&bytes, be32toh(READ(uint32_t, &bytes)));
    if (bytes.overrun) return NULL;
    reader->has_started = true;
    *rest = bytes.rest;
    return NULL;
}

static Error *read_tuple(CopyReader *reader, Str *rest) {
    if (!reader->has_started) return read_binary_header(reader, rest);
    if (reader->has_end_marker) return malformed(reader, NULL, "data after the end marker");
    Reader bytes = {*rest};
    uint16_t count = be16toh(READ(uint16_t, &bytes));
    if (bytes.overrun) return NULL;
    reader->has_end_marker = count == UINT16_MAX;
    if (!reader->has_end_marker) {
        TRY(check_cell_count(reader, count));
        for (size_t i = 0; i < count; i++) {
            uint32_t length = be32toh(READ(uint32_t, &bytes));
            CopyCell *cell = &reader->record.cells[i];
            cell->is_null = length == UINT32_MAX;
            if (!cell->is_null) cell->value = read_bytes(&bytes, length);
        }
        if (bytes.overrun) return NULL;
        TRY(add_row(reader));
        reader->line++;
    }
    *rest = bytes.rest;
    return NULL;
}

/* --- Batches --- */

static bool is_chunk_full(const CopyReader *reader) {
    return reader->chunk &&
           (reader->chunk->rows == CHUNK_ROWS_MAX || reader->chunk_bytes >= CHUNK_BYTES);
}

static Error *read_records(CopyReader *reader) {
    Buf *input = &reader->input;
    memset(buf_extend(input, COPY_PADDING_BYTES), '\n', COPY_PADDING_BYTES);
    input->length -= COPY_PADDING_BYTES;
    reader->room.length = 0;
    reader->record.room = buf_extend(&reader->room, input->length);
    bool is_binary = reader->copy->format.encoding == COPY_BINARY;
    Str rest = str_skip(buf_str(input), reader->consumed);
    while (rest.length && !is_chunk_full(reader)) {
        size_t before = rest.length;
        TRY(is_binary ? read_tuple(reader, &rest) : read_line(reader, &rest));
        if (rest.length == before) break;
        reader->chunk_bytes += before - rest.length;
    }
    reader->consumed = input->length - rest.length;
    return NULL;
}

/* Keeps the start of a record, to be read anew when the input has doubled: that stays linear. */
static Error *await_input(CopyReader *reader) {
    Buf *input = &reader->input;
    input->length -= reader->consumed;
    memmove(input->data, input->data + TAKE(reader->consumed), input->length);
    if (reader->is_complete && input->length)
        return malformed(reader, NULL, "the data ends within a row");
    if (input->length >= CLIENT_MESSAGE_BYTES_MAX)
        return copy_error_at(reader, reader->line, NULL,
                             error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                                       "the row is over the limit of %d MB",
                                       CLIENT_MESSAGE_BYTES_MAX >> 20));
    reader->wanted = MIN(2 * input->length + BATCH_BYTES, (size_t)CLIENT_MESSAGE_BYTES_MAX);
    return NULL;
}

Error *copy_reader_next(CopyReader *reader, Chunk **out) {
    *out = NULL;
    if (reader->input.length < reader->wanted && !reader->is_complete) return NULL;
    TRY(read_records(reader));
    if (!is_chunk_full(reader)) {
        TRY(await_input(reader));
        if (!reader->is_complete) return NULL;
    }
    reader->chunk_bytes = 0;
    *out = TAKE(reader->chunk);
    return NULL;
}
