/* The text, binary and key forms of every type. */
#include "common/types/interval.h"
#include "common/types/numeric.h"
#include "common/types/time_zone.h"
#include "tests/unit/support/chunks.h"
#include "tests/unit/support/random.h"

/* `expected` is the text that comes back, or a SQLSTATE behind '!'. */
static void expect_text(const Type *type, const char *text, const char *expected) {
    Datum value;
    AUTO(buf_fini) Buf got = {0};
    AUTO(error_free) Error *error = type->parse(str_of(text), time_zone_utc(), &value);
    if (error) {
        buf_printf(&got, "!%s", error->sqlstate);
    } else {
        type->format(&value, time_zone_utc(), &got);
    }
    cr_expect_str_eq(buf_cstring(&got), expected, "%s gives %s, not %s", text, got.data, expected);
}

#define EXPECT_TEXTS(type, ...)                                                                    \
    do {                                                                                           \
        static const char *const pairs[][2] = {__VA_ARGS__};                                       \
        for (size_t i = 0; i < COUNT_OF(pairs); i++) expect_text(type, pairs[i][0], pairs[i][1]);  \
    } while (0)

Test(forms, integers_and_booleans) {
    EXPECT_TEXTS(&type_bigint, {"-9223372036854775808", "-9223372036854775808"},
                 {"9223372036854775808", "!22003"}, {"18446744073709551617", "!22003"},
                 {" +000000000000000000000012 ", "12"}, {"1234567:9", "!22P02"}, {"1.0", "!22P02"},
                 {"-", "!22P02"}, {"", "!22P02"});
    EXPECT_TEXTS(&type_smallint, {"-32768", "-32768"}, {"32768", "!22003"});
    EXPECT_TEXTS(&type_boolean, {" YES ", "t"}, {"off", "f"}, {"o", "!22P02"});
}

Test(forms, floats) {
    EXPECT_TEXTS(&type_double, {"0.1", "0.1"}, {"0.30000000000000004", "0.30000000000000004"},
                 {"1e14", "100000000000000"}, {"1e15", "1e+15"}, {"0.00001", "1e-05"},
                 {"5e-324", "5e-324"}, {"1e23", "9.999999999999999e+22"}, {"-0", "-0"},
                 {"-inf", "-Infinity"}, {"nan", "NaN"}, {"1e400", "!22003"}, {".", "!22P02"});
    EXPECT_TEXTS(&type_real, {"1.1", "1.1"}, {"1000000", "1e+06"}, {"267095012.5", "2.6709501e+08"},
                 {"1e39", "!22003"});
}

Test(forms, numerics) {
    EXPECT_TEXTS(
        &type_numeric, {"1.50", "1.50"}, {"-.5", "-0.5"}, {"-0.0", "0.0"}, {"1.25e3", "1250"},
        {"1.23e-3", "0.00123"}, {"79228162514264337593543950335", "79228162514264337593543950335"},
        {"79228162514264337593543950335.5", "!22003"},
        {"0.00000000000000000000000000025", "0.0000000000000000000000000002"},
        {"1.000000000000000000000000000050000000000000001", "1.0000000000000000000000000001"},
        {"1e-1000", "!22003"}, {" -INF", "-Infinity"}, {"1e", "!22P02"});
}

Test(forms, strings) {
    EXPECT_TEXTS(&type_varchar, {"größer als acht", "größer als acht"}, {"eight by\xC3", "!22021"});
    EXPECT_TEXTS(&type_bytea, {"\\x De ad", "\\xdead"}, {"a\\\\\\001", "\\x615c01"},
                 {"\\xd", "!22P02"}, {"\\400", "!22P02"});
}

Test(forms, dates_and_times) {
    EXPECT_TEXTS(&type_date, {"2024-02-29", "2024-02-29"}, {"1900-02-29", "!22008"},
                 {"2024/1/5", "2024-01-05"}, {"20240105", "2024-01-05"},
                 {"Jan 5th, 2024", "2024-01-05"}, {"25.12.2024", "2024-12-25"},
                 {"12/25/2024", "2024-12-25"}, {"0044-03-15 bc", "0044-03-15 BC"},
                 {"0000-01-01", "!22008"}, {"269999-12-31", "269999-12-31"},
                 {"270000-01-01", "!22008"}, {"-infinity", "-infinity"}, {"today", "!0A000"});
    EXPECT_TEXTS(&type_time, {"1:02 pm", "13:02:00"}, {"10:00:00.07", "10:00:00.070"},
                 {"24:00", "24:00:00"}, {"24:00:01", "!22008"});
    EXPECT_TEXTS(&type_timestamp, {"2025-11-03T14:00:00.1234Z", "2025-11-03 14:00:00.123400"},
                 {"1969-12-31 23:59:59.9999996", "1970-01-01 00:00:00"},
                 {"2025-11-03 14:60:00", "!22008"});
    EXPECT_TEXTS(&type_timestamptz, {"2025-11-03 14:00:00+0530", "2025-11-03 08:30:00+00:00"},
                 {"2025-07-01 12:00 america/new_york", "2025-07-01 16:00:00+00:00"},
                 {"2025-07-01 12:00 BST", "2025-07-01 11:00:00+00:00"},
                 {"03/Nov/2025:14:00:00 -0100", "2025-11-03 15:00:00+00:00"},
                 {"2025-07-01 12:00 Mars/Olympus", "!22023"});
}

Test(forms, an_ambiguous_date_says_why) {
    int32_t date;
    AUTO(error_free) Error *error = type_date.parse(STR("01/02/2024"), time_zone_utc(), &date);
    cr_assert_not_null(error);
    cr_expect_not_null(strstr(error->message, "either the day or the month"));
}

