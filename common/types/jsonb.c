/* Strings and containers in their stored form. */
#include "common/types/jsonb.h"

#include "common/bytes.h"
#include "common/limits.h"

#include <stdlib.h>

/* A container is its tag and count, its members, an offset for each, and its depth. */
typedef uint32_t Offset;
typedef uint16_t Depth;
enum { HEAD_BYTES = 1 + sizeof(uint32_t) };
static_assert(NESTING_DEPTH_MAX <= UINT16_MAX, "a depth has 16 bits");

const char *jsonb_kind_name(Str value) {
    static const char *const names[] = {NULL,      "null",  "string", "number",
                                        "boolean", "array", "object"};
    return names[jsonb_tag(value) >> 4];
}

size_t jsonb_count(Str value) {
    return jsonb_is_container(value) ? be32toh(LOAD(uint32_t, value.data + 1)) : 0;
}

static Depth depth_of(Str value) {
    return jsonb_is_container(value) ? LOAD(Depth, value.data + value.length - sizeof(Depth)) : 0;
}

static JsonbMember split_member(JsonbTag tag, Str bytes) {
    if (tag == JSONB_ARRAY) return (JsonbMember){.value = bytes};
    Str key = str_of(bytes.data);
    return (JsonbMember){key, str_skip(bytes, key.length + 1)};
}

JsonbMember jsonb_member(Str container, size_t index) {
    const char *end_at = container.data + container.length - sizeof(Depth) -
                         (jsonb_count(container) - index) * sizeof(Offset);
    Offset start = index ? LOAD(Offset, end_at - sizeof(Offset)) : HEAD_BYTES;
    return split_member(jsonb_tag(container),
                        (Str){container.data + start, LOAD(Offset, end_at) - start});
}

Str jsonb_find(Str value, Str key) {
    if (jsonb_tag(value) != JSONB_OBJECT) return (Str){0};
    for (size_t low = 0, high = jsonb_count(value); low < high;) {
        size_t middle = (low + high) / 2;
        JsonbMember member = jsonb_member(value, middle);
        int order = str_compare(member.key, key);
        if (!order) return member.value;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (Str){0};
}

void jsonb_writer_fini(JsonbWriter *writer) {
    buf_fini(&writer->bytes);
    vec_fini(&writer->members);
}

void jsonb_put_tag(JsonbWriter *writer, JsonbTag tag) {
    buf_append_byte(&writer->bytes, (char)tag);
}

static void put_terminated(JsonbWriter *writer, Str text) {
    buf_append_str(&writer->bytes, text);
    buf_append_byte(&writer->bytes, '\0');
}

void jsonb_put_string(JsonbWriter *writer, Str text) {
    jsonb_put_tag(writer, JSONB_STRING);
    put_terminated(writer, text);
}

JsonbOpen jsonb_open(JsonbWriter *writer, JsonbTag tag) {
    JsonbOpen open = {writer->bytes.length, writer->members.count};
    *buf_extend(&writer->bytes, HEAD_BYTES) = (char)tag;
    return open;
}

void jsonb_begin_member(JsonbWriter *writer, Str key) {
    vec_push(&writer->members, writer->bytes.length);
    if (key.data) put_terminated(writer, key);
}

void jsonb_put_member(JsonbWriter *writer, JsonbMember member) {
    jsonb_begin_member(writer, member.key);
    buf_append_str(&writer->bytes, member.value);
}

/* Of the innermost open container, whose members end at `end`. */
static Str written_member(const JsonbWriter *writer, size_t index, size_t end) {
    size_t start = writer->members.items[index];
    if (index + 1 < writer->members.count) end = writer->members.items[index + 1];
    return (Str){writer->bytes.data + start, end - start};
}

static bool keys_ascend(const JsonbWriter *writer, JsonbOpen open) {
    const char *bytes = writer->bytes.data;
    for (size_t i = open.first_member + 1; i < writer->members.count; i++)
        if (strcmp(bytes + writer->members.items[i - 1], bytes + writer->members.items[i]) >= 0)
            return false;
    return true;
}

/* By key, and then as they were written. */
static int compare_pairs(const void *a, const void *b) {
    const char *first = ((const Str *)a)->data, *second = ((const Str *)b)->data;
    return strcmp(first, second) ?: COMPARE(first, second);
}

static void sort_pairs(JsonbWriter *writer, JsonbOpen open) {
    size_t count = writer->members.count - open.first_member;
    const char *object = writer->bytes.data + open.start;
    AUTO(mem_free) char *copy = mem_copy(object, writer->bytes.length - open.start);
    AUTO(mem_free) Str *pairs = NEW_ARRAY(Str, count);
    for (size_t i = 0; i < count; i++) {
        Str pair = written_member(writer, open.first_member + i, writer->bytes.length);
        pairs[i] = (Str){copy + (pair.data - object), pair.length};
    }
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    writer->bytes.length = open.start + HEAD_BYTES;
    writer->members.count = open.first_member;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || strcmp(pairs[i].data, pairs[i + 1].data) != 0)
            jsonb_put_member(writer, (JsonbMember){.value = pairs[i]});
}

Error *jsonb_close(JsonbWriter *writer, JsonbOpen open) {
    if (writer->bytes.length + writer->members.count * sizeof(Offset) + sizeof(Depth) >
        VALUE_BYTES_MAX)
        return error_jsonb_too_long();
    JsonbTag tag = (uint8_t)writer->bytes.data[open.start];
    if (tag == JSONB_OBJECT && !keys_ascend(writer, open)) sort_pairs(writer, open);
    STORE(uint32_t, writer->bytes.data + open.start + 1,
          htobe32(writer->members.count - open.first_member));
    Depth deepest = 0;
    for (size_t i = open.first_member, end = writer->bytes.length; i < writer->members.count; i++) {
        Str member = written_member(writer, i, end);
        Depth depth = depth_of(split_member(tag, member).value);
        deepest = MAX(deepest, depth);
        Offset member_end = writer->members.items[i] + member.length - open.start;
        BUF_PUT(Offset, &writer->bytes, member_end);
    }
    BUF_PUT(Depth, &writer->bytes, deepest + 1);
    writer->members.count = open.first_member;
    return deepest < NESTING_DEPTH_MAX ? NULL : error_jsonb_too_deep();
}

Error *error_jsonb_too_deep(void) {
    return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "jsonb may be nested at most %d deep",
                     NESTING_DEPTH_MAX);
}

Error *error_jsonb_too_long(void) {
    return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a jsonb value may have at most %d bytes",
                     VALUE_BYTES_MAX);
}
