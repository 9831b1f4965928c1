#include "common/functions/registry.h"

#include "common/functions/cast.h"
#include "common/map.h"

#include <pthread.h>

/* Each is the array `name_functions`. */
#define FAMILIES(ROW)                                                                              \
    ROW(comparison, "Comparisons")                                                                 \
    ROW(logic, "Logic and NULL")                                                                   \
    ROW(arithmetic, "Arithmetic")                                                                  \
    ROW(math, "Mathematics")                                                                       \
    ROW(power, "Powers and logarithms")                                                            \
    ROW(trigonometry, "Trigonometry")                                                              \
    ROW(string, "Strings")                                                                         \
    ROW(string_code, "Characters and bytes")                                                       \
    ROW(quoting, "Quoting and templates")                                                          \
    ROW(encoding, "Encodings")                                                                     \
    ROW(digest, "Hashes")                                                                          \
    ROW(uuid, "UUIDs")                                                                             \
    ROW(like, "Patterns")                                                                          \
    ROW(regexp, "Regular expressions")                                                             \
    ROW(array_read, "Looking into arrays")                                                         \
    ROW(array_make, "Making arrays")                                                               \
    ROW(array_apply, "Over all elements")                                                          \
    ROW(json_read, "Looking into JSON")                                                            \
    ROW(json_make, "Making JSON")                                                                  \
    ROW(time_arithmetic, "Arithmetic on times")                                                    \
    ROW(time_field, "Parts of times")                                                              \
    ROW(time_make, "Making times")                                                                 \
    ROW(time_format, "Times as text")                                                              \
    ROW(time_scan, "Times from text")                                                              \
    ROW(time_window, "Windows")                                                                    \
    ROW(type_name, "Names of types")

#define DECLARE(name, title) extern const Function name##_functions[];
FAMILIES(DECLARE)
#define ENTRY(name, title) {title, name##_functions},
const FunctionFamily function_families[] = {FAMILIES(ENTRY){0}};

static Map by_name = {.value_bytes = sizeof(Overloads)};

static void add(const Function *function) {
    Overloads *overloads = map_put(&by_name, str_of(function->name));
    vec_push(&overloads->functions, function);
    vec_push(&overloads->signatures, signature_parse(function->signature));
}

static void build(void) {
    for (const FunctionFamily *family = function_families; family->title; family++)
        for (const Function *row = family->rows; row->name; row++) add(row);
    casts_visit(add);
}

const Overloads *functions_named(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build);
    return map_get(&by_name, str_of(name));
}

const Function *function_find(const char *name, const char *signature) {
    const Overloads *overloads = functions_named(name);
    if (!overloads) return NULL;
    VEC_EACH (function, &overloads->functions)
        if (strcmp((*function)->signature, signature) == 0) return *function;
    return NULL;
}
