/* to_timestamp and to_date. As in PostgreSQL, any separator matches any other, and text or pattern
 * may be left over. */
#include "common/functions/kernel.h"
#include "common/functions/time_pattern.h"
#include "common/types/calendar.h"
#include "common/types/datetime_text.h"
#include "common/types/forms.h"
#include "common/types/time_zone.h"

#include <stdlib.h>

typedef struct Scan {
    Str text, rest;
    int values[PART_COUNT];
    uint32_t seen;
    bool is_west, has_short_year;
} Scan;

static bool has(const Scan *scan, Part part) {
    return scan->seen & BIT(part);
}

static int value_or(const Scan *scan, Part part, int otherwise) {
    return has(scan, part) ? scan->values[part] : otherwise;
}

static bool is_separator(char byte) {
    return byte > 0 && !is_letter(byte) && !is_digit(byte);
}

/* A number that another follows at once has exactly its width; any other takes all digits. */
static bool take_number(Scan *scan, const Token *token, bool is_packed, int *out) {
    bool negative = !is_packed && take_sign(&scan->rest);
    uint64_t value = 0;
    size_t digits = take_digits(&scan->rest, is_packed ? token->width : 9, &value);
    if (!digits || (is_packed ? digits < token->width : is_digit(peek(scan->rest, 0))))
        return false;
    if (token->part == PART_FRACTION) {
        if (digits > token->width) return false;
        value *= powers_of_ten[6 - digits];
    }
    if (token->part == PART_YEAR) scan->has_short_year = token->width <= 2;
    if ((token->part == PART_YEAR || token->part == PART_ISO_YEAR) && token->width < 4 &&
        digits < 4)
        value += value < 70 ? 2000 : value < 100 ? 1900 : value < 520 ? 2000 : 1000; // near 2020
    *out = negative ? -(int)value : (int)value;
    return true;
}

/* The longest of the words, each cut to `width`, that comes next. They count from 1. */
static bool take_word(Scan *scan, const char *const *words, int count, size_t width, int *out) {
    size_t longest = 0;
    for (int i = 0; i < count; i++) {
        Str word = {words[i], strnlen(words[i], width)};
        Str start = {scan->rest.data, MIN(word.length, scan->rest.length)};
        if (word.length <= longest || !str_equal_ignoring_case(start, word)) continue;
        longest = word.length;
        *out = i + 1;
    }
    scan->rest = str_skip(scan->rest, longest);
    return longest;
}

static bool take_year_with_comma(Scan *scan, int *out) {
    uint64_t year = 0;
    bool is_valid = take_digits(&scan->rest, 3, &year) && take_byte(&scan->rest, ',') &&
                    take_digits(&scan->rest, 3, &year) == 3;
    *out = (int)year;
    return is_valid;
}

static bool take_value(Scan *scan, const Token *token, bool is_packed, int *out) {
    static const char *const meridiems[2][2] = {{"AM", "PM"}, {"A.M.", "P.M."}};
    static const char *const eras[2][2] = {{"AD", "BC"}, {"A.D.", "B.C."}};
    switch (token->part) {
    case PART_MONTH_NAME:
        return take_word(scan, month_names, 12, token->width, out);
    case PART_ROMAN_MONTH:
        return take_word(scan, roman_months, 12, token->width, out);
    case PART_WEEKDAY_NAME:
        return take_word(scan, weekday_names, 7, token->width, out);
    case PART_MERIDIEM:
        return take_word(scan, meridiems[token->width > 2], 2, token->width, out);
    case PART_ERA:
        return take_word(scan, eras[token->width > 2], 2, token->width, out);
    case PART_YEAR_WITH_COMMA:
        return take_year_with_comma(scan, out);
    case PART_OFFSET:
        return take_utc_offset(&scan->rest, out);
    case PART_OFFSET_HOURS:
        scan->is_west = take_sign(&scan->rest);
        return take_number(scan, token, is_packed, out);
    default:
        return take_number(scan, token, is_packed, out);
    }
}

