/* Bytes written as text, and text in other character sets. */
#include "common/functions/kernel.h"
#include "common/types/forms.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <unicode/ucnv.h>

static void encode_base64(Buf *out, Str bytes) {
    enum { LINE_BYTES = 57 }; // 76 characters, as in MIME
    while (bytes.length) {
        size_t taken = MIN(bytes.length, (size_t)LINE_BYTES);
        // The NUL that OpenSSL adds becomes the end of a full line.
        char *line = buf_extend(out, (taken + 2) / 3 * 4 + 1);
        line[EVP_EncodeBlock((uint8_t *)line, (const uint8_t *)bytes.data, (int)taken)] = '\n';
        out->length -= taken < LINE_BYTES;
        bytes = str_skip(bytes, taken);
    }
}

static Error *error_bad_encoding(const char *format) {
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "invalid %s data", format);
}

static Error *decode_base64(Buf *out, Str text) {
    for (skip_blanks(&text); text.length;) {
        uint8_t group[4];
        for (size_t i = 0; i < sizeof group; i++) {
            if (!text.length) return error_bad_encoding("base64");
            group[i] = *text.data;
            text = str_skip(text, 1);
            skip_blanks(&text);
        }
        size_t padding = group[3] != '=' ? 0 : group[2] != '=' ? 1 : 2;
        if (memchr(group, '=', sizeof group - padding) ||
            EVP_DecodeBlock((uint8_t *)buf_extend(out, 3), group, sizeof group) != 3)
            return error_bad_encoding("base64");
        out->length -= padding;
    }
    return NULL;
}

static Error *decode_as_bytea(Buf *out, Str text) {
    Str bytes;
    TRY(type_bytea.parse(text, NULL, &bytes));
    buf_append_str(out, bytes);
    return NULL;
}

static Error *decode_hex(Buf *out, Str text) {
    AUTO(buf_fini) Buf literal = {0};
    buf_printf(&literal, "\\x%.*s", STR_ARG(text));
    AUTO(error_free) Error *error = decode_as_bytea(out, buf_str(&literal));
    return error ? error_bad_encoding("hexadecimal") : NULL;
}

static void encode_escape(Buf *out, Str bytes) {
    for (size_t i = 0; i < bytes.length; i++) {
        uint8_t byte = bytes.data[i];
        if (byte == '\\')
            buf_append_str(out, STR("\\\\"));
        else if (!byte || byte > INT8_MAX)
            buf_printf(out, "\\%03o", byte);
        else
            buf_append_byte(out, (char)byte);
    }
}

static Error *decode_escape(Buf *out, Str text) {
    if (peek(text, 0) == '\\' && peek(text, 1) == 'x')
        return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, &type_bytea, text);
    return decode_as_bytea(out, text);
}

static Error *recode(CALL, size_t row, Buf *out) {
    static const struct {
        const char *name;
        void (*encode)(Buf *out, Str bytes);
        Error *(*decode)(Buf *out, Str text);
    } formats[] = {{"base64", encode_base64, decode_base64},
                   {"hex", put_hex, decode_hex},
                   {"escape", encode_escape, decode_escape}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (!word_is_among(GET(Str, 1), formats[i].name)) continue;
        if (call->result->type == &type_bytea) return formats[i].decode(out, GET(Str, 0));
        formats[i].encode(out, GET(Str, 0));
        return NULL;
    }
    Str name = quotable(GET(Str, 1));
    return error_hint(error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized encoding: \"%.*s\"",
                                STR_ARG(name)),
                      "Use base64, hex or escape.");
}
BUILDER(recode)

/* From PostgreSQL's name to ICU's. NULL for UTF-8. */
static Error *find_character_set(Str name, const char **out) {
    static const char *const sets[][2] = {
        {"utf8 unicode", NULL},
        {"latin1 iso88591", "ISO-8859-1"},
        {"latin2 iso88592", "ISO-8859-2"},
        {"latin5 iso88599", "ISO-8859-9"},
        {"latin9 iso885915", "ISO-8859-15"},
        {"win1250 windows1250", "windows-1250"},
        {"win1251 windows1251", "windows-1251"},
        {"win1252 windows1252", "windows-1252"},
        {"koi8r koi8", "KOI8-R"},
    };
    name = quotable(name);
    AUTO(buf_fini) Buf plain = {0};
    for (size_t i = 0; i < name.length; i++)
        if (isalnum((uint8_t)name.data[i])) buf_append_byte(&plain, name.data[i]);
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        *out = sets[i][1];
        if (word_is_among(buf_str(&plain), sets[i][0])) return NULL;
    }
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "encoding \"%.*s\" is not supported",
                     STR_ARG(name));
}

static Error *transcode(CALL, const char *set, Str input, Buf *out) {
    enum {
        GROWTH_MAX = 3
    }; // each of the sets has one byte to a character of Unicode's first plane
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = ucnv_open(set, &status);
    ucnv_setFromUCallBack(converter, UCNV_FROM_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
    int32_t length = (int32_t)input.length, room = length * GROWTH_MAX;
    char *to = buf_extend(out, room);
    out->length =
        call->result->type == &type_bytea
            ? ucnv_fromAlgorithmic(converter, UCNV_UTF8, to, room, input.data, length, &status)
            : ucnv_toAlgorithmic(UCNV_UTF8, converter, to, room, input.data, length, &status);
    ucnv_close(converter);
    if (U_SUCCESS(status)) return NULL;
    return error_new(SQLSTATE_UNTRANSLATABLE_CHARACTER,
                     "a character cannot be converted between UTF-8 and %s", set);
}

static Error *convert(CALL, Str input, Str name, Str *out) {
    const char *set;
    TRY(find_character_set(name, &set));
    if (set && input.length) {
        AUTO(buf_fini) Buf converted = {0};
        TRY(transcode(call, set, input, &converted));
        TRY(call_copy(call, buf_str(&converted), &input));
    }
    return call->result->type->receive(input, out);
}
KERNEL2(convert, Str, Str, Str)

const Function encoding_functions[] = {
    {"encode", "(bytea, varchar) -> varchar", recode_kernel, 0,
     "Written in `base64`, `hex` or `escape`."},
    {"decode", "(varchar, varchar) -> bytea", recode_kernel, 0, "The reverse."},
    {"convert_from", "(bytea, varchar) -> varchar", convert_kernel, 0,
     "The text of bytes in `UTF8`, `LATIN1`, `LATIN2`, `LATIN5`, `LATIN9`, `WIN1250`, `WIN1251`, "
     "`WIN1252` or `KOI8R`."},
    {"convert_to", "(varchar, varchar) -> bytea", convert_kernel, 0, "The reverse."},
    {0},
};
