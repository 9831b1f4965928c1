#include "common/types/interval.h"

#include "common/types/forms.h"
#include "common/types/time_zone.h"

#include <math.h>

Error *interval_make(Int128 months, Int128 days, Int128 micros, Interval *out) {
    *out = (Interval){(int64_t)micros, (int32_t)days, (int32_t)months};
    bool fits = out->months == months && out->days == days && out->micros == micros;
    return fits ? NULL : error_time_out_of_range("interval");
}

static int32_t clamp_to_i32(Int128 value) {
    return (int32_t)MAX(MIN(value, INT32_MAX), INT32_MIN);
}

Interval interval_from_span(Int128 span) {
    int32_t months = clamp_to_i32(span / (DAYS_PER_MONTH * MICROS_PER_DAY));
    span -= interval_span((Interval){.months = months});
    int32_t days = clamp_to_i32(span / MICROS_PER_DAY);
    return (Interval){(int64_t)(span - (Int128)days * MICROS_PER_DAY), days, months};
}

Error *interval_add(Interval a, Interval b, Interval *out) {
    return interval_make((Int128)a.months + b.months, (Int128)a.days + b.days,
                         (Int128)a.micros + b.micros, out);
}

Error *interval_subtract(Interval a, Interval b, Interval *out) {
    return interval_make((Int128)a.months - b.months, (Int128)a.days - b.days,
                         (Int128)a.micros - b.micros, out);
}

static Error *from_fractions(double months, double days, double micros, Interval *out) {
    if (!(fabs(months) < 0x1p32 && fabs(days) < 0x1p32 && fabs(micros) < 0x1p64))
        return error_time_out_of_range("interval");
    double spilt_days = (months - trunc(months)) * DAYS_PER_MONTH;
    // Keeps 29.999999999999 days from becoming 29 days and almost 24 hours.
    if (fabs(spilt_days - rint(spilt_days)) < 1e-11) spilt_days = rint(spilt_days);
    double day_fraction = days - trunc(days) + spilt_days - trunc(spilt_days);
    double spilt_seconds = rint(day_fraction * 86400 * 1e6) / 1e6;
    double whole_days = trunc(spilt_seconds / 86400);
    spilt_seconds -= whole_days * 86400;
    return interval_make((Int128)months, (Int128)(trunc(days) + trunc(spilt_days) + whole_days),
                         (Int128)rint(micros + spilt_seconds * 1e6), out);
}

Error *interval_multiply(Interval value, double factor, Interval *out) {
    return from_fractions(value.months * factor, value.days * factor, (double)value.micros * factor,
                          out);
}

Error *interval_divide(Interval value, double divisor, Interval *out) {
    if (divisor == 0) return error_division_by_zero();
    return from_fractions(value.months / divisor, value.days / divisor,
                          (double)value.micros / divisor, out);
}

static Error *add_months(int64_t local, int32_t months, int64_t *out) {
    int32_t date = timestamp_to_date(local), first;
    TRY(month_number_start(month_number_of(date) + months, &first));
    CivilDate reached = civil_from_days(first);
    int day = MIN(civil_from_days(date).day, days_in_month(reached.year, reached.month));
    return timestamp_check(local + (Int128)(first + day - 1 - date) * MICROS_PER_DAY, out);
}

Error *timestamp_add_interval(const TimeZone *zone, int64_t time, Interval interval, int64_t *out) {
    *out = time;
    if (!timestamp_is_finite(time)) return NULL;
    int64_t local;
    if (interval.months) {
        TRY(add_months(time_zone_to_local(zone, time), interval.months, &local));
        time = time_zone_to_instant(zone, local);
    }
    if (interval.days) {
        Int128 shift = (Int128)interval.days * MICROS_PER_DAY;
        TRY(timestamp_check(time_zone_to_local(zone, time) + shift, &local));
        time = time_zone_to_instant(zone, local);
    }
    return timestamp_check((Int128)time + interval.micros, out);
}

static Error *parse(Str text, UNUSED const TimeZone *zone, void *out) {
    return interval_parse(text, out);
}

/* Behind a negative part, a positive one shows its sign. `previous` is 0 before the first. */
static void put_sign(Buf *out, int64_t value, int64_t *previous) {
    if (*previous) buf_append_byte(out, ' ');
    if (value < 0 || *previous < 0) buf_append_byte(out, value < 0 ? '-' : '+');
    *previous = value;
}

static void put_part(Buf *out, int64_t value, Str unit, int64_t *previous) {
    if (!value) return;
    put_sign(out, value, previous);
    put_digits(out, magnitude_of(value), 1);
    buf_append_str(out, unit);
    if (value != 1) buf_append_byte(out, 's');
}

static void format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    Interval interval = *(const Interval *)value;
    int64_t previous = 0;
    put_part(out, interval.months / 12, STR(" year"), &previous);
    put_part(out, interval.months % 12, STR(" mon"), &previous);
    put_part(out, interval.days, STR(" day"), &previous);
    if (previous && !interval.micros) return;

    put_sign(out, interval.micros, &previous);
    uint64_t micros = magnitude_of(interval.micros), seconds = micros / MICROS_PER_SECOND;
    put_digits(out, seconds / 3600, 2);
    buf_append_byte(out, ':');
    put_digits(out, seconds / 60 % 60, 2);
    buf_append_byte(out, ':');
    put_digits(out, seconds % 60, 2);
    if (micros % MICROS_PER_SECOND == 0) return;
    buf_append_byte(out, '.');
    put_digits(out, micros % MICROS_PER_SECOND, 6);
    while (out->data[out->length - 1] == '0') out->length--;
}

static Error *receive(Str bytes, void *out) {
    if (bytes.length != sizeof(Interval)) return error_invalid_binary(&type_interval);
    *(Interval *)out = (Interval){(int64_t)be64toh(LOAD(uint64_t, bytes.data)),
                                  (int32_t)be32toh(LOAD(uint32_t, bytes.data + 8)),
                                  (int32_t)be32toh(LOAD(uint32_t, bytes.data + 12))};
    return NULL;
}

static void send(const void *value, Buf *out) {
    const Interval *interval = value;
    send_integer(out, interval->micros, 8);
    send_integer(out, interval->days, 4);
    send_integer(out, interval->months, 4);
}

static int compare(const void *a, const void *b) {
    Int128 left = interval_span(*(const Interval *)a), right = interval_span(*(const Interval *)b);
    return COMPARE(left, right);
}

static void key_encode(const void *value, uint8_t *out) {
    wide_key_encode(interval_span(*(const Interval *)value), out);
}

static void key_decode(const uint8_t *key, void *out) {
    *(Interval *)out = interval_from_span(wide_key_decode(key));
}

const Type type_interval = {
    .id = PB__TYPE_ID__INTERVAL,
    .name = "interval",
    .oid = 1186,
    .width = sizeof(Interval),
    .representation = REPRESENT_FIXED,
    .parse = parse,
    .format = format,
    .receive = receive,
    .send = send,
    .compare = compare,
    .key_encode = key_encode,
    .key_decode = key_decode,
};
