/* Reads intervals. */
#include "common/types/forms.h"
#include "common/types/interval.h"

typedef enum Unit {
    MICROSECOND,
    MILLISECOND,
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    WEEK,
    MONTH,
    QUARTER,
    YEAR,
    DECADE,
    CENTURY,
    MILLENNIUM,
    UNIT_COUNT,
} Unit;

static const struct {
    const char *names;
    Interval length;
} units[UNIT_COUNT] = {
    {"microsecond microseconds us usec usecs usecond useconds", {.micros = 1}},
    {"millisecond milliseconds ms msec msecs msecond mseconds", {.micros = 1000}},
    {"second seconds s sec secs", {.micros = MICROS_PER_SECOND}},
    {"minute minutes m min mins", {.micros = MICROS_PER_MINUTE}},
    {"hour hours h hr hrs", {.micros = MICROS_PER_HOUR}},
    {"day days d", {.days = 1}},
    {"week weeks w", {.days = 7}},
    {"month months mon mons", {.months = 1}},
    {"quarter quarters qtr", {.months = 3}},
    {"year years y yr yrs", {.months = 12}},
    {"decade decades dec decs", {.months = 120}},
    {"century centuries c cent", {.months = 1200}},
    {"millennium millennia millenniums mil mils", {.months = 12000}},
};

/* Fractions count in 10^-18. */
#define FRACTION_ONE INT64_C(1000000000000000000)

typedef struct Quantity {
    int sign;
    uint64_t whole, fraction;
    bool has_point;
} Quantity;

typedef struct Scan {
    Str rest;
    Unit bare_unit;
    bool clock_starts_at_minutes;
    Int128 months, days, micros;
    unsigned units_seen;
} Scan;

static Unit unit_by_name(Str word) {
    Unit unit = 0;
    while (unit < UNIT_COUNT && !word_is_among(word, units[unit].names)) unit++;
    return unit;
}

static bool take_unsigned(Str *rest, Quantity *out) {
    uint64_t ignored = 0;
    size_t count = take_digits(rest, 19, &out->whole);
    if (take_digits(rest, SIZE_MAX, &ignored)) out->whole = UINT64_MAX;
    out->has_point = take_byte(rest, '.');
    if (!out->has_point) return count;
    size_t fraction_count = take_digits(rest, 18, &out->fraction);
    out->fraction *= powers_of_ten[18 - fraction_count];
    take_digits(rest, SIZE_MAX, &ignored);
    return count + fraction_count;
}

static bool take_quantity(Str *rest, Quantity *out) {
    *out = (Quantity){.sign = take_sign(rest) ? -1 : 1};
    skip_blanks(rest);
    return take_unsigned(rest, out);
}

static Int128 round_half_even(Int128 fractions) {
    Int128 whole = fractions / FRACTION_ONE;
    return whole + (2 * (fractions % FRACTION_ONE) + (whole & 1) > FRACTION_ONE);
}

/* Fails if the unit has been given before. */
static bool add(Scan *scan, Quantity quantity, Unit unit) {
    if (unit == UNIT_COUNT || scan->units_seen & BIT(unit)) return false;
    scan->units_seen |= BIT(unit);
    Interval length = units[unit].length;
    Int128 whole = quantity.whole, fraction = quantity.fraction;
    Int128 months = whole * length.months, days = whole * length.days;
    Int128 micros = whole * length.micros;
    if (unit > MONTH) {
        months += round_half_even(fraction * length.months);
    } else if (unit >= DAY) {
        fraction *= unit == MONTH ? DAYS_PER_MONTH : length.days;
        days += fraction / FRACTION_ONE;
        micros += round_half_even(fraction % FRACTION_ONE * MICROS_PER_DAY);
    } else {
        micros += round_half_even(fraction * length.micros);
    }
    scan->months += quantity.sign * months;
    scan->days += quantity.sign * days;
    scan->micros += quantity.sign * micros;
    return true;
}

/* What follows the first colon of H:M, H:M:S.F or M:S.F. */
static bool take_clock(Scan *scan, Quantity first) {
    Quantity second = {first.sign}, third = {first.sign};
    take_unsigned(&scan->rest, &second);
    if (first.has_point || second.whole > 59) return false;
    if (take_byte(&scan->rest, ':')) {
        if (second.has_point || !take_unsigned(&scan->rest, &third) || third.whole > 60)
            return false;
    } else if (second.has_point || scan->clock_starts_at_minutes) {
        return add(scan, first, MINUTE) && add(scan, second, SECOND);
    }
    return add(scan, first, HOUR) && add(scan, second, MINUTE) && add(scan, third, SECOND);
}

