#include "compute/storage/object_frame.h"

#include "common/bytes.h"
#include "common/hash.h"

enum { VERSION_AT = 4, CHECKSUM_AT = 6, LENGTH_AT = 14 };

static uint64_t checksum(const char *object, size_t framed_bytes) {
    return hash_bytes((Str){object + LENGTH_AT, framed_bytes - LENGTH_AT});
}

void frame_seal(ObjectFormat format, Buf *object) {
    CHECK(object->length >= FRAME_BYTES && object->length <= UINT32_MAX);
    memcpy(object->data, format.magic, sizeof format.magic);
    STORE(uint16_t, object->data + VERSION_AT, format.version);
    STORE(uint32_t, object->data + LENGTH_AT, object->length - FRAME_BYTES);
    STORE(uint64_t, object->data + CHECKSUM_AT, checksum(object->data, object->length));
}

uint64_t frame_claimed_bytes(Str start) {
    if (start.length < FRAME_BYTES) return FRAME_BYTES;
    return FRAME_BYTES + (uint64_t)LOAD(uint32_t, start.data + LENGTH_AT);
}

Error *frame_open(ObjectFormat format, const char *name, Str start, Str *head) {
    if (start.length < FRAME_BYTES || memcmp(start.data, format.magic, sizeof format.magic) != 0)
        return object_damaged(name);
    uint16_t version = LOAD(uint16_t, start.data + VERSION_AT);
    if (version > format.version) {
        Error *error = error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                 "object \"%s\" has format version %u, but only versions up to %u "
                                 "can be read",
                                 name, version, format.version);
        return error_hint(error, "Use the release of Tidemark that wrote it, or a later one.");
    }
    uint64_t bytes = frame_claimed_bytes(start);
    if (!version || bytes > start.length ||
        checksum(start.data, bytes) != LOAD(uint64_t, start.data + CHECKSUM_AT))
        return object_damaged(name);
    *head = (Str){start.data + FRAME_BYTES, bytes - FRAME_BYTES};
    return NULL;
}

Error *object_damaged(const char *name) {
    return error_new(SQLSTATE_DATA_CORRUPTED, "object \"%s\" is damaged", name);
}
