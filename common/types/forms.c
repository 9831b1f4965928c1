#include "common/types/forms.h"

#include <ctype.h>
#include <pthread.h>

enum { QUOTED_BYTES_MAX = 200 };

const uint64_t powers_of_ten[20] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

Str take_letters(Str *rest) {
    Str word = {rest->data, 0};
    while (is_letter(peek(*rest, word.length))) word.length++;
    *rest = str_skip(*rest, word.length);
    return word;
}

void skip_blanks(Str *rest) {
    while (isspace((unsigned char)peek(*rest, 0))) *rest = str_skip(*rest, 1);
}

bool word_is_among(Str word, const char *list) {
    while (*list) {
        const char *end = strchrnul(list, ' ');
        if (str_equal_ignoring_case(word, (Str){list, end - list})) return true;
        list = *end ? end + 1 : end;
    }
    return false;
}

void put_digits(Buf *out, uint64_t value, unsigned width) {
    size_t count = MAX(width, 1);
    while (count < COUNT_OF(powers_of_ten) && value >= powers_of_ten[count]) count++;
    char *to = buf_extend(out, count);
    for (; count--; value /= 10) to[count] = (char)('0' + value % 10);
}

void put_signed(Buf *out, int64_t value, unsigned width) {
    if (value < 0) buf_append_byte(out, '-');
    put_digits(out, magnitude_of(value), width);
}

static void put_zeros(Buf *out, int count) {
    if (count > 0) memset(buf_extend(out, count), '0', count);
}

void put_scaled(Buf *out, Str digits, int scale) {
    if (scale <= 0) {
        buf_append_str(out, digits);
        put_zeros(out, -scale);
        return;
    }
    size_t whole = MAX((int)digits.length - scale, 0);
    buf_append_str(out, whole ? (Str){digits.data, whole} : STR("0"));
    buf_append_byte(out, '.');
    put_zeros(out, scale - (int)digits.length);
    buf_append_str(out, str_skip(digits, whole));
}

Error *receive_integer(const Type *type, Str bytes, size_t width, int64_t *out) {
    *out = 0;
    if (bytes.length != width) return error_invalid_binary(type);
    uint64_t big = 0;
    memcpy(&big, bytes.data, width);
    *out = (int64_t)be64toh(big) >> (64 - 8 * width);
    return NULL;
}

void send_integer(Buf *out, int64_t value, size_t width) {
    uint64_t big = htobe64((uint64_t)value << (64 - 8 * width));
    buf_append(out, &big, width);
}

void wide_key_encode(Int128 value, uint8_t *out) {
    STORE(uint64_t, out, htobe64((uint64_t)(value >> 64) ^ (1ULL << 63)));
    STORE(uint64_t, out + 8, htobe64((uint64_t)value));
}

Int128 wide_key_decode(const uint8_t *key) {
    Uint128 high = be64toh(LOAD(uint64_t, key)) ^ (1ULL << 63);
    return (Int128)(high << 64 | be64toh(LOAD(uint64_t, key + 8)));
}

int compare_i32(const void *a, const void *b) {
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

int compare_i64(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

Str quotable(Str text) {
    if (text.length > QUOTED_BYTES_MAX) {
        text.length = QUOTED_BYTES_MAX;
        while (text.length && (text.data[text.length] & 0xC0) == 0x80) text.length--;
    }
    return text.length && str_is_text(text) ? text : STR("");
}

Error *error_invalid_text(const char *sqlstate, const Type *type, Str text) {
    text = quotable(text);
    return error_new(sqlstate, "invalid input syntax for type %s: \"%.*s\"", type->name,
                     STR_ARG(text));
}

Error *error_text_out_of_range(const Type *type, Str text) {
    text = quotable(text);
    return error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE,
                     "value \"%.*s\" is out of range for type %s", STR_ARG(text), type->name);
}

Error *error_invalid_binary(const Type *type) {
    return error_new(SQLSTATE_INVALID_BINARY_REPRESENTATION,
                     "incorrect binary data format for type %s", type->name);
}

int compare_bytes(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static int hex_value(char digit) {
    return is_digit(digit) ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

bool take_hex_byte(Str *rest, uint8_t *out) {
    if (!isxdigit((uint8_t)peek(*rest, 0)) || !isxdigit((uint8_t)peek(*rest, 1))) return false;
    *out = hex_value(rest->data[0]) << 4 | hex_value(rest->data[1]);
    *rest = str_skip(*rest, 2);
    return true;
}

void put_hex(Buf *out, Str bytes) {
    static const char digits[] = "0123456789abcdef";
    char *to = buf_extend(out, 2 * bytes.length);
    for (size_t i = 0; i < bytes.length; i++) {
        *to++ = digits[(uint8_t)bytes.data[i] >> 4];
        *to++ = digits[bytes.data[i] & 15];
    }
}

static pthread_key_t scratch_key;

static void create_scratch_key(void) {
    CHECK(pthread_key_create(&scratch_key, mem_free) == 0);
}

char *thread_scratch(size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_scratch_key);
    char *scratch = mem_resize(pthread_getspecific(scratch_key), bytes + 1);
    CHECK(pthread_setspecific(scratch_key, scratch) == 0);
    return scratch;
}
