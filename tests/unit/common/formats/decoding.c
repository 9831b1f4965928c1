#include "tests/unit/common/formats/decoding.h"

#include "common/types/time_zone.h"

Decoder *test_decoder(Format format, Schema schema, ColumnList wanted) {
    static const char *const names[] = {"a", "b", "c", "d", "e"};
    return decoder_new(&format, schema, names, wanted, time_zone_utc());
}

Blob *padded(Str text) {
    Blob *blob = decoder_blob_new(text.length);
    if (text.length) memcpy(blob->data, text.data, text.length);
    return blob;
}

static void print_row(const Chunk *rows, size_t row, Buf *out) {
    for (size_t i = 0; i < rows->width; i++) {
        const void *value = column_get(rows->columns[i], row);
        if (i) buf_append_byte(out, '|');
        if (value)
            rows->columns[i]->type->format(value, time_zone_utc(), out);
        else
            buf_append_str(out, STR("NULL"));
    }
    buf_append_byte(out, '\n');
}

void decode_to_text(Decoder *decoder, Str stream, size_t records_max, Buf *out) {
    AUTO(blob_unref) Blob *blob = padded(stream);
    Str text = {blob->data, stream.length};
    Preamble preamble;
    AUTO(error_free) Error *refusal = decoder_read_preamble(decoder, text, &preamble);
    if (refusal) buf_printf(out, "! %s\n", refusal->message);
    if (refusal || !preamble.is_complete) return;
    decoder_set_header(decoder, preamble.header);
    for (text = str_skip(text, preamble.length); text.length;) {
        const Decoded *decoded = decoder_decode(decoder, blob, &text, records_max);
        size_t row = 0;
        VEC_EACH (rejection, &decoded->rejections) {
            while (row < decoded->rows->rows && decoded->records[row].data < rejection->record.data)
                print_row(decoded->rows, row++, out);
            buf_printf(out, "! %s\n", rejection->reason->message);
        }
        while (row < decoded->rows->rows) print_row(decoded->rows, row++, out);
    }
}

static Str take_line(const char **text) {
    Str line = {*text, strcspn(*text, "\n")};
    *text += line.length + (line.data[line.length] == '\n');
    return line;
}

static bool lines_match(const char *got, const char *expected) {
    while (*got && *expected) {
        Str line = take_line(&got), wanted = take_line(&expected);
        bool is_rejection = *wanted.data == '!' && *line.data == '!';
        if (is_rejection ? !memmem(line.data, line.length, wanted.data + 2, wanted.length - 2)
                         : !str_equal(line, wanted))
            return false;
    }
    return !*got && !*expected;
}

static size_t count_rejections(const char *text) {
    size_t count = 0;
    while (*text) count += *take_line(&text).data == '!';
    return count;
}

void expect_decoded(Format format, Schema schema, const char *stream, const char *expected) {
    AUTO(decoder_free) Decoder *all = test_decoder(format, schema, columns_all(schema.width));
    AUTO(decoder_free) Decoder *none = test_decoder(format, schema, columns_all(0));
    AUTO(buf_fini) Buf got = {0}, without = {0};
    decode_to_text(all, str_of(stream), CHUNK_ROWS_MAX, &got);
    decode_to_text(none, str_of(stream), 1, &without);
    cr_expect(lines_match(buf_cstring(&got), expected), "%.300s\nexpected:\n%s\ngot:\n%s", stream,
              expected, buf_cstring(&got));
    cr_expect_eq(count_rejections(buf_cstring(&without)), count_rejections(expected), "%.300s",
                 stream);
}
