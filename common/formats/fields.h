/* What the decoders of all formats share: the fields of a record and how values get into them. */
#pragma once

#include "common/formats/decoder.h"
#include "common/formats/scan.h"
#include "common/map.h"

typedef enum FieldKind {
    FIELD_INTEGER, // read in place when it is plain digits
    FIELD_TEXT,
    FIELD_BYTES, // through its type's `parse`, whose result must be copied
    FIELD_OTHER, // through its type's `parse`
} FieldKind;

typedef struct Field {
    FieldKind kind;
    uint32_t digits_max; // FIELD_INTEGER: so many always fit
    Column *column;      // of the rows being decoded; NULL if the field is not wanted
    const Type *type;
    uint64_t stamp; // for the format, to note when it last met the field
    Error *misfit;  // what is wrong with its value in this record
    const char *name;
} Field;

Field field_of(const char *name, const Type *type);

typedef struct DecoderKind {
    size_t size; // of the format's struct, which starts with a Decoder
    bool cuts_anywhere;
    void (*open)(Decoder *decoder);
    /* Decodes records while decoder_has_room, and gives the end of the last. */
    const char *(*decode)(Decoder *decoder, const char *at, const char *end);
    /* These two only for formats that can have a header. */
    Error *(*find_header)(Decoder *decoder, Str text, Preamble *out);
    void (*set_header)(Decoder *decoder, Str header);
    size_t (*whole_records)(const Decoder *decoder, Str text);
    Tail (*judge_tail)(const Decoder *decoder, Str text);
    void (*close)(Decoder *decoder);
} DecoderKind;

extern const DecoderKind json_decoder, csv_decoder;

struct Decoder {
    const DecoderKind *kind;
    Format format;
    const TimeZone *zone;
    VEC(Field) fields;
    ColumnList wanted;
    Map names; // from a Likeness and a name, as it is compared at that likeness, to a Field *
    Buf scratch;

    size_t row;     // the one being decoded
    size_t room;    // for rows: less than was asked for by the number of rejections
    size_t misfits; // in this record
    Decoded decoded;
};

/* How near a name in the input is to that of a field. */
typedef enum Likeness {
    LIKE_IN_LETTERS, // without case, blanks and punctuation: "Order ID" for order_id
    LIKE_WITHOUT_CASE,
    LIKE_EXACTLY,
} Likeness;

void decoder_index_names(Decoder *decoder);
/* The field most like the name, and at least by `*likeness`, which is then updated; or NULL. */
Field *decoder_find_field(const Decoder *decoder, Str name, Likeness *likeness);

static inline bool decoder_has_room(const Decoder *decoder) {
    return decoder->row < decoder->room;
}

/* Each record that is not blank ends in one of these two. Without a reason, the first misfit is. */
ALWAYS_INLINE void decoder_accept(Decoder *decoder, Str record) {
    decoder->decoded.records[decoder->row++] = record;
}
void decoder_reject(Decoder *decoder, Str record, Error *reason);

/* --- Setting a field of the current row. What does not fit becomes its `misfit`. --- */

ALWAYS_INLINE void field_set_integer(Field *field, size_t row, int64_t value) {
    Column *column = field->column;
    if (!column) return;
    if (LIKELY(field->type == &type_bigint))
        COLUMN_VALUES(int64_t, column)[row] = value;
    else if (field->type == &type_integer)
        COLUMN_VALUES(int32_t, column)[row] = value;
    else
        COLUMN_VALUES(int16_t, column)[row] = value;
}

void field_set_null(Decoder *decoder, Field *field);
/* Takes the error of the type's `parse`, and tries what that type would not. */
void field_parse_failed(Decoder *decoder, Field *field, Str text, Error *error);

/* The text is valid, and lies in the blob or in field_room. */
ALWAYS_INLINE void field_set_text(Decoder *decoder, Field *field, size_t row, Str text) {
    Column *column = field->column;
    if (field->kind == FIELD_TEXT) {
        if (column) COLUMN_VALUES(Str, column)[row] = text;
        return;
    }
    Datum unwanted;
    void *out = column ? column_at(column, row) : &unwanted;
    Error *error = field->type->parse(text, decoder->zone, out);
    if (UNLIKELY(error))
        field_parse_failed(decoder, field, text, error);
    else if (UNLIKELY(field->kind == FIELD_BYTES) && column)
        column_set(column, row, out);
}

/* Unset bytes in which to spell the field's value without its escapes. */
char *field_room(Decoder *decoder, Field *field, size_t bytes);
/* `column "name": <value> <complaint>` */
void field_refuse(Decoder *decoder, Field *field, Str value, const char *complaint);
/* Undoes the setting of a field, so that it can be set again. */
void field_unset(Decoder *decoder, Field *field);
