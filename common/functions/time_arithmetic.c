#include "common/functions/kernel.h"
#include "common/types/interval.h"
#include "common/types/time_zone.h"

#include <math.h>

static Error *now(CALL, int64_t *out) {
    *out = call->context->now;
    return NULL;
}
KERNEL0(now, int64_t)

static Error *add_days(int32_t date, int64_t days, int32_t *out) {
    *out = date;
    return date_is_finite(date) ? date_check(date + days, out) : NULL;
}

static Error *infinite_difference(void) {
    return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW, "cannot subtract infinite times");
}

DELEGATE2(date_plus_days, int32_t, int32_t, int32_t, add_days(a, b, out))
DELEGATE2(days_plus_date, int32_t, int32_t, int32_t, add_days(b, a, out))
DELEGATE2(date_minus_days, int32_t, int32_t, int32_t, add_days(a, -(int64_t)b, out))
DELEGATE2(date_minus_date, int32_t, int32_t, int32_t,
          date_is_finite(a) && date_is_finite(b) ? (*out = a - b, NULL) : infinite_difference())

/* Months and days go by the session's clocks for a timestamptz. */
ALWAYS_INLINE Error *shift(const Call *call, int64_t time, Interval by, int64_t *out) {
    if (LIKELY(!by.months && !by.days && timestamp_is_finite(time)))
        return timestamp_check((Int128)time + by.micros, out);
    return timestamp_add_interval(call->result->type == &type_timestamptz ? call->context->zone
                                                                          : time_zone_utc(),
                                  time, by, out);
}

ALWAYS_INLINE Error *shift_back(const Call *call, int64_t time, Interval by, int64_t *out) {
    if (UNLIKELY(by.micros == INT64_MIN || by.days == INT32_MIN || by.months == INT32_MIN))
        return error_time_out_of_range("interval");
    return shift(call, time, (Interval){-by.micros, -by.days, -by.months}, out);
}

DELEGATE2(time_plus, int64_t, Interval, int64_t, shift(call, a, b, out))
DELEGATE2(plus_time, Interval, int64_t, int64_t, shift(call, b, a, out))
DELEGATE2(time_minus, int64_t, Interval, int64_t, shift_back(call, a, b, out))
DELEGATE2(date_plus, int32_t, Interval, int64_t, shift(call, date_to_timestamp(a), b, out))
DELEGATE2(plus_date, Interval, int32_t, int64_t, shift(call, date_to_timestamp(b), a, out))
DELEGATE2(date_minus, int32_t, Interval, int64_t, shift_back(call, date_to_timestamp(a), b, out))
DELEGATE2(date_at, int32_t, int64_t, int64_t, date_plus(call, a, (Interval){.micros = b}, out))
DELEGATE2(at_date, int64_t, int32_t, int64_t, date_at(call, b, a, out))

FORMULA2(clock_plus, int64_t, Interval, int64_t,
         floor_modulo(a + b.micros % MICROS_PER_DAY, MICROS_PER_DAY))
FORMULA2(clock_minus, int64_t, Interval, int64_t,
         floor_modulo(a - b.micros % MICROS_PER_DAY, MICROS_PER_DAY))
DELEGATE2(plus_clock, Interval, int64_t, int64_t, clock_plus(call, b, a, out))
FORMULA2(clock_difference, int64_t, int64_t, Interval, (Interval){.micros = a - b})

static Error *time_difference(CALL, int64_t a, int64_t b, Interval *out) {
    if (!timestamp_is_finite(a) || !timestamp_is_finite(b)) return infinite_difference();
    *out =
        (Interval){.micros = (a - b) % MICROS_PER_DAY, .days = (int32_t)((a - b) / MICROS_PER_DAY)};
    return NULL;
}
KERNEL2(time_difference, int64_t, int64_t, Interval)

DELEGATE2(span_plus, Interval, Interval, Interval, interval_add(a, b, out))
DELEGATE2(span_minus, Interval, Interval, Interval, interval_subtract(a, b, out))
DELEGATE1(span_negate, Interval, Interval, interval_subtract((Interval){0}, a, out))
DELEGATE2(span_times, Interval, double, Interval, interval_multiply(a, b, out))
DELEGATE2(times_span, double, Interval, Interval, interval_multiply(b, a, out))
DELEGATE2(span_over, Interval, double, Interval, interval_divide(a, b, out))

static Error *from_unix(CALL, double seconds, int64_t *out) {
    *out = seconds < 0 ? INT64_MIN : INT64_MAX;
    if (isinf(seconds)) return NULL;
    if (!(fabs(seconds) < 0x1p62)) return error_time_out_of_range("timestamp");
    double whole = floor(seconds);
    return timestamp_check(
        (Int128)whole * MICROS_PER_SECOND + (Int128)rint((seconds - whole) * 1e6), out);
}
KERNEL1(from_unix, double, int64_t)

