#include "common/types/jsonb.h"
#include "tests/unit/support/chunks.h"

static void append_stored(Buf *out, const char *text) {
    Str value;
    REQUIRE(type_jsonb.parse(str_of(text), NULL, &value));
    buf_append_str(out, value);
}

Test(jsonb, stored_form_is_as_documented) {
    AUTO(buf_fini) Buf stored = {0};
    append_stored(&stored, "{\"b\": [null, \"x\", 0, true], \"a\": -12.50}");
    Str expected = STR("\x60\0\0\0\2"
                       "a\0\x30\x7f\xfd\xce\xcd\xca\xff"
                       "b\0\x50\0\0\0\4\x10\x20x\0\x31\x41"
                       "\6\0\0\0\x09\0\0\0\x0a\0\0\0\x0b\0\0\0\1\0"
                       "\x0e\0\0\0\x2d\0\0\0\2\0");
    cr_expect(str_equal(buf_str(&stored), expected));
}

Test(jsonb, bytes_sort_as_values_do) {
    static const char *const ascending[] = {
        "null",      "\"\"",    "\"a\"", "\"ab\"",     "-1e300",      "-10",
        "-9.5",      "-9",      "-0.01", "0",          "1e-300",      "0.1",
        "9",         "9.5",     "10",    "1e300",      "false",       "true",
        "[]",        "[\"a\"]", "[9]",   "[[1]]",      "[\"a\", 2]",  "[\"ab\", 1]",
        "[-1.5, 1]", "[-1, 0]", "{}",    "{\"a\": 2}", "{\"ab\": 1}", "{\"a\": 1, \"b\": 1}"};
    for (size_t i = 1; i < COUNT_OF(ascending); i++) {
        AUTO(buf_fini) Buf lower = {0};
        AUTO(buf_fini) Buf higher = {0};
        append_stored(&lower, ascending[i - 1]);
        append_stored(&higher, ascending[i]);
        cr_expect_lt(str_compare(buf_str(&lower), buf_str(&higher)), 0, "%s", ascending[i]);
    }
}

Test(jsonb, binary_form_is_a_version_and_text) {
    Str value;
    REQUIRE(type_jsonb.receive(STR("\1{\"a\":1}"), &value));
    AUTO(buf_fini) Buf sent = {0};
    type_jsonb.send(&value, &sent);
    cr_expect_str_eq(buf_cstring(&sent), "\1{\"a\": 1}");
    const Str refused[] = {STR(""), STR("\2{}"), STR("\1\"\xff\""), STR("\1[]\0")};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        AUTO(error_free) Error *error = type_jsonb.receive(refused[i], &value);
        cr_expect_not_null(error, "%zu", i);
    }
}

Test(jsonb, text_that_is_cut_short_is_refused) {
    Str text = STR("{\"k\\u00e9\\n\" :\n [true, false, null, -1.5e+3, \"é\", {}]}"), value;
    REQUIRE(type_jsonb.parse(text, NULL, &value));
    while (text.length--) {
        AUTO(error_free) Error *error = type_jsonb.parse(text, NULL, &value);
        cr_assert(error && error_is(error, SQLSTATE_INVALID_TEXT_REPRESENTATION), "%zu",
                  text.length);
    }
}
