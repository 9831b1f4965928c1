#include "common/formats/fields.h"

/* No scan goes further than this beyond the line feed that stops it. */
Blob *decoder_blob_new(size_t length) {
    Blob *blob = blob_new(length + SCAN_PADDING_BYTES);
    memset(blob->data + length, '\n', SCAN_PADDING_BYTES);
    return blob;
}

bool decoder_blob_pads(const Blob *blob, Str text) {
    size_t start = (uintptr_t)text.data - (uintptr_t)blob->data;
    return start < blob->capacity && start + text.length + SCAN_PADDING_BYTES <= blob->capacity &&
           text.length && (text.data[text.length - 1] == '\n' || text.data[text.length] == '\n');
}

Field field_of(const char *name, const Type *type) {
    Field field = {.name = name, .type = type};
    field.digits_max = type == &type_bigint     ? 18
                       : type == &type_integer  ? 9
                       : type == &type_smallint ? 4
                                                : 0;
    field.kind = field.digits_max                          ? FIELD_INTEGER
                 : type == &type_varchar                   ? FIELD_TEXT
                 : type->representation == REPRESENT_BYTES ? FIELD_BYTES
                                                           : FIELD_OTHER;
    return field;
}

Decoder *decoder_new(const Format *format, Schema schema, const char *const *names,
                     ColumnList wanted, const TimeZone *zone) {
    const DecoderKind *kind = format->encoding == ENCODING_JSON ? &json_decoder : &csv_decoder;
    Decoder *decoder = mem_zalloc(kind->size);
    decoder->kind = kind;
    decoder->format = *format;
    decoder->zone = zone;
    decoder->wanted = wanted;
    for (size_t i = 0; i < schema.width; i++)
        vec_push(&decoder->fields, field_of(names[i], schema.types[i]));
    decoder_index_names(decoder);
    kind->open(decoder);
    return decoder;
}

static void forget_decoded(Decoded *decoded) {
    if (decoded->rows) chunk_unref(TAKE(decoded->rows));
    VEC_EACH (rejection, &decoded->rejections) error_free(rejection->reason);
    decoded->rejections.count = 0;
}

void decoder_free(Decoder *decoder) {
    decoder->kind->close(decoder);
    forget_decoded(&decoder->decoded);
    vec_fini(&decoder->decoded.rejections);
    vec_fini(&decoder->fields);
    map_fini(&decoder->names);
    buf_fini(&decoder->scratch);
    mem_free(decoder);
}

Decoded *decoder_decode(Decoder *decoder, Blob *blob, Str *text, size_t records_max) {
    Decoded *decoded = &decoder->decoded;
    forget_decoded(decoded);
    decoder->row = 0;
    decoder->room = MIN(MIN(records_max, CHUNK_ROWS_MAX), text->length / 2 + 1);
    decoded->rows = chunk_new(decoder->wanted.count, 0);
    for (size_t i = 0; i < decoder->wanted.count; i++) {
        Field *field = &decoder->fields.items[decoder->wanted.items[i]];
        field->column = decoded->rows->columns[i] = column_new(field->type, decoder->room);
        if (field->kind == FIELD_TEXT) column_hold(field->column, blob);
    }
    const char *stop = decoder->kind->decode(decoder, text->data, text->data + text->length);
    *text = str_skip(*text, MIN((size_t)(stop - text->data), text->length));
    decoded->rows->rows = decoder->row;
    return decoded;
}

static bool starts_with(Str text, Str start) {
    return text.length >= start.length && memcmp(text.data, start.data, start.length) == 0;
}

/* What the bytes are, if they are plainly not UTF-8 text. */
static const char *foreign_encoding(Str text) {
    if (starts_with(text, STR("\xff\xfe\0\0")) || starts_with(text, STR("\0\0\xfe\xff")))
        return "UTF-32";
    if (starts_with(text, STR("\xff\xfe")) || starts_with(text, STR("\xfe\xff")) ||
        (text.length >= 2 && !text.data[0] != !text.data[1]))
        return "UTF-16";
    if (starts_with(text, STR("\x1f\x8b"))) return "compressed with gzip";
    if (starts_with(text, STR("PK\3\4"))) return "a ZIP archive or a workbook";
    return NULL;
}

Error *decoder_read_preamble(Decoder *decoder, Str text, Preamble *out) {
    const char *foreign = foreign_encoding(text);
    if (foreign)
        return error_new(SQLSTATE_BAD_FILE_FORMAT, "the input is %s; save it as UTF-8 text",
                         foreign);
    size_t mark = starts_with(text, STR("\xef\xbb\xbf")) ? 3 : 0;
    *out = (Preamble){.is_complete = true};
    if (decoder->kind->find_header && decoder->format.has_header)
        TRY(decoder->kind->find_header(decoder, str_skip(text, mark), out));
    out->length += mark;
    return NULL;
}

void decoder_set_header(Decoder *decoder, Str header) {
    if (header.length) decoder->kind->set_header(decoder, header);
}

bool decoder_cuts_anywhere(const Decoder *decoder) {
    return decoder->kind->cuts_anywhere;
}

size_t decoder_whole_records(const Decoder *decoder, Str text) {
    return decoder->kind->whole_records(decoder, text);
}

size_t decoder_first_line(const Decoder *decoder, Str text) {
    const char *end = decoder->format.encoding == ENCODING_CSV ? scan_line(text.data)
                                                               : rawmemchr(text.data, '\n');
    size_t length = end - text.data;
    return length < text.length ? length + 1 : 0;
}

Tail decoder_judge_tail(const Decoder *decoder, Str text) {
    return str_trim(text).length ? decoder->kind->judge_tail(decoder, text) : TAIL_BLANK;
}

void append_excerpt(Buf *out, Str bytes, size_t bytes_max) {
    int32_t at = 0, length = MIN(bytes.length, bytes_max + U8_MAX_LENGTH);
    while (at < length && (size_t)at < bytes_max) {
        int32_t start = at;
        UChar32 character;
        U8_NEXT(bytes.data, at, length, character);
        buf_append_str(out, character > 0 ? (Str){bytes.data + start, at - start} : STR("\uFFFD"));
    }
    if ((size_t)at < bytes.length) buf_append_str(out, STR("..."));
}
