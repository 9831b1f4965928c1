/* CSV. Records of plain cells are decoded in one pass; what is unusual about a cell or a record is
 * left to the grammar in csv_syntax.h, which the cutting of splits uses too. */
#include "common/formats/csv_header.h"
#include "common/formats/csv_syntax.h"

typedef struct CsvDecoder {
    Decoder base;
    CsvLayout layout;
    Buf header;    // that the layout is of
    Field ignored; // takes the cells that belong to no field
} CsvDecoder;

static void csv_open(Decoder *decoder) {
    CsvDecoder *csv = (CsvDecoder *)decoder;
    csv->ignored = (Field){.kind = FIELD_TEXT, .type = &type_varchar};
    csv->layout.delimiter = decoder->format.delimiter;
    VEC_EACH (field, &decoder->fields) {
        vec_push(&csv->layout.cells, field);
        field->stamp = true;
    }
    if (!decoder->fields.count) vec_push(&csv->layout.cells, &csv->ignored);
}

static void csv_close(Decoder *decoder) {
    CsvDecoder *csv = (CsvDecoder *)decoder;
    vec_fini(&csv->layout.cells);
    buf_fini(&csv->header);
}

/* A field's stamp tells whether the layout has a cell for it. */
static void csv_set_header(Decoder *decoder, Str header) {
    CsvDecoder *csv = (CsvDecoder *)decoder;
    if (str_equal(header, buf_str(&csv->header))) return;
    csv->header.length = 0;
    buf_append_str(&csv->header, header);
    AUTO(blob_unref) Blob *padded = decoder_blob_new(header.length);
    memcpy(padded->data, header.data, header.length);
    csv_layout_of_header(decoder, padded->data, padded->data + header.length, &csv->layout);
    if (!csv->layout.cells.count) vec_push(&csv->layout.cells, NULL);
    VEC_EACH (field, &decoder->fields) field->stamp = false;
    VEC_EACH (cell, &csv->layout.cells) {
        if (!*cell) *cell = &csv->ignored;
        (*cell)->stamp = true;
    }
}

/* The delimiter, control characters and all that is not ASCII. */
static inline Lanes lanes_of_stops(Lanes bytes, int8_t delimiter) {
    return (bytes == delimiter) | (bytes < ' ');
}

ALWAYS_INLINE bool ends_cell(char byte, char delimiter) {
    return byte == delimiter || is_line_break(byte);
}

/* Cells that are spelt the usual way. NULL for any other, which has not been touched. */
ALWAYS_INLINE const char *decode_plain_cell(Decoder *decoder, Field *field, size_t row,
                                            const char *at, char delimiter) {
    if (field->kind == FIELD_INTEGER) {
        uint64_t value;
        const char *end = scan_digits(at, field->digits_max, &value);
        if (UNLIKELY(!end || !ends_cell(*end, delimiter))) return NULL;
        field_set_integer(field, row, value);
        return end;
    }
    if (*at == '"' && (uint8_t)at[1] > '"') {
        const char *closer = scan_until(at + 1, lanes_of_stops, '"');
        if (*closer != '"' || !ends_cell(closer[1], delimiter)) return NULL;
        field_set_text(decoder, field, row, (Str){at + 1, closer - at - 1});
        return closer + 1;
    }
    if (UNLIKELY((uint8_t)*at <= '"' || *at == delimiter)) return NULL;
    const char *end = scan_until(at, lanes_of_stops, delimiter);
    if (UNLIKELY(!ends_cell(*end, delimiter))) return NULL;
    field_set_text(decoder, field, row, (Str){at, end - at});
    return end;
}

/* str_is_text for padded text, at a fraction of the cost. */
static bool is_text(Str spelt) {
    for (const char *at = spelt.data, *end = at + spelt.length; at < end;) {
        uint64_t doubts = lanes_bits(lanes_at(at) <= 0);
        at += doubts ? (size_t)__builtin_ctzll(doubts) : sizeof(Lanes);
        if (!doubts || at >= end) continue;
        at = *at ? scan_non_ascii(at) : NULL;
        if (!at) return false;
    }
    return true;
}

/* NULL if its quotes are broken, or it is not text. */
static const char *decode_cell(CsvDecoder *csv, Field *field, const char *at, const char *end) {
    Decoder *decoder = &csv->base;
    CsvCell cell = csv_read_cell(at, end, csv->layout.delimiter);
    Str text = cell.spelt;
    if (csv_is_broken(cell.quoting) || !is_text(text)) return NULL;
    if (csv->layout.is_spaced && cell.quoting == CSV_BARE && text.length && *at == ' ')
        text = str_skip(text, 1);
    if (cell.quoting == CSV_QUOTED_WITH_QUOTES)
        text = csv_unescape(text, field_room(decoder, field, text.length));
    if (field->kind == FIELD_TEXT ? cell.quoting == CSV_BARE && !text.length
                                  : !str_trim(text).length)
        field_set_null(decoder, field);
    else
        field_set_text(decoder, field, decoder->row, text);
    return cell.end;
}

/* Another delimiter that the record seems to have, or 0. */
static char other_delimiter(const CsvDecoder *csv, Str spelt, size_t cells) {
    for (const char *other = CSV_USUAL_DELIMITERS; *other; other++) {
        if (*other == csv->layout.delimiter) continue;
        CsvRecord record = csv_read_record(spelt.data, spelt.data + spelt.length, *other);
        if (!csv_is_broken(record.quoting) && record.cells > 1 &&
            (cells == 1 || record.cells >= csv->layout.cells.count))
            return *other;
    }
    return 0;
}

