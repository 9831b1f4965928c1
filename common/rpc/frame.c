#include "common/rpc/frame.h"

#include "common/data/chunk_codec.h"

static void put_address(Buf *out, Address address) {
    BUF_PUT(uint64_t, out, address.node);
    BUF_PUT(uint32_t, out, address.port);
}

static Address read_address(Reader *reader) {
    NodeId node = READ(uint64_t, reader);
    return (Address){node, READ(uint32_t, reader)};
}

void frame_encode(Address from, Address to, const Pb__Envelope *envelope, const Chunk *chunk,
                  Buf *out) {
    put_address(out, from);
    put_address(out, to);
    buf_put_varint(out, pb__envelope__get_packed_size(envelope));
    pb_pack(envelope, out);
    BUF_PUT(uint16_t, out, chunk ? chunk->width : 0);
    size_t length_at = out->length;
    BUF_PUT(uint64_t, out, 0);
    if (chunk) chunk_encode(chunk, out);
    STORE(uint64_t, out->data + length_at, out->length - length_at - sizeof(uint64_t));
}

Error *frame_decode(Reader *reader, Blob *owner, Address *to, Message **out) {
    AUTO(message_free) Message *message = NEW(Message);
    message->from = read_address(reader);
    *to = read_address(reader);
    message->envelope = PB_UNPACK(&message->arena, envelope, read_sized(reader));
    size_t width = READ(uint16_t, reader);
    Str chunk = read_bytes(reader, READ(uint64_t, reader));
    if (reader->overrun || !message->envelope)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION, "a message from another node is malformed");
    if (chunk.length) TRY(chunk_decode(chunk, owner, columns_all(width), &message->chunk));
    *out = TAKE(message);
    return NULL;
}
