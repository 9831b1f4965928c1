/* The Gregorian calendar, extended to all years, without time zones. Year 0 is 1 BC.
 *
 * Dates and timestamps cover the same days. The least and greatest integer stand for -infinity and
 * infinity. */
#pragma once

#include "common/types/type.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)

enum {
    DATE_MIN = -2440588, // 4714-11-24 BC, which is Julian day 0
    DATE_END = 97895947, // 270000-01-01, which leaves timestamps room in 64 bits
    YEAR_MAX = 300000,   // no date lies further from year 0
    DAYS_PER_400_YEARS = 146097,
};

/* `divisor` is positive. */
static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static inline int64_t floor_modulo(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline bool date_is_finite(int32_t date) {
    return date != INT32_MIN && date != INT32_MAX;
}

static inline bool timestamp_is_finite(int64_t time) {
    return time != INT64_MIN && time != INT64_MAX;
}

/* "<what> out of range", with SQLSTATE 22008. */
MAKES_ERROR Error *error_time_out_of_range(const char *what);

/* These store the value if it is finite and in range. */
MUST_USE static inline Error *date_check(int64_t days, int32_t *out) {
    *out = (int32_t)days;
    return days >= DATE_MIN && days < DATE_END ? NULL : error_time_out_of_range("date");
}

MUST_USE static inline Error *timestamp_check(Int128 micros, int64_t *out) {
    *out = (int64_t)micros;
    if (LIKELY(micros >= DATE_MIN * MICROS_PER_DAY && micros < DATE_END * MICROS_PER_DAY))
        return NULL;
    return error_time_out_of_range("timestamp");
}

static inline int64_t date_to_timestamp(int32_t date) {
    if (UNLIKELY(!date_is_finite(date))) return date < 0 ? INT64_MIN : INT64_MAX;
    return date * MICROS_PER_DAY;
}

static inline int32_t timestamp_to_date(int64_t time) {
    if (UNLIKELY(!timestamp_is_finite(time))) return time < 0 ? INT32_MIN : INT32_MAX;
    return (int32_t)floor_divide(time, MICROS_PER_DAY);
}

typedef struct CivilDate {
    int year, month, day; // the last two count from 1
} CivilDate;

static inline int days_in_month(int year, int month) {
    if (month != 2) return 30 + ((month ^ month >> 3) & 1);
    return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static inline bool civil_is_valid(CivilDate date) {
    return date.year > -YEAR_MAX && date.year < YEAR_MAX && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 && date.day <= days_in_month(date.year, date.month);
}

/* The conversions count years from March, so that the leap day comes last, and from so long ago
 * that nothing is negative. */
enum {
    CIVIL_YEAR_BIAS = 400000,
    CIVIL_DAY_BIAS = CIVIL_YEAR_BIAS / 400 * DAYS_PER_400_YEARS + 719468,
};

/* Days since 1970. The day may lie outside the month. */
static inline int32_t civil_to_days(CivilDate date) {
    uint32_t year = date.year + CIVIL_YEAR_BIAS - (date.month <= 2);
    uint32_t month = date.month <= 2 ? date.month + 9 : date.month - 3;
    uint32_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int32_t)(days + date.day - 1 - CIVIL_DAY_BIAS);
}

static inline CivilDate civil_from_days(int32_t days) {
    uint32_t quarters = 4 * (uint32_t)(days + CIVIL_DAY_BIAS) + 3;
    uint32_t century = quarters / DAYS_PER_400_YEARS;
    quarters = quarters % DAYS_PER_400_YEARS | 3;
    uint32_t year = 100 * century + quarters / 1461, day_of_year = quarters % 1461 / 4;
    uint32_t month = (5 * day_of_year + 2) / 153;
    return (CivilDate){(int)year - CIVIL_YEAR_BIAS + (month >= 10),
                       (int)(month >= 10 ? month - 9 : month + 3),
                       (int)(day_of_year - (153 * month + 2) / 5 + 1)};
}

/* The number that people give a year, negative before Christ: there is no year 0. */
static inline int year_as_counted(int year) {
    return year > 0 ? year : year - 1;
}

/* The century for 100 `years`, or the millennium. The first century has the years 1 to 100. */
static inline int era_number(int year, int years) {
    return year > 0 ? (year + years - 1) / years : -((years - year) / years);
}

/* 1 for Monday to 7 for Sunday. */
static inline int iso_weekday(int32_t days) {
    return (int)floor_modulo(days + 3, 7) + 1;
}

/* From 1. */
int day_of_year(int32_t days);

typedef struct IsoWeek {
    int year, week;
} IsoWeek;

IsoWeek iso_week_of(int32_t days);
/* The Monday of a year's first week. */
int32_t iso_year_start(int year);

/* Months since January 1970, and the first day of such a month. */
int64_t month_number_of(int32_t days);
MUST_USE Error *month_number_start(int64_t number, int32_t *out);

/* "January" and "Monday" come first. */
extern const char *const month_names[12], *const weekday_names[7];
/* The number, from 1, of a name or of at least its first three letters; else 0. */
int month_by_name(Str word);
int weekday_by_name(Str word);
