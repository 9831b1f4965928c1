/* What the text and binary forms of the types are built from. */
#pragma once

#include "common/bytes.h"
#include "common/types/type.h"

/* 10^0 to 10^19. */
extern const uint64_t powers_of_ten[20];

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') <= 9;
}

static inline bool is_letter(char c) {
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

/* Reading. Each function moves `rest` past what it takes. */

/* The byte at an offset, or NUL past the end. */
static inline char peek(Str rest, size_t offset) {
    return offset < rest.length ? rest.data[offset] : '\0';
}

static inline bool take_byte(Str *rest, char byte) {
    if (!rest->length || rest->data[0] != byte) return false;
    *rest = str_skip(*rest, 1);
    return true;
}

static inline bool take_prefix(Str *rest, Str prefix) {
    if (!str_equal((Str){rest->data, MIN(rest->length, prefix.length)}, prefix)) return false;
    *rest = str_skip(*rest, prefix.length);
    return true;
}

/* Takes an optional sign, and returns whether it was a minus. */
static inline bool take_sign(Str *rest) {
    if (take_byte(rest, '-')) return true;
    take_byte(rest, '+');
    return false;
}

/* Appends up to `count_max` digits to `*value`, which may wrap, and returns how many there were. */
static inline size_t take_digits(Str *rest, size_t count_max, uint64_t *value) {
    size_t count = 0, end = MIN(count_max, rest->length);
    uint64_t sum = *value;
    for (; count < end && is_digit(rest->data[count]); count++)
        sum = sum * 10 + (rest->data[count] - '0');
    *value = sum;
    *rest = str_skip(*rest, count);
    return count;
}

/* Two hexadecimal digits. */
bool take_hex_byte(Str *rest, uint8_t *out);
Str take_letters(Str *rest);
void skip_blanks(Str *rest);
/* Whether the word is one of those in a list such as "inf infinity", in any letter case. */
bool word_is_among(Str word, const char *list);

/* A number such as -12.50: up to 19 digits, and nothing around them. */
typedef struct PlainDecimal {
    uint64_t digits;
    unsigned scale;
    bool negative;
} PlainDecimal;

static inline bool read_plain_decimal(Str text, PlainDecimal *out) {
    *out = (PlainDecimal){.negative = take_sign(&text)};
    size_t count = take_digits(&text, 19, &out->digits);
    if (take_byte(&text, '.')) out->scale = take_digits(&text, 19 - count, &out->digits);
    return !text.length && count + out->scale;
}

/* Writing. */

/* Memory for a parsed value, which lasts until the thread asks again, or ends. */
char *thread_scratch(size_t bytes);

/* Two digits for each byte, in lower case. */
void put_hex(Buf *out, Str bytes);
/* Padded with zeros to at least `width` digits. */
void put_digits(Buf *out, uint64_t value, unsigned width);
/* The same, behind a minus if there is one. */
void put_signed(Buf *out, int64_t value, unsigned width);
/* The digits divided by 10^scale, without an exponent. */
void put_scaled(Buf *out, Str digits, int scale);

static inline uint64_t magnitude_of(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* A big-endian integer of `width` bytes, which must be all of `bytes`. */
MUST_USE Error *receive_integer(const Type *type, Str bytes, size_t width, int64_t *out);
void send_integer(Buf *out, int64_t value, size_t width);

/* 16 bytes that sort as the numbers do. */
void wide_key_encode(Int128 value, uint8_t *out);
Int128 wide_key_decode(const uint8_t *key);

int compare_bytes(const void *a, const void *b);
int compare_i32(const void *a, const void *b);
int compare_i64(const void *a, const void *b);

/* Errors. */

/* As much of the input as a message should repeat; nothing if it is not text. */
Str quotable(Str text);
MAKES_ERROR Error *error_invalid_text(const char *sqlstate, const Type *type, Str text);
MAKES_ERROR Error *error_text_out_of_range(const Type *type, Str text);
MAKES_ERROR Error *error_invalid_binary(const Type *type);
