/* to_char for times. A pattern is compiled into tokens once, and again only when it changes. */
#include "common/functions/kernel.h"
#include "common/types/calendar.h"
#include "common/types/forms.h"
#include "common/types/time_zone.h"

#include <ctype.h>

typedef enum Part {
    PART_TEXT,
    PART_YEAR,
    PART_ISO_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_WEEK,
    PART_ISO_WEEK,
    PART_DAY_OF_YEAR,
    PART_DAY,
    PART_WEEKDAY,
    PART_ISO_WEEKDAY,
    PART_HOUR,
    PART_HOUR12,
    PART_MINUTE,
    PART_SECOND,
    PART_SECOND_OF_DAY,
    PART_FRACTION,
    PART_OFFSET_MINUTES,
    PART_OFFSET_HOURS,
    PART_OFFSET,
    PART_MONTH_NAME,
    PART_WEEKDAY_NAME,
    PART_MERIDIEM,
    PART_ERA,
    PART_UNSUPPORTED,
} Part;

typedef struct Keyword {
    const char *text;
    Part part;
    unsigned width;
} Keyword;

/* Where one starts with another, the longer comes first. */
static const Keyword keywords[] = {
    {"YYYY", PART_YEAR, 4},
    {"YYY", PART_YEAR, 3},
    {"YY", PART_YEAR, 2},
    {"Y,YYY", PART_UNSUPPORTED},
    {"Y", PART_YEAR, 1},
    {"IYYY", PART_ISO_YEAR, 4},
    {"IYY", PART_ISO_YEAR, 3},
    {"IY", PART_ISO_YEAR, 2},
    {"IW", PART_ISO_WEEK, 2},
    {"IDDD", PART_UNSUPPORTED},
    {"ID", PART_ISO_WEEKDAY, 1},
    {"I", PART_ISO_YEAR, 1},
    {"Q", PART_QUARTER, 1},
    {"MONTH", PART_MONTH_NAME, 9},
    {"MON", PART_MONTH_NAME, 3},
    {"MM", PART_MONTH, 2},
    {"WW", PART_WEEK, 2},
    {"DAY", PART_WEEKDAY_NAME, 9},
    {"DY", PART_WEEKDAY_NAME, 3},
    {"DDD", PART_DAY_OF_YEAR, 3},
    {"DD", PART_DAY, 2},
    {"D", PART_WEEKDAY, 1},
    {"HH24", PART_HOUR, 2},
    {"HH12", PART_HOUR12, 2},
    {"HH", PART_HOUR12, 2},
    {"MI", PART_MINUTE, 2},
    {"SSSSS", PART_SECOND_OF_DAY, 1},
    {"SSSS", PART_SECOND_OF_DAY, 1},
    {"SS", PART_SECOND, 2},
    {"MS", PART_FRACTION, 3},
    {"US", PART_FRACTION, 6},
    {"FF1", PART_FRACTION, 1},
    {"FF2", PART_FRACTION, 2},
    {"FF3", PART_FRACTION, 3},
    {"FF4", PART_FRACTION, 4},
    {"FF5", PART_FRACTION, 5},
    {"FF6", PART_FRACTION, 6},
    {"TZH", PART_OFFSET_HOURS, 2},
    {"TZM", PART_OFFSET_MINUTES, 2},
    {"OF", PART_OFFSET},
    {"AM", PART_MERIDIEM, 2},
    {"PM", PART_MERIDIEM, 2},
    {"AD", PART_ERA, 2},
    {"BC", PART_ERA, 2},
    {"TZ", PART_UNSUPPORTED},
    {"CC", PART_UNSUPPORTED},
    {"RM", PART_UNSUPPORTED},
    {"TH", PART_UNSUPPORTED},
    {"TM", PART_UNSUPPORTED},
    {"A.M.", PART_UNSUPPORTED},
    {"P.M.", PART_UNSUPPORTED},
    {"W", PART_UNSUPPORTED},
    {"J", PART_UNSUPPORTED},
};

typedef struct Token {
    Part part;
    unsigned width;
    bool is_padded;
    Str spelt;
} Token;

typedef struct Pattern {
    const Str *text;
    VEC(Token) tokens;
} Pattern;

