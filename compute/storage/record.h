/* One put or delete, as it lies in the blocks of a delta. A stored format: two varints, which are
 * the key's length doubled plus `is_absent`, and the value's length plus one or 0 for a delete;
 * then the key and the value.
 *
 * Workers write millions in an epoch, so all of this is inline. */
#pragma once

#include "common/bytes.h"

typedef struct Record {
    Str key, value;
    bool is_delete;
    bool is_absent; // the key had no value before
} Record;

enum { VARINT_BYTES_MAX = 10, CACHE_LINE_BYTES = 64 };

ALWAYS_INLINE char *record_put_number(char *to, uint64_t number) {
    for (; UNLIKELY(number >= 0x80); number >>= 7) *to++ = (char)(number | 0x80);
    *to = (char)number;
    return to + 1;
}

/* Most keys and values are too short to be worth a call. */
ALWAYS_INLINE char *record_put_bytes(char *to, Str bytes) {
    size_t length = bytes.length;
    if (length >= 8 && length <= 32) {
        for (size_t at = 0; at + 8 < length; at += 8) memcpy(to + at, bytes.data + at, 8);
        memcpy(to + length - 8, bytes.data + length - 8, 8);
    } else if (length) {
        memcpy(to, bytes.data, length);
    }
    return to + length;
}

/* Appends a record whose value has `more_bytes` beyond `record.value`, which the caller adds. */
ALWAYS_INLINE void record_begin(Buf *out, Record record, size_t more_bytes) {
    char *to = buf_extend(out, 2 * VARINT_BYTES_MAX + record.key.length + record.value.length);
    to = record_put_number(to, record.key.length << 1 | record.is_absent);
    to = record_put_number(to, record.is_delete ? 0 : record.value.length + more_bytes + 1);
    to = record_put_bytes(record_put_bytes(to, record.key), record.value);
    out->length = to - out->data;
    // A worker fills more blocks at once than the processor follows by itself.
    __builtin_prefetch(to + CACHE_LINE_BYTES, 1);
}

ALWAYS_INLINE void record_put(Buf *out, Record record) {
    record_begin(out, record, 0);
}

/* False at the end. The bytes have passed their checksum, or never left memory. */
static inline bool record_next(Reader *reader, Record *out) {
    if (!reader->rest.length) return false;
    uint64_t key_word = read_varint(reader), value_word = read_varint(reader);
    out->is_absent = key_word & 1;
    out->is_delete = !value_word;
    out->key = read_bytes(reader, key_word >> 1);
    out->value = read_bytes(reader, value_word ? value_word - 1 : 0);
    CHECK(!reader->overrun);
    return true;
}
