/* date, time, timestamp and timestamptz. */
#include "common/types/calendar.h"
#include "common/types/datetime_text.h"
#include "common/types/forms.h"
#include "common/types/time_zone.h"

#include <stdlib.h>

/* PostgreSQL's binary forms count from 2000. */
enum { DAYS_FROM_1970_TO_2000 = 10957 };

/* Compares eight bytes with a shape such as "00:00:00", in which a 0 stands for any digit. Byte i
 * of `pairs` becomes the number that the digits i and i + 1 make. */
ALWAYS_INLINE bool match_shape(const char *text, const char *shape, uint64_t digit_lanes,
                               uint64_t *pairs) {
    uint64_t word = LOAD(uint64_t, text) ^ LOAD(uint64_t, shape);
    *pairs = word * 10 + (word >> 8);
    return !((word & ~digit_lanes) | ((word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0));
}

ALWAYS_INLINE int pair_at(uint64_t pairs, int byte) {
    return (int)(pairs >> 8 * byte & 0xFF);
}

/* The take_iso functions are short cuts for what programs write. If one declines, for whatever
 * reason, datetime_read starts afresh. */
ALWAYS_INLINE bool take_iso_date(Str *rest, int32_t *out) {
    uint64_t front, back;
    if (rest->length < 10 || !match_shape(rest->data, "0000-00-", 0x00FFFF00FFFFFFFF, &front) ||
        !match_shape(rest->data + 2, "00-00-00", 0xFFFF00FFFF00FFFF, &back))
        return false;
    CivilDate date = {pair_at(front, 0) * 100 + pair_at(front, 2), pair_at(back, 3),
                      pair_at(back, 6)};
    if (!date.year || !civil_is_valid(date)) return false;
    *out = civil_to_days(date);
    *rest = str_skip(*rest, 10);
    return true;
}

ALWAYS_INLINE bool take_iso_time(Str *rest, int64_t *out) {
    uint64_t pairs, fraction = 0;
    if (rest->length < 8 || !match_shape(rest->data, "00:00:00", 0xFFFF00FFFF00FFFF, &pairs))
        return false;
    int hour = pair_at(pairs, 0), minute = pair_at(pairs, 3), second = pair_at(pairs, 6);
    *rest = str_skip(*rest, 8);
    size_t digits = take_byte(rest, '.') ? take_digits(rest, 6, &fraction) : 0;
    *out = (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND +
           (int64_t)(fraction * powers_of_ten[6 - digits]);
    return hour < 24 && minute < 60 && second < 60;
}

ALWAYS_INLINE bool take_iso_timestamp(Str *rest, int64_t *out) {
    int32_t date;
    if (!take_iso_date(rest, &date) || !(take_byte(rest, ' ') || take_byte(rest, 'T')) ||
        !take_iso_time(rest, out))
        return false;
    *out += date * MICROS_PER_DAY;
    return true;
}

static Error *date_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    Str rest = text;
    if (LIKELY(take_iso_date(&rest, out) && !rest.length)) return NULL;
    DateTimeText read;
    TRY(datetime_read(&type_date, text, &read));
    *(int32_t *)out = read.date;
    return NULL;
}

static Error *time_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    Str rest = text;
    if (LIKELY(take_iso_time(&rest, out) && !rest.length)) return NULL;
    DateTimeText read;
    TRY(datetime_read(&type_time, text, &read));
    *(int64_t *)out = read.time;
    return NULL;
}

/* Without a `zone`, one in the text is ignored too, as PostgreSQL does for timestamp. */
static Error *parse_unusual(const Type *type, Str text, const TimeZone *zone, int64_t *out) {
    DateTimeText read;
    TRY(datetime_read(type, text, &read));
    *out = date_to_timestamp(read.date);
    if (!date_is_finite(read.date)) return NULL;
    int64_t time = *out + read.time;
    if (zone && read.has_offset) {
        time -= read.offset_seconds * MICROS_PER_SECOND;
    } else if (zone) {
        time = time_zone_to_instant(read.zone ? read.zone : zone, time);
    }
    return timestamp_check(time, out);
}

static Error *timestamp_parse(Str text, UNUSED const TimeZone *zone, void *out) {
    Str rest = text;
    if (LIKELY(take_iso_timestamp(&rest, out))) {
        take_byte(&rest, 'Z');
        if (LIKELY(!rest.length)) return NULL;
    }
    return parse_unusual(&type_timestamp, text, NULL, out);
}

static Error *timestamptz_parse(Str text, const TimeZone *zone, void *out) {
    Str rest = text;
    int64_t local;
    int32_t offset = 0;
    if (LIKELY(take_iso_timestamp(&rest, &local))) {
        if (!rest.length) return timestamp_check(time_zone_to_instant(zone, local), out);
        if ((take_byte(&rest, 'Z') || take_utc_offset(&rest, &offset)) && !rest.length)
            return timestamp_check(local - offset * MICROS_PER_SECOND, out);
    }
    return parse_unusual(&type_timestamptz, text, zone, out);
}

