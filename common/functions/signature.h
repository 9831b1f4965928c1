/* A signature such as "(varchar, integer) -> varchar", parsed.
 *
 * `any` stands for one type wherever it occurs, and `each` for whatever type that argument has.
 * `any[]` is an array of that one type.
 * With "..." behind it, the last parameter takes one or more arguments. */
#pragma once

#include "common/types/type.h"

enum { SIGNATURE_PARAMETERS_MAX = 8 };

/* Placeholders, which are no types of their own. */
extern const Type type_any, type_any_array, type_each;

typedef struct Signature {
    const Type *parameters[SIGNATURE_PARAMETERS_MAX], *result;
    size_t count;
    bool is_variadic;
} Signature;

Signature signature_parse(const char *text);

static inline const Type *signature_parameter(const Signature *signature, size_t argument) {
    return signature->parameters[MIN(argument, signature->count - 1)];
}
