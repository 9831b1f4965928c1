#include "common/types/calendar.h"

const char *const month_names[12] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
const char *const weekday_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};

Error *error_time_out_of_range(const char *what) {
    return error_new(SQLSTATE_DATETIME_FIELD_OVERFLOW, "%s out of range", what);
}

int day_of_year(int32_t days) {
    return days - civil_to_days((CivilDate){civil_from_days(days).year, 1, 0});
}

IsoWeek iso_week_of(int32_t days) {
    int32_t thursday = days - iso_weekday(days) + 4;
    return (IsoWeek){civil_from_days(thursday).year, (day_of_year(thursday) + 6) / 7};
}

int32_t iso_year_start(int year) {
    int32_t fourth = civil_to_days((CivilDate){year, 1, 4});
    return fourth - iso_weekday(fourth) + 1;
}

int64_t month_number_of(int32_t days) {
    CivilDate date = civil_from_days(days);
    return (date.year - 1970) * 12 + date.month - 1;
}

Error *month_number_start(int64_t number, int32_t *out) {
    *out = 0;
    int64_t year = 1970 + floor_divide(number, 12);
    if (year <= -YEAR_MAX || year >= YEAR_MAX) return error_time_out_of_range("timestamp");
    *out = civil_to_days((CivilDate){(int)year, (int)floor_modulo(number, 12) + 1, 1});
    return NULL;
}

static int find_name(Str word, const char *const *names, int count) {
    for (int i = 0; i < count && word.length >= 3; i++)
        if (str_equal_ignoring_case(word, (Str){names[i], strnlen(names[i], word.length)}))
            return i + 1;
    return 0;
}

int month_by_name(Str word) {
    return find_name(word, month_names, COUNT_OF(month_names));
}

int weekday_by_name(Str word) {
    return find_name(word, weekday_names, COUNT_OF(weekday_names));
}
