#include "common/data/chunk_codec.h"
#include "common/data/keys.h"
#include "common/data/rows.h"
#include "tests/unit/support/chunks.h"

#define MIXED                                                                                      \
    SCHEMA(&type_smallint, &type_varchar, &type_boolean, &type_numeric, &type_varchar, &type_bigint)

static const char mixed_rows[] = "+1 -32768 '' f -1.5 b -9223372036854775808; "
                                 "+1 -1 a NULL 0 NULL 0; "
                                 "+1 -1 a\001 t 7 '' NULL; "
                                 "+1 -1 a\001\001 t NULL long_enough_to_span_words 1; "
                                 "+1 -1 ab f 2.25 c 9223372036854775807; "
                                 "+1 256 NULL t NaN d 5; "
                                 "+1 NULL z t 1 e 6";

Test(keys, sort_as_their_values_and_decode_again) {
    AUTO(chunk_unref) Chunk *chunk = chunk_from_text(MIXED, mixed_rows);
    AUTO(keys_fini) Keys keys = {0};
    SortOrder reversed[] = {{true, true}, {true, true}};
    keys_encode_ordered(&keys, chunk, COLUMNS(0, 1), reversed);
    for (size_t i = 1; i < keys.count; i++)
        cr_expect_gt(str_compare(keys.items[i - 1], keys.items[i]), 0);

    keys_encode(&keys, chunk, columns_all(chunk->width));
    for (size_t i = 1; i < keys.count; i++)
        cr_expect_lt(str_compare(keys.items[i - 1], keys.items[i]), 0);
    AUTO(chunk_unref) Chunk *decoded = chunk_new(chunk->width, chunk->rows);
    keys_decode(keys.items, keys.count, MIXED, decoded->columns);
    expect_chunk(decoded, mixed_rows);
}

Test(keys, are_the_same_for_equal_values) {
    AUTO(chunk_unref)
    Chunk *chunk = chunk_from_text(SCHEMA(&type_double, &type_numeric, &type_interval),
                                   "+1 0 1.50 30_days; +1 -0 1.5 1_mon");
    AUTO(keys_fini) Keys keys = {0};
    keys_encode(&keys, chunk, columns_all(3));
    cr_expect(str_equal(keys.items[0], keys.items[1]));
}

Test(keys, keep_their_stored_form) {
    AUTO(chunk_unref)
    Chunk *chunk = chunk_from_text(SCHEMA(&type_integer, &type_varchar), "+1 258 ab; +1 NULL NULL");
    AUTO(keys_fini) Keys keys = {0};
    keys_encode(&keys, chunk, columns_all(2));
    cr_expect(str_equal(keys.items[0], STR("\1\x80\0\1\2\1ab\0")));
    cr_expect(str_equal(keys.items[1], STR("\2\0\0\0\0\2\0")));
}

Test(rows, unpack_as_they_were_packed) {
    AUTO(arena_fini) Arena arena = {0};
    RowLayout layout = row_layout(&arena, MIXED);
    AUTO(chunk_unref) Chunk *chunk = chunk_from_text(layout.schema, mixed_rows);
    AUTO(packed_rows_fini) PackedRows packed = {0};
    rows_pack(&packed, &layout, chunk);
    AUTO(row_batch_fini) RowBatch batch = {0};
    VEC_EACH (row, &packed.rows) row_batch_add(&batch, *row, 1);
    AUTO(chunk_unref) Chunk *unpacked = row_batch_take(&batch, &layout, columns_all(chunk->width));
    expect_chunk(unpacked, mixed_rows);

    const char *rows[] = {NULL, packed.rows.items[4].data};
    AUTO(chunk_unref) Chunk *padded = rows_unpack(&layout, COLUMNS(4, 0), rows, 2);
    expect_chunk(padded, "+1 NULL NULL; +1 c -1");
}

Test(chunk_codec, decodes_the_columns_asked_for_and_refuses_a_cut) {
    AUTO(chunk_unref)
    Chunk *chunk = chunk_from_text(SCHEMA(&type_integer, &type_varchar, &type_date),
                                   "-2 1 a NULL; +1 NULL NULL 2026-01-02");
    AUTO(buf_fini) Buf bytes = {0};
    chunk_encode(chunk, &bytes);
    AUTO(chunk_unref) Chunk *decoded = NULL;
    for (size_t length = 0; length < bytes.length; length++)
        expect_error(chunk_decode((Str){bytes.data, length}, NULL, COLUMNS(1), &decoded),
                     SQLSTATE_DATA_CORRUPTED);
    REQUIRE(chunk_decode(buf_str(&bytes), NULL, COLUMNS(2, 1), &decoded));
    expect_chunk(decoded, "-2 NULL a; +1 2026-01-02 NULL");
}

Test(chunk, expands_weights_over_several_chunks) {
    AUTO(chunk_unref) Chunk *chunk = chunk_from_text(SCHEMA(&type_integer), "+2047 1; +3 2");
    AUTO(chunks_fini) ChunkVec copies = {0};
    chunk_expand(chunk, &copies);
    cr_assert_eq(copies.count, 2);
    expect_chunk(copies.items[1], "+1 2; +1 2");
}
