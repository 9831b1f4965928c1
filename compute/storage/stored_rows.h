/* Keys and rows as they lie in RocksDB. A stored format.
 *
 * Every key starts with its table, big-endian, and its vnode. A row is the epoch that wrote it and
 * then its content, which is what deltas carry: schema version and copies as varints, and the
 * packed row. A key in the history ends in the epoch that replaced the row, big-endian. */
#pragma once

#include "compute/storage/record.h"
#include "compute/storage/store.h"

enum {
    KEY_VNODE_AT = sizeof(TableId),
    KEY_PREFIX_BYTES = KEY_VNODE_AT + sizeof(Vnode),
    ROW_HEAD_BYTES_MAX = 2 * VARINT_BYTES_MAX,
};

/* Replaces the buffer's contents. */
static inline Str stored_key(Buf *buf, TableId table, Vnode vnode, Str key) {
    buf->length = 0;
    BUF_PUT(uint64_t, buf, htobe64(table));
    BUF_PUT(Vnode, buf, vnode);
    buf_append_str(buf, key);
    return buf_str(buf);
}

static inline Str key_append_number(Buf *key, uint64_t number) {
    BUF_PUT(uint64_t, key, htobe64(number));
    return buf_str(key);
}

/* The end epoch of a key in the history, or the slot of a column block. */
static inline uint64_t key_last_number(Str key) {
    return be64toh(LOAD(uint64_t, key.data + key.length - sizeof(uint64_t)));
}

static inline TableId key_table(Str key) {
    return be64toh(LOAD(uint64_t, key.data));
}

/* A row's content up to the packed row. */
static inline Str row_head_encode(uint32_t schema_version, Weight copies,
                                  char head[static ROW_HEAD_BYTES_MAX]) {
    char *end = record_put_number(record_put_number(head, schema_version), copies);
    return (Str){head, end - head};
}

/* Replaces the buffer's contents. */
static inline Str stored_row_encode(Buf *buf, Epoch written, Str content) {
    buf->length = 0;
    BUF_PUT(Epoch, buf, written);
    buf_append_str(buf, content);
    return buf_str(buf);
}

static inline Epoch stored_row_written(Str value) {
    return LOAD(Epoch, value.data);
}

static inline StoredRow stored_row_decode(Str value, uint32_t *schema_version) {
    Reader reader = {str_skip(value, sizeof(Epoch))};
    *schema_version = read_varint(&reader);
    Weight copies = read_varint(&reader);
    return (StoredRow){copies, stored_row_written(value), reader.rest};
}
