#include "common/functions/signature.h"

#include "common/types/array.h"

#include <stdio.h>

const Type type_any = {.name = "any"}, type_any_array = {.name = "any[]"},
           type_each = {.name = "each"};

/* Reads a name up to one of the marks that may follow it. */
static const Type *take_type(const char **text) {
    size_t length = strcspn(*text, ",.)");
    char name[32];
    bool is_array = (*text)[length - 1] == ']';
    snprintf(name, sizeof name, "%.*s", (int)length - (is_array ? 2 : 0), *text);
    *text += length;
    if (strcmp(name, type_any.name) == 0) return is_array ? &type_any_array : &type_any;
    const Type *type = strcmp(name, type_each.name) == 0 ? &type_each : type_by_name(name);
    CHECK(type);
    return is_array ? array_type_of(type) : type;
}

Signature signature_parse(const char *text) {
    Signature signature = {0};
    for (text++; *text != ')'; text += strspn(text, ",. ")) {
        CHECK(signature.count < SIGNATURE_PARAMETERS_MAX);
        signature.parameters[signature.count++] = take_type(&text);
        signature.is_variadic = *text == '.';
    }
    text += strlen(") -> ");
    signature.result = take_type(&text);
    return signature;
}
