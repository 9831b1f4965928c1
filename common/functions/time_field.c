/* extract, date_part and date_trunc. */
#include "common/functions/kernel.h"
#include "common/types/forms.h"
#include "common/types/interval.h"
#include "common/types/numeric.h"
#include "common/types/time_zone.h"

/* Up to FIELD_MILLENNIUM they are units, finest first. */
typedef enum Field {
    FIELD_MICROSECOND,
    FIELD_MILLISECOND,
    FIELD_SECOND,
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_WEEK,
    FIELD_MONTH,
    FIELD_QUARTER,
    FIELD_YEAR,
    FIELD_DECADE,
    FIELD_CENTURY,
    FIELD_MILLENNIUM,
    FIELD_DOW,
    FIELD_ISODOW,
    FIELD_DOY,
    FIELD_ISOYEAR,
    FIELD_JULIAN,
    FIELD_EPOCH,
    FIELD_TIMEZONE,
    FIELD_TIMEZONE_HOUR,
    FIELD_TIMEZONE_MINUTE,
    FIELD_COUNT,
} Field;

/* As in RisingWave, no single letters: "m" could be minutes or months. */
static const char *const spellings[FIELD_COUNT] = {
    "microsecond microseconds us usec usecs",
    "millisecond milliseconds ms msec msecs",
    "second seconds sec secs",
    "minute minutes min mins",
    "hour hours hr hrs",
    "day days",
    "week weeks",
    "month months mon mons",
    "quarter qtr",
    "year years yr yrs",
    "decade decades",
    "century centuries",
    "millennium millennia",
    "dow",
    "isodow",
    "doy",
    "isoyear",
    "julian",
    "epoch",
    "timezone",
    "timezone_hour",
    "timezone_minute",
};

static const int64_t unit_micros[] = {
    1, 1000, MICROS_PER_SECOND, MICROS_PER_MINUTE, MICROS_PER_HOUR, MICROS_PER_DAY};
static const int unit_months[] = {[FIELD_MONTH] = 1, 3, 12, 120, 1200, 12000};

/* The field is looked up again only when its name changes. */
typedef struct FieldCache {
    const Str *name;
    Field field;
    ZoneCache zones;
} FieldCache;

ALWAYS_INLINE Error *find_field(const Call *call, size_t row, FieldCache *cache) {
    const Str *name = call_get(call, 0, row);
    if (LIKELY(cache->name == name)) return NULL;
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (!word_is_among(*name, spellings[field])) continue;
        cache->name = name;
        cache->field = field;
        return NULL;
    }
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "unit \"%.*s\" not recognized",
                     STR_ARG(quotable(*name)));
}

static Error *unsupported(const Call *call, Field field) {
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "unit \"%.*s\" not supported for type %s",
                     (int)strcspn(spellings[field], " "), spellings[field],
                     call->arguments[1]->type->name);
}

/* For the fields up to FIELD_HOUR. */
ALWAYS_INLINE Numeric clock_field(Field field, int64_t micros) {
    if (field == FIELD_HOUR) return numeric_from_int64(micros / MICROS_PER_HOUR);
    if (field == FIELD_MINUTE) return numeric_from_int64(micros / MICROS_PER_MINUTE % 60);
    return numeric_make(micros % MICROS_PER_MINUTE, 3 * field);
}

static int64_t calendar_field(Field field, int32_t days) {
    CivilDate date = civil_from_days(days);
    switch (field) {
    case FIELD_DAY:
        return date.day;
    case FIELD_WEEK:
        return iso_week_of(days).week;
    case FIELD_MONTH:
        return date.month;
    case FIELD_QUARTER:
        return (date.month + 2) / 3;
    case FIELD_YEAR:
        return year_as_counted(date.year);
    case FIELD_DECADE:
        return floor_divide(date.year, 10);
    case FIELD_CENTURY:
        return era_number(date.year, 100);
    case FIELD_MILLENNIUM:
        return era_number(date.year, 1000);
    case FIELD_DOW:
        return iso_weekday(days) % 7;
    case FIELD_ISODOW:
        return iso_weekday(days);
    case FIELD_DOY:
        return day_of_year(days);
    case FIELD_ISOYEAR:
        return year_as_counted(iso_week_of(days).year);
    default:
        UNREACHABLE();
    }
}

