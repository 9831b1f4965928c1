#include "frontend/wire/codec.h"

#include "common/types/time_zone.h"
#include "tests/unit/support/chunks.h"

Test(wire_codec, a_row_has_text_binary_and_null_values) {
    AUTO(chunk_unref)
    Chunk *chunk =
        chunk_from_text(SCHEMA(&type_integer, &type_integer, &type_varchar), "+1 258 258 NULL");
    AUTO(buf_fini) Buf out = {0};
    REQUIRE(
        wire_put_row(&out, chunk, 0, (Formats){(bool[]){false, true, false}, 3}, time_zone_utc()));
    cr_expect(str_equal(buf_str(&out), STR("D\0\0\0\x19\0\3"
                                           "\0\0\0\003258"
                                           "\0\0\0\4\0\0\1\2"
                                           "\xff\xff\xff\xff")));
}

Test(wire_codec, a_position_counts_characters) {
    AUTO(error_free) Error *error = error_at(9, SQLSTATE_SYNTAX_ERROR, "no");
    AUTO(buf_fini) Buf out = {0};
    wire_put_report(&out, WIRE_ERROR, "ERROR", error, STR("'é€' x"));
    cr_expect(str_equal(buf_str(&out), STR("E\0\0\0\x21SERROR\0VERROR\0C42601\0Mno\0P6\0\0")));
}

Test(wire_codec, malformed_fields_are_refused) {
    AUTO(arena_fini) Arena arena = {0};
    const char *text;
    Formats formats;
    expect_error(wire_read_text(&(Reader){STR("no end")}, &text), SQLSTATE_PROTOCOL_VIOLATION);
    expect_error(wire_read_text(&(Reader){STR("\xc3\0")}, &text),
                 SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE);
    expect_error(wire_read_formats(&(Reader){STR("\0\2\0\1")}, &arena, &formats),
                 SQLSTATE_PROTOCOL_VIOLATION);
    expect_error(wire_read_formats(&(Reader){STR("\0\1\0\2")}, &arena, &formats),
                 SQLSTATE_INVALID_PARAMETER_VALUE);
    expect_error(wire_read_end(&(Reader){STR("more")}), SQLSTATE_PROTOCOL_VIOLATION);
}
