/* The calendar, time zones and windows. */
#include "common/types/interval.h"
#include "common/types/time_zone.h"
#include "common/types/window.h"
#include "tests/unit/support/chunks.h"

#include <time.h>

static int64_t at(const char *text) {
    int64_t time;
    REQUIRE(type_timestamp.parse(str_of(text), NULL, &time));
    return time;
}

static const TimeZone *zone_of(const char *name) {
    const TimeZone *zone;
    REQUIRE(time_zone_find(str_of(name), &zone));
    return zone;
}

Test(calendar, agrees_with_the_c_library) {
    for (int32_t days = DATE_MIN; days<DATE_END; days += days> - 800 && days < 800 ? 1 : 797) {
        struct tm parts;
        gmtime_r(&(time_t){(time_t)days * 86400}, &parts);
        CivilDate date = civil_from_days(days);
        if (date.year != parts.tm_year + 1900 || date.month != parts.tm_mon + 1 ||
            date.day != parts.tm_mday || iso_weekday(days) % 7 != parts.tm_wday ||
            day_of_year(days) != parts.tm_yday + 1 || civil_to_days(date) != days)
            cr_assert_fail("day %d", days);
    }
}

Test(zones, clocks_change_at_the_right_instant) {
    const TimeZone *berlin = zone_of("europe/BERLIN");
    cr_expect_str_eq(time_zone_name(berlin), "Europe/Berlin");
    cr_expect_eq(time_zone_offset(berlin, at("2025-10-26 00:59:59.999999")), 7200);
    cr_expect_eq(time_zone_offset(berlin, at("2025-10-26 01:00")), 3600);
    cr_expect_eq(time_zone_offset(berlin, at("1800-01-01")), 3208);
    cr_expect_eq(time_zone_offset(berlin, at("9999-07-01")), 7200);
}

Test(zones, skipped_and_repeated_times) {
    const TimeZone *berlin = zone_of("Europe/Berlin");
    cr_expect_eq(time_zone_to_instant(berlin, at("2025-03-30 02:30")), at("2025-03-30 01:30"));
    cr_expect_eq(time_zone_to_instant(berlin, at("2025-10-26 02:30")), at("2025-10-26 01:30"));
    cr_expect_eq(time_zone_to_instant(berlin, at("2025-10-26 01:59")), at("2025-10-25 23:59"));
    int64_t next;
    REQUIRE(timestamp_add_interval(berlin, at("2025-10-25 12:00"), (Interval){.days = 1}, &next));
    cr_expect_eq(next, at("2025-10-26 13:00"));
}

Test(zones, fixed_offsets_have_names_that_lead_back) {
    const TimeZone *zone = zone_of("5.5");
    cr_expect_eq(time_zone_offset(zone, 0), 19800);
    cr_expect_eq(zone_of(time_zone_name(zone)), zone);
    cr_expect_eq(zone_of("GMT-05:30"), zone);
    expect_error(time_zone_find(STR("16"), &zone), "22023");
    expect_error(time_zone_find(STR("Atlantis"), &zone), "22023");
}

static void expect_window(Interval size, Interval offset, const char *time, const char *start,
                          const char *end) {
    WindowGrid grid;
    int64_t step, bound;
    REQUIRE(window_grid_init(&grid, "size", size, offset));
    REQUIRE(window_grid_step_of(&grid, at(time), &step));
    REQUIRE(window_grid_bound(&grid, step, &bound));
    cr_expect_eq(bound, at(start), "%s", time);
    REQUIRE(window_grid_bound(&grid, step + 1, &bound));
    cr_expect_eq(bound, at(end), "%s", time);
}

Test(windows, round_down_and_follow_the_calendar) {
    Interval none = {0}, ten_minutes = {10 * MICROS_PER_MINUTE};
    expect_window(ten_minutes, (Interval){2 * MICROS_PER_MINUTE}, "2024-01-01 00:11",
                  "2024-01-01 00:02", "2024-01-01 00:12");
    expect_window(ten_minutes, none, "1969-12-31 23:59:59", "1969-12-31 23:50", "1970-01-01");
    expect_window((Interval){.months = 3}, none, "1969-12-31", "1969-10-01", "1970-01-01");
    expect_window((Interval){.months = 12}, (Interval){.months = 3, .days = 5}, "2024-04-05",
                  "2023-04-06", "2024-04-06");
}

Test(windows, senseless_sizes_are_refused) {
    WindowGrid grid;
    Interval none = {0};
    int64_t steps;
    expect_error(window_grid_init(&grid, "size", none, none), "22023");
    expect_error(window_grid_init(&grid, "size", (Interval){.days = -1}, none), "22023");
    expect_error(window_grid_init(&grid, "size", (Interval){.days = 1, .months = 1}, none),
                 "22023");
    REQUIRE(window_grid_init(&grid, "slide", (Interval){.days = 2}, none));
    expect_error(window_grid_steps_in(&grid, (Interval){.days = 3}, &steps), "22023");
    expect_error(window_grid_steps_in(&grid, (Interval){.months = 2}, &steps), "22023");
    expect_error(window_grid_step_of(&grid, INT64_MAX, &steps), "22008");
}