static Token take_token(Str *rest) {
    Token token = {.is_padded = true};
    if (rest->length > 2 && str_equal_ignoring_case((Str){rest->data, 2}, STR("FM"))) {
        token.is_padded = false;
        *rest = str_skip(*rest, 2);
    }
    token.spelt = (Str){rest->data, 1};
    for (size_t i = 0; i < COUNT_OF(keywords) && !token.part; i++) {
        Str start = {rest->data, MIN(strlen(keywords[i].text), rest->length)};
        if (str_equal_ignoring_case(start, str_of(keywords[i].text)))
            token = (Token){keywords[i].part, keywords[i].width, token.is_padded, start};
    }
    *rest = str_skip(*rest, token.spelt.length);
    return token;
}

static Error *compile(Pattern *pattern, const Str *text) {
    pattern->text = NULL;
    pattern->tokens.count = 0;
    bool is_quoted = false;
    for (Str rest = *text; rest.length;) {
        if (take_byte(&rest, '"')) {
            is_quoted = !is_quoted;
            continue;
        }
        bool is_escaped =
            *rest.data == '\\' && rest.length > 1 && (is_quoted || rest.data[1] == '"');
        Token token = {.spelt = {rest.data + is_escaped, 1}};
        if (is_quoted || is_escaped) {
            rest = str_skip(rest, 1 + is_escaped);
        } else {
            token = take_token(&rest);
        }
        if (token.part == PART_UNSUPPORTED)
            return error_hint(error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                        "the pattern \"%.*s\" is not supported",
                                        STR_ARG(token.spelt)),
                              "Put text that stands for itself in double quotes.");
        vec_push(&pattern->tokens, token);
    }
    pattern->text = text;
    return NULL;
}

typedef struct Moment {
    int32_t days, offset_seconds;
    CivilDate date;
    int64_t clock;
} Moment;

static uint64_t year_digits(int year, unsigned width) {
    uint64_t counted = magnitude_of(year_as_counted(year));
    return width < 4 ? counted % powers_of_ten[width] : counted;
}

ALWAYS_INLINE uint64_t number_of(const Token *token, const Moment *at) {
    switch (token->part) {
    case PART_YEAR:
        return year_digits(at->date.year, token->width);
    case PART_ISO_YEAR:
        return year_digits(iso_week_of(at->days).year, token->width);
    case PART_QUARTER:
        return (at->date.month + 2) / 3;
    case PART_MONTH:
        return at->date.month;
    case PART_WEEK:
        return (day_of_year(at->days) + 6) / 7;
    case PART_ISO_WEEK:
        return iso_week_of(at->days).week;
    case PART_DAY_OF_YEAR:
        return day_of_year(at->days);
    case PART_DAY:
        return at->date.day;
    case PART_WEEKDAY:
        return iso_weekday(at->days) % 7 + 1;
    case PART_ISO_WEEKDAY:
        return iso_weekday(at->days);
    case PART_HOUR:
        return at->clock / MICROS_PER_HOUR;
    case PART_HOUR12:
        return (at->clock / MICROS_PER_HOUR + 11) % 12 + 1;
    case PART_MINUTE:
        return at->clock / MICROS_PER_MINUTE % 60;
    case PART_SECOND:
        return at->clock / MICROS_PER_SECOND % 60;
    case PART_SECOND_OF_DAY:
        return at->clock / MICROS_PER_SECOND;
    case PART_FRACTION:
        return at->clock % MICROS_PER_SECOND / powers_of_ten[6 - token->width];
    case PART_OFFSET_MINUTES:
        return magnitude_of(at->offset_seconds) / 60 % 60;
    default:
        UNREACHABLE();
    }
}

/* In the letter case of the keyword. */
static void put_name(const Token *token, const Moment *at, Buf *out) {
    const char *name = token->part == PART_MONTH_NAME     ? month_names[at->date.month - 1]
                       : token->part == PART_WEEKDAY_NAME ? weekday_names[iso_weekday(at->days) - 1]
                       : token->part == PART_MERIDIEM
                           ? (at->clock < 12 * MICROS_PER_HOUR ? "AM" : "PM")
                           : (at->date.year > 0 ? "AD" : "BC");
    size_t start = out->length;
    buf_printf(out, "%-*.*s", token->is_padded ? (int)token->width : 0, (int)token->width, name);
    for (size_t i = start; i < out->length; i++)
        out->data[i] =
            (char)(isupper((unsigned char)token->spelt.data[i > start]) ? toupper(out->data[i])
                                                                        : tolower(out->data[i]));
}

