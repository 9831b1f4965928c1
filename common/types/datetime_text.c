#include "common/types/datetime_text.h"

#include "common/types/calendar.h"
#include "common/types/forms.h"
#include "common/types/time_zone.h"

#include <stdlib.h>

typedef struct DateNumber {
    int value;
    size_t digits;
} DateNumber;

typedef struct Scan {
    const Type *type;
    Str text, rest;
    DateTimeText *out;
    DateNumber numbers[3];
    size_t number_count;
    int named_month;
    bool has_time, is_bc, is_am, is_pm;
    uint64_t hour, minute, second;
    int64_t micros;
} Scan;

static Error *malformed(const Scan *scan) {
    const char *example = scan->type == &type_date   ? "2024-12-31"
                          : scan->type == &type_time ? "23:59:59"
                                                     : "2024-12-31 23:59:59";
    return error_hint(error_invalid_text(SQLSTATE_INVALID_DATETIME_FORMAT, scan->type, scan->text),
                      "Write it like '%s'.", example);
}

Error *error_field_out_of_range(Str text) {
    text = quotable(text);
    return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW,
                     "date/time field value out of range: \"%.*s\"", STR_ARG(text));
}

static Error *ambiguous(const Scan *scan, const char *why) {
    Str text = quotable(scan->text);
    Error *error = error_new(SQLSTATE_INVALID_DATETIME_FORMAT, "date \"%.*s\" is ambiguous: %s",
                             STR_ARG(text), why);
    return error_hint(error, "Write it as YYYY-MM-DD, or read it with to_date() and a pattern.");
}