static bool take_part(Scan *scan) {
    Quantity quantity;
    if (!take_quantity(&scan->rest, &quantity)) return false;
    if (take_byte(&scan->rest, ':')) return take_clock(scan, quantity);
    if (take_byte(&scan->rest, '-')) {
        Quantity months = {quantity.sign};
        return take_digits(&scan->rest, 2, &months.whole) && months.whole < 12 &&
               !quantity.has_point && add(scan, quantity, YEAR) && add(scan, months, MONTH);
    }
    skip_blanks(&scan->rest);
    Str after = scan->rest, word = take_letters(&after);
    if (!scan->rest.length || word_is_among(word, "ago"))
        return add(scan, quantity, scan->bare_unit);
    scan->rest = after;
    if (word.length) return add(scan, quantity, unit_by_name(word));
    // A bare number counts days if the time of day follows.
    Quantity next;
    return take_quantity(&after, &next) && (peek(after, 0) == ':' || scan->bare_unit == HOUR) &&
           add(scan, quantity, DAY);
}

static bool take_parts(Scan *scan) {
    take_byte(&scan->rest, '@');
    for (skip_blanks(&scan->rest); scan->rest.length; skip_blanks(&scan->rest)) {
        if (word_is_among(scan->rest, "ago")) {
            scan->months = -scan->months;
            scan->days = -scan->days;
            scan->micros = -scan->micros;
            break;
        }
        if (!take_part(scan)) return false;
        take_byte(&scan->rest, ',');
    }
    return scan->units_seen;
}

/* The date or the time of ISO 8601: "1Y2M3D" or "0001-02-03", "4H5M6S" or "04:05:06". */
static bool take_iso_half(Scan *scan, const char *letters, const Unit *order, char separator) {
    for (size_t place = 0; scan->rest.length && peek(scan->rest, 0) != 'T'; place++) {
        Quantity quantity;
        if (!take_quantity(&scan->rest, &quantity)) return false;
        char next = peek(scan->rest, 0);
        const char *letter = next ? strchr(letters, next) : NULL;
        if (letter || next == separator) scan->rest = str_skip(scan->rest, 1);
        if (!letter && place > 2) return false;
        Unit unit = order[letter ? (size_t)(letter - letters) : place];
        // RisingWave cuts these off at microseconds, though it rounds the other forms.
        if (unit == SECOND) quantity.fraction -= quantity.fraction % powers_of_ten[12];
        if (!add(scan, quantity, unit)) return false;
    }
    return true;
}

static bool take_iso(Scan *scan) {
    if (!take_iso_half(scan, "YMDW", (Unit[]){YEAR, MONTH, DAY, WEEK}, '-')) return false;
    take_byte(&scan->rest, 'T');
    return take_iso_half(scan, "HMS", (Unit[]){HOUR, MINUTE, SECOND}, ':') && !scan->rest.length &&
           scan->units_seen;
}

static Error *read_interval(Scan scan, Str text, Interval *out) {
    scan.rest = str_trim(text);
    if (take_byte(&scan.rest, 'P') ? take_iso(&scan) : take_parts(&scan))
        return interval_make(scan.months, scan.days, scan.micros, out);
    return error_hint(error_invalid_text(SQLSTATE_INVALID_DATETIME_FORMAT, &type_interval, text),
                      "Write it like '1 day 2 hours' or '02:30:00'.");
}

Error *interval_parse(Str text, Interval *out) {
    return read_interval((Scan){.bare_unit = SECOND}, text, out);
}

Error *interval_parse_in_unit(Str text, const char *unit, Interval *out) {
    bool from_minutes = strcmp(unit, "minute to second") == 0;
    Unit last = from_minutes ? SECOND : unit_by_name(str_of(unit));
    if (last == UNIT_COUNT)
        return error_new(SQLSTATE_SYNTAX_ERROR, "\"%s\" is not a unit of intervals", unit);
    TRY(read_interval((Scan){.bare_unit = last, .clock_starts_at_minutes = from_minutes}, text,
                      out));
    Interval length = units[last].length;
    if (length.months) {
        *out = (Interval){.months = out->months - out->months % length.months};
    } else if (length.days) {
        out->micros = 0;
    } else if (last > SECOND) {
        out->micros -= out->micros % length.micros;
    }
    return NULL;
}
