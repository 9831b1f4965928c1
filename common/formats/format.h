/* How records are spelt: what ENCODE and its options say. */
#pragma once

#include "common/base.h"

typedef enum Encoding { ENCODING_JSON, ENCODING_CSV } Encoding;

/* What a JSON number means in a timestamp column, or a string without a zone. */
typedef enum TimeMode {
    TIME_MODE_GUESS_UNIT, // by its size: seconds, milli-, micro- or nanoseconds since 1970
    TIME_MODE_MILLI,
    TIME_MODE_MICRO,
    TIME_MODE_UTC_STRING, // only strings are taken, and in UTC unless they name a zone
} TimeMode;

typedef struct Format {
    Encoding encoding;
    TimeMode time_mode; // JSON
    char delimiter;     // CSV
    bool has_header;    // CSV
} Format;
