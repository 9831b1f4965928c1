/* to_char for times and intervals. */
#include "common/functions/kernel.h"
#include "common/functions/time_pattern.h"
#include "common/types/calendar.h"
#include "common/types/forms.h"
#include "common/types/time_zone.h"

#include <ctype.h>
#include <stdlib.h>

/* Of an interval, the parts may be negative, and the clock may exceed a day. */
typedef struct Moment {
    int32_t days, offset_seconds;
    CivilDate date;
    int64_t clock;
    bool is_interval, has_zone;
} Moment;

static int64_t year_digits(const Moment *at, int year, unsigned width) {
    if (!at->is_interval) year = abs(year_as_counted(year));
    return width < 4 ? year % (int64_t)powers_of_ten[width] : year;
}

ALWAYS_INLINE int64_t number_of(const Token *token, const Moment *at) {
    switch (token->part) {
    case PART_YEAR:
        return year_digits(at, at->date.year, token->width);
    case PART_ISO_YEAR:
        return year_digits(at, iso_week_of(at->days).year, token->width);
    case PART_QUARTER:
        return (at->date.month + 2) / 3;
    case PART_MONTH:
        return at->date.month;
    case PART_DAY:
        return at->date.day;
    case PART_HOUR:
        return at->clock / MICROS_PER_HOUR;
    case PART_HOUR12:
        return at->clock / MICROS_PER_HOUR % 12 ?: 12;
    case PART_MINUTE:
        return at->clock / MICROS_PER_MINUTE % 60;
    case PART_SECOND:
        return at->clock / MICROS_PER_SECOND % 60;
    case PART_SECOND_OF_DAY:
        return at->clock / MICROS_PER_SECOND;
    case PART_FRACTION:
        return at->clock % MICROS_PER_SECOND / (int64_t)powers_of_ten[6 - token->width];
    case PART_CENTURY:
        return era_number(at->date.year, 100);
    case PART_WEEK:
        return (day_of_year(at->days) + 6) / 7;
    case PART_WEEK_OF_MONTH:
        return (at->date.day + 6) / 7;
    case PART_ISO_WEEK:
        return iso_week_of(at->days).week;
    case PART_DAY_OF_YEAR:
        return day_of_year(at->days);
    case PART_ISO_DAY_OF_YEAR:
        return at->days - iso_year_start(iso_week_of(at->days).year) + 1;
    case PART_WEEKDAY:
        return iso_weekday(at->days) % 7 + 1;
    case PART_ISO_WEEKDAY:
        return iso_weekday(at->days);
    case PART_JULIAN_DAY:
        return at->days - DATE_MIN;
    case PART_OFFSET_MINUTES:
        return abs(at->offset_seconds) / 60 % 60;
    default:
        UNREACHABLE();
    }
}

/* A minus counts toward the width. PostgreSQL makes room for it by these tests. */
static bool has_room_for_minus(Part part, const Moment *at, int64_t value) {
    if (part == PART_YEAR || part == PART_ISO_YEAR) return at->is_interval && at->date.year < 0;
    if (part == PART_HOUR12) return at->clock <= -MICROS_PER_HOUR;
    return value < 0 && part != PART_DAY && part != PART_FRACTION;
}

static void put_ordinal(const Token *token, uint64_t value, Buf *out) {
    size_t ending = value % 10 > 3 || value % 100 / 10 == 1 ? 0 : value % 10;
    buf_append(out, &(token->ordinal == 'T' ? "THSTNDRD" : "thstndrd")[2 * ending], 2);
}

static void put_number(const Token *token, const Moment *at, Buf *out) {
    int64_t value = number_of(token, at);
    unsigned width = token->width + has_room_for_minus(token->part, at, value) - (value < 0);
    put_signed(out, value, token->is_padded || token->part == PART_FRACTION ? width : 1);
    if (token->ordinal) put_ordinal(token, magnitude_of(value), out);
}

static const char *word_of(const Token *token, const Moment *at) {
    static const char *const meridiems[2][2] = {{"AM", "PM"}, {"A.M.", "P.M."}};
    static const char *const eras[2][2] = {{"AD", "BC"}, {"A.D.", "B.C."}};
    switch (token->part) {
    case PART_MONTH_NAME:
        return month_names[at->date.month - 1];
    case PART_ROMAN_MONTH:
        return roman_months[at->date.month - 1];
    case PART_WEEKDAY_NAME:
        return weekday_names[iso_weekday(at->days) - 1];
    case PART_MERIDIEM:
        return meridiems[token->width > 2][at->clock % MICROS_PER_DAY >= 12 * MICROS_PER_HOUR];
    default:
        return eras[token->width > 2][at->date.year <= 0];
    }
}

/* In the letter case of the keyword. */
static void put_word(const Token *token, const char *word, Buf *out) {
    size_t length = strnlen(word, token->width);
    for (size_t i = 0; i < (token->is_padded ? token->width : length); i++) {
        bool is_lower = islower(token->spelt.data[0]) || (i && islower(token->spelt.data[1]));
        buf_append_byte(out, (char)(i >= length ? ' '
                                    : is_lower  ? tolower(word[i])
                                                : toupper(word[i])));
    }
}

static void put_zone(const Token *token, const Moment *at, Buf *out) {
    if (token->part == PART_ZONE && !at->offset_seconds) {
        if (at->has_zone) buf_append_str(out, *token->spelt.data == 'T' ? STR("UTC") : STR("utc"));
        return;
    }
    int minutes = abs(at->offset_seconds) / 60;
    buf_append_byte(out, at->offset_seconds < 0 ? '-' : '+');
    put_digits(out, minutes / 60, token->is_padded || token->part != PART_OFFSET ? 2 : 1);
    if (token->part == PART_OFFSET_HOURS || minutes % 60 == 0) return;
    buf_append_byte(out, ':');
    put_digits(out, minutes % 60, 2);
}

