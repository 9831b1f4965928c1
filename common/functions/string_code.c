/* Between text and code points or bytes. */
#include "common/functions/text.h"

#include <inttypes.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

static UChar32 first_code_point(Str text) {
    if (!text.length) return 0;
    Str character = first_character(text);
    UChar32 code =
        (uint8_t)*character.data & (character.length > 1 ? 0x7F >> character.length : 0x7F);
    for (size_t i = 1; i < character.length; i++) code = code << 6 | (character.data[i] & 0x3F);
    return code;
}
FORMULA1(ascii, Str, int32_t, first_code_point(a))

static void append_code_point(Buf *out, UChar32 code) {
    uint8_t bytes[U8_MAX_LENGTH];
    size_t length = 0;
    U8_APPEND_UNSAFE(bytes, length, code);
    buf_append(out, bytes, length);
}

static Error *chr(CALL, size_t row, Buf *out) {
    int32_t code = GET(int32_t, 0);
    if (code <= 0 || code > UCHAR_MAX_VALUE || U_IS_SURROGATE(code))
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "%d is not the code of a character",
                         code);
    append_code_point(out, code);
    return NULL;
}
BUILDER(chr)

static Error *initcap(CALL, size_t row, Buf *out) {
    bool is_within_word = false;
    for (Str rest = GET(Str, 0); rest.length; rest = str_skip(rest, first_character(rest).length)) {
        UChar32 code = first_code_point(rest);
        append_code_point(out, is_within_word ? u_tolower(code) : u_toupper(code));
        is_within_word = u_isalnum(code);
    }
    return NULL;
}
BUILDER(initcap)

static Error *to_hex(CALL, size_t row, Buf *out) {
    bool is_wide = call->arguments[0]->type == &type_bigint;
    buf_printf(out, "%" PRIx64, is_wide ? GET(uint64_t, 0) : GET(uint32_t, 0));
    return NULL;
}
BUILDER(to_hex)

static Error *check_index(int64_t index, size_t count) {
    if (index >= 0 && (size_t)index < count) return NULL;
    return error_new(SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                     "index %" PRId64 " out of valid range, 0..%" PRId64, index,
                     (int64_t)count - 1);
}

DELEGATE2(get_byte, Str, int32_t, int32_t,
          check_index(b, a.length) ?: (*out = (uint8_t)a.data[b], NULL))
DELEGATE2(get_bit, Str, int64_t, int32_t,
          check_index(b, a.length * 8) ?: (*out = (uint8_t)a.data[b / 8] >> b % 8 & 1, NULL))

static Error *set_byte(CALL, size_t row, Buf *out) {
    TRY(check_index(GET(int32_t, 1), GET(Str, 0).length));
    buf_append_str(out, GET(Str, 0));
    out->data[GET(int32_t, 1)] = (char)GET(int32_t, 2);
    return NULL;
}
BUILDER(set_byte)

static Error *set_bit(CALL, size_t row, Buf *out) {
    int64_t index = GET(int64_t, 1);
    int32_t bit = GET(int32_t, 2);
    TRY(check_index(index, GET(Str, 0).length * 8));
    if (bit & ~1) return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
    buf_append_str(out, GET(Str, 0));
    out->data[index / 8] = (char)((out->data[index / 8] & ~(1 << index % 8)) | bit << index % 8);
    return NULL;
}
BUILDER(set_bit)

static Error *bit_count(CALL, Str bytes, int64_t *out) {
    *out = 0;
    for (size_t i = 0; i < bytes.length; i++) *out += __builtin_popcount((uint8_t)bytes.data[i]);
    return NULL;
}
KERNEL1(bit_count, Str, int64_t)

DELEGATE1(bit_length, Str, int32_t,
          __builtin_mul_overflow(a.length, 8, out) ? error_out_of_range("integer") : NULL)

static Error *join_bytes(CALL, size_t row, Buf *out) {
    buf_append_str(out, GET(Str, 0));
    buf_append_str(out, GET(Str, 1));
    return NULL;
}
BUILDER(join_bytes)

static Error *reverse_bytes(CALL, size_t row, Buf *out) {
    Str bytes = GET(Str, 0);
    while (bytes.length) buf_append_byte(out, bytes.data[--bytes.length]);
    return NULL;
}
BUILDER(reverse_bytes)

static Error *slice_bytes(const Call *call, size_t row, Str *out) {
    Str bytes = GET(Str, 0);
    int64_t start = (int64_t)GET(int32_t, 1) - 1, length = (int64_t)bytes.length;
    int64_t end = call->argument_count > 2 ? start + GET(int32_t, 2) : MAX(start, length);
    if (end < start) return error_negative_length();
    bytes.length = MAX(MIN(end, length), 0);
    *out = str_skip(bytes, MIN((size_t)MAX(start, 0), bytes.length));
    return NULL;
}
ROW_KERNEL(slice_bytes, Str)

const Function string_code_functions[] = {
    {"ascii", "(varchar) -> integer", ascii_kernel, 0, "The code point of the first character."},
    {"chr", "(integer) -> varchar", chr_kernel, 0, "The character of a code point."},
    {"initcap", "(varchar) -> varchar", initcap_kernel, 0,
     "With a capital at the start of each word, and nowhere else."},
    {"to_hex", "(integer) -> varchar", to_hex_kernel, 0, "In hexadecimal."},
    {"to_hex", "(bigint) -> varchar", to_hex_kernel},
    {"bit_length", "(varchar) -> integer", bit_length_kernel, 0, "The number of bits."},
    {"bit_length", "(bytea) -> integer", bit_length_kernel},
    {"bit_count", "(bytea) -> bigint", bit_count_kernel, 0, "The number of bits that are set."},
    {"get_byte", "(bytea, integer) -> integer", get_byte_kernel, 0, "A byte, counted from 0."},
    {"get_bit", "(bytea, bigint) -> integer", get_bit_kernel, 0,
     "A bit, counted from the lowest of the first byte."},
    {"set_byte", "(bytea, integer, integer) -> bytea", set_byte_kernel, 0, "With a byte changed."},
    {"set_bit", "(bytea, bigint, integer) -> bytea", set_bit_kernel, 0, "With a bit changed."},
    {"||", "(bytea, bytea) -> bytea", join_bytes_kernel, 0, "Joined."},
    {"substr", "(bytea, integer) -> bytea", slice_bytes_kernel, 0,
     "From a position, counted from 1, for so many bytes."},
    {"substr", "(bytea, integer, integer) -> bytea", slice_bytes_kernel},
    {"substring", "(bytea, integer) -> bytea", slice_bytes_kernel, 0, "The same as `substr`."},
    {"substring", "(bytea, integer, integer) -> bytea", slice_bytes_kernel},
    {"reverse", "(bytea) -> bytea", reverse_bytes_kernel, 0, "With the bytes in reverse order."},
    {0},
};