bool take_utc_offset(Str *rest, int32_t *seconds) {
    if (peek(*rest, 0) != '+' && peek(*rest, 0) != '-') return false;
    bool negative = take_sign(rest);
    uint64_t hours = 0, minutes = 0, more = 0;
    size_t count = take_digits(rest, 4, &hours);
    if (count > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (take_byte(rest, ':')) {
        if (!take_digits(rest, 2, &minutes)) return false;
        if (take_byte(rest, ':') && !take_digits(rest, 2, &more)) return false;
    }
    int32_t total = (int32_t)(hours * 3600 + minutes * 60 + more);
    *seconds = negative ? -total : total;
    return count && minutes < 60 && more < 60 && total < ZONE_OFFSET_SECONDS_END;
}

void put_utc_offset(Buf *out, int32_t seconds) {
    buf_append_byte(out, seconds < 0 ? '-' : '+');
    seconds = abs(seconds);
    put_digits(out, seconds / 3600, 2);
    buf_append_byte(out, ':');
    put_digits(out, seconds / 60 % 60, 2);
    if (seconds % 60 == 0) return;
    buf_append_byte(out, ':');
    put_digits(out, seconds % 60, 2);
}

static bool has_whole_date(const Scan *scan) {
    return scan->number_count + (scan->named_month != 0) >= 3;
}

static void take_fraction(Scan *scan) {
    if (!is_digit(peek(scan->rest, 1))) return;
    if (!take_byte(&scan->rest, '.') && !take_byte(&scan->rest, ',')) return;
    uint64_t fraction = 0, ignored = 0;
    size_t count = take_digits(&scan->rest, 18, &fraction);
    take_digits(&scan->rest, SIZE_MAX, &ignored);
    fraction *= powers_of_ten[18 - count];
    uint64_t unit = powers_of_ten[12], micros = fraction / unit, beyond = fraction % unit;
    scan->micros = (int64_t)micros + (2 * beyond + (micros & 1) > unit);
}

/* What follows the hour. */
static bool take_clock(Scan *scan, uint64_t hour) {
    if (scan->has_time) return false;
    scan->has_time = true;
    scan->hour = hour;
    if (!take_byte(&scan->rest, ':')) return true;
    if (!take_digits(&scan->rest, 2, &scan->minute)) return false;
    if (take_byte(&scan->rest, ':')) {
        if (!take_digits(&scan->rest, 2, &scan->second)) return false;
        take_fraction(scan);
    }
    return !is_digit(peek(scan->rest, 0));
}

/* HHMM or HHMMSS. */
static bool take_packed_clock(Scan *scan, uint64_t value, size_t digits) {
    if (scan->has_time || (digits != 4 && digits != 6)) return false;
    if (digits == 4) value *= 100;
    scan->has_time = true;
    scan->hour = value / 10000;
    scan->minute = value / 100 % 100;
    scan->second = value % 100;
    take_fraction(scan);
    return true;
}

static bool is_before_meridiem(Str rest) {
    skip_blanks(&rest);
    return word_is_among(take_letters(&rest), "am pm");
}

static bool take_number(Scan *scan) {
    uint64_t value = 0;
    size_t digits = take_digits(&scan->rest, 18, &value);
    char next = peek(scan->rest, 0);
    if (digits <= 2 && (next == ':' || is_before_meridiem(scan->rest)))
        return take_clock(scan, value);
    bool is_first = !scan->number_count && !scan->named_month;
    if (has_whole_date(scan) || (is_first && scan->type == &type_time && next != '-' && digits < 8))
        return take_packed_clock(scan, value, digits);
    if (is_first && (digits == 8 || digits == 14)) {
        int date = (int)(value / powers_of_ten[digits - 8]);
        scan->numbers[scan->number_count++] = (DateNumber){date / 10000, 4};
        scan->numbers[scan->number_count++] = (DateNumber){date / 100 % 100, 2};
        scan->numbers[scan->number_count++] = (DateNumber){date % 100, 2};
        return digits == 8 || take_packed_clock(scan, value % 1000000, 6);
    }
    if (digits > 9) return false;
    scan->numbers[scan->number_count++] = (DateNumber){(int)value, digits};
    Str after = scan->rest;
    if (word_is_among(take_letters(&after), "st nd rd th")) scan->rest = after;
    // Web servers log "03/Nov/2025:14:00:00".
    if (has_whole_date(scan)) take_byte(&scan->rest, ':');
    return true;
}

static Error *take_zone(Scan *scan, Str name) {
    if (scan->out->zone || !(scan->has_time || has_whole_date(scan))) return malformed(scan);
    size_t more = 0;
    for (char c;
         (c = peek(scan->rest, more)) && (is_letter(c) || is_digit(c) || strchr("/_+-:", c));)
        more++;
    name.length += more;
    scan->rest = str_skip(scan->rest, more);
    return time_zone_find_for_value(name, &scan->out->zone);
}

static Error *take_word(Scan *scan) {
    Str word = take_letters(&scan->rest);
    if (word_is_among(word, "t") && is_digit(peek(scan->rest, 0))) return NULL;
    if (word_is_among(word, "at ad") || weekday_by_name(word)) return NULL;
    if (month_by_name(word) && !scan->named_month && !has_whole_date(scan)) {
        scan->named_month = month_by_name(word);
    } else if (word_is_among(word, "bc")) {
        scan->is_bc = true;
    } else if (word_is_among(word, "am")) {
        scan->is_am = true;
    } else if (word_is_among(word, "pm")) {
        scan->is_pm = true;
    } else {
        return take_zone(scan, word);
    }
    return NULL;
}

static bool take_punctuation(Scan *scan) {
    if (take_byte(&scan->rest, ',')) return true;
    bool is_within_date =
        (scan->number_count || scan->named_month) && !has_whole_date(scan) && !scan->has_time;
    if (is_within_date)
        return take_byte(&scan->rest, '-') || take_byte(&scan->rest, '/') ||
               take_byte(&scan->rest, '.');
    if (scan->out->has_offset || !(scan->has_time || has_whole_date(scan))) return false;
    scan->out->has_offset = true;
    return take_utc_offset(&scan->rest, &scan->out->offset_seconds);
}

/* Decides which number is which. */
static Error *arrange_date(const Scan *scan, CivilDate *out) {
    DateNumber first = scan->numbers[0], second = scan->numbers[1], third = scan->numbers[2];
    if (scan->named_month && first.digits > 2) {
        *out = (CivilDate){first.value, scan->named_month, second.value};
    } else if (scan->named_month) {
        int century = second.digits > 2 || scan->is_bc ? 0 : second.value < 70 ? 2000 : 1900;
        *out = (CivilDate){century + second.value, scan->named_month, first.value};
    } else if (first.digits > 2) {
        *out = (CivilDate){first.value, second.value, third.value};
    } else if (third.digits <= 2) {
        return ambiguous(scan, "no number has the four digits of a year");
    } else if (first.value > 12) {
        *out = (CivilDate){third.value, second.value, first.value};
    } else if (second.value > 12 || second.value == first.value) {
        *out = (CivilDate){third.value, first.value, second.value};
    } else {
        return ambiguous(scan, "either the day or the month could come first");
    }
    return NULL;
}

static Error *finish_date(const Scan *scan) {
    if (!has_whole_date(scan)) return malformed(scan);
    CivilDate date = {0};
    TRY(arrange_date(scan, &date));
    if (!date.year) return error_field_out_of_range(scan->text);
    if (scan->is_bc) date.year = 1 - date.year;
    if (!civil_is_valid(date)) return error_field_out_of_range(scan->text);
    return date_check(civil_to_days(date), &scan->out->date);
}

static Error *finish_time(const Scan *scan) {
    uint64_t hour = scan->hour;
    if (scan->is_am || scan->is_pm) {
        if (!scan->has_time || scan->is_am == scan->is_pm) return malformed(scan);
        if (hour > 12) return error_field_out_of_range(scan->text);
        hour = hour % 12 + (scan->is_pm ? 12 : 0);
    }
    int64_t seconds = (int64_t)(hour * 3600 + scan->minute * 60 + scan->second);
    scan->out->time = seconds * MICROS_PER_SECOND + scan->micros;
    // A leap second counts as the first of the next minute.
    if (scan->minute > 59 || scan->second > 60 || scan->out->time > MICROS_PER_DAY)
        return error_field_out_of_range(scan->text);
    return NULL;
}

static bool read_special(Str word, DateTimeText *out) {
    if (word_is_among(word, "infinity +infinity")) out->date = INT32_MAX;
    if (word_is_among(word, "-infinity")) out->date = INT32_MIN;
    out->has_offset = word_is_among(word, "epoch");
    return out->date || out->has_offset;
}

Error *datetime_read(const Type *type, Str text, DateTimeText *out) {
    *out = (DateTimeText){0};
    Scan scan = {.type = type, .text = text, .rest = str_trim(text), .out = out};
    if (type != &type_time && read_special(scan.rest, out)) return NULL;
    if (word_is_among(scan.rest, "now today tomorrow yesterday")) {
        Error *error = error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                 "date/time value \"%.*s\" is not supported", STR_ARG(scan.rest));
        return error_hint(error, "Use now() or current_date.");
    }
    for (; scan.rest.length; skip_blanks(&scan.rest)) {
        char next = scan.rest.data[0];
        if (is_letter(next)) {
            TRY(take_word(&scan));
        } else if (!(is_digit(next) ? take_number(&scan) : take_punctuation(&scan))) {
            return malformed(&scan);
        }
    }
    if (type == &type_time && !scan.has_time) return malformed(&scan);
    if (type != &type_time || scan.number_count || scan.named_month) TRY(finish_date(&scan));
    return finish_time(&scan);
}
