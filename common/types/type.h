/* SQL types. There is one Type object for each, so they compare by address. */
#pragma once

#include "common/error.h"
#include "common/str.h"
#include "proto/value.pb-c.h"

typedef struct TimeZone TimeZone;

/* A decimal of up to 96 bits with a scale of up to 28, NaN or an infinity. Zero bytes are 0. */
typedef struct Numeric {
    uint64_t low;
    int64_t high;
} Numeric;

typedef struct Interval {
    int64_t micros;
    int32_t days, months;
} Interval;

typedef struct Uuid {
    uint8_t bytes[16];
} Uuid;

/* Room for one value of any type. A column holds an array of one of these members. */
typedef union Datum {
    bool boolean;
    int16_t i16;
    int32_t i32; // also date: days since 1970
    int64_t i64; // also time, timestamp, timestamptz: microseconds since midnight, since 1970
    float f32;
    double f64;
    Numeric numeric;
    Interval interval;
    Uuid uuid;
    Str str;
} Datum;

/* How a value lies in memory, which is all that containers and codecs need to know. */
typedef enum Representation {
    REPRESENT_INTEGER, // signed, of `width` bytes, and ordered as such; boolean too
    REPRESENT_FIXED,   // `width` bytes, ordered by the type's own functions
    REPRESENT_BYTES,   // a Str, ordered by its bytes unless the type `has_spellings`
} Representation;

/* `value` and `out` point to the type's member of Datum, and never stand for NULL. */
typedef struct Type {
    Pb__TypeId id;
    const char *name; // as PostgreSQL prints it
    uint32_t oid;
    uint8_t width; // 1, 2, 4, 8 or 16
    Representation representation;
    bool has_spellings;         // an array whose equal values may differ in their bytes
    const struct Type *element; // of an array, and otherwise NULL

    /* The text form. A parsed varchar borrows from `text`, which is checked to be UTF-8. A parsed
     * bytea, jsonb or array is valid only until this thread parses the next one, so copy it. */
    Error *(*parse)(Str text, const TimeZone *zone, void *out);
    void (*format)(const void *value, const TimeZone *zone, Buf *out);
    /* PostgreSQL's binary form. A received Str borrows from `bytes`, but a jsonb or array is as if
     * parsed. */
    Error *(*receive)(Str bytes, void *out);
    void (*send)(const void *value, Buf *out);
    /* A total order, in which NaN is greatest. */
    int (*compare)(const void *a, const void *b);
    /* REPRESENT_FIXED only: `width` bytes that sort as the values do and are the same for equal
     * values. Decoding gives the canonical one of those values. A stored format. */
    void (*key_encode)(const void *value, uint8_t *out);
    void (*key_decode)(const uint8_t *key, void *out);
} Type;

extern const Type type_boolean, type_smallint, type_integer, type_bigint, type_real, type_double,
    type_numeric, type_varchar, type_bytea, type_date, type_time, type_timestamp, type_timestamptz,
    type_interval, type_uuid, type_jsonb;

/* Each gives NULL if there is no such type. A name is in lower case, with single blanks, and may be
 * any of the type's spellings: "int4", "timestamp with time zone", "string". */
const Type *type_by_id(Pb__TypeId id);
const Type *type_by_oid(uint32_t oid);
const Type *type_by_name(const char *name);

/* "<what> out of range", with SQLSTATE 22003. */
MAKES_ERROR Error *error_out_of_range(const char *what);
MAKES_ERROR Error *error_division_by_zero(void);

/* The types of a chunk's columns. */
typedef struct Schema {
    const Type **types;
    size_t width;
} Schema;

/* Values of REPRESENT_INTEGER types, widened; this is what watermarks are made of. */
static inline int64_t integer_load(const Type *type, const void *value) {
    switch (type->width) {
    case 8:
        return *(const int64_t *)value;
    case 4:
        return *(const int32_t *)value;
    case 2:
        return *(const int16_t *)value;
    default:
        return *(const bool *)value;
    }
}
