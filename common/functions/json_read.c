/* Looking into jsonb. */
#include "common/functions/array_kernel.h"
#include "common/types/forms.h"
#include "common/types/jsonb.h"

#include <stdlib.h>

/* From the end if the index is negative. `data` is NULL if there is none. */
static Str element_at(Str value, int64_t index) {
    if (jsonb_tag(value) != JSONB_ARRAY) return (Str){0};
    int64_t count = (int64_t)jsonb_count(value);
    if (index < 0) index += count;
    return index >= 0 && index < count ? jsonb_member(value, index).value : (Str){0};
}

/* A step of a path is a key or, in an array, the text of an index. */
static Str follow(Str value, Str step) {
    if (jsonb_tag(value) != JSONB_ARRAY) return jsonb_find(value, step);
    int32_t index;
    AUTO(error_free) Error *error = type_integer.parse(step, NULL, &index);
    return error ? (Str){0} : element_at(value, index);
}

/* Gives a part, which may be missing, as the type of the result. */
static Error *give_part(CALL, size_t row, Str part, Str *out) {
    bool wants_text = call->result->type == &type_varchar;
    if (!part.data || (wants_text && jsonb_tag(part) == JSONB_NULL)) {
        *out = (Str){0};
        column_set_null(call->result, row);
    } else if (!wants_text) {
        *out = part;
    } else if (jsonb_tag(part) == JSONB_STRING) {
        *out = jsonb_string(part);
    } else {
        AUTO(buf_fini) Buf text = {0};
        jsonb_print(part, &text);
        return call_copy(call, buf_str(&text), out);
    }
    return NULL;
}

static Error *field(CALL, size_t row, Str *out) {
    return give_part(call, row, jsonb_find(GET(Str, 0), GET(Str, 1)), out);
}
ROW_KERNEL(field, Str)

static Error *element(CALL, size_t row, Str *out) {
    return give_part(call, row, element_at(GET(Str, 0), GET(int32_t, 1)), out);
}
ROW_KERNEL(element, Str)

static Error *extract_path(CALL, size_t row, Str *out) {
    Str part = GET(Str, 0);
    for (size_t i = 1; part.data && i < call->argument_count; i++) part = follow(part, GET(Str, i));
    return give_part(call, row, part, out);
}
ROW_KERNEL(extract_path, Str)

static Error *at_path(CALL, size_t row, ArrayRoom *room, Str *out) {
    Str part = GET(Str, 0);
    ARRAY_EACH (element, &type_varchar, GET(Str, 1)) {
        Datum step;
        bool goes_on = part.data && element_load(&type_varchar, element, &room->scratch, &step);
        part = goes_on ? follow(part, step.str) : (Str){0};
    }
    return give_part(call, row, part, out);
}
ARRAY_READER(at_path, Str)

static bool has_key(Str value, Str key) {
    if (jsonb_tag(value) != JSONB_ARRAY)
        return jsonb_find(value, key).data || jsonb_equals_string(value, key);
    for (size_t i = 0, count = jsonb_count(value); i < count; i++)
        if (jsonb_equals_string(jsonb_member(value, i).value, key)) return true;
    return false;
}
FORMULA2(exists, Str, Str, bool, has_key(a, b))

/* Whether one of the keys that are not NULL is there, or is missing. */
static bool some_key(Str value, Str keys, bool is_there) {
    AUTO(buf_fini) Buf scratch = {0};
    Datum key;
    ARRAY_EACH (element, &type_varchar, keys)
        if (element_load(&type_varchar, element, &scratch, &key) &&
            has_key(value, key.str) == is_there)
            return true;
    return false;
}
FORMULA2(exists_any, Str, Str, bool, some_key(a, b, true))
FORMULA2(exists_all, Str, Str, bool, !some_key(a, b, false))

static bool contains(Str whole, Str part);

static bool any_element_contains(Str array, Str part) {
    for (size_t i = 0, count = jsonb_count(array); i < count; i++)
        if (contains(jsonb_member(array, i).value, part)) return true;
    return false;
}

