/* Making and changing arrays. */
#include "common/functions/array_kernel.h"
#include "common/functions/text.h"
#include "common/map.h"

static Error *check_size(const ArrayRoom *room) {
    return room->array.length > VALUE_BYTES_MAX ? error_string_too_long() : NULL;
}

/* Each argument is an element, or an array of them. */
static Error *join(CALL, size_t row, ArrayRoom *room) {
    bool is_null = true;
    for (size_t i = 0; i < call->argument_count; i++) {
        const void *value = call_get(call, i, row);
        if (!ELEMENTS_OF(i))
            array_put(&room->array, call->arguments[i]->type, value);
        else if (value)
            array_put_all(&room->array, *(const Str *)value);
        is_null &= ELEMENTS_OF(i) && !value;
        TRY(check_size(room));
    }
    return is_null ? give_null(call, row) : NULL;
}
ARRAY_WRITER(join)

static void put_range(CALL, size_t row, int64_t first, int64_t last, ArrayRoom *room) {
    int64_t position = 0;
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0)) {
        if (++position > last) break;
        if (position >= first) buf_append_str(&room->array, element.stored);
    }
}

static Error *slice(CALL, size_t row, ArrayRoom *room) {
    put_range(call, row, GET(int32_t, 1), GET(int32_t, 2), room);
    return NULL;
}
ARRAY_WRITER(slice)

static Error *trim(CALL, size_t row, ArrayRoom *room) {
    int32_t count = (int32_t)array_count(ELEMENTS_OF(0), GET(Str, 0)), dropped = GET(int32_t, 1);
    if (dropped < 0 || dropped > count)
        return error_new(SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                         "number of elements to trim must be between 0 and %d", count);
    put_range(call, row, 1, count - dropped, room);
    return NULL;
}
ARRAY_WRITER(trim)

/* Without a third argument, the matches are removed. */
static Error *replace(CALL, size_t row, ArrayRoom *room) {
    if (!call_get(call, 0, row)) return give_null(call, row);
    Element wanted = element_of(ELEMENTS_OF(0), call_get(call, 1, row), &room->scratch);
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0)) {
        if (!str_equal(element.key, wanted.key))
            buf_append_str(&room->array, element.stored);
        else if (call->argument_count > 2)
            array_put(&room->array, ELEMENTS_OF(0), call_get(call, 2, row));
        TRY(check_size(room));
    }
    return NULL;
}
ARRAY_WRITER(replace)

static Error *positions(CALL, size_t row, ArrayRoom *room) {
    if (!call_get(call, 0, row)) return give_null(call, row);
    Element wanted = element_of(ELEMENTS_OF(0), call_get(call, 1, row), &room->scratch);
    int32_t position = 0;
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0)) {
        position++;
        if (str_equal(element.key, wanted.key)) array_put(&room->array, &type_integer, &position);
    }
    return NULL;
}
ARRAY_WRITER(positions)

static Error *sort(CALL, size_t row, ArrayRoom *room) {
    sort_argument(call, 0, row, room);
    VEC_EACH (element, &room->elements) buf_append_str(&room->array, element->stored);
    return NULL;
}
ARRAY_WRITER(sort)

static Error *distinct(CALL, size_t row, ArrayRoom *room) {
    AUTO(map_fini) Map seen = MAP_OF(bool);
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0)) {
        bool *is_seen = map_put(&seen, element.key);
        if (!*is_seen) buf_append_str(&room->array, element.stored);
        *is_seen = true;
    }
    return NULL;
}
ARRAY_WRITER(distinct)

static Error *split(CALL, size_t row, ArrayRoom *room) {
    if (!call_get(call, 0, row)) return give_null(call, row);
    const Str *separator = call_get(call, 1, row);
    const Str *for_null = call->argument_count > 2 ? call_get(call, 2, row) : NULL;
    Str rest = GET(Str, 0);
    for (bool has_more = rest.length; has_more;) {
        const char *found =
            separator && separator->length && rest.length ? find_text(rest, *separator) : NULL;
        Str part = found       ? (Str){rest.data, found - rest.data}
                   : separator ? rest
                               : first_character(rest);
        array_put(&room->array, &type_varchar,
                  for_null && str_equal(part, *for_null) ? NULL : &part);
        rest = str_skip(rest, part.length + (found ? separator->length : 0));
        has_more = found || rest.length;
    }
    return NULL;
}
ARRAY_WRITER(split)

static Error *sort_key(CALL, size_t row, Buf *out) {
    const bool *descending = call_get(call, 1, row), *nulls_first = call_get(call, 2, row);
    if (!descending || !nulls_first) return give_null(call, row);
    const void *value = call_get(call, 0, row);
    out->length = element_of(call->arguments[0]->type, value, out).key.length;
    if (!value && *nulls_first) *out->data = 0;
    for (size_t i = 1; *descending && i < out->length; i++) out->data[i] = (char)~out->data[i];
    return NULL;
}
BUILDER(sort_key)

#define NULLS FUNCTION_TAKES_NULL

const Function array_make_functions[] = {
    {"array", "(any...) -> any[]", join_kernel, NULLS, "`ARRAY[a, ...]`."},
    {"array_slice", "(any[], integer, integer) -> any[]", slice_kernel, 0,
     "`a[i:j]`: the elements from i to j. In brackets, either may be left out."},
    {"||", "(any[], any[]) -> any[]", join_kernel, NULLS,
     "Arrays, or an array and an element, joined. An array that is NULL adds nothing."},
    {"||", "(any[], any) -> any[]", join_kernel, NULLS},
    {"||", "(any, any[]) -> any[]", join_kernel, NULLS},
    {"array_cat", "(any[], any[]) -> any[]", join_kernel, NULLS, "Two arrays joined."},
    {"array_append", "(any[], any) -> any[]", join_kernel, NULLS, "With an element at the end."},
    {"array_prepend", "(any, any[]) -> any[]", join_kernel, NULLS, "With one at the start."},
    {"trim_array", "(any[], integer) -> any[]", trim_kernel, 0, "Without the last n elements."},
    {"array_remove", "(any[], any) -> any[]", replace_kernel, NULLS,
     "Without the elements that are this value, which may be NULL."},
    {"array_replace", "(any[], any, any) -> any[]", replace_kernel, NULLS,
     "With another value in their place."},
    {"array_positions", "(any[], any) -> integer[]", positions_kernel, NULLS, "Where they are."},
    {"array_sort", "(any[]) -> any[]", sort_kernel, 0, "In rising order, with NULLs last."},
    {"array_distinct", "(any[]) -> any[]", distinct_kernel, 0, "The first of each value."},
    {"string_to_array", "(varchar, varchar) -> varchar[]", split_kernel, NULLS,
     "`(text, separator, null)`: the parts, or the characters if the separator is NULL."},
    {"string_to_array", "(varchar, varchar, varchar) -> varchar[]", split_kernel, NULLS},
    {"sort_key", "(each, boolean, boolean) -> bytea", sort_key_kernel, NULLS,
     "`(value, descending, nulls first)`: bytes that sort as a scalar does, as in `array_agg`."},
    {0},
};
