/* The stored form of arrays, which docs/formats.md lays out.
 *
 * A value is a Str: its elements one after another, and an end mark. An element starts with its
 * *key*, bytes that sort as its values do and are the same for equal ones. Where the key would read
 * back as another of those values (1.5 for 1.50, 30 days for a month), the exact one follows it as
 * a *spelling*. So most functions compare and copy elements without decoding them, and an array
 * without spellings sorts by its bytes. */
#pragma once

#include "common/types/type.h"
#include "common/vec.h"

/* The first byte of each part. A stored format. */
enum { ARRAY_END, ARRAY_VALUE, ARRAY_NULL, ARRAY_SPELLING };

/* Indexed by the id of the element's type; those that are no type have no `element`. */
enum { ARRAY_TYPE_COUNT = PB__TYPE_ID__JSONB + 1 };
extern const Type array_types[ARRAY_TYPE_COUNT];

/* NULL for an array type, since there are no arrays of arrays. */
static inline const Type *array_type_of(const Type *element) {
    return element->element ? NULL : &array_types[element->id];
}

MAKES_ERROR Error *error_nested_array(void);

/* --- Reading. `type` is that of the elements. --- */

typedef struct Element {
    Str key;
    Str stored; // with the spelling
} Element;
typedef VEC(Element) ElementVec;

static inline bool element_is_null(Element element) {
    return *element.key.data == ARRAY_NULL;
}

/* Takes the first element off what is left of an array. False at its end. */
bool array_next(const Type *type, Str *rest, Element *out);

/* Runs the statement behind it with each `element` of an array. */
#define ARRAY_EACH(element, type, array)                                                           \
    for (Element element, rest_ = {.stored = (array)}; array_next(type, &rest_.stored, &element);)

size_t array_count(const Type *type, Str array);
/* Replaces the contents of `out`. */
void array_list(const Type *type, Str array, ElementVec *out);
/* By key, with NULLs last. */
void elements_sort(ElementVec *elements);
bool elements_have(const ElementVec *sorted, Element wanted);

/* Gives `out`, or NULL for NULL. A string points into the array or into `scratch`. */
const void *element_load(const Type *type, Element element, Buf *scratch, Datum *out);

/* --- Writing. An element is also put by appending what is `stored` of it. --- */

/* `value` is NULL for NULL. */
void array_put(Buf *out, const Type *type, const void *value);
/* A value as an element by itself, which replaces the contents of `scratch`. */
Element element_of(const Type *type, const void *value, Buf *scratch);

static inline void array_put_end(Buf *out) {
    buf_append_byte(out, ARRAY_END);
}

/* All the elements of another array. */
static inline void array_put_all(Buf *out, Str array) {
    buf_append(out, array.data, array.length - 1);
}

/* Appends the whole of an equal array that has no spellings. */
void array_put_canonical(Buf *out, const Type *type, Str array);
int array_compare(const Type *type, Str a, Str b);