static bool array_contains(Str whole, Str part) {
    enum { SCANS_MAX = 16 }; // for more, it pays to sort the elements
    size_t count = jsonb_count(whole), wanted_count = jsonb_count(part);
    AUTO(mem_free) Str *sorted = wanted_count > SCANS_MAX && count ? NEW_ARRAY(Str, count) : NULL;
    if (sorted) {
        for (size_t i = 0; i < count; i++) sorted[i] = jsonb_member(whole, i).value;
        qsort(sorted, count, sizeof *sorted, compare_bytes);
    }
    for (size_t i = 0; i < wanted_count; i++) {
        Str wanted = jsonb_member(part, i).value;
        if (sorted && bsearch(&wanted, sorted, count, sizeof *sorted, compare_bytes)) continue;
        if (!any_element_contains(whole, wanted)) return false;
    }
    return true;
}

static bool contains(Str whole, Str part) {
    if (!jsonb_is_container(part) || jsonb_tag(whole) != jsonb_tag(part))
        return str_equal(whole, part);
    if (jsonb_tag(part) == JSONB_ARRAY) return array_contains(whole, part);
    for (size_t i = 0, count = jsonb_count(part); i < count; i++) {
        JsonbMember wanted = jsonb_member(part, i);
        Str found = jsonb_find(whole, wanted.key);
        if (!found.data || !contains(found, wanted.value)) return false;
    }
    return true;
}

/* Only at the top does an array contain a bare scalar. */
static bool document_contains(Str whole, Str part) {
    return jsonb_tag(whole) == JSONB_ARRAY && !jsonb_is_container(part)
               ? any_element_contains(whole, part)
               : contains(whole, part);
}
FORMULA2(includes, Str, Str, bool, document_contains(a, b))
FORMULA2(is_included, Str, Str, bool, document_contains(b, a))

FORMULA1(kind_of, Str, Str, str_of(jsonb_kind_name(a)))

static Error *array_length(CALL, Str value, int32_t *out) {
    *out = (int32_t)jsonb_count(value);
    if (jsonb_tag(value) == JSONB_ARRAY) return NULL;
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "cannot get array length of a jsonb %s",
                     jsonb_kind_name(value));
}
KERNEL1(array_length, Str, int32_t)

static Error *pretty(CALL, size_t row, Buf *out) {
    jsonb_print_indented(GET(Str, 0), out);
    return NULL;
}
BUILDER(pretty)

const Function json_read_functions[] = {
    {"->", "(jsonb, varchar) -> jsonb", field_kernel, 0,
     "The value of a key, or an element, counted from 0 or back from -1; or NULL."},
    {"->", "(jsonb, integer) -> jsonb", element_kernel},
    {"->>", "(jsonb, varchar) -> varchar", field_kernel, 0,
     "The same as text: a string without its quotes, and NULL for `null`."},
    {"->>", "(jsonb, integer) -> varchar", element_kernel},
    {"jsonb_extract_path", "(jsonb, varchar...) -> jsonb", extract_path_kernel, 0,
     "The part that these keys and indexes lead to."},
    {"jsonb_extract_path_text", "(jsonb, varchar...) -> varchar", extract_path_kernel, 0,
     "The same as text."},
    {"#>", "(jsonb, varchar[]) -> jsonb", at_path_kernel, 0,
     "The part that an array of keys and indexes leads to."},
    {"#>>", "(jsonb, varchar[]) -> varchar", at_path_kernel, 0, "The same as text."},
    {"?", "(jsonb, varchar) -> boolean", exists_kernel, 0,
     "Whether the text is a key or an element, at the top level."},
    {"?|", "(jsonb, varchar[]) -> boolean", exists_any_kernel, 0, "Whether any of the texts is."},
    {"?&", "(jsonb, varchar[]) -> boolean", exists_all_kernel, 0, "Whether all of them are."},
    {"@>", "(jsonb, jsonb) -> boolean", includes_kernel, 0,
     "Whether the first has all the pairs and elements of the second."},
    {"<@", "(jsonb, jsonb) -> boolean", is_included_kernel, 0, "The reverse."},
    {"jsonb_typeof", "(jsonb) -> varchar", kind_of_kernel, 0,
     "`object`, `array`, `string`, `number`, `boolean` or `null`."},
    {"jsonb_array_length", "(jsonb) -> integer", array_length_kernel, 0, "The number of elements."},
    {"jsonb_pretty", "(jsonb) -> varchar", pretty_kernel, 0, "Indented, a member to a line."},
    {0},
};
