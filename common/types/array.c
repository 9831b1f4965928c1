#include "common/types/array.h"

#include "common/bytes.h"

#include <stdlib.h>

/* In a string, this and then the byte plus 1 stand for the bytes 0 and 1. */
enum { ESCAPE = 1 };

Error *error_nested_array(void) {
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "an array of more than one dimension is not supported");
}

bool array_next(const Type *type, Str *rest, Element *out) {
    const char *start = rest->data;
    if (*start == ARRAY_END) return false;
    size_t key_bytes = *start == ARRAY_NULL                      ? 1
                       : type->representation == REPRESENT_BYTES ? strlen(start) + 1
                                                                 : 1U + type->width;
    size_t bytes = key_bytes + (start[key_bytes] == ARRAY_SPELLING ? 1 + type->width : 0);
    *out = (Element){{start, key_bytes}, {start, bytes}};
    *rest = str_skip(*rest, bytes);
    return true;
}

size_t array_count(const Type *type, Str array) {
    size_t count = 0;
    ARRAY_EACH (element, type, array) count++;
    return count;
}

void array_list(const Type *type, Str array, ElementVec *out) {
    out->count = 0;
    ARRAY_EACH (element, type, array) vec_push(out, element);
}

static int compare_keys(const void *a, const void *b) {
    return str_compare(((const Element *)a)->key, ((const Element *)b)->key);
}

/* Equal elements of one array stay in their order. */
static int compare_stably(const void *a, const void *b) {
    return compare_keys(a, b)
               ?: COMPARE(((const Element *)a)->key.data, ((const Element *)b)->key.data);
}

void elements_sort(ElementVec *elements) {
    if (elements->count) qsort(elements->items, elements->count, sizeof(Element), compare_stably);
}

bool elements_have(const ElementVec *sorted, Element wanted) {
    return sorted->count &&
           bsearch(&wanted, sorted->items, sorted->count, sizeof wanted, compare_keys);
}

static Str unescape(Str text, Buf *scratch) {
    if (!memchr(text.data, ESCAPE, text.length)) return text;
    scratch->length = 0;
    for (size_t i = 0; i < text.length; i++)
        buf_append_byte(scratch,
                        (char)(text.data[i] == ESCAPE ? text.data[++i] - 1 : text.data[i]));
    return buf_str(scratch);
}

const void *element_load(const Type *type, Element element, Buf *scratch, Datum *out) {
    if (element_is_null(element)) return NULL;
    const uint8_t *key = (const uint8_t *)element.key.data + 1;
    if (type->representation == REPRESENT_BYTES) {
        out->str = unescape((Str){element.key.data + 1, element.key.length - 2}, scratch);
    } else if (element.stored.length > element.key.length) {
        memcpy(out, element.stored.data + element.key.length + 1, type->width);
    } else if (type->representation == REPRESENT_FIXED) {
        type->key_decode(key, out);
    } else {
        uint8_t *bytes = (uint8_t *)out;
        for (size_t i = 0; i < type->width; i++) bytes[type->width - 1 - i] = key[i];
        bytes[type->width - 1] ^= 0x80;
    }
    return out;
}

static void put_string(Buf *out, Str text) {
    size_t start = 0;
    for (size_t i = 0; i < text.length; i++) {
        if ((uint8_t)text.data[i] > ESCAPE) continue;
        buf_append(out, text.data + start, i - start);
        buf_append(out, (char[]){ESCAPE, (char)(text.data[i] + 1)}, 2);
        start = i + 1;
    }
    if (text.length) buf_append_str(out, str_skip(text, start));
    buf_append_byte(out, 0);
}

void array_put(Buf *out, const Type *type, const void *value) {
    buf_append_byte(out, value ? ARRAY_VALUE : ARRAY_NULL);
    if (!value) return;
    if (type->representation == REPRESENT_BYTES) {
        put_string(out, *(const Str *)value);
        return;
    }
    uint8_t *key = (uint8_t *)buf_extend(out, type->width);
    if (type->representation == REPRESENT_INTEGER) {
        for (size_t i = 0; i < type->width; i++)
            key[i] = ((const uint8_t *)value)[type->width - 1 - i];
        key[0] ^= 0x80;
        return;
    }
    Datum canonical;
    type->key_encode(value, key);
    type->key_decode(key, &canonical);
    if (memcmp(&canonical, value, type->width) == 0) return;
    buf_append_byte(out, ARRAY_SPELLING);
    buf_append(out, value, type->width);
}

Element element_of(const Type *type, const void *value, Buf *scratch) {
    scratch->length = 0;
    array_put(scratch, type, value);
    array_put_end(scratch);
    Str array = buf_str(scratch);
    Element element;
    CHECK(array_next(type, &array, &element));
    return element;
}

void array_put_canonical(Buf *out, const Type *type, Str array) {
    ARRAY_EACH (element, type, array) buf_append_str(out, element.key);
    array_put_end(out);
}

int array_compare(const Type *type, Str a, Str b) {
    if (type->representation != REPRESENT_FIXED) return str_compare(a, b);
    for (;;) {
        Element x, y;
        bool has_x = array_next(type, &a, &x), has_y = array_next(type, &b, &y);
        if (!has_x || !has_y) return COMPARE(has_x, has_y);
        int order = str_compare(x.key, y.key);
        if (order) return order;
    }
}
