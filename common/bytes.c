#include "common/bytes.h"

void buf_put_varint(Buf *buf, uint64_t value) {
    for (; value >= 0x80; value >>= 7) buf_append_byte(buf, (char)(value | 0x80));
    buf_append_byte(buf, (char)value);
}

void buf_put_sized(Buf *buf, Str bytes) {
    buf_put_varint(buf, bytes.length);
    buf_append_str(buf, bytes);
}

Str read_bytes(Reader *reader, size_t length) {
    if (length > reader->rest.length) {
        *reader = (Reader){.rest = STR(""), .overrun = true};
        return reader->rest;
    }
    Str bytes = {reader->rest.data, length};
    if (length) reader->rest = str_skip(reader->rest, length);
    return bytes;
}

void read_into(Reader *reader, void *out, size_t length) {
    Str bytes = read_bytes(reader, length);
    if (bytes.length) {
        memcpy(out, bytes.data, length);
    } else {
        memset(out, 0, length);
    }
}

uint64_t read_varint(Reader *reader) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = READ(uint8_t, reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    reader->overrun = true;
    return 0;
}

Str read_sized(Reader *reader) {
    return read_bytes(reader, read_varint(reader));
}