static Error *take_field(Scan *scan, const Token *token, const Token *next) {
    if (token->part == PART_ZONE)
        return error_hint(
            error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "the pattern \"TZ\" cannot be read"),
            "Use TZH:TZM or OF, or cast the text to timestamptz.");
    Str at = scan->rest;
    bool is_packed = next && next->part != PART_TEXT && next->part < PART_OFFSET_HOURS &&
                     token->is_padded && !token->ordinal;
    int value = 0;
    if (!take_value(scan, token, is_packed, &value)) {
        at = quotable(at);
        return error_new(SQLSTATE_INVALID_DATETIME_FORMAT, "invalid value \"%.*s\" for \"%.*s\"",
                         STR_ARG(at), STR_ARG(token->spelt));
    }
    if (token->ordinal) scan->rest = str_skip(scan->rest, MIN(scan->rest.length, 2));
    Part part = token->part;
    if (part == PART_MONTH_NAME || part == PART_ROMAN_MONTH) part = PART_MONTH;
    if (part == PART_YEAR_WITH_COMMA) part = PART_YEAR;
    if (value_or(scan, part, value) != value)
        return error_new(SQLSTATE_INVALID_DATETIME_FORMAT, "conflicting values for \"%.*s\"",
                         STR_ARG(token->spelt));
    scan->seen |= BIT(part);
    scan->values[part] = value;
    return NULL;
}

static void skip_text(Scan *scan, const Token *token, const Token *next) {
    char byte = peek(scan->rest, 0);
    bool is_sign = (byte == '-' || byte == '+') && next &&
                   (next->part == PART_OFFSET_HOURS || next->part == PART_OFFSET);
    if (byte && !is_sign && (is_separator(byte) || !is_separator(*token->spelt.data)))
        scan->rest = str_skip(scan->rest, 1);
}

static Error *out_of_range(const Scan *scan) {
    return error_field_out_of_range(scan->text);
}

static int full_year(const Scan *scan, Part part) {
    int64_t year = value_or(scan, part, 0), century = scan->values[PART_CENTURY];
    if (century > 0 && !has(scan, part)) year = century * 100 - 99;
    if (century > 0 && scan->has_short_year) year = (century - 1) * 100 + (year % 100 ?: 100);
    if (scan->values[PART_ERA] == 2) year = -year;
    return (int)MAX(MIN(year + (year < 0), YEAR_MAX), -YEAR_MAX);
}

static Error *iso_date(const Scan *scan, int32_t *out) {
    if (has(scan, PART_YEAR) || has(scan, PART_MONTH) || has(scan, PART_DAY))
        return error_hint(
            error_new(SQLSTATE_INVALID_DATETIME_FORMAT, "invalid combination of date conventions"),
            "Do not mix Gregorian and ISO week dates in a pattern.");
    int64_t week = value_or(scan, PART_ISO_WEEK, 1), weekday = value_or(scan, PART_ISO_WEEKDAY, 1);
    int64_t day = value_or(scan, PART_ISO_DAY_OF_YEAR, 1) + (week - 1) * 7 + weekday - 1;
    if (day < 1 || day > 371 || weekday < 1 || weekday > 7) return out_of_range(scan);
    return date_check(iso_year_start(full_year(scan, PART_ISO_YEAR)) + day - 1, out);
}

static Error *scanned_date(const Scan *scan, int32_t *out) {
    if (has(scan, PART_JULIAN_DAY))
        return date_check((int64_t)DATE_MIN + scan->values[PART_JULIAN_DAY], out);
    if (scan->seen & (BIT(PART_ISO_YEAR) | BIT(PART_ISO_WEEK) | BIT(PART_ISO_DAY_OF_YEAR)))
        return iso_date(scan, out);
    int week_of_month = value_or(scan, PART_WEEK_OF_MONTH, 1), week = value_or(scan, PART_WEEK, 1);
    if (abs(week_of_month) > 5 || abs(week) > 53) return out_of_range(scan);
    CivilDate date = {full_year(scan, PART_YEAR), value_or(scan, PART_MONTH, 1),
                      value_or(scan, PART_DAY, week_of_month * 7 - 6)};
    if (!civil_is_valid(date)) return out_of_range(scan);
    int day = has(scan, PART_MONTH) ? 1 : value_or(scan, PART_DAY_OF_YEAR, week * 7 - 6);
    if (day < 1 || day > 337 + days_in_month(date.year, 2)) return out_of_range(scan);
    return date_check(civil_to_days(date) + day - 1, out);
}

