/* Looking into arrays. */
#include "common/functions/array_kernel.h"

void array_room_fini(ArrayRoom *room) {
    buf_fini(&room->array);
    buf_fini(&room->scratch);
    vec_fini(&room->elements);
}

void sort_argument(const Call *call, size_t argument, size_t row, ArrayRoom *room) {
    if (call->arguments[argument]->is_constant && room->elements.count) return;
    array_list(ELEMENTS_OF(argument), GET(Str, argument), &room->elements);
    elements_sort(&room->elements);
}

static Error *give_element(CALL, size_t row, Element element, ArrayRoom *room) {
    Datum value;
    column_set(call->result, row, element_load(ELEMENTS_OF(0), element, &room->scratch, &value));
    return NULL;
}

/* For `Error *name(CALL, size_t row, ArrayRoom *room)`, which sets the row of the result. */
#define PICKER(name)                                                                               \
    static Error *name##_kernel(const Call *call) {                                                \
        AUTO(array_room_fini) ArrayRoom room = {0};                                                \
        EACH_ROW(call, name(call, row, &room));                                                    \
        return NULL;                                                                               \
    }

static Error *subscript(CALL, size_t row, ArrayRoom *room) {
    int32_t wanted = GET(int32_t, 1), position = 0;
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0))
        if (++position == wanted) return give_element(call, row, element, room);
    return give_null(call, row);
}
PICKER(subscript)

static Error *pick_extreme(CALL, size_t row, int sign, ArrayRoom *room) {
    Element best = {0};
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0))
        if (!element_is_null(element) &&
            (!best.key.data || COMPARE(str_compare(element.key, best.key), 0) == sign))
            best = element;
    return best.key.data ? give_element(call, row, best, room) : give_null(call, row);
}

static Error *least(CALL, size_t row, ArrayRoom *room) {
    return pick_extreme(call, row, -1, room);
}
PICKER(least)

static Error *greatest(CALL, size_t row, ArrayRoom *room) {
    return pick_extreme(call, row, 1, room);
}
PICKER(greatest)

FORMULA1(cardinality, Str, int32_t, (int32_t)array_count(ELEMENTS_OF(0), a))

/* An empty array has no dimensions, and any other has one. */
static bool has_dimension(CALL, size_t row) {
    if (*GET(Str, 0).data != ARRAY_END && (call->argument_count == 1 || GET(int32_t, 1) == 1))
        return true;
    column_set(call->result, row, NULL);
    return false;
}

static Error *upper(CALL, size_t row, int32_t *out) {
    return has_dimension(call, row) ? cardinality(call, GET(Str, 0), out) : NULL;
}
ROW_KERNEL(upper, int32_t)

static Error *one(CALL, size_t row, int32_t *out) {
    *out = has_dimension(call, row);
    return NULL;
}
ROW_KERNEL(one, int32_t)

static Error *dimensions(CALL, size_t row, Buf *out) {
    if (has_dimension(call, row))
        buf_printf(out, "[1:%zu]", array_count(ELEMENTS_OF(0), GET(Str, 0)));
    return NULL;
}
BUILDER(dimensions)

static Error *position(CALL, size_t row, ArrayRoom *room, int32_t *out) {
    if (!call_get(call, 0, row)) return give_null(call, row);
    const int32_t *start = call->argument_count > 2 ? call_get(call, 2, row) : &(int32_t){1};
    if (!start)
        return error_new(SQLSTATE_NULL_VALUE_NOT_ALLOWED, "initial position must not be null");
    Element wanted = element_of(ELEMENTS_OF(0), call_get(call, 1, row), &room->scratch);
    *out = 0;
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0))
        if (++*out >= *start && str_equal(element.key, wanted.key)) return NULL;
    return give_null(call, row);
}
ARRAY_READER(position, int32_t)

