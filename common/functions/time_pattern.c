#include "common/functions/time_pattern.h"

#include "common/types/forms.h"

#include <ctype.h>

const char *const roman_months[12] = {"I",   "II",   "III", "IV", "V",  "VI",
                                      "VII", "VIII", "IX",  "X",  "XI", "XII"};

/* Where one starts with another, the longer comes first. Each may also be in lower or upper case.
 */
static const struct {
    const char *text;
    Part part;
    unsigned width;
} keywords[] = {
    {"YYYY", PART_YEAR, 4},
    {"YYY", PART_YEAR, 3},
    {"YY", PART_YEAR, 2},
    {"Y,YYY", PART_YEAR_WITH_COMMA, 3},
    {"Y", PART_YEAR, 1},
    {"IYYY", PART_ISO_YEAR, 4},
    {"IYY", PART_ISO_YEAR, 3},
    {"IY", PART_ISO_YEAR, 2},
    {"IW", PART_ISO_WEEK, 2},
    {"IDDD", PART_ISO_DAY_OF_YEAR, 3},
    {"ID", PART_ISO_WEEKDAY, 1},
    {"I", PART_ISO_YEAR, 1},
    {"Q", PART_QUARTER, 1},
    {"Month", PART_MONTH_NAME, 9},
    {"Mon", PART_MONTH_NAME, 3},
    {"MM", PART_MONTH, 2},
    {"WW", PART_WEEK, 2},
    {"W", PART_WEEK_OF_MONTH, 1},
    {"Day", PART_WEEKDAY_NAME, 9},
    {"Dy", PART_WEEKDAY_NAME, 3},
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
    {"TZ", PART_ZONE},
    {"OF", PART_OFFSET, 2},
    {"AM", PART_MERIDIEM, 2},
    {"PM", PART_MERIDIEM, 2},
    {"A.M.", PART_MERIDIEM, 4},
    {"P.M.", PART_MERIDIEM, 4},
    {"AD", PART_ERA, 2},
    {"BC", PART_ERA, 2},
    {"A.D.", PART_ERA, 4},
    {"B.C.", PART_ERA, 4},
    {"CC", PART_CENTURY, 2},
    {"RM", PART_ROMAN_MONTH, 4},
    {"J", PART_JULIAN_DAY, 1},
};

static bool take_keyword(Str *rest, const char *keyword) {
    bool as_given = true, as_upper = true, as_lower = true;
    size_t length = 0;
    for (; keyword[length]; length++) {
        char byte = peek(*rest, length);
        as_given &= byte == keyword[length];
        as_upper &= byte == toupper(keyword[length]);
        as_lower &= byte == tolower(keyword[length]);
        if (!as_given && !as_upper && !as_lower) return false;
    }
    *rest = str_skip(*rest, length);
    return true;
}

static Token take_token(Str *rest) {
    // TM asks for the locale's names, which are the English ones, without padding.
    Token token = {.is_padded = !take_keyword(rest, "FM") && !take_keyword(rest, "TM")};
    const char *start = rest->data;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (!take_keyword(rest, keywords[i].text)) continue;
        token = (Token){keywords[i].part, keywords[i].width, token.is_padded,
                        .spelt = {start, rest->data - start}};
        if (take_keyword(rest, "TH")) token.ordinal = rest->data[-2];
        return token;
    }
    token.spelt = (Str){start, MIN(rest->length, 1)};
    *rest = str_skip(*rest, token.spelt.length);
    return token;
}

void pattern_compile(Pattern *pattern, const Str *text) {
    pattern->text = text;
    pattern->tokens.count = pattern->parts = 0;
    bool is_quoted = false;
    for (Str rest = *text; rest.length;) {
        if (take_byte(&rest, '"')) {
            is_quoted = !is_quoted;
            continue;
        }
        if (!is_quoted && take_keyword(&rest, "FX")) continue;
        bool is_escaped =
            *rest.data == '\\' && rest.length > 1 && (is_quoted || rest.data[1] == '"');
        Token token = {.spelt = {rest.data + is_escaped, 1}};
        if (is_quoted || is_escaped) {
            rest = str_skip(rest, 1 + is_escaped);
        } else {
            token = take_token(&rest);
        }
        if (token.spelt.length) vec_push(&pattern->tokens, token);
        pattern->parts |= BIT(token.part);
    }
}

void pattern_fini(Pattern *pattern) {
    vec_fini(&pattern->tokens);
}
