#include "common/formats/fields.h"

#include <ctype.h>
#include <unicode/uchar.h>

enum { VALUE_EXCERPT_BYTES = 80 };

static void spell_key(Str name, Likeness likeness, Buf *key) {
    key->length = 0;
    buf_append_byte(key, likeness);
    if (likeness == LIKE_EXACTLY) {
        buf_append_str(key, name);
        return;
    }
    for (int32_t at = 0; (size_t)at < name.length;) {
        UChar32 character;
        U8_NEXT_OR_FFFD(name.data, at, (int32_t)name.length, character);
        if (likeness == LIKE_IN_LETTERS && character <= INT8_MAX && !isalnum(character)) continue;
        BUF_PUT(UChar32, key, u_foldCase(character, U_FOLD_CASE_DEFAULT));
    }
}

void decoder_index_names(Decoder *decoder) {
    AUTO(buf_fini) Buf key = {0};
    decoder->names = MAP_OF(Field *);
    VEC_EACH (field, &decoder->fields) {
        for (int likeness = LIKE_IN_LETTERS; likeness <= LIKE_EXACTLY; likeness++) {
            spell_key(str_of(field->name), likeness, &key);
            if (key.length == 1) continue;
            Field **named = map_put(&decoder->names, buf_str(&key));
            if (!*named) *named = field;
        }
    }
}

Field *decoder_find_field(const Decoder *decoder, Str name, Likeness *likeness) {
    AUTO(buf_fini) Buf key = {0};
    for (int tried = LIKE_EXACTLY; tried >= (int)*likeness; tried--) {
        spell_key(name, tried, &key);
        Field **named = map_get(&decoder->names, buf_str(&key));
        if (!named) continue;
        *likeness = tried;
        return *named;
    }
    return NULL;
}

void field_set_null(Decoder *decoder, Field *field) {
    if (field->column) column_set(field->column, decoder->row, NULL);
}

char *field_room(Decoder *decoder, Field *field, size_t bytes) {
    if (field->column && field->kind == FIELD_TEXT) return column_alloc(field->column, bytes);
    decoder->scratch.length = 0;
    return buf_extend(&decoder->scratch, bytes);
}

static void set_misfit(Decoder *decoder, Field *field, Error *error) {
    field->misfit = error_context(error, "column \"%s\"", field->name);
    decoder->misfits++;
}

void field_refuse(Decoder *decoder, Field *field, Str value, const char *complaint) {
    AUTO(buf_fini) Buf shown = {0};
    append_excerpt(&shown, value, VALUE_EXCERPT_BYTES);
    set_misfit(
        decoder, field,
        error_new(SQLSTATE_INVALID_TEXT_REPRESENTATION, "%s %s", buf_cstring(&shown), complaint));
}

/* Tools that hold integers as floats write 7.0. With three zeros it could be seven thousand. */
static bool set_integer_with_zeros(Decoder *decoder, Field *field, Str text) {
    text = str_trim(text);
    const char *point = memchr(text.data, '.', text.length);
    if (!point) return false;
    Str fraction = str_skip(text, point - text.data);
    if (!str_equal(fraction, STR(".0")) && !str_equal(fraction, STR(".00"))) return false;
    Datum value;
    AUTO(error_free)
    Error *error = field->type->parse((Str){text.data, point - text.data}, NULL, &value);
    if (!error) field_set_integer(field, decoder->row, integer_load(field->type, &value));
    return !error;
}

void field_parse_failed(Decoder *decoder, Field *field, Str text, Error *error) {
    AUTO(error_free) Error *failure = error;
    if (field->kind == FIELD_INTEGER && set_integer_with_zeros(decoder, field, text)) return;
    if (text.length <= VALUE_EXCERPT_BYTES &&
        memmem(failure->message, strlen(failure->message), text.data, text.length)) {
        set_misfit(decoder, field, TAKE(failure));
        return;
    }
    AUTO(mem_free) char *complaint = mem_printf("does not fit type %s", field->type->name);
    field_refuse(decoder, field, text, complaint);
}

void field_unset(Decoder *decoder, Field *field) {
    if (field->column && field->column->nulls) field->column->nulls[decoder->row] = false;
    if (!field->misfit) return;
    error_free(TAKE(field->misfit));
    decoder->misfits--;
}

void decoder_reject(Decoder *decoder, Str record, Error *reason) {
    VEC_EACH (field, &decoder->fields) {
        if (!reason && field->misfit) reason = error_copy(field->misfit);
        field_unset(decoder, field);
    }
    vec_push(&decoder->decoded.rejections, (Rejection){record, reason});
    decoder->room--;
}