static Error *extract_from_interval(const Call *call, Field field, Interval span, Numeric *out) {
    if (field <= FIELD_HOUR) {
        *out = clock_field(field, span.micros);
    } else if (field == FIELD_EPOCH) { // here a year has 365.25 days
        *out = numeric_make(
            interval_span(span) + (Int128)(span.months / 12) * 126 * MICROS_PER_HOUR, 6);
    } else if (field == FIELD_DAY || field == FIELD_MONTH || field == FIELD_QUARTER) {
        *out = numeric_from_int64(field == FIELD_DAY     ? span.days
                                  : field == FIELD_MONTH ? span.months % 12
                                                         : span.months % 12 / 3 + 1);
    } else if (field >= FIELD_YEAR && field <= FIELD_MILLENNIUM) {
        *out = numeric_from_int64(span.months / unit_months[field]);
    } else {
        return unsupported(call, field);
    }
    return NULL;
}

/* The fields that grow without bound are infinite too, and the others NULL. */
static void extract_from_infinity(const Call *call, size_t row, Field field, int64_t time,
                                  Numeric *out) {
    *out = numeric_infinity(COMPARE(time, 0));
    bool grows = (field >= FIELD_YEAR && field <= FIELD_MILLENNIUM) ||
                 (field >= FIELD_ISOYEAR && field <= FIELD_EPOCH);
    if (!grows) column_set_null(call->result, row);
}

static bool has_field(const Type *type, Field field) {
    if (field >= FIELD_TIMEZONE) return type == &type_timestamptz;
    if (field == FIELD_EPOCH) return true;
    return type != (field <= FIELD_HOUR ? &type_date : &type_time);
}

ALWAYS_INLINE Error *extract(const Call *call, size_t row, FieldCache *cache, Numeric *out) {
    TRY(find_field(call, row, cache));
    Field field = cache->field;
    const Type *type = call->arguments[1]->type;
    if (type == &type_interval) return extract_from_interval(call, field, GET(Interval, 1), out);
    if (!has_field(type, field)) return unsupported(call, field);
    int64_t time = type == &type_date ? date_to_timestamp(GET(int32_t, 1)) : GET(int64_t, 1);
    int64_t local =
        type == &type_timestamptz ? time_zone_to_local(call->context->zone, time) : time;
    if (!timestamp_is_finite(time)) {
        extract_from_infinity(call, row, field, time, out);
    } else if (field <= FIELD_HOUR) {
        *out = clock_field(field, type == &type_time ? time : floor_modulo(local, MICROS_PER_DAY));
    } else if (field == FIELD_EPOCH) {
        *out = type == &type_date ? numeric_from_int64(time / MICROS_PER_SECOND)
                                  : numeric_make(time, 6);
    } else if (field == FIELD_JULIAN) {
        Numeric seconds = numeric_make(local - DATE_MIN * MICROS_PER_DAY, 6);
        if (type == &type_date) seconds = numeric_trim(seconds);
        return numeric_divide(seconds, numeric_from_int64(86400), out);
    } else if (field >= FIELD_TIMEZONE) {
        int64_t offset = local - time;
        *out = field == FIELD_TIMEZONE
                   ? numeric_from_int64(offset / MICROS_PER_SECOND)
                   : clock_field(field == FIELD_TIMEZONE_HOUR ? FIELD_HOUR : FIELD_MINUTE, offset);
    } else {
        *out = numeric_from_int64(calendar_field(field, timestamp_to_date(local)));
    }
    return NULL;
}

static Error *extract_kernel(const Call *call) {
    FieldCache cache = {0};
    RESULT(Numeric);
    EACH_ROW(call, extract(call, row, &cache, &results[row]));
    return NULL;
}

static Error *date_part(const Call *call, size_t row, FieldCache *cache, double *out) {
    Numeric exact;
    TRY(extract(call, row, cache, &exact));
    *out = numeric_to_double(exact);
    return NULL;
}

