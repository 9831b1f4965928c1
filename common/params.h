/* The system parameters: integers that meta stores and that take effect without a restart. */
#pragma once

#include "common/error.h"

/* Positions in `params`, and in the parameters of a catalog. */
typedef enum ParamId {
    PARAM_BARRIER_INTERVAL_MS,
    PARAM_CHECKPOINT_FREQUENCY,
    PARAM_FULL_GC_INTERVAL_SEC,
    PARAM_MIN_SST_RETENTION_TIME_SEC,
    PARAM_TIME_TRAVEL_RETENTION_MS,
    PARAM_VACUUM_INTERVAL_SEC,
    PARAM_COUNT,
} ParamId;

typedef struct Param {
    const char *name;
    int64_t initial;
    int64_t least, greatest;
    const char *doc;
} Param;

/* By name, and ended by a zero row. */
extern const Param params[];

/* Ignores letter case. */
MUST_USE Error *param_find(const char *name, ParamId *out);
/* Reads a value and checks it against the parameter's bounds. */
MUST_USE Error *param_parse(ParamId id, const char *text, int64_t *out);