/* Whether some element of one argument is, or is not, among those of the other. NULL is not. */
static bool some_element(CALL, size_t row, size_t of, bool is_among, ArrayRoom *room) {
    sort_argument(call, 1 - of, row, room);
    ARRAY_EACH (element, ELEMENTS_OF(of), GET(Str, of))
        if ((!element_is_null(element) && elements_have(&room->elements, element)) == is_among)
            return true;
    return false;
}

#define SET_TEST(name, test)                                                                       \
    static Error *name(CALL, size_t row, ArrayRoom *room, bool *out) {                             \
        *out = (test);                                                                             \
        return NULL;                                                                               \
    }                                                                                              \
    ARRAY_READER(name, bool)
SET_TEST(contains, !some_element(call, row, 1, false, room))
SET_TEST(is_contained, !some_element(call, row, 0, false, room))
SET_TEST(overlaps, some_element(call, row, 0, true, room))

static Error *to_string(CALL, size_t row, Buf *out) {
    if (!call_get(call, 0, row) || !call_get(call, 1, row)) return give_null(call, row);
    const Str *for_null = call->argument_count > 2 ? call_get(call, 2, row) : NULL;
    AUTO(buf_fini) Buf scratch = {0};
    size_t count = 0;
    ARRAY_EACH (element, ELEMENTS_OF(0), GET(Str, 0)) {
        if (element_is_null(element) && !for_null) continue;
        if (count++) buf_append_str(out, GET(Str, 1));
        Datum value;
        if (element_load(ELEMENTS_OF(0), element, &scratch, &value))
            ELEMENTS_OF(0)->format(&value, call->context->zone, out);
        else if (for_null)
            buf_append_str(out, *for_null);
        if (out->length > VALUE_BYTES_MAX) return error_string_too_long();
    }
    return NULL;
}
BUILDER(to_string)

#define NULLS FUNCTION_TAKES_NULL

const Function array_read_functions[] = {
    {"array_subscript", "(any[], integer) -> any", subscript_kernel, 0,
     "`a[i]`: an element, counted from 1; or NULL."},
    {"cardinality", "(any[]) -> integer", cardinality_kernel, 0, "The number of elements."},
    {"array_length", "(any[]) -> integer", cardinality_kernel, 0,
     "The same. With a dimension, NULL unless that is 1 and there are elements."},
    {"array_length", "(any[], integer) -> integer", upper_kernel},
    {"array_lower", "(any[], integer) -> integer", one_kernel, 0,
     "The first subscript of a dimension, which is 1; or NULL."},
    {"array_upper", "(any[], integer) -> integer", upper_kernel, 0, "The last one, or NULL."},
    {"array_ndims", "(any[]) -> integer", one_kernel, 0, "1, or NULL if the array is empty."},
    {"array_dims", "(any[]) -> varchar", dimensions_kernel, 0, "The bounds, as in `[1:3]`."},
    {"array_position", "(any[], any) -> integer", position_kernel, NULLS,
     "`(array, value, start)`: where the value, which may be NULL, first is; or NULL."},
    {"array_position", "(any[], any, integer) -> integer", position_kernel, NULLS},
    {"@>", "(any[], any[]) -> boolean", contains_kernel, 0,
     "Whether the first has each element of the second."},
    {"<@", "(any[], any[]) -> boolean", is_contained_kernel, 0, "The reverse."},
    {"&&", "(any[], any[]) -> boolean", overlaps_kernel, 0, "Whether they share an element."},
    {"array_min", "(any[]) -> any", least_kernel, 0, "The least element that is not NULL."},
    {"array_max", "(any[]) -> any", greatest_kernel, 0, "The greatest."},
    {"array_to_string", "(any[], varchar) -> varchar", to_string_kernel, NULLS,
     "`(array, separator, null)`: the elements joined. Without a text for NULLs they are left "
     "out."},
    {"array_to_string", "(any[], varchar, varchar) -> varchar", to_string_kernel, NULLS},
    {0},
};
