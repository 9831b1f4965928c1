/* Intervals: months, days and microseconds, kept apart because their lengths vary. Where they must
 * be weighed against each other, a month is 30 days and a day 24 hours. */
#pragma once

#include "common/types/calendar.h"

enum { DAYS_PER_MONTH = 30 };

/* Takes PostgreSQL's forms: "1 day 02:03:04", "1.5 hours ago", "5s", "1-2", "P1DT2H". */
MUST_USE Error *interval_parse(Str text, Interval *out);
/* For INTERVAL '4' SECOND. `unit` is "year", "month", "day", "hour", "minute" or "second": the last
 * unit of a range, or else "minute to second", which reads "1:30" as 90 seconds. A bare number
 * counts that unit, and what is finer is dropped, except for fractions of a second. */
MUST_USE Error *interval_parse_in_unit(Str text, const char *unit, Interval *out);

/* Fails unless each part fits. */
MUST_USE Error *interval_make(Int128 months, Int128 days, Int128 micros, Interval *out);

/* The length in microseconds, by which intervals compare. */
static inline Int128 interval_span(Interval value) {
    return ((Int128)value.months * DAYS_PER_MONTH + value.days) * MICROS_PER_DAY + value.micros;
}

/* The interval of that length with as many months, and then days, as possible. */
Interval interval_from_span(Int128 span);

MUST_USE Error *interval_add(Interval a, Interval b, Interval *out);
MUST_USE Error *interval_subtract(Interval a, Interval b, Interval *out);
/* Fractions of months spill into days, and those of days into time. */
MUST_USE Error *interval_multiply(Interval value, double factor, Interval *out);
MUST_USE Error *interval_divide(Interval value, double divisor, Interval *out);

/* Adds the months, keeping within the month reached, then the days, then the time. Months and days
 * go by the clocks of `zone`, which is UTC for a timestamp without one. */
MUST_USE Error *timestamp_add_interval(const TimeZone *zone, int64_t time, Interval interval,
                                       int64_t *out);