static const char *delimiter_name(const char *delimiter, char name[static 2]) {
    name[0] = *delimiter;
    name[1] = 0;
    return *delimiter == '\t' ? "\\t" : name;
}

/* What is wrong with a record apart from its values, or NULL. */
static Error *fault_of_record(const CsvDecoder *csv, Str spelt, CsvRecord record) {
    size_t expected = csv->layout.cells.count;
    bool is_broken = csv_is_broken(record.quoting);
    char other =
        is_broken || record.cells < expected ? other_delimiter(csv, spelt, record.cells) : 0;
    if (other)
        return error_new(SQLSTATE_BAD_FILE_FORMAT,
                         "the fields seem to be separated by '%s', but the delimiter is '%s'",
                         delimiter_name(&other, (char[2]){0}),
                         delimiter_name(&csv->layout.delimiter, (char[2]){0}));
    if (record.cells >= CSV_CELLS_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the record has more than %d fields",
                         CSV_CELLS_MAX);
    if (is_broken)
        return error_new(SQLSTATE_BAD_FILE_FORMAT,
                         "the quote that opens field %zu is not closed at the end of a field; "
                         "quotes within a quoted field must be doubled",
                         record.cells);
    if (!is_text(spelt))
        return error_new(SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE,
                         "the record is not valid UTF-8 text, or has a NUL byte");
    if (record.used_cells > expected)
        return error_new(SQLSTATE_BAD_FILE_FORMAT,
                         "the record has %zu fields instead of %zu; a field with the delimiter in "
                         "it must be quoted",
                         record.cells, expected);
    // Any line at all would pass for a row of one string and NULLs.
    if (record.cells == 1 && expected > 1 &&
        (csv->layout.cells.items[0]->kind == FIELD_TEXT || csv->base.misfits))
        return error_new(SQLSTATE_BAD_FILE_FORMAT,
                         "the record has 1 field instead of %zu; it may be a title, or have "
                         "another delimiter",
                         expected);
    return NULL;
}

/* Settles a record that has not simply given one value for each cell of the layout. */
static const char *settle_record(CsvDecoder *csv, const char *start, const char *end) {
    Decoder *decoder = &csv->base;
    CsvRecord record = csv_read_record(start, end, csv->layout.delimiter);
    Str spelt = {start, record.end - start};
    Error *fault = fault_of_record(csv, spelt, record);
    if (fault || decoder->misfits) {
        decoder_reject(decoder, spelt, fault);
    } else {
        for (size_t i = record.cells; i < csv->layout.cells.count; i++)
            field_set_null(decoder, csv->layout.cells.items[i]);
        decoder_accept(decoder, spelt);
    }
    return record.end + 1;
}

ALWAYS_INLINE const char *decode_record(CsvDecoder *csv, const char *start, const char *end) {
    Decoder *decoder = &csv->base;
    const char delimiter = csv->layout.delimiter;
    const size_t row = decoder->row;
    Field **cell = csv->layout.cells.items, **last = &vec_last(&csv->layout.cells);
    for (const char *at = start;; at++, cell++) {
        const char *stop = decode_plain_cell(decoder, *cell, row, at, delimiter);
        at = LIKELY(stop) ? stop : decode_cell(csv, *cell, at, end);
        if (UNLIKELY(!at || (*at == delimiter) == (cell == last))) break;
        if (cell != last) continue;
        if (UNLIKELY(decoder->misfits)) break;
        decoder_accept(decoder, (Str){start, at - start});
        return at + 1;
    }
    return settle_record(csv, start, end);
}

/* Spreadsheets save an empty row as delimiters alone. */
ALWAYS_INLINE const char *skip_emptiness(const char *at, char delimiter) {
    while (*at == delimiter || *at == ' ' || *at == '\t') at++;
    return at;
}

static const char *csv_decode(Decoder *decoder, const char *at, const char *end) {
    CsvDecoder *csv = (CsvDecoder *)decoder;
    while (at < end && decoder_has_room(decoder)) {
        const char *first = skip_emptiness(at, csv->layout.delimiter);
        at = is_line_break(*first) ? first + 1 : decode_record(csv, at, end);
    }
    VEC_EACH (field, &decoder->fields) {
        if (field->stamp || !field->column) continue;
        for (size_t row = 0; row < decoder->row; row++) column_set(field->column, row, NULL);
    }
    return at;
}

static size_t whole_records(const Decoder *decoder, Str text) {
    return csv_whole_records(text, ((const CsvDecoder *)decoder)->layout.delimiter);
}

static Tail csv_judge_tail(const Decoder *decoder, Str text) {
    const CsvLayout *layout = &((const CsvDecoder *)decoder)->layout;
    const char *end = text.data + text.length;
    CsvRecord record = csv_read_record(text.data, end, layout->delimiter);
    if (record.end < end) return TAIL_OPEN_QUOTE;
    return record.quoting != CSV_UNCLOSED && record.cells >= layout->cells.count ? TAIL_PLAUSIBLE
                                                                                 : TAIL_PARTIAL;
}

const DecoderKind csv_decoder = {
    .size = sizeof(CsvDecoder),
    .open = csv_open,
    .decode = csv_decode,
    .find_header = csv_find_header,
    .set_header = csv_set_header,
    .whole_records = whole_records,
    .judge_tail = csv_judge_tail,
    .close = csv_close,
};
