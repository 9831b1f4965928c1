/* Finds bytes and reads digits many at a time. All of it reads ahead, so it is for padded text
 * only (see decoder.h), and relies on the padding's line feeds to stop. */
#pragma once

#include "common/bytes.h"

#include <unicode/utf8.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* The line feeds that must follow the text. */
enum { SCAN_PADDING_BYTES = 128 };

/* Sixteen bytes. They are signed, so those that are not ASCII are below all others. A comparison
 * gives all ones or all zeros in each. */
typedef int8_t Lanes __attribute__((vector_size(16)));

ALWAYS_INLINE Lanes lanes_at(const char *at) {
    return LOAD(Lanes, at);
}

/* One bit for each lane of a comparison. */
static inline uint32_t lanes_bits_portable(Lanes lanes) {
    typedef uint64_t Halves __attribute__((vector_size(16)));
    Halves gathered = (((Halves)lanes & 0x8080808080808080) * 0x0002040810204081) >> 56;
    return gathered[0] | gathered[1] << 8;
}

ALWAYS_INLINE uint64_t lanes_bits(Lanes lanes) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    return lanes_bits_portable(lanes);
#endif
}

/* It must hold for a line feed. */
typedef Lanes ByteTest(Lanes bytes, int8_t argument);

/* The first byte that passes the test. Most values are short; for the others, one wide step costs
 * less than a loop whose length the processor cannot guess. */
ALWAYS_INLINE const char *scan_until(const char *at, ByteTest *test, int8_t argument) {
    uint64_t bits = lanes_bits(test(lanes_at(at), argument));
    if (bits) return at + __builtin_ctzll(bits);
    for (at += 16;; at += 64) {
        bits = lanes_bits(test(lanes_at(at), argument)) |
               lanes_bits(test(lanes_at(at + 16), argument)) << 16 |
               lanes_bits(test(lanes_at(at + 32), argument)) << 32 |
               lanes_bits(test(lanes_at(at + 48), argument)) << 48;
        if (bits) return at + __builtin_ctzll(bits);
    }
}

static inline bool is_line_break(char byte) {
    return byte == '\n' || byte == '\r';
}

static inline Lanes lanes_of_line_breaks(Lanes bytes, UNUSED int8_t argument) {
    return (bytes == '\n') | (bytes == '\r');
}

static inline const char *scan_line(const char *at) {
    return scan_until(at, lanes_of_line_breaks, 0);
}

static inline bool is_digit(char byte) {
    return (uint8_t)(byte - '0') < 10;
}

/* Reads a run of digits and gives its end, or NULL if it is empty or longer than `digits_max`,
 * which is at most 18. */
ALWAYS_INLINE const char *scan_digits(const char *at, size_t digits_max, uint64_t *out) {
    uint64_t word = LOAD(uint64_t, at) ^ 0x3030303030303030;
    uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
    size_t count = (__builtin_ctzll(others >> 1 | 1ULL << 63) + 1U) / 8;
    if (UNLIKELY(!count)) return NULL;
    // Neighbours are joined in pairs, then fours, then all eight.
    word <<= 64 - 8 * count;
    word = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    word = (word * (10000ULL << 32 | 1)) >> 32;
    for (; is_digit(at[count]); count++) word = word * 10 + (at[count] - '0');
    *out = word;
    return LIKELY(count <= digits_max) ? at + count : NULL;
}

/* Passes over characters that are not ASCII. NULL if they are not UTF-8. */
static inline const char *scan_non_ascii(const char *at) {
    while ((int8_t)*at < 0) {
        int32_t length = 0;
        UChar32 character;
        U8_NEXT(at, length, U8_MAX_LENGTH, character);
        if (character < 0) return NULL;
        at += length;
    }
    return at;
}
