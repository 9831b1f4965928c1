/* Str borrows a run of bytes; Buf owns a growing one. Neither ends in a NUL. */
#pragma once

#include "common/memory.h"

#include <string.h>

typedef struct Str {
    const char *data;
    size_t length;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})
/* The arguments of "%.*s". */
#define STR_ARG(str) (int)(str).length, (str).data

static inline Str str_of(const char *text) {
    return (Str){text, strlen(text)};
}

static inline bool str_equal(Str a, Str b) {
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

static inline int str_compare(Str a, Str b) {
    size_t shared = MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : COMPARE(a.length, b.length);
}

static inline Str str_skip(Str str, size_t bytes) {
    return (Str){str.data + bytes, str.length - bytes};
}

/* Ignores the case of ASCII letters. */
bool str_equal_ignoring_case(Str a, Str b);
/* Without ASCII white space at either end. */
Str str_trim(Str str);
/* Whether SQL text may hold these bytes: UTF-8 without NUL. */
bool str_is_text(Str str);

/* Zero is the empty buffer. */
typedef struct Buf {
    char *data;
    size_t length, capacity;
} Buf;

void buf_grow(Buf *buf, size_t more_bytes);
void buf_fini(Buf *buf);
DEFINE_AUTO_VALUE(Buf, buf_fini)

/* Lengthens the buffer and returns the new, unset bytes. */
static inline char *buf_extend(Buf *buf, size_t bytes) {
    if (UNLIKELY(buf->capacity - buf->length <= bytes)) buf_grow(buf, bytes);
    buf->length += bytes;
    return buf->data + buf->length - bytes;
}

static inline void buf_append(Buf *buf, const void *data, size_t bytes) {
    if (bytes) memcpy(buf_extend(buf, bytes), data, bytes);
}

static inline void buf_append_str(Buf *buf, Str str) {
    buf_append(buf, str.data, str.length);
}

static inline void buf_append_byte(Buf *buf, char byte) {
    *buf_extend(buf, 1) = byte;
}

static inline Str buf_str(const Buf *buf) {
    return (Str){buf->data, buf->length};
}

PRINTF(2, 3) void buf_printf(Buf *buf, const char *format, ...);
/* The contents with a NUL behind them, valid until the buffer changes. */
const char *buf_cstring(Buf *buf);
