/* All scalar functions, by name. Built on first use; any thread may read it. */
#pragma once

#include "common/functions/function.h"
#include "common/functions/signature.h"

/* The functions of one name, each with its parsed signature. */
typedef struct Overloads {
    VEC(const Function *) functions;
    VEC(Signature) signatures;
} Overloads;

/* NULL if there is none. */
const Overloads *functions_named(const char *name);
const Function *function_find(const char *name, const char *signature);

/* The rows of one file, ended by one without a name. A row without a `doc` has that of the last row
 * before it with the same name. */
typedef struct FunctionFamily {
    const char *title;
    const Function *rows;
} FunctionFamily;

/* Ended by one without a title. */
extern const FunctionFamily function_families[];
