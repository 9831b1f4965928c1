/* Session variables: what SET changes and SHOW reads. */
#pragma once

#include "common/types/time_zone.h"

/* Those that the frontend itself reads. They are the first rows of `variable_registry`. */
typedef enum VariableId {
    VARIABLE_TIME_ZONE,
    VARIABLE_STATEMENT_TIMEOUT,
    VARIABLE_LOCK_TIMEOUT,
    VARIABLE_CLIENT_MIN_MESSAGES,
    VARIABLE_DEFAULT_READ_ONLY,
    VARIABLE_READ_ONLY,
    VARIABLE_ID_LIMIT = 64,
} VariableId;

typedef struct Variable Variable;
struct Variable {
    const char *name, *initial;
    /* Checks a value and gives the form in which it is shown. NULL if the variable is fixed. */
    Error *(*accept)(const Variable *variable, const char *value, Buf *out);
    const char *doc;
    const char *choices; // for those that take one of a few words, as "a|b|c"
    bool is_reported;    // drivers are told of each change
    bool is_risingwave;  // its name may start with "rw_"
};

/* Ended by a zero row. */
extern const Variable variable_registry[];

/* Ignores letter case. */
MUST_USE Error *variable_find(const char *name, VariableId *out);

/* One value for each variable. Zero has the initial ones. */
typedef struct Variables {
    char *values[VARIABLE_ID_LIMIT]; // NULL for the initial value
    const TimeZone *zone;            // likewise
} Variables;

void variables_fini(Variables *variables);
DEFINE_AUTO_VALUE(Variables, variables_fini)

/* A value that would change results in a way that is not implemented fails with 0A000. */
MUST_USE Error *variables_set(Variables *variables, VariableId id, const char *value);
void variables_copy_one(Variables *to, const Variables *from, VariableId id);
void variables_copy(Variables *to, const Variables *from);

const char *variables_get(const Variables *variables, VariableId id);
bool variables_is_on(const Variables *variables, VariableId id);
int64_t variables_duration_ms(const Variables *variables, VariableId id);
const TimeZone *variables_zone(const Variables *variables);