static Error *convert_in(const Call *call, const TimeZone *zone, int64_t time, int64_t *out) {
    *out = call->result->type == &type_timestamp ? time_zone_to_local(zone, time)
                                                 : time_zone_to_instant(zone, time);
    return timestamp_is_finite(time) ? timestamp_check(*out, out) : NULL;
}

static Error *change_zone(const Call *call, size_t row, ZoneCache *cache, int64_t *out) {
    TRY(zone_cache_find(cache, GET(Str, 0)));
    return convert_in(call, cache->zone, GET(int64_t, 1), out);
}

static Error *timezone_kernel(const Call *call) {
    ZoneCache cache = {0};
    RESULT(int64_t);
    EACH_ROW(call, change_zone(call, row, &cache, &results[row]));
    return NULL;
}

static Error *at_offset(CALL, Interval offset, int64_t time, int64_t *out) {
    if (offset.months || offset.days)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                         "an interval that is a time zone must not have months or days");
    const TimeZone *zone;
    TRY(time_zone_at_offset(offset.micros / MICROS_PER_SECOND, &zone));
    return convert_in(call, zone, time, out);
}
KERNEL2(at_offset, Interval, int64_t, int64_t)

#define TIME_ROWS(type)                                                                            \
    {"+", "(" type ", interval) -> " type, time_plus_kernel, RISES, "Later by so much."},          \
        {"+", "(interval, " type ") -> " type, plus_time_kernel, FUNCTION_RISES_WITH_SECOND},      \
        {"-", "(" type ", interval) -> " type, time_minus_kernel, RISES, "Earlier by so much."}, { \
        "-", "(" type ", " type ") -> interval", time_difference_kernel, RISES,                    \
            "The time between."                                                                    \
    }

const Function time_arithmetic_functions[] = {
    {"now", "() -> timestamptz", now_kernel, FUNCTION_READS_NOW,
     "The time of the statement; in a view, of the epoch."},
    {"proctime", "() -> timestamptz", now_kernel, FUNCTION_READS_NOW,
     "The time at which a row comes in, for a generated column."},
    TIME_ROWS("timestamp"),
    TIME_ROWS("timestamptz"),
    {"+", "(date, integer) -> date", date_plus_days_kernel, RISES_WITH_BOTH,
     "Later by so many days."},
    {"+", "(integer, date) -> date", days_plus_date_kernel, RISES_WITH_BOTH},
    {"-", "(date, integer) -> date", date_minus_days_kernel, RISES, "Earlier by so many days."},
    {"-", "(date, date) -> integer", date_minus_date_kernel, RISES, "The days between."},
    {"+", "(date, interval) -> timestamp", date_plus_kernel, RISES, "So long after midnight."},
    {"+", "(interval, date) -> timestamp", plus_date_kernel, FUNCTION_RISES_WITH_SECOND},
    {"+", "(date, time) -> timestamp", date_at_kernel, RISES_WITH_BOTH},
    {"+", "(time, date) -> timestamp", at_date_kernel, RISES_WITH_BOTH},
    {"-", "(date, interval) -> timestamp", date_minus_kernel, RISES, "So long before midnight."},
    {"+", "(time, interval) -> time", clock_plus_kernel, 0, "Round the clock."},
    {"+", "(interval, time) -> time", plus_clock_kernel},
    {"-", "(time, interval) -> time", clock_minus_kernel, 0, "Round the clock."},
    {"-", "(time, time) -> interval", clock_difference_kernel, RISES, "The time between."},
    {"+", "(interval, interval) -> interval", span_plus_kernel, 0, "Sum."},
    {"-", "(interval, interval) -> interval", span_minus_kernel, 0, "Difference."},
    {"-", "(interval) -> interval", span_negate_kernel, 0, "Negation."},
    {"*", "(interval, double) -> interval", span_times_kernel, 0, "Product."},
    {"*", "(double, interval) -> interval", times_span_kernel},
    {"/", "(interval, double) -> interval", span_over_kernel, 0, "Quotient."},
    {"to_timestamp", "(double) -> timestamptz", from_unix_kernel, RISES,
     "So many seconds after 1970 began."},
    {"timezone", "(varchar, timestamptz) -> timestamp", timezone_kernel, FUNCTION_RISES_WITH_SECOND,
     "`b AT TIME ZONE a`."},
    {"timezone", "(varchar, timestamp) -> timestamptz", timezone_kernel,
     FUNCTION_RISES_WITH_SECOND},
    {"timezone", "(interval, timestamptz) -> timestamp", at_offset_kernel,
     FUNCTION_RISES_WITH_SECOND},
    {"timezone", "(interval, timestamp) -> timestamptz", at_offset_kernel,
     FUNCTION_RISES_WITH_SECOND},
    {0},
};
