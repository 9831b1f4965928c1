#include "common/types/forms.h"

/* As in PostgreSQL, braces may enclose it, and a hyphen may follow any four digits. */
static bool read_uuid(Str rest, Uuid *out) {
    bool has_braces = take_byte(&rest, '{');
    for (size_t i = 0; i < sizeof out->bytes; i++) {
        if (i && i % 2 == 0) take_byte(&rest, '-');
        if (!take_hex_byte(&rest, &out->bytes[i])) return false;
    }
    return (!has_braces || take_byte(&rest, '}')) && !rest.length;
}

static Error *uuid_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    if (read_uuid(str_trim(text), out)) return NULL;
    return error_invalid_text(SQLSTATE_INVALID_TEXT_REPRESENTATION, &type_uuid, text);
}

static void uuid_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    static const uint8_t group_bytes[] = {4, 2, 2, 2, 6};
    const char *at = value;
    for (size_t i = 0; i < COUNT_OF(group_bytes); at += group_bytes[i++]) {
        if (i) buf_append_byte(out, '-');
        put_hex(out, (Str){at, group_bytes[i]});
    }
}

static Error *uuid_receive(Str bytes, void *out) {
    if (bytes.length != sizeof(Uuid)) return error_invalid_binary(&type_uuid);
    memcpy(out, bytes.data, sizeof(Uuid));
    return NULL;
}

static void uuid_send(const void *value, Buf *out) {
    buf_append(out, value, sizeof(Uuid));
}

static int uuid_compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Uuid));
}

static void uuid_key_encode(const void *value, uint8_t *out) {
    memcpy(out, value, sizeof(Uuid));
}

static void uuid_key_decode(const uint8_t *key, void *out) {
    memcpy(out, key, sizeof(Uuid));
}

const Type type_uuid = {
    .id = PB__TYPE_ID__UUID,
    .name = "uuid",
    .oid = 2950,
    .width = sizeof(Uuid),
    .representation = REPRESENT_FIXED,
    .parse = uuid_parse,
    .format = uuid_format,
    .receive = uuid_receive,
    .send = uuid_send,
    .compare = uuid_compare,
    .key_encode = uuid_key_encode,
    .key_decode = uuid_key_decode,
};
