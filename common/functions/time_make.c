/* Times and intervals made from their parts, and intervals rearranged. */
#include "common/functions/kernel.h"
#include "common/types/interval.h"
#include "common/types/time_zone.h"

#include <math.h>

/* A negative year is one before Christ. */
static Error *make_date(CALL, int32_t year, int32_t month, int32_t day, int32_t *out) {
    CivilDate date = {year + (year < 0), month, day};
    *out = 0;
    if (year && civil_is_valid(date)) return date_check(civil_to_days(date), out);
    return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW,
                     "date field value out of range: %d-%02d-%02d", year, month, day);
}
KERNEL3(make_date, int32_t, int32_t, int32_t, int32_t)

static Error *make_time(CALL, int32_t hour, int32_t minute, double second, int64_t *out) {
    *out = 0;
    if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60) {
        *out = hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE + llrint(second * 1e6);
        if (*out <= MICROS_PER_DAY) return NULL;
    }
    return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW,
                     "time field value out of range: %d:%02d:%02g", hour, minute, second);
}
KERNEL3(make_time, int32_t, int32_t, double, int64_t)

static Error *make_timestamp(const Call *call, size_t row, int64_t *out) {
    int32_t date;
    int64_t time;
    TRY(make_date(call, GET(int32_t, 0), GET(int32_t, 1), GET(int32_t, 2), &date));
    TRY(make_time(call, GET(int32_t, 3), GET(int32_t, 4), GET(double, 5), &time));
    const TimeZone *zone =
        call->result->type == &type_timestamp ? time_zone_utc() : call->context->zone;
    if (call->argument_count > 6) TRY(time_zone_find_for_value(GET(Str, 6), &zone));
    return timestamp_check(time_zone_to_instant(zone, date_to_timestamp(date) + time), out);
}
ROW_KERNEL(make_timestamp, int64_t)

static Error *make_interval(const Call *call, size_t row, Interval *out) {
    enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, SECONDS };
    Int128 parts[SECONDS] = {0};
    for (size_t i = 0; i < MIN(call->argument_count, SECONDS); i++) parts[i] = GET(int32_t, i);
    double micros = call->argument_count > SECONDS ? rint(GET(double, SECONDS) * 1e6) : 0;
    if (!(fabs(micros) < 0x1p64)) return error_time_out_of_range("interval");
    return interval_make(
        parts[YEARS] * 12 + parts[MONTHS], parts[WEEKS] * 7 + parts[DAYS],
        parts[HOURS] * MICROS_PER_HOUR + parts[MINUTES] * MICROS_PER_MINUTE + (Int128)micros, out);
}
ROW_KERNEL(make_interval, Interval)

/* Carries between a larger and a smaller unit until both have the sign of the whole. */
static Error *justify_hours(CALL, Interval value, Interval *out) {
    Int128 span = interval_span((Interval){value.micros, value.days, 0});
    return interval_make(value.months, span / MICROS_PER_DAY, span % MICROS_PER_DAY, out);
}
KERNEL1(justify_hours, Interval, Interval)

static Error *justify_days(CALL, Interval value, Interval *out) {
    int64_t days = (int64_t)value.months * DAYS_PER_MONTH + value.days;
    return interval_make(days / DAYS_PER_MONTH, days % DAYS_PER_MONTH, value.micros, out);
}
KERNEL1(justify_days, Interval, Interval)

FORMULA1(justify_interval, Interval, Interval, interval_from_span(interval_span(a)))