static void put_year_with_comma(const Token *token, const Moment *at, Buf *out) {
    int year = abs(year_as_counted(at->date.year));
    put_digits(out, year / 1000, 1);
    buf_append_byte(out, ',');
    put_digits(out, year % 1000, token->width);
    if (token->ordinal) put_ordinal(token, year, out);
}

/* Neighbouring rows of a stream mostly fall on one day or minute, and then share one string. */
typedef struct Formatter {
    Pattern pattern;
    int64_t from, until, offset; // the local times that `last` stands for
    Str last;
    Buf scratch;
} Formatter;

static void formatter_fini(Formatter *formatter) {
    pattern_fini(&formatter->pattern);
    buf_fini(&formatter->scratch);
}
DEFINE_AUTO_VALUE(Formatter, formatter_fini)

ALWAYS_INLINE const Pattern *use_pattern(Formatter *formatter, const Str *text) {
    if (UNLIKELY(formatter->pattern.text != text)) {
        pattern_compile(&formatter->pattern, text);
        formatter->until = formatter->from;
    }
    return &formatter->pattern;
}

static Error *format_moment(const Call *call, Formatter *formatter, const Moment *at, Str *text) {
    Buf *out = &formatter->scratch;
    out->length = 0;
    VEC_EACH (token, &formatter->pattern.tokens) {
        if (token->part == PART_TEXT) {
            buf_append_byte(out, *token->spelt.data);
        } else if (token->part < PART_YEAR_WITH_COMMA) {
            put_number(token, at, out);
        } else if (token->part == PART_YEAR_WITH_COMMA) {
            put_year_with_comma(token, at, out);
        } else if (token->part <= PART_ZONE) {
            put_zone(token, at, out);
        } else {
            put_word(token, word_of(token, at), out);
        }
    }
    return call_copy(call, buf_str(out), text);
}

/* The span of time within which the pattern's text cannot change. */
static int64_t resolution_of(uint32_t parts) {
    if (parts & BIT(PART_FRACTION)) return 1;
    if (parts & (BIT(PART_SECOND) | BIT(PART_SECOND_OF_DAY))) return MICROS_PER_SECOND;
    if (parts & (BIT(PART_HOUR) | BIT(PART_HOUR12) | BIT(PART_MINUTE) | BIT(PART_MERIDIEM)))
        return MICROS_PER_MINUTE;
    return MICROS_PER_DAY;
}

ALWAYS_INLINE Error *format_time(const Call *call, size_t row, Formatter *formatter, Str *out) {
    const Pattern *pattern = use_pattern(formatter, call_get(call, 1, row));
    int64_t time = GET(int64_t, 0);
    if (!timestamp_is_finite(time) || !pattern->text->length) {
        column_set_null(call->result, row);
        return NULL;
    }
    bool has_zone = call->arguments[0]->type == &type_timestamptz;
    int64_t local = has_zone ? time_zone_to_local(call->context->zone, time) : time;
    if (local < formatter->from || local >= formatter->until || local - time != formatter->offset) {
        int32_t days = timestamp_to_date(local);
        Moment at = {days, (int32_t)((local - time) / MICROS_PER_SECOND), civil_from_days(days),
                     floor_modulo(local, MICROS_PER_DAY), .has_zone = has_zone};
        TRY(format_moment(call, formatter, &at, &formatter->last));
        int64_t resolution = resolution_of(pattern->parts);
        formatter->from = local - at.clock % resolution;
        formatter->until = formatter->from + resolution;
        formatter->offset = local - time;
    }
    *out = formatter->last;
    return NULL;
}

static Error *format_interval(const Call *call, size_t row, Formatter *formatter, Str *out) {
    const Pattern *pattern = use_pattern(formatter, call_get(call, 1, row));
    if (pattern->parts & ~(BIT(PART_CENTURY) - 1) & ~BIT(PART_MERIDIEM))
        return error_hint(error_new(SQLSTATE_INVALID_DATETIME_FORMAT,
                                    "invalid format specification for an interval value"),
                          "Intervals are not tied to specific calendar dates.");
    Interval span = GET(Interval, 0);
    Moment at = {.date = {span.months / 12, span.months % 12, span.days},
                 .clock = span.micros,
                 .is_interval = true};
    if (pattern->parts & BIT(PART_ISO_YEAR)) { // that of the date with the same numbers
        TRY(month_number_start((int64_t)span.months - 1970 * 12 - 1, &at.days));
        if (abs(span.days / 366) > YEAR_MAX / 4) return error_time_out_of_range("interval");
        at.days += span.days - 1;
    }
    if (!pattern->text->length) column_set_null(call->result, row);
    return format_moment(call, formatter, &at, out);
}

STATEFUL(format_time, Formatter, formatter_fini, Str)
STATEFUL(format_interval, Formatter, formatter_fini, Str)

const Function time_format_functions[] = {
    {"to_char", "(timestamp, varchar) -> varchar", format_time_kernel, 0,
     "By one of PostgreSQL's patterns, such as `YYYY-MM-DD HH24:MI`."},
    {"to_char", "(timestamptz, varchar) -> varchar", format_time_kernel},
    {"to_char", "(interval, varchar) -> varchar", format_interval_kernel},
    {0},
};
