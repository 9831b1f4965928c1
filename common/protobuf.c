#include "common/protobuf.h"

void *pb_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor) {
    void *message = arena_alloc(arena, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

void pb_pack(const void *message, Buf *out) {
    size_t bytes = protobuf_c_message_get_packed_size(message);
    protobuf_c_message_pack(message, (uint8_t *)buf_extend(out, bytes));
}

static void *allocate(void *arena, size_t bytes) {
    return arena_alloc(arena, bytes);
}

static void keep(UNUSED void *arena, UNUSED void *memory) {
}

void *pb_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Str bytes) {
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(descriptor, &allocator, bytes.length,
                                     (const uint8_t *)bytes.data);
}

void *pb_copy(Arena *arena, const void *message) {
    AUTO(buf_fini) Buf bytes = {0};
    pb_pack(message, &bytes);
    void *copy = pb_unpack(arena, ((const ProtobufCMessage *)message)->descriptor, buf_str(&bytes));
    CHECK(copy);
    return copy;
}

Pb__Error error_to_proto(const Error *error) {
    Pb__Error proto = PB__ERROR__INIT;
    proto.sqlstate = (char *)error->sqlstate;
    proto.position = error->position;
    proto.message = error->message;
    if (error->detail) proto.detail = error->detail;
    if (error->hint) proto.hint = error->hint;
    return proto;
}

Error *error_from_proto(const Pb__Error *proto) {
    if (!proto) return NULL;
    Error *error = error_at(proto->position, proto->sqlstate, "%s", proto->message);
    if (*proto->detail) error = error_detail(error, "%s", proto->detail);
    if (*proto->hint) error = error_hint(error, "%s", proto->hint);
    return error;
}