static Error *scanned_clock(const Scan *scan, int64_t *out) {
    int64_t hour = value_or(scan, PART_HOUR12, scan->values[PART_HOUR]);
    if (has(scan, PART_HOUR12) || has(scan, PART_MERIDIEM)) {
        if (hour < 1 || hour > 12)
            return error_hint(error_new(SQLSTATE_INVALID_DATETIME_FORMAT,
                                        "hour \"%d\" is invalid for the 12-hour clock", (int)hour),
                              "Use HH24 for the 24-hour clock.");
        hour = hour % 12 + (scan->values[PART_MERIDIEM] == 2 ? 12 : 0);
    }
    int64_t minute = scan->values[PART_MINUTE], second = scan->values[PART_SECOND];
    int64_t seconds = hour * 3600 + minute * 60 + second + scan->values[PART_SECOND_OF_DAY];
    if (hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 59 || seconds < 0 ||
        seconds >= 86400 || scan->values[PART_FRACTION] < 0)
        return out_of_range(scan);
    *out = seconds * MICROS_PER_SECOND + scan->values[PART_FRACTION];
    return NULL;
}

static Error *scan_local(const Call *call, size_t row, Pattern *pattern, Scan *scan, int64_t *out) {
    if (pattern->text != call_get(call, 1, row)) pattern_compile(pattern, call_get(call, 1, row));
    *scan = (Scan){GET(Str, 0), GET(Str, 0)};
    VEC_EACH (token, &pattern->tokens) {
        const Token *next = token == &vec_last(&pattern->tokens) ? NULL : token + 1;
        if (token->part == PART_TEXT) {
            skip_text(scan, token, next);
            continue;
        }
        skip_blanks(&scan->rest);
        if (!scan->rest.length) break;
        TRY(take_field(scan, token, next));
        skip_blanks(&scan->rest);
    }
    int32_t date = 0;
    TRY(scanned_date(scan, &date));
    TRY(scanned_clock(scan, out));
    *out += date_to_timestamp(date);
    return NULL;
}

static Error *to_date(const Call *call, size_t row, Pattern *pattern, int32_t *out) {
    Scan scan;
    int64_t local = 0;
    TRY(scan_local(call, row, pattern, &scan, &local));
    *out = timestamp_to_date(local);
    return NULL;
}
STATEFUL(to_date, Pattern, pattern_fini, int32_t)

static Error *to_timestamp(const Call *call, size_t row, Pattern *pattern, int64_t *out) {
    Scan scan;
    int64_t local = 0;
    TRY(scan_local(call, row, pattern, &scan, &local));
    if (!has(&scan, PART_OFFSET) && !has(&scan, PART_OFFSET_HOURS))
        return timestamp_check(time_zone_to_instant(call->context->zone, local), out);
    int64_t hours = scan.values[PART_OFFSET_HOURS], minutes = scan.values[PART_OFFSET_MINUTES];
    int64_t seconds = hours * 3600 + minutes * 60;
    if (hours < 0 || minutes < 0 || minutes > 59 || seconds >= ZONE_OFFSET_SECONDS_END)
        return out_of_range(&scan);
    seconds = value_or(&scan, PART_OFFSET, (int)(scan.is_west ? -seconds : seconds));
    return timestamp_check(local - seconds * MICROS_PER_SECOND, out);
}
STATEFUL(to_timestamp, Pattern, pattern_fini, int64_t)

const Function time_scan_functions[] = {
    {"to_date", "(varchar, varchar) -> date", to_date_kernel, 0, "Read by a pattern of `to_char`."},
    {"to_timestamp", "(varchar, varchar) -> timestamptz", to_timestamp_kernel, 0,
     "Read by a pattern of `to_char`."},
    {0},
};
