/* Numbers in byte strings. Stored formats are little-endian, except keys, which must sort. */
#pragma once

#include "common/str.h"

#include <endian.h>

static_assert(__BYTE_ORDER == __LITTLE_ENDIAN, "values are stored as they lie in memory");

/* Unaligned access. */
#define LOAD(Type, from)                                                                           \
    ({                                                                                             \
        Type loaded_;                                                                              \
        memcpy(&loaded_, (from), sizeof loaded_);                                                  \
        loaded_;                                                                                   \
    })
#define STORE(Type, to, value) memcpy((to), &(Type){(value)}, sizeof(Type))
#define BUF_PUT(Type, buf, value) STORE(Type, buf_extend((buf), sizeof(Type)), (value))

void buf_put_varint(Buf *buf, uint64_t value);
/* The length as a varint, then the bytes. */
void buf_put_sized(Buf *buf, Str bytes);

/* Takes bytes apart. A read past the end sets `overrun` and gives zeros, so one test after the last
 * read is enough. */
typedef struct Reader {
    Str rest;
    bool overrun;
} Reader;

Str read_bytes(Reader *reader, size_t length);
void read_into(Reader *reader, void *out, size_t length);
uint64_t read_varint(Reader *reader);
Str read_sized(Reader *reader);
#define READ(Type, reader)                                                                         \
    ({                                                                                             \
        Type read_;                                                                                \
        read_into((reader), &read_, sizeof read_);                                                 \
        read_;                                                                                     \
    })
