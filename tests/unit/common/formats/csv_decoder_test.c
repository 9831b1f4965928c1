#include "tests/unit/common/formats/decoding.h"
#include "tests/unit/support/random.h"

#define BARE ((Format){ENCODING_CSV, .delimiter = ','})
#define HEADED ((Format){ENCODING_CSV, .delimiter = ',', .has_header = true})
#define COLUMNS3 SCHEMA(&type_varchar, &type_integer, &type_varchar)

Test(csv_decoder, follows_rfc_4180) {
    expect_decoded(BARE, COLUMNS3,
                   "\xef\xbb\xbfx,1,y\r\n\r\n,,\n\"p,\"\"q\"\"\",\"-2\",\"r\ns\"\n,3,\"\"\r"
                   "5\" nail, 4 , \"é\" \nt,\"\",\n\"u\",7.0,v,,\nw,8",
                   "x|1|y\np,\"q\"|-2|r\ns\nNULL|3|\n5\" nail|4|é\nt|NULL|NULL\nu|7|v\nw|8|NULL");
}

Test(csv_decoder, finds_the_header_however_it_is_saved) {
    static const char *const files[] = {
        "a,b,c\nx,1,y\n",        "\xef\xbb\xbf\" C \",extra,B,A\r\ny,?,1,x\r\n",
        "a;b;c\nx;1;y\n",        "a\tb\tc\nx\t1\ty\n",
        "a, b, c\nx, 1, y\n",    "Sales of May,,\n\n,,\na,b,c\nx,1,y\n",
        "sep=;\na;b;c\nx;1;y\n", "A,a,b,c\n?,x,1,y\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        expect_decoded(HEADED, COLUMNS3, files[i], "x|1|y");
    expect_decoded(HEADED, COLUMNS3, "c,b\ny,z\ny,1\n", "! column \"b\"\nNULL|1|y");
    expect_decoded(HEADED, COLUMNS3, "a,b,c", "");
}

Test(csv_decoder, names_the_cause_rather_than_give_nulls) {
    expect_decoded(HEADED, COLUMNS3, "x,1,y\nz,2,a\n", "! without_header");
    expect_decoded(HEADED, COLUMNS3, "a:b:c\nx:1:y\n", "! set the delimiter");
    expect_decoded(HEADED, COLUMNS3, "a,b,a\nx,1,y\n", "! column \"a\" twice");
    expect_decoded(HEADED, COLUMNS3, "a,b,\xe9\nx,1,y\n", "! UTF-8");
    expect_decoded(HEADED, COLUMNS3, "\xff\xfe\x61", "! UTF-16");
    expect_decoded(BARE, COLUMNS3,
                   "Sales of May\nx;1;y\nx;1,5;y\n\"x\"\t1\ty\nx,1,y,z\nx,1,\xe9\nx,2147483648,y\n",
                   "! title\n! separated by ';'\n! separated by ';'\n! separated by '\\t'\n"
                   "! 4 fields instead of 3\n! UTF-8\n! column \"b\"");
}

Test(csv_decoder, loses_one_line_to_a_stray_quote) {
    expect_decoded(BARE, COLUMNS3, "\"x,1,y\nx,2,y\n\"x\",3,y\nx,4,\"y\nx,5,y\n",
                   "! opens field 1\nx|2|y\nx|3|y\n! opens field 3\nx|5|y");
}

static void random_cell(Random *random, Buf *stream, Buf *expected) {
    static const char *const pieces[] = {
        "x", "0123456789abcdefghijklmnopqrstuvwxyz", "é", "\t.", ",", "\"", "\n", "\r\n"};
    bool is_quoted = random_below(random, 2);
    uint64_t count = random_below(random, 8);
    if (is_quoted) buf_append_byte(stream, '"');
    if (!is_quoted && !count) buf_printf(expected, "NULL");
    for (; count; count--) {
        const char *piece = pieces[random_below(random, is_quoted ? COUNT_OF(pieces) : 4)];
        buf_printf(stream, "%s", *piece == '"' ? "\"\"" : piece);
        buf_printf(expected, "%s", piece);
    }
    if (is_quoted) buf_append_byte(stream, '"');
}

/* As a file is read: through windows that end anywhere. */
static void decode_in_pieces(Random *random, Str stream, Buf *out) {
    AUTO(decoder_free) Decoder *decoder = test_decoder(BARE, COLUMNS3, columns_all(3));
    while (stream.length) {
        size_t length = 1 + random_below(random, 1000);
        length = MIN(length, stream.length);
        AUTO(blob_unref) Blob *window = padded((Str){stream.data, length});
        size_t whole = decoder_whole_records(decoder, (Str){window->data, length});
        if (!whole && length == stream.length) whole = length;
        decode_to_text(decoder, (Str){stream.data, whole}, 1 + random_below(random, 5), out);
        stream = str_skip(stream, whole);
    }
}

Test(csv_decoder, reads_what_a_plain_writer_wrote) {
    Random random = {.seed = 1};
    AUTO(buf_fini) Buf stream = {0}, expected = {0}, got = {0};
    for (int i = 0; i < 10000; i++) {
        int32_t number = (int32_t)random_below(&random, UINT32_MAX) >> random_below(&random, 32);
        random_cell(&random, &stream, &expected);
        buf_printf(&stream, ",%d,", number);
        buf_printf(&expected, "|%d|", number);
        random_cell(&random, &stream, &expected);
        buf_printf(&stream, random_below(&random, 2) ? "\n" : "\r\n");
        buf_printf(&expected, "\n");
    }
    decode_in_pieces(&random, buf_str(&stream), &got);
    cr_expect(str_equal(buf_str(&got), buf_str(&expected)));
}

/* Reasons are left out: that of a broken quote may depend on how far it can be followed. */
static void keep_verdicts(Buf *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        text->data[kept++] = text->data[i];
        if (text->data[i] == '!') i += strcspn(text->data + i, "\n") - 1;
    }
    text->length = kept;
}

Test(csv_decoder, gives_the_same_for_noise_wherever_it_is_cut) {
    static const char *const pieces[] = {",", ",1,", "\"", "\"\"", "\n", "\n", "\r", "x", " ", "é"};
    Random random = {.seed = 2};
    for (int round = 0; round < 100; round++) {
        AUTO(decoder_free) Decoder *decoder = test_decoder(BARE, COLUMNS3, columns_all(3));
        AUTO(buf_fini) Buf stream = {0}, whole = {0}, cut = {0};
        for (int i = 0; i < 3000; i++)
            buf_printf(&stream, "%s", pieces[random_below(&random, COUNT_OF(pieces))]);
        decode_to_text(decoder, buf_str(&stream), CHUNK_ROWS_MAX, &whole);
        decode_in_pieces(&random, buf_str(&stream), &cut);
        keep_verdicts(&whole);
        keep_verdicts(&cut);
        cr_assert(whole.length && str_equal(buf_str(&whole), buf_str(&cut)), "round %d", round);
    }
}
