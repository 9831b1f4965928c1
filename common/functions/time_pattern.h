/* The patterns of to_char, to_timestamp and to_date, such as 'YYYY-MM-DD', compiled into tokens. */
#pragma once

#include "common/error.h"
#include "common/vec.h"

typedef enum Part {
    PART_TEXT,
    // Numbers that an interval has too.
    PART_YEAR,
    PART_ISO_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_HOUR12,
    PART_MINUTE,
    PART_SECOND,
    PART_SECOND_OF_DAY,
    PART_FRACTION,
    // Other numbers.
    PART_CENTURY,
    PART_WEEK,
    PART_WEEK_OF_MONTH,
    PART_ISO_WEEK,
    PART_DAY_OF_YEAR,
    PART_ISO_DAY_OF_YEAR,
    PART_WEEKDAY,
    PART_ISO_WEEKDAY,
    PART_JULIAN_DAY,
    PART_OFFSET_MINUTES,
    // Forms of their own.
    PART_YEAR_WITH_COMMA,
    PART_OFFSET_HOURS,
    PART_OFFSET,
    PART_ZONE,
    // Words.
    PART_MONTH_NAME,
    PART_ROMAN_MONTH,
    PART_WEEKDAY_NAME,
    PART_MERIDIEM,
    PART_ERA,
    PART_COUNT,
} Part;

typedef struct Token {
    Part part;
    unsigned width;
    bool is_padded; // there is no FM before it
    char ordinal;   // 'T' or 't' if TH or th follows it
    Str spelt;      // one byte for PART_TEXT
} Token;

/* Zero is ready for use. */
typedef struct Pattern {
    const Str *text;
    VEC(Token) tokens;
    uint32_t parts; // a bit for each that occurs
} Pattern;
static_assert(PART_COUNT <= 32, "parts are bits");

/* The tokens borrow from the text. Callers compile again only when `pattern->text` is another. */
void pattern_compile(Pattern *pattern, const Str *text);
void pattern_fini(Pattern *pattern);
DEFINE_AUTO_VALUE(Pattern, pattern_fini)

/* January first. */
extern const char *const roman_months[12];