static void put_offset(const Token *token, int32_t seconds, Buf *out) {
    uint64_t minutes = magnitude_of(seconds) / 60;
    buf_append_byte(out, seconds < 0 ? '-' : '+');
    put_digits(out, minutes / 60, 2);
    if (token->part == PART_OFFSET && minutes % 60) buf_printf(out, ":%02d", (int)(minutes % 60));
}

static void put_moment(const Pattern *pattern, const Moment *at, Buf *out) {
    VEC_EACH (token, &pattern->tokens) {
        if (token->part == PART_TEXT) {
            buf_append_byte(out, *token->spelt.data);
        } else if (token->part <= PART_OFFSET_MINUTES) {
            put_digits(out, number_of(token, at),
                       token->is_padded || token->part == PART_FRACTION ? token->width : 1);
        } else if (token->part <= PART_OFFSET) {
            put_offset(token, at->offset_seconds, out);
        } else {
            put_name(token, at, out);
        }
    }
}

/* The span of time within which the pattern's text cannot change. */
static int64_t resolution_of(const Pattern *pattern) {
    int64_t micros = MICROS_PER_DAY;
    VEC_EACH (token, &pattern->tokens) {
        Part part = token->part;
        if (part == PART_FRACTION) return 1;
        if (part == PART_SECOND || part == PART_SECOND_OF_DAY) micros = MICROS_PER_SECOND;
        if (part == PART_HOUR || part == PART_HOUR12 || part == PART_MINUTE ||
            part == PART_MERIDIEM)
            micros = MIN(micros, MICROS_PER_MINUTE);
    }
    return micros;
}

/* Neighbouring rows of a stream mostly fall on one day or minute, and then share one string. */
typedef struct Formatter {
    Pattern pattern;
    int64_t resolution, from, until, offset; // the local times that `last` stands for
    Str last;
    Buf scratch;
} Formatter;

static Error *format_time(const Call *call, size_t row, Formatter *formatter, Str *out) {
    if (UNLIKELY(formatter->pattern.text != call_get(call, 1, row))) {
        TRY(compile(&formatter->pattern, call_get(call, 1, row)));
        formatter->resolution = resolution_of(&formatter->pattern);
        formatter->until = formatter->from;
    }
    int64_t time = GET(int64_t, 0), local = time;
    if (!timestamp_is_finite(time)) {
        column_set_null(call->result, row);
        return NULL;
    }
    if (call->arguments[0]->type == &type_timestamptz)
        local = time_zone_to_local(call->context->zone, time);
    if (local < formatter->from || local >= formatter->until || local - time != formatter->offset) {
        int32_t days = timestamp_to_date(local);
        Moment at = {days, (int32_t)((local - time) / MICROS_PER_SECOND), civil_from_days(days),
                     floor_modulo(local, MICROS_PER_DAY)};
        formatter->scratch.length = 0;
        put_moment(&formatter->pattern, &at, &formatter->scratch);
        TRY(call_copy(call, buf_str(&formatter->scratch), &formatter->last));
        formatter->from = local - at.clock % formatter->resolution;
        formatter->until = formatter->from + formatter->resolution;
        formatter->offset = local - time;
    }
    *out = formatter->last;
    return NULL;
}

static void formatter_fini(Formatter *formatter) {
    vec_fini(&formatter->pattern.tokens);
    buf_fini(&formatter->scratch);
}
DEFINE_AUTO_VALUE(Formatter, formatter_fini)

static Error *to_char_kernel(const Call *call) {
    AUTO(formatter_fini) Formatter formatter = {0};
    RESULT(Str);
    EACH_ROW(call, format_time(call, row, &formatter, &results[row]));
    return NULL;
}

const Function time_format_functions[] = {
    {"to_char", "(timestamp, varchar) -> varchar", to_char_kernel, 0,
     "By one of PostgreSQL's patterns, such as `YYYY-MM-DD HH24:MI`."},
    {"to_char", "(timestamptz, varchar) -> varchar", to_char_kernel},
    {0},
};
