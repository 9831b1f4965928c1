/* Conveniences around protobuf-c. */
#pragma once

#include "common/arena.h"
#include "common/error.h"
#include "proto/value.pb-c.h"

/* A message with default fields: `Pb__Scan *scan = PB_NEW(arena, scan);`. */
#define PB_NEW(arena, name) pb_new(arena, &pb__##name##__descriptor)
void *pb_new(Arena *arena, const ProtobufCMessageDescriptor *descriptor);

/* Appends the message's bytes. */
void pb_pack(const void *message, Buf *out);
/* The message lives in the arena. NULL if the bytes are not such a message. */
#define PB_UNPACK(arena, name, bytes) pb_unpack(arena, &pb__##name##__descriptor, bytes)
void *pb_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, Str bytes);
/* A deep copy. */
void *pb_copy(Arena *arena, const void *message);

static inline Str pb_str(ProtobufCBinaryData bytes) {
    return (Str){(const char *)bytes.data, bytes.len};
}

static inline ProtobufCBinaryData pb_bytes(Str str) {
    return (ProtobufCBinaryData){str.length, (uint8_t *)str.data};
}

/* The result borrows the error's strings. */
Pb__Error error_to_proto(const Error *error);
/* NULL for NULL. */
MUST_USE Error *error_from_proto(const Pb__Error *proto);
