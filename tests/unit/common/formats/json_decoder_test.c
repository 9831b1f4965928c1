#include "common/formats/scan.h"
#include "common/types/array.h"
#include "tests/unit/common/formats/decoding.h"
#include "tests/unit/support/random.h"

#include <jansson.h>

#define JSON ((Format){ENCODING_JSON})
#define NUMBER_AND_TEXT SCHEMA(&type_bigint, &type_varchar)
#define PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

Test(json_decoder, takes_any_layout) {
    expect_decoded(
        JSON, NUMBER_AND_TEXT,
        "\xef\xbb\xbf{\"a\":1,\"b\":\"x\"}\n{\"a\": 2, \"b\": \"y\"}\r\n\n \t\r\n"
        " { \"b\" : \"z\" , \"a\" : -3 } \n{}\n{\"a\":null,\"q\":[{\"a\":7}]}\n{\"a\":4}",
        "1|x\n2|y\n-3|z\nNULL|NULL\nNULL|NULL\n4|NULL");
}

Test(json_decoder, prefers_the_exact_key_and_then_the_last) {
    expect_decoded(JSON, NUMBER_AND_TEXT,
                   "{\"A\":1}\n{\"a\":2,\"A\":3}\n{\"A\":\"x\",\"a\":4}\n{\"a\":null,\"a\":5}\n"
                   "{\"\\u0061\":6}",
                   "1|NULL\n2|NULL\n4|NULL\n5|NULL\n6|NULL");
}

Test(json_decoder, converts_values) {
    expect_decoded(JSON, NUMBER_AND_TEXT,
                   "{\"a\":\"12\",\"b\":1.50}\n{\"a\":1e3,\"b\":{\"k\": [1]}}\n"
                   "{\"a\":2.000,\"b\":true}\n{\"a\":-9223372036854775808,\"b\":\"\"}\n"
                   "{\"b\":\"\\ud83d\\ude00\\\"\\u00e9é\"}",
                   "12|1.50\n1000|{\"k\": [1]}\n2|true\n-9223372036854775808|\nNULL|😀\"éé");
    expect_decoded(JSON, SCHEMA(&type_bytea, &type_boolean, &type_numeric, &type_smallint),
                   "{\"a\":\"\\\\x01\",\"b\":true,\"c\":1.10,\"d\":32767}\n{\"a\":\"\\\\xff\"}\n"
                   "{\"d\":32768}",
                   "\\x01|t|1.10|32767\n\\xff|NULL|NULL|NULL\n! column \"d\"");
}

Test(json_decoder, takes_any_value_as_jsonb) {
    expect_decoded(JSON, SCHEMA(&type_jsonb, &type_jsonb),
                   "{\"a\":\"12\",\"b\":{\"z\":1,\"k\":[1e1]}}\n{\"a\":\"12\",\"b\":\"\\n\"}\n"
                   "{\"a\":12,\"b\":null}\n{\"a\":\"\\u0000\"}",
                   "\"12\"|{\"k\": [10], \"z\": 1}\n\"12\"|\"\\n\"\n12|NULL\n! column \"a\"");
}

Test(json_decoder, reads_arrays_by_their_elements) {
    expect_decoded(JSON, SCHEMA(array_type_of(&type_integer), array_type_of(&type_varchar)),
                   "{\"a\":[ 1, null ,\"2\",3e1 ],\"b\":[\"x\\ty\",\"null\",5]}\n"
                   "{\"a\":\"{4}\",\"b\":[]}\n{\"a\":null}\n{\"a\":[1,\"x\"]}\n{\"a\":{}}",
                   "{1,NULL,2,30}|{\"x\ty\",\"null\",5}\n{4}|{}\nNULL|NULL\n! column \"a\"\n"
                   "! column \"a\"");
}

Test(json_decoder, reads_numbers_as_times) {
    Schema time = SCHEMA(&type_timestamp);
    expect_decoded(JSON, time,
                   "{\"a\":1767225600}\n{\"a\":1767225600000}\n{\"a\":1767225600000000000}\n"
                   "{\"a\":1767225600.000001}\n{\"a\":1e40}",
                   "2026-01-01 00:00:00\n2026-01-01 00:00:00\n2026-01-01 00:00:00\n"
                   "2026-01-01 00:00:00.000001\n! out of range");
    expect_decoded((Format){ENCODING_JSON, TIME_MODE_MILLI}, time,
                   "{\"a\":1000}\n{\"a\":\"2000\"}\n{\"a\":\"101010000\"}",
                   "1970-01-01 00:00:01\n1970-01-01 00:00:02\n1970-01-02 04:03:30");
    expect_decoded((Format){ENCODING_JSON, TIME_MODE_UTC_STRING}, time, "{\"a\":1}",
                   "! takes only strings");
}

Test(json_decoder, rejects_with_the_cause_and_goes_on) {
    expect_decoded(
        JSON, NUMBER_AND_TEXT,
        "{\"b\":null,\"a\":\"x\"}\n{\"a\":1,\"b\":\"ok\"}\n{\"a\":1.5}\n{\"a\":[1]}\n"
        "{\"a\":9223372036854775808}\n{\"b\":\"\\u0000\"}\n{\"b\":\"\\ud800\"}\n"
        "{\"q\":01}\n{\"q\":\"\xc0\xaf\"}\n{\"q\":\"\\x\"}\n{\"a\":1,}\n{\"a\":1} x\n{\n"
        "[{\"a\":1}]\n{\"a\":2}",
        "! column \"a\": invalid input syntax for type bigint: \"x\"\n1|ok\n! 1.5\n! [1]\n"
        "! 9223372036854775808\n! \\u0000\n! surrogate\n! leading zero\n! UTF-8\n"
        "! escape\n! byte 8\n! after the object\n! one line\n! not an array\n2|NULL");
    expect_decoded(JSON, NUMBER_AND_TEXT, "\xff\xfe{", "! UTF-16");
}

