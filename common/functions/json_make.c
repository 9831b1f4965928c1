/* Making and changing jsonb. */
#include "common/functions/text.h"
#include "common/types/array.h"
#include "common/types/forms.h"
#include "common/types/jsonb.h"

/* For `Error *name(CALL, size_t row, JsonbWriter *out)`. */
#define WRITER(name)                                                                               \
    static Error *name##_row(CALL, size_t row, JsonbWriter *writer, Str *out) {                    \
        writer->bytes.length = writer->members.count = 0;                                          \
        TRY(name(call, row, writer));                                                              \
        return call_copy(call, buf_str(&writer->bytes), out);                                      \
    }                                                                                              \
    STATEFUL(name##_row, JsonbWriter, jsonb_writer_fini, Str)

/* As a cast gives it, but timestamps as in ISO 8601. */
static void append_value(CALL, const Type *type, const void *value, Buf *out) {
    append_as_text(out, type, value, call->context->zone);
    if (type != &type_timestamp && type != &type_timestamptz) return;
    char *blank = memchr(out->data, ' ', out->length);
    if (blank) *blank = 'T';
}

static bool is_number_type(const Type *type) {
    return type == &type_smallint || type == &type_integer || type == &type_bigint ||
           type == &type_numeric || type == &type_real || type == &type_double;
}

static Error *put_value(CALL, const Type *type, const void *value, JsonbWriter *out);

static Error *put_elements(CALL, const Type *type, Str array, JsonbWriter *out) {
    AUTO(buf_fini) Buf scratch = {0};
    JsonbOpen open = jsonb_open(out, JSONB_ARRAY);
    ARRAY_EACH (element, type, array) {
        Datum value;
        jsonb_begin_member(out, (Str){0});
        TRY(put_value(call, type, element_load(type, element, &scratch, &value), out));
    }
    return jsonb_close(out, open);
}

static Error *put_value(CALL, const Type *type, const void *value, JsonbWriter *out) {
    if (out->bytes.length > VALUE_BYTES_MAX) return error_jsonb_too_long();
    if (!value) {
        jsonb_put_tag(out, JSONB_NULL);
    } else if (type->element) {
        return put_elements(call, type->element, *(const Str *)value, out);
    } else if (type == &type_jsonb) {
        buf_append_str(&out->bytes, *(const Str *)value);
    } else if (type == &type_varchar) {
        jsonb_put_string(out, *(const Str *)value);
    } else if (type == &type_boolean) {
        jsonb_put_tag(out, *(const bool *)value ? JSONB_TRUE : JSONB_FALSE);
    } else {
        AUTO(buf_fini) Buf buffer = {0};
        append_value(call, type, value, &buffer);
        Str text = buf_str(&buffer);
        // JSON has no number for NaN and the infinities.
        if (is_number_type(type) && is_digit(peek(text, text.length - 1)))
            return jsonb_put_number(out, text);
        jsonb_put_string(out, text);
    }
    return NULL;
}

static Error *put_argument(CALL, size_t row, size_t argument, JsonbWriter *out) {
    return put_value(call, call->arguments[argument]->type, call_get(call, argument, row), out);
}

static Error *to_jsonb(CALL, size_t row, JsonbWriter *out) {
    return put_argument(call, row, 0, out);
}
WRITER(to_jsonb)

static Error *build_array(CALL, size_t row, JsonbWriter *out) {
    JsonbOpen open = jsonb_open(out, JSONB_ARRAY);
    for (size_t i = 0; i < call->argument_count; i++) {
        jsonb_begin_member(out, (Str){0});
        TRY(put_argument(call, row, i, out));
    }
    return jsonb_close(out, open);
}
WRITER(build_array)

static Error *build_object(CALL, size_t row, JsonbWriter *out) {
    if (call->argument_count % 2)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "each key must be followed by a value");
    JsonbOpen open = jsonb_open(out, JSONB_OBJECT);
    AUTO(buf_fini) Buf key = {0};
    for (size_t i = 0; i < call->argument_count; i += 2) {
        const Type *type = call->arguments[i]->type;
        if (!call_get(call, i, row) || type == &type_jsonb || type->element)
            return error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                             "argument %zu: a key must not be NULL, jsonb or an array", i + 1);
        key.length = 0;
        append_value(call, type, call_get(call, i, row), &key);
        jsonb_begin_member(out, key.length ? buf_str(&key) : STR(""));
        TRY(put_argument(call, row, i + 1, out));
    }
    return jsonb_close(out, open);
}
WRITER(build_object)

