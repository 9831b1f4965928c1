#include "common/params.h"

#include "common/str.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* The greatest durations keep arithmetic on microseconds far from overflow. */
#define DAY_SEC INT64_C(86400)
#define CENTURY_SEC (36500 * DAY_SEC)

const Param params[] = {
    [PARAM_BARRIER_INTERVAL_MS] = {"barrier_interval_ms", 1000, 1, DAY_SEC * 1000,
                                   "The longest time between two barriers. A write never waits for "
                                   "it; sources and now() in views do."},
    [PARAM_CHECKPOINT_FREQUENCY] = {"checkpoint_frequency", 1, 1, INT64_MAX,
                                    "Has no effect: every barrier is a checkpoint."},
    [PARAM_FULL_GC_INTERVAL_SEC] = {"full_gc_interval_sec", DAY_SEC, 1, CENTURY_SEC,
                                    "How often the object store is listed for objects that a crash "
                                    "has left behind."},
    [PARAM_MIN_SST_RETENTION_TIME_SEC] = {"min_sst_retention_time_sec", 60, 0, CENTURY_SEC,
                                          "The age below which an object that a crash has left "
                                          "behind is spared."},
    [PARAM_TIME_TRAVEL_RETENTION_MS] = {"time_travel_retention_ms", 0, 0, CENTURY_SEC * 1000,
                                        "How far back FOR SYSTEM_TIME AS OF can read. 0 keeps no "
                                        "history."},
    [PARAM_VACUUM_INTERVAL_SEC] =
        {"vacuum_interval_sec", 30, 1, CENTURY_SEC,
         "How often history that has expired is released while nothing is written."},
    [PARAM_COUNT] = {0},
};

Error *param_find(const char *name, ParamId *out) {
    for (ParamId id = 0; id < PARAM_COUNT; id++) {
        if (!str_equal_ignoring_case(str_of(name), str_of(params[id].name))) continue;
        *out = id;
        return NULL;
    }
    Error *error =
        error_new(SQLSTATE_UNDEFINED_OBJECT, "unrecognized system parameter \"%s\"", name);
    return error_hint(error, "SHOW PARAMETERS lists them all.");
}

Error *param_parse(ParamId id, const char *text, int64_t *out) {
    const Param *param = &params[id];
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    bool is_integer = end != text && !errno && !str_trim(str_of(end)).length;
    if (is_integer && *out >= param->least && *out <= param->greatest) return NULL;
    Error *error = error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                             "invalid value for parameter \"%s\": \"%s\"", param->name, text);
    return error_hint(error, "Give an integer from %" PRId64 " to %" PRId64 ".", param->least,
                      param->greatest);
}