static void put_field(Buf *out, char separator, unsigned value) {
    char *to = buf_extend(out, 3);
    to[0] = separator;
    to[1] = (char)('0' + value / 10);
    to[2] = (char)('0' + value % 10);
}

static void put_time(Buf *out, int64_t time) {
    unsigned seconds = time / MICROS_PER_SECOND, micros = time % MICROS_PER_SECOND;
    put_digits(out, seconds / 3600, 2);
    put_field(out, ':', seconds / 60 % 60);
    put_field(out, ':', seconds % 60);
    if (!micros) return;
    buf_append_byte(out, '.');
    put_digits(out, micros % 1000 ? micros : micros / 1000, micros % 1000 ? 6 : 3);
}

static void put_moment(Buf *out, const Type *type, int64_t time, int32_t offset) {
    if (!timestamp_is_finite(time)) {
        buf_append_str(out, time < 0 ? STR("-infinity") : STR("infinity"));
        return;
    }
    time += offset * MICROS_PER_SECOND;
    CivilDate date = civil_from_days(timestamp_to_date(time));
    put_digits(out, abs(year_as_counted(date.year)), 4);
    put_field(out, '-', date.month);
    put_field(out, '-', date.day);
    if (type != &type_date) {
        buf_append_byte(out, ' ');
        put_time(out, floor_modulo(time, MICROS_PER_DAY));
    }
    if (type == &type_timestamptz) put_utc_offset(out, offset);
    if (date.year <= 0) buf_append_str(out, STR(" BC"));
}

static void date_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    put_moment(out, &type_date, date_to_timestamp(*(const int32_t *)value), 0);
}

static void time_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    put_time(out, *(const int64_t *)value);
}

static void timestamp_format(const void *value, UNUSED const TimeZone *zone, Buf *out) {
    put_moment(out, &type_timestamp, *(const int64_t *)value, 0);
}

static void timestamptz_format(const void *value, const TimeZone *zone, Buf *out) {
    int64_t instant = *(const int64_t *)value;
    put_moment(out, &type_timestamptz, instant, time_zone_offset(zone, instant));
}

static Error *date_receive(Str bytes, void *out) {
    int64_t days;
    TRY(receive_integer(&type_date, bytes, 4, &days));
    *(int32_t *)out = (int32_t)days;
    return date_is_finite((int32_t)days) ? date_check(days + DAYS_FROM_1970_TO_2000, out) : NULL;
}

static void date_send(const void *value, Buf *out) {
    int32_t date = *(const int32_t *)value;
    send_integer(out, date_is_finite(date) ? date - DAYS_FROM_1970_TO_2000 : date, 4);
}

static Error *time_receive(Str bytes, void *out) {
    TRY(receive_integer(&type_time, bytes, 8, out));
    int64_t time = *(int64_t *)out;
    return time >= 0 && time <= MICROS_PER_DAY ? NULL : error_time_out_of_range("time");
}

static void time_send(const void *value, Buf *out) {
    send_integer(out, *(const int64_t *)value, 8);
}

static Error *timestamp_receive(Str bytes, void *out) {
    TRY(receive_integer(&type_timestamp, bytes, 8, out));
    int64_t time = *(int64_t *)out;
    if (!timestamp_is_finite(time)) return NULL;
    return timestamp_check((Int128)time + DAYS_FROM_1970_TO_2000 * MICROS_PER_DAY, out);
}

static void timestamp_send(const void *value, Buf *out) {
    int64_t time = *(const int64_t *)value;
    if (timestamp_is_finite(time)) time -= DAYS_FROM_1970_TO_2000 * MICROS_PER_DAY;
    send_integer(out, time, 8);
}

const Type type_date = {
    .id = PB__TYPE_ID__DATE,
    .name = "date",
    .oid = 1082,
    .width = 4,
    .parse = date_parse,
    .format = date_format,
    .receive = date_receive,
    .send = date_send,
    .compare = compare_i32,
};

const Type type_time = {
    .id = PB__TYPE_ID__TIME,
    .name = "time without time zone",
    .oid = 1083,
    .width = 8,
    .parse = time_parse,
    .format = time_format,
    .receive = time_receive,
    .send = time_send,
    .compare = compare_i64,
};

const Type type_timestamp = {
    .id = PB__TYPE_ID__TIMESTAMP,
    .name = "timestamp without time zone",
    .oid = 1114,
    .width = 8,
    .parse = timestamp_parse,
    .format = timestamp_format,
    .receive = timestamp_receive,
    .send = timestamp_send,
    .compare = compare_i64,
};

const Type type_timestamptz = {
    .id = PB__TYPE_ID__TIMESTAMPTZ,
    .name = "timestamp with time zone",
    .oid = 1184,
    .width = 8,
    .parse = timestamptz_parse,
    .format = timestamptz_format,
    .receive = timestamp_receive,
    .send = timestamp_send,
    .compare = compare_i64,
};