static Error *date_part_kernel(const Call *call) {
    FieldCache cache = {0};
    RESULT(double);
    EACH_ROW(call, date_part(call, row, &cache, &results[row]));
    return NULL;
}

static Error *truncate_local(Field unit, int64_t time, int64_t *out) {
    if (unit <= FIELD_DAY)
        return timestamp_check(time - floor_modulo(time, unit_micros[unit]), out);
    int32_t days = timestamp_to_date(time);
    if (unit == FIELD_WEEK)
        return timestamp_check((days - iso_weekday(days) + 1) * MICROS_PER_DAY, out);
    // Decades start with a year that ends in 0, and centuries with one that ends in 1.
    int64_t month = month_number_of(days),
            since_origin = month + 12 * (unit >= FIELD_CENTURY ? 1969 : 1970);
    TRY(month_number_start(month - floor_modulo(since_origin, unit_months[unit]), &days));
    *out = date_to_timestamp(days);
    return NULL;
}

static Error *truncate_time(const Call *call, size_t row, FieldCache *cache, int64_t *out) {
    TRY(find_field(call, row, cache));
    if (cache->field > FIELD_MILLENNIUM) return unsupported(call, cache->field);
    int64_t time = *out = GET(int64_t, 1);
    if (!timestamp_is_finite(time)) return NULL;
    if (call->result->type == &type_timestamp) return truncate_local(cache->field, time, out);

    if (call->argument_count > 2) TRY(zone_cache_find(&cache->zones, GET(Str, 2)));
    const TimeZone *zone = call->argument_count > 2 ? cache->zones.zone : call->context->zone;
    int64_t local = time_zone_to_local(zone, time), start;
    TRY(truncate_local(cache->field, local, &start));
    // Within a day the offset is kept, which tells apart the two runs of an hour that repeats.
    *out = cache->field < FIELD_DAY ? time - (local - start) : time_zone_to_instant(zone, start);
    return NULL;
}

static Error *truncate_time_kernel(const Call *call) {
    FieldCache cache = {0};
    RESULT(int64_t);
    EACH_ROW(call, truncate_time(call, row, &cache, &results[row]));
    return NULL;
}

static Error *truncate_interval(const Call *call, size_t row, FieldCache *cache, Interval *out) {
    TRY(find_field(call, row, cache));
    Field unit = cache->field;
    if (unit > FIELD_MILLENNIUM || unit == FIELD_WEEK) return unsupported(call, unit);
    *out = GET(Interval, 1);
    if (unit > FIELD_DAY) {
        *out = (Interval){.months = out->months - out->months % unit_months[unit]};
    } else {
        out->micros -= unit == FIELD_DAY ? out->micros : out->micros % unit_micros[unit];
    }
    return NULL;
}

static Error *truncate_interval_kernel(const Call *call) {
    FieldCache cache = {0};
    RESULT(Interval);
    EACH_ROW(call, truncate_interval(call, row, &cache, &results[row]));
    return NULL;
}

#define PART_ROWS(type)                                                                            \
    {"extract", "(varchar, " type ") -> numeric", extract_kernel, 0, "`extract(field FROM b)`."},  \
    {                                                                                              \
        "date_part", "(varchar, " type ") -> double", date_part_kernel, 0, "The same as a double." \
    }

const Function time_field_functions[] = {
    PART_ROWS("date"),
    PART_ROWS("time"),
    PART_ROWS("timestamp"),
    PART_ROWS("timestamptz"),
    PART_ROWS("interval"),
    {"date_trunc", "(varchar, timestamp) -> timestamp", truncate_time_kernel,
     FUNCTION_RISES_WITH_SECOND,
     "The start of the unit, by the clocks of the session or of a named zone."},
    {"date_trunc", "(varchar, timestamptz) -> timestamptz", truncate_time_kernel,
     FUNCTION_RISES_WITH_SECOND},
    {"date_trunc", "(varchar, timestamptz, varchar) -> timestamptz", truncate_time_kernel,
     FUNCTION_RISES_WITH_SECOND},
    {"date_trunc", "(varchar, interval) -> interval", truncate_interval_kernel},
    {0},
};