Test(forms, intervals) {
    EXPECT_TEXTS(&type_interval, {"1h30m", "01:30:00"}, {"1D", "1 day"},
                 {"1.5 months ago", "-1 mons -15 days"},
                 {"-1-2 +3 -4:05:06", "-1 years -2 mons +3 days -04:05:06"},
                 {"P1Y2M3WT0.5S", "1 year 2 mons 21 days 00:00:00.5"},
                 {"-2562047788:00:54.775808", "-2562047788:00:54.775808"},
                 {"2562047788:00:54.775808", "!22008"}, {"1 day 1 day", "!22007"}, {"", "!22007"});
    Interval value;
    REQUIRE(interval_parse_in_unit(STR("1.5"), "hour", &value));
    cr_expect(interval_span(value) == MICROS_PER_HOUR);
    REQUIRE(interval_parse_in_unit(STR("1-2"), "month", &value));
    cr_expect_eq(value.months, 14);
}

Test(forms, numeric_is_sent_in_groups_of_four_digits) {
    AUTO(buf_fini) Buf bytes = {0};
    Numeric value = numeric_make(-1234567, 2);
    type_numeric.send(&value, &bytes);
    cr_expect(str_equal(buf_str(&bytes), STR("\0\3\0\1\x40\0\0\2\0\1\x09\x29\x1A\x2C")));
    expect_error(type_numeric.receive((Str){bytes.data, bytes.length - 1}, &value), "22P03");
}

/* Of any length up to so many bits, so that small and equal values are common. */
static int64_t random_signed(Random *random, unsigned bits) {
    int64_t value = (int64_t)random_below(random, 1ULL << random_below(random, bits));
    return random_below(random, 2) ? value : -value;
}

static Datum random_value(Random *random, const Type *type) {
    Datum value = {.i64 = random_signed(random, 56)};
    if (type == &type_numeric) {
        Int128 mantissa = (Int128)random_signed(random, 49) * random_signed(random, 49);
        value.numeric = numeric_make(mantissa, random_below(random, NUMERIC_SCALE_MAX + 1));
        if (!random_below(random, 40))
            value.numeric = mantissa ? numeric_infinity(COMPARE(mantissa, 0)) : numeric_nan();
    } else if (type == &type_interval) {
        value.interval = (Interval){random_signed(random, 64), random_signed(random, 32),
                                    random_signed(random, 32)};
    } else if (type == &type_date) {
        value.i32 = random_signed(random, 21);
    } else if (type == &type_real || type == &type_double) {
        value.i64 = (int64_t)random_below(random, UINT64_MAX);
    }
    return value;
}

Test(forms, uuids) {
    Uuid value;
    REQUIRE(type_uuid.receive(STR("0123456789abcdef"), &value));
    AUTO(buf_fini) Buf forms = {0};
    type_uuid.format(&value, NULL, &forms);
    type_uuid.send(&value, &forms);
    cr_expect_str_eq(buf_cstring(&forms), "30313233-3435-3637-3839-6162636465660123456789abcdef");
    AUTO(error_free) Error *error = type_uuid.receive(STR("short"), &value);
    cr_expect(error_is(error, SQLSTATE_INVALID_BINARY_REPRESENTATION));
}

static void expect_round_trips(const Type *type, const Datum *value) {
    Datum back;
    AUTO(buf_fini) Buf bytes = {0};
    type->format(value, time_zone_utc(), &bytes);
    REQUIRE(type->parse(buf_str(&bytes), time_zone_utc(), &back));
    cr_assert_eq(type->compare(value, &back), 0, "%s", buf_cstring(&bytes));
    bytes.length = 0;
    type->send(value, &bytes);
    REQUIRE(type->receive(buf_str(&bytes), &back));
    cr_assert_eq(memcmp(value, &back, type->width), 0, "%s", type->name);
}

static void expect_key_order(const Type *type, const Datum *a, const Datum *b) {
    uint8_t a_key[16], b_key[16];
    Datum back;
    type->key_encode(a, a_key);
    type->key_encode(b, b_key);
    cr_assert_eq(COMPARE(memcmp(a_key, b_key, type->width), 0), type->compare(a, b));
    type->key_decode(a_key, &back);
    cr_assert_eq(type->compare(a, &back), 0, "%s", type->name);
}

Test(forms, random_values_come_back_and_their_keys_sort_as_they_do) {
    const Type *types[] = {&type_bigint, &type_real,        &type_double,  &type_numeric,
                           &type_date,   &type_timestamptz, &type_interval};
    Random random = {1};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (int i = 0; i < 3000; i++) {
            Datum a = random_value(&random, types[t]), b = random_value(&random, types[t]);
            expect_round_trips(types[t], &a);
            if (types[t]->key_encode) expect_key_order(types[t], &a, &b);
        }
    }
}

Test(forms, equal_values_have_one_key) {
    static const struct {
        const Type *type;
        const char *a, *b;
    } pairs[] = {{&type_double, "0", "-0"},
                 {&type_real, "nan", "-nan"},
                 {&type_numeric, "1.5", "1.500"},
                 {&type_numeric, "0", "0.00"},
                 {&type_interval, "1 mon", "720 hours"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        Datum a, b;
        REQUIRE(pairs[i].type->parse(str_of(pairs[i].a), NULL, &a));
        REQUIRE(pairs[i].type->parse(str_of(pairs[i].b), NULL, &b));
        cr_expect_eq(pairs[i].type->compare(&a, &b), 0);
        expect_key_order(pairs[i].type, &a, &b);
    }
}