/* Two objects are merged. Otherwise, what is not an array counts as an array of itself. */
static Error *join(CALL, size_t row, JsonbWriter *out) {
    bool merges = jsonb_tag(GET(Str, 0)) == JSONB_OBJECT && jsonb_tag(GET(Str, 1)) == JSONB_OBJECT;
    JsonbOpen open = jsonb_open(out, merges ? JSONB_OBJECT : JSONB_ARRAY);
    for (size_t side = 0; side < 2; side++) {
        Str value = GET(Str, side);
        if (merges || jsonb_tag(value) == JSONB_ARRAY)
            for (size_t i = 0, count = jsonb_count(value); i < count; i++)
                jsonb_put_member(out, jsonb_member(value, i));
        else
            jsonb_put_member(out, (JsonbMember){.value = value});
    }
    return jsonb_close(out, open);
}
WRITER(join)

static bool is_named(JsonbMember member, Str name) {
    return member.key.data ? str_equal(member.key, name) : jsonb_equals_string(member.value, name);
}

static Error *without(CALL, size_t row, JsonbWriter *out) {
    Str value = GET(Str, 0);
    bool is_by_index = call->arguments[1]->type == &type_integer;
    if (is_by_index ? jsonb_tag(value) != JSONB_ARRAY : !jsonb_is_container(value))
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "cannot delete %s from a jsonb %s",
                         is_by_index ? "an element" : "a key", jsonb_kind_name(value));
    int64_t count = (int64_t)jsonb_count(value), index = is_by_index ? GET(int32_t, 1) : 0;
    if (index < 0) index += count;
    JsonbOpen open = jsonb_open(out, jsonb_tag(value));
    for (int64_t i = 0; i < count; i++) {
        JsonbMember member = jsonb_member(value, i);
        if (is_by_index ? i != index : !is_named(member, GET(Str, 1)))
            jsonb_put_member(out, member);
    }
    return jsonb_close(out, open);
}
WRITER(without)

static Error *put_stripped(Str value, JsonbWriter *out) {
    if (!jsonb_is_container(value)) {
        buf_append_str(&out->bytes, value);
        return NULL;
    }
    JsonbOpen open = jsonb_open(out, jsonb_tag(value));
    for (size_t i = 0, count = jsonb_count(value); i < count; i++) {
        JsonbMember member = jsonb_member(value, i);
        if (member.key.data && jsonb_tag(member.value) == JSONB_NULL) continue;
        jsonb_begin_member(out, member.key);
        TRY(put_stripped(member.value, out));
    }
    return jsonb_close(out, open);
}

static Error *strip_nulls(CALL, size_t row, JsonbWriter *out) {
    return put_stripped(GET(Str, 0), out);
}
WRITER(strip_nulls)

const Function json_make_functions[] = {
    {"to_jsonb", "(each) -> jsonb", to_jsonb_row_kernel, 0,
     "A number, boolean or array as such, and any other value as a string."},
    {"jsonb_build_array", "() -> jsonb", build_array_row_kernel, 0, "An array of the arguments."},
    {"jsonb_build_array", "(each...) -> jsonb", build_array_row_kernel, FUNCTION_TAKES_NULL},
    {"jsonb_build_object", "() -> jsonb", build_object_row_kernel, 0,
     "An object of keys and values, in turns."},
    {"jsonb_build_object", "(each...) -> jsonb", build_object_row_kernel, FUNCTION_TAKES_NULL},
    {"||", "(jsonb, jsonb) -> jsonb", join_row_kernel, 0,
     "Two objects merged, where the second wins; anything else joined as arrays."},
    {"-", "(jsonb, varchar) -> jsonb", without_row_kernel, 0,
     "Without a key, the elements that are this string, or the element at an index."},
    {"-", "(jsonb, integer) -> jsonb", without_row_kernel},
    {"jsonb_strip_nulls", "(jsonb) -> jsonb", strip_nulls_row_kernel, 0,
     "Without the pairs whose value is `null`, at any depth."},
    {0},
};
