/* From JSON text to jsonb. Strings and numbers are read as in a source's records. */
#include "common/formats/json_syntax.h"
#include "common/limits.h"
#include "common/types/jsonb.h"

typedef struct JsonReader {
    const char *start, *at, *end; // of a padded copy of the text
    JsonFault fault;
    Buf unescaped;
    JsonbWriter *writer;
} JsonReader;

static Error *error_syntax(const JsonReader *reader, const char *at, const char *what) {
    return error_detail(
        error_new(SQLSTATE_INVALID_TEXT_REPRESENTATION, "invalid input syntax for type json"),
        "At byte %td: %s.", at - reader->start + 1,
        at == reader->end ? "the text ends too soon" : what);
}

/* Unlike a record, the text may have several lines. */
static void skip_layout(JsonReader *reader) {
    reader->at = json_skip_blanks(reader->at);
    while (reader->at < reader->end && *reader->at == '\n')
        reader->at = json_skip_blanks(reader->at + 1);
}

static bool take_mark(JsonReader *reader, char mark) {
    skip_layout(reader);
    if (*reader->at != mark) return false;
    reader->at++;
    return true;
}

/* The result lasts until the next string is read. */
static Error *read_string(JsonReader *reader, Str *out) {
    JsonString string;
    const char *end = json_read_string(reader->at, &string, &reader->fault);
    if (!end) return error_syntax(reader, reader->fault.at, reader->fault.what);
    reader->at = end;
    *out = string.spelt;
    reader->unescaped.length = 0;
    if (!string.has_escapes ||
        json_unescape(string.spelt, buf_extend(&reader->unescaped, string.spelt.length), out))
        return NULL;
    return error_new(SQLSTATE_UNTRANSLATABLE_CHARACTER,
                     "a string in jsonb cannot have \\u0000 or half of a surrogate pair");
}

static Error *read_key(JsonReader *reader, Str *out) {
    skip_layout(reader);
    if (*reader->at != '"')
        return error_syntax(reader, reader->at, "expected a key in double quotes");
    TRY(read_string(reader, out));
    return take_mark(reader, ':') ? NULL : error_syntax(reader, reader->at, "expected a colon");
}

static Error *read_value(JsonReader *reader, int depth);

static Error *read_container(JsonReader *reader, JsonbTag tag, int depth) {
    if (depth >= NESTING_DEPTH_MAX) return error_jsonb_too_deep();
    JsonbOpen open = jsonb_open(reader->writer, tag);
    char closer = tag == JSONB_OBJECT ? '}' : ']';
    if (take_mark(reader, closer)) return jsonb_close(reader->writer, open);
    do {
        Str key = {0};
        if (tag == JSONB_OBJECT) TRY(read_key(reader, &key));
        jsonb_begin_member(reader->writer, key);
        TRY(read_value(reader, depth + 1));
        if (reader->writer->bytes.length > VALUE_BYTES_MAX) return error_jsonb_too_long();
    } while (take_mark(reader, ','));
    if (take_mark(reader, closer)) return jsonb_close(reader->writer, open);
    return error_syntax(reader, reader->at,
                        tag == JSONB_OBJECT ? "expected , or }" : "expected , or ]");
}

static Error *read_value(JsonReader *reader, int depth) {
    if (take_mark(reader, '{')) return read_container(reader, JSONB_OBJECT, depth);
    if (take_mark(reader, '[')) return read_container(reader, JSONB_ARRAY, depth);
    const char *start = reader->at;
    if (*start == '"') {
        Str text = {0};
        TRY(read_string(reader, &text));
        jsonb_put_string(reader->writer, text);
        return NULL;
    }
    const char *end = json_skip_value(start, &reader->fault);
    if (!end) return error_syntax(reader, reader->fault.at, reader->fault.what);
    reader->at = end;
    if (*start == '-' || is_digit(*start))
        return jsonb_put_number(reader->writer, (Str){start, end - start});
    jsonb_put_tag(reader->writer, *start == 'n'   ? JSONB_NULL
                                  : *start == 't' ? JSONB_TRUE
                                                  : JSONB_FALSE);
    return NULL;
}

Error *jsonb_put_parsed(JsonbWriter *writer, Str text) {
    AUTO(mem_free) char *padded = mem_alloc(text.length + SCAN_PADDING_BYTES);
    if (text.length) memcpy(padded, text.data, text.length);
    memset(padded + text.length, '\n', SCAN_PADDING_BYTES);
    JsonReader reader = {padded, padded, padded + text.length, .writer = writer};
    Error *error = read_value(&reader, 0);
    buf_fini(&reader.unescaped);
    TRY(error);
    skip_layout(&reader);
    return reader.at == reader.end ? NULL : error_syntax(&reader, reader.at, "expected the end");
}
