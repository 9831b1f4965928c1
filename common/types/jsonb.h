/* The stored form of jsonb, which docs/formats.md lays out.
 *
 * A value is a Str. Equal values have the same bytes, and bytes sort as the values do, so keys,
 * groups and comparisons treat it like any string. Each part of a value is a value by itself, found
 * without reading the others and returned without a copy. */
#pragma once

#include "common/types/type.h"
#include "common/vec.h"

/* A value's first byte. A stored format. */
typedef enum JsonbTag {
    JSONB_NULL = 0x10,
    JSONB_STRING = 0x20,
    JSONB_NEGATIVE = 0x30,
    JSONB_ZERO = 0x31,
    JSONB_POSITIVE = 0x32,
    JSONB_FALSE = 0x40,
    JSONB_TRUE = 0x41,
    JSONB_ARRAY = 0x50,
    JSONB_OBJECT = 0x60,
} JsonbTag;

/* --- Reading --- */

static inline JsonbTag jsonb_tag(Str value) {
    return (uint8_t)*value.data;
}

static inline bool jsonb_is_container(Str value) {
    return jsonb_tag(value) >= JSONB_ARRAY;
}

static inline Str jsonb_string(Str value) {
    return (Str){value.data + 1, value.length - 2};
}

static inline bool jsonb_equals_string(Str value, Str text) {
    return jsonb_tag(value) == JSONB_STRING && str_equal(jsonb_string(value), text);
}

/* "null", "string", "number", "boolean", "array" or "object". */
const char *jsonb_kind_name(Str value);

/* An element of an array, or a pair of an object. */
typedef struct JsonbMember {
    Str key; // `data` is NULL in an array
    Str value;
} JsonbMember;

/* Of members; 0 for a scalar. */
size_t jsonb_count(Str value);
/* Those of an object are in the order of their keys' bytes. */
JsonbMember jsonb_member(Str container, size_t index);
/* `data` is NULL unless it is an object with that key. */
Str jsonb_find(Str value, Str key);

/* Appends the text form, on one line or with a line for each member. The second stops early once
 * it is longer than a string may be. */
void jsonb_print(Str value, Buf *out);
void jsonb_print_indented(Str value, Buf *out);

/* --- Writing --- */

/* Zero is an empty writer. A whole value is put by appending it to `bytes`. */
typedef struct JsonbWriter {
    Buf bytes;
    IndexVec members; // where those of the open containers start
} JsonbWriter;

void jsonb_writer_fini(JsonbWriter *writer);
DEFINE_AUTO_VALUE(JsonbWriter, jsonb_writer_fini)

void jsonb_put_tag(JsonbWriter *writer, JsonbTag tag);
/* The text has no NUL. */
void jsonb_put_string(JsonbWriter *writer, Str text);
/* The text is a number of JSON. */
MUST_USE Error *jsonb_put_number(JsonbWriter *writer, Str text);
/* Any JSON text, which is checked. */
MUST_USE Error *jsonb_put_parsed(JsonbWriter *writer, Str text);

typedef struct JsonbOpen {
    size_t start, first_member;
} JsonbOpen;

/* Between these two, each member is jsonb_begin_member and then its value. Keys may come in any
 * order, and of equal ones the last counts. Closing fails past the limits on size and nesting. */
JsonbOpen jsonb_open(JsonbWriter *writer, JsonbTag tag);
MUST_USE Error *jsonb_close(JsonbWriter *writer, JsonbOpen open);
/* As in JsonbMember, an element's key has no `data`. */
void jsonb_begin_member(JsonbWriter *writer, Str key);
void jsonb_put_member(JsonbWriter *writer, JsonbMember member);

MAKES_ERROR Error *error_jsonb_too_deep(void);
MAKES_ERROR Error *error_jsonb_too_long(void);