Test(json_decoder, bounds_nesting_and_remembered_keys) {
    AUTO(buf_fini) Buf stream = {0}, expected = {0};
    for (int i = 0; i < 20000; i++) {
        buf_printf(&stream, "{\"key %0*d\":0,\"a\":%d}\n", i % 120, i, i);
        buf_printf(&expected, "%d|NULL\n", i);
    }
    buf_printf(&stream, "{\"q\":");
    memset(buf_extend(&stream, 100000), '[', 100000);
    buf_printf(&expected, "! nested too deeply");
    expect_decoded(JSON, NUMBER_AND_TEXT, buf_cstring(&stream), buf_cstring(&expected));
}

Test(json_decoder, portable_bits_equal_the_native_ones) {
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        Lanes lanes = {0};
        for (int i = 0; i < 16; i++) lanes[i] = bits >> i & 1 ? -1 : 0;
        if (lanes_bits_portable(lanes) != bits || lanes_bits(lanes) != bits)
            cr_assert_fail("bits %x", bits);
    }
}

static void random_string(Random *random, Buf *out) {
    static const char *const pieces[] = {"x",
                                         "plain text ",
                                         "\\\"",
                                         "\\\\",
                                         "é",
                                         "日本",
                                         "😀",
                                         "\\u20ac",
                                         "\\t",
                                         "},:[",
                                         "0123456789abcdefghijklmnopqrstuvwxyz"};
    bool is_plain = random_below(random, 2);
    buf_append_byte(out, '"');
    for (uint64_t i = random_below(random, 12); i; i--)
        buf_printf(out, "%s", is_plain ? pieces[random_below(random, 2)] : PICK(random, pieces));
    buf_append_byte(out, '"');
}

static void random_line(Random *random, Buf *out) {
    static const char *const blanks[] = {"", "", "", " ", "  ", "\t"};
    static const char *const keys[] = {"a", "b", "other", "a rather long key that nobody wants"};
    static const char *const others[] = {"true", "-0.5E+3", "[]", "[1, {\"a\":[null,\"\\n\"]},{}]"};
    const char *blank = PICK(random, blanks);
    buf_append_byte(out, '{');
    for (uint64_t i = 0, count = random_below(random, 5); i < count; i++) {
        uint64_t key = random_below(random, 3) ? i : random_below(random, COUNT_OF(keys));
        buf_printf(out, "%s%s\"%s\":%s", i ? "," : "", blank, keys[key], blank);
        if (!random_below(random, 10))
            buf_printf(out, "null");
        else if (key == 0)
            buf_printf(out, "%lld",
                       (long long)random_below(random, UINT64_MAX) >> random_below(random, 64));
        else if (key == 1 || random_below(random, 2))
            random_string(random, out);
        else
            buf_printf(out, "%s", PICK(random, others));
    }
    buf_append_byte(out, '}');
}

static void damage(Random *random, Buf *line) {
    static const char bytes[] = "\"\\{}[],: 0-.eu\x01\x80\xc3\xed\xff";
    size_t at = random_below(random, line->length);
    if (random_below(random, 2))
        line->data[at] = bytes[random_below(random, sizeof bytes - 1)];
    else
        memmove(line->data + at, line->data + at + 1, --line->length - at);
}

/* False where the answer depends on conversions, or on limits of jansson's own. */
static bool judge_by_jansson(Str line, Buf *expected) {
    json_error_t error;
    json_t *object = json_loadb(line.data, line.length, 0, &error);
    const json_t *a = json_object_get(object, "a"), *b = json_object_get(object, "b");
    bool is_plain = (!a || json_is_null(a) || json_is_integer(a)) &&
                    (!b || json_is_null(b) || json_is_string(b));
    if (!json_is_object(object)) {
        buf_printf(expected, "! invalid JSON");
        is_plain = object || (json_error_code(&error) != json_error_numeric_overflow &&
                              !strstr(error.text, "invalid Unicode"));
    } else {
        buf_printf(expected, json_is_integer(a) ? "%lld" : "NULL", json_integer_value(a));
        buf_printf(expected, "|%s\n", json_is_string(b) ? json_string_value(b) : "NULL");
    }
    json_decref(object);
    return is_plain;
}

Test(json_decoder, agrees_with_jansson) {
    Random random = {.seed = 1};
    AUTO(decoder_free) Decoder *decoder = test_decoder(JSON, NUMBER_AND_TEXT, columns_all(2));
    size_t accepted = 0, rejected = 0;
    for (int i = 0; i < 60000; i++) {
        AUTO(buf_fini) Buf line = {0}, expected = {0}, got = {0};
        random_line(&random, &line);
        if (random_below(&random, 2)) damage(&random, &line);
        if (!judge_by_jansson(buf_str(&line), &expected)) continue;
        decode_to_text(decoder, buf_str(&line), 1, &got);
        if (strncmp(buf_cstring(&got), buf_cstring(&expected), expected.length) != 0)
            cr_assert_fail("%s\nexpected %s\ngot %s", buf_cstring(&line), expected.data, got.data);
        ++*(*expected.data == '!' ? &rejected : &accepted);
    }
    cr_expect(accepted > 30000 && rejected > 10000);
}