/* Subtracts field by field. Days are borrowed from the month of the earlier time. */
static Error *age_of_local(CALL, int64_t a, int64_t b, Interval *out) {
    int64_t later, earlier;
    TRY(timestamp_check(MAX(a, b), &later));
    TRY(timestamp_check(MIN(a, b), &earlier));
    CivilDate to = civil_from_days(timestamp_to_date(later));
    CivilDate from = civil_from_days(timestamp_to_date(earlier));
    int64_t micros = floor_modulo(later, MICROS_PER_DAY) - floor_modulo(earlier, MICROS_PER_DAY);
    int days = to.day - from.day - (micros < 0);
    int months = (to.year - from.year) * 12 + to.month - from.month - (days < 0);
    if (days < 0) days += days_in_month(from.year, from.month);
    int sign = a < b ? -1 : 1;
    *out = (Interval){sign * floor_modulo(micros, MICROS_PER_DAY), sign * days, sign * months};
    return NULL;
}
KERNEL2(age_of_local, int64_t, int64_t, Interval)

static int64_t local(const Call *call, int64_t instant) {
    return time_zone_to_local(call->context->zone, instant);
}

static int64_t last_midnight(const Call *call) {
    return date_to_timestamp(timestamp_to_date(local(call, call->context->now)));
}

DELEGATE2(age_of_instant, int64_t, int64_t, Interval,
          age_of_local(call, local(call, a), local(call, b), out))
DELEGATE1(age_today_of_local, int64_t, Interval, age_of_local(call, last_midnight(call), a, out))
DELEGATE1(age_today_of_instant, int64_t, Interval, age_today_of_local(call, local(call, a), out))

FORMULA1(is_finite_date, int32_t, bool, date_is_finite(a))
FORMULA1(is_finite_time, int64_t, bool, timestamp_is_finite(a))

#define THREE "integer, integer, integer"
#define TIME_PARTS THREE ", integer, integer, double"

const Function time_make_functions[] = {
    {"make_date", "(" THREE ") -> date", make_date_kernel, 0,
     "From year, month and day; a negative year is BC."},
    {"make_time", "(integer, integer, double) -> time", make_time_kernel, 0,
     "From hour, minute and second."},
    {"make_timestamp", "(" TIME_PARTS ") -> timestamp", make_timestamp_kernel, 0, "From all six."},
    {"make_timestamptz", "(" TIME_PARTS ") -> timestamptz", make_timestamp_kernel, 0,
     "The same, in the session's zone or a named one."},
    {"make_timestamptz", "(" TIME_PARTS ", varchar) -> timestamptz", make_timestamp_kernel},
    {"make_interval", "() -> interval", make_interval_kernel, 0,
     "From years, months, weeks, days, hours, minutes and seconds."},
    {"make_interval", "(integer) -> interval", make_interval_kernel},
    {"make_interval", "(integer, integer) -> interval", make_interval_kernel},
    {"make_interval", "(" THREE ") -> interval", make_interval_kernel},
    {"make_interval", "(" THREE ", integer) -> interval", make_interval_kernel},
    {"make_interval", "(" THREE ", integer, integer) -> interval", make_interval_kernel},
    {"make_interval", "(" THREE ", " THREE ") -> interval", make_interval_kernel},
    {"make_interval", "(" THREE ", " THREE ", double) -> interval", make_interval_kernel},
    {"justify_hours", "(interval) -> interval", justify_hours_kernel, 0, "With 24 hours as a day."},
    {"justify_days", "(interval) -> interval", justify_days_kernel, 0, "With 30 days as a month."},
    {"justify_interval", "(interval) -> interval", justify_interval_kernel, 0, "Both."},
    {"age", "(timestamp, timestamp) -> interval", age_of_local_kernel, 0,
     "The first less the second, in years, months and days."},
    {"age", "(timestamptz, timestamptz) -> interval", age_of_instant_kernel},
    {"age", "(timestamp) -> interval", age_today_of_local_kernel, FUNCTION_READS_NOW,
     "The same, from today's midnight."},
    {"age", "(timestamptz) -> interval", age_today_of_instant_kernel, FUNCTION_READS_NOW},
    {"isfinite", "(date) -> boolean", is_finite_date_kernel, 0, "Whether it is not infinite."},
    {"isfinite", "(timestamp) -> boolean", is_finite_time_kernel},
    {"isfinite", "(timestamptz) -> boolean", is_finite_time_kernel},
    {0},
};
