/* FileSplit and FileDecode together, as a job over a real folder. */
#include "common/files.h"
#include "common/table_spec.h"
#include "compute/connectors/split.h"
#include "tests/unit/support/harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
    Arena arena;
    char *root;
    Harness *split, *decode;
    Buf notices;
} rig;

static Pb__Option *option(const char *name, const char *value) {
    Pb__Option *option = PB_NEW(&rig.arena, option);
    option->name = (char *)name;
    option->value = (char *)value;
    return option;
}

/* The source is (t bigint, s varchar). With a watermark, that is t itself. */
static void start(const char *encoding, bool has_watermark) {
    static const Type *types[] = {&type_bigint, &type_varchar};
    static char *names[] = {"t", "s"};
    static Pb__TypeId ids[] = {PB__TYPE_ID__BIGINT, PB__TYPE_ID__VARCHAR};
    Arena *arena = &rig.arena;
    rig.root = mkdtemp(arena_printf(arena, "/tmp/tidemark-test-XXXXXX"));
    cr_assert_not_null(rig.root);
    Pb__Option *options[] = {option("connector", "posix_fs"), option("posix_fs.root", rig.root),
                             option("match_pattern", "**/*.in")};
    Pb__SourceSpec *spec = PB_NEW(arena, source_spec);
    spec->relation = RELATION_FIRST_USER;
    spec->name = "events";
    spec->options = arena_copy(arena, options, sizeof options);
    spec->n_options = COUNT_OF(options);
    spec->encoding = (char *)encoding;
    spec->column_names = names;
    spec->column_types = ids;
    spec->n_column_names = spec->n_column_types = 2;
    if (has_watermark) spec->watermark = expr_to_proto(arena, expr_column(arena, &type_bigint, 0));

    Pb__PlanNode *split = PB_NEW(arena, plan_node), *decode = PB_NEW(arena, plan_node);
    split->kind_case = PB__PLAN_NODE__KIND_FILE_SPLIT;
    split->file_split = PB_NEW(arena, file_split);
    decode->kind_case = PB__PLAN_NODE__KIND_FILE_DECODE;
    decode->file_decode = PB_NEW(arena, file_decode);
    split->file_split->source = decode->file_decode->source = spec;
    decode->file_decode->columns = (uint32_t *)columns_all(1).items;
    decode->file_decode->n_columns = 1;
    rig.split = harness_new((HarnessConfig){split, .output = file_split_schema, .is_job = true});
    rig.decode = harness_new((HarnessConfig){decode, {file_split_schema}, {types, 1}, true});
}

static void stop(void) {
    harness_free(rig.split);
    harness_free(rig.decode);
    REQUIRE(folder_remove(rig.root));
    buf_fini(&rig.notices);
    arena_fini(&rig.arena);
}

TestSuite(file_source, .fini = stop, .timeout = 120);

static const char *path(const char *name) {
    return arena_printf(&rig.arena, "%s/%s", rig.root, name);
}

static void put(const char *name, const char *mode, const char *text) {
    FILE *file = fopen(path(name), mode);
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void move(const char *from, const char *to) {
    cr_assert_eq(rename(path(from), path(to)), 0);
}

static void age(const char *name) {
    struct timespec long_ago[2] = {{.tv_sec = 1000}, {.tv_sec = 1000}};
    cr_assert_eq(utimensat(AT_FDCWD, path(name), long_ago, 0), 0);
}

static void add_notice(UNUSED void *owner, char *text) {
    buf_printf(&rig.notices, "%s\n", text);
    mem_free(text);
}

static void cut_all(void) {
    Operator *op = rig.split->op;
    rig.notices.length = 0;
    REQUIRE(op->kind->begin_drain(op));
    while (!op->kind->has_drained(op, add_notice, NULL)) harness_poll(rig.split);
}

static void decode_all(void) {
    VEC_EACH (chunk, &rig.split->chunks) harness_push_chunk(rig.decode, 0, *chunk);
    chunks_fini(&rig.split->chunks);
}

static void expect_new(const char *rows) {
    cut_all();
    decode_all();
    expect_output_in_order(rig.decode, rows);
}

static void expect_notice(const char *part) {
    const char *notices = buf_cstring(&rig.notices);
    cr_expect(part ? strstr(notices, part) != NULL : !*notices, "notices: %s", notices);
}

static void expect_casualties(uint64_t late, uint64_t rejected) {
    harness_barrier(rig.decode);
    cr_expect_eq(rig.decode->report.of_sources.late_rows, late);
    cr_expect_eq(rig.decode->report.of_sources.rejected_rows, rejected);
}

/* Files of several splits, whose rows count up from 0. */
enum { MANY = 30000 };

static void put_many(const char *name, const char *header, const char *row_format) {
    AUTO(buf_fini) Buf text = {0};
    buf_printf(&text, "%s", header);
    for (int i = 0; i < MANY; i++) buf_printf(&text, row_format, i, i % 50, 0);
    put(name, "w", buf_cstring(&text));
}

static void expect_many(void) {
    int64_t next = 0;
    VEC_EACH (chunk, &rig.decode->chunks)
        for (size_t row = 0; row < (*chunk)->rows; row++)
            if (COLUMN_VALUES(int64_t, (*chunk)->columns[0])[row] != next++)
                cr_assert_fail("row %ld is wrong", next - 1);
    cr_expect_eq(next, MANY);
    chunks_fini(&rig.decode->chunks);
}

Test(file_source, reads_by_name_then_whatever_comes) {
    start("json", false);
    put("b.in", "w", "{\"t\":2}\n");
    put("a.in", "w", "{\"t\":1}\n");
    put("c.other", "w", "{\"t\":9}\n");
    cr_assert_eq(mkfifo(path("pipe.in"), 0600), 0);
    expect_new("+1 1; +1 2");
    REQUIRE(folder_make(path("0/0")));
    put("0/0/0.in", "w", "{\"t\":3}\n");
    put("a.in", "a", "{\"t\":4}\n");
    expect_new("+1 3; +1 4");
    expect_new("");
    expect_casualties(0, 0);
}

Test(file_source, notices_data_without_being_asked) {
    start("json", false);
    expect_new("");
    put("a.in", "w", "{\"t\":1}\n");
    while (!rig.split->chunks.count) harness_poll(rig.split);
    decode_all();
    expect_output(rig.decode, "+1 1");
}

Test(file_source, waits_for_the_rest_of_a_json_line) {
    start("json", false);
    put("a.in", "w", "{\"t\":1}\n{\"t\":2");
    age("a.in");
    expect_new("+1 1");
    expect_notice("\"a.in\": the last line is incomplete");
    put("a.in", "a", "3}");
    expect_new("+1 23");
    expect_notice(NULL);
    put("a.in", "a", "\n{\"t\":4}\n");
    expect_new("+1 4");
    expect_casualties(0, 0);
}

Test(file_source, takes_a_last_csv_line_only_from_a_finished_file) {
    start("csv", false);
    put("a.in", "w", "s,t\nx,1\nx,2");
    expect_new("+1 1");
    expect_notice("\"a.in\": the last line has no line break");
    put("a.in", "a", "3");
    expect_new("");
    age("a.in");
    int writer = open(path("a.in"), O_WRONLY);
    expect_new("");
    close(writer);
    expect_new("+1 23");
    put("a.in", "a", "4,5\nx,6\n");
    expect_new("+1 6");
    expect_casualties(0, 1);

    put("whole", "w", "s,t\nx,7");
    move("whole", "b.in");
    put("short", "w", "t,s\n8");
    move("short", "c.in");
    expect_new("+1 7");
    expect_notice("\"c.in\": the last line is incomplete");
}

Test(file_source, gets_past_a_stray_quote) {
    start("csv", false);
    put("a.in", "w", "t,s\n1,x\n2,\"x\n3,x\n");
    expect_new("+1 1");
    expect_notice("a quote is not closed");
    age("a.in");
    expect_new("+1 3");
    expect_casualties(0, 1);
}

Test(file_source, tells_replacement_from_growth_and_renaming) {
    start("json", false);
    put("a.in", "w", "{\"t\":1}\n{\"t\":2}\n");
    expect_new("+1 1; +1 2");
    put("a.in", "w", "{\"t\":3}\n");
    expect_new("+1 3");
    put("a.in", "w", "{\"t\":4}\n");
    expect_new("+1 4");
    put("copy", "w", "{\"t\":4}\n{\"t\":5}\n");
    move("copy", "a.in");
    expect_new("+1 5");
    put("a.in", "a", "{\"t\":6}\n");
    move("a.in", "a.1.in");
    put("a.in", "w", "{\"t\":7}\n");
    expect_new("+1 6; +1 7");
    REQUIRE(file_remove(path("a.in")));
    expect_new("");
    put("a.in", "w", "{\"t\":7}\n");
    expect_new("+1 7");
    expect_casualties(0, 0);
}

Test(file_source, resumes_at_the_barrier) {
    start("csv", false);
    put_many("a.in", "title\nt,s\n", "%d,\"one\n\"\"%0*d\"\"\ntwo\"\r\n");
    while (rig.split->chunks.count < 2) {
        Output output;
        REQUIRE(operator_next_output(rig.split->op, &output));
        if (output.chunk) vec_push(&rig.split->chunks, output.chunk);
    }
    harness_barrier(rig.split);
    decode_all();
    cut_all();
    cr_expect_gt(rig.split->chunks.count, 2);
    chunks_fini(&rig.split->chunks);
    harness_restart(rig.split);
    cut_all();
    decode_all();
    expect_many();
    harness_barrier(rig.split);
    harness_restart(rig.split);
    expect_new("");
}

Test(file_source, cuts_json_without_reading_it) {
    start("json", true);
    put_many("a.in", "", "{\"t\":%d,\"s\":\"%0*d\"}\n");
    cut_all();
    cr_expect_null(split_from_chunk(rig.split->chunks.items[1], 0).bytes.data);
    decode_all();
    expect_many();
    expect_casualties(0, 0);
}

Test(file_source, records_what_vanishes_and_goes_on) {
    start("json", false);
    put_many("a.in", "", "{\"t\":%d,\"s\":\"%0*d\"}\n");
    put("b.in", "w", "{\"t\":");
    cut_all();
    uint64_t unread = 0;
    VEC_EACH (chunk, &rig.split->chunks) unread += !split_from_chunk(*chunk, 0).bytes.data;
    put_many("a.in", "\n", "{\"t\":%d,\"s\":\"%0*d\"}\n");
    decode_all();
    chunks_fini(&rig.decode->chunks);
    expect_casualties(0, unread);

    REQUIRE(file_remove(path("a.in")));
    REQUIRE(file_remove(path("b.in")));
    cr_assert_eq(symlink("ring.in", path("ring.in")), 0);
    put("z.in", "w", "{\"t\":1}\n");
    expect_new("+1 1");
    expect_new("");
    expect_notice("ring.in");
    expect_casualties(0, 2);
}

Test(file_source, keeps_its_offsets_while_the_folder_is_away) {
    start("json", false);
    put("a.in", "w", "{\"t\":1}\n");
    expect_new("+1 1");
    const char *elsewhere = arena_printf(&rig.arena, "%s-away", rig.root);
    cr_assert_eq(rename(rig.root, elsewhere), 0);
    expect_new("");
    expect_notice("could not list folder");
    cr_assert_eq(rename(elsewhere, rig.root), 0);
    put("a.in", "a", "{\"t\":2}\n");
    expect_new("+1 2");
    expect_casualties(0, 1);
}

Test(file_source, skips_a_line_over_the_limit) {
    start("json", false);
    AUTO(buf_fini) Buf text = {0};
    buf_printf(&text, "{\"t\":1,\"s\":\"%0*d\"}\n", RECORD_BYTES_MAX / 2, 0);
    buf_printf(&text, "{\"t\":2,\"s\":\"%0*d\"}\n{\"t\":3}\n", RECORD_BYTES_MAX + 500000, 0);
    put("a.in", "w", buf_cstring(&text));
    expect_new("+1 1; +1 3");
    expect_casualties(0, 1);
}

Test(file_source, judges_a_split_by_the_watermark_before_it) {
    start("json", true);
    put("a.in", "w", "{\"t\":10}\n{\"t\":1}\n{}\n");
    expect_new("+1 10; +1 1; +1 NULL");
    expect_watermarks(rig.decode, "0=10");
    put("b.in", "w", "{\"t\":9,\"s\":\"x\"}\n{\"t\":10}\n{}\n");
    expect_new("+1 10");
    expect_casualties(2, 0);
    cr_assert_eq(rig.decode->report.watermarks.count, 1);
    Pb__SharedWatermark shared = *rig.decode->report.watermarks.items[0];
    cr_expect_eq(shared.value, 10);

    Pb__TableSpec late = PB__TABLE_SPEC__INIT;
    late.part = PART_LATE_ROWS;
    late.layout = PB__TABLE_SPEC__LAYOUT__BLOCKS;
    late.types = (Pb__TypeId[]){PB__TYPE_ID__BIGINT, PB__TYPE_ID__VARCHAR, PB__TYPE_ID__BIGINT,
                                PB__TYPE_ID__VARCHAR, PB__TYPE_ID__BIGINT};
    late.n_types = 2 + LATE_EXTRA_WIDTH;
    expect_table(rig.decode, &late, "+1 9 x 10 b.in 0; +1 NULL NULL 10 b.in 25");

    shared.value = 20;
    Pb__Barrier barrier = PB__BARRIER__INIT;
    barrier.epoch = 100;
    barrier.watermarks = (Pb__SharedWatermark *[]){&shared};
    barrier.n_watermarks = 1;
    harness_barrier_with(rig.decode, &barrier);
    expect_watermarks(rig.decode, "0=20");
    cr_expect_eq(rig.decode->report.watermarks.count, 0);
    put("c.in", "w", "{\"t\":19}\n{\"t\":20}\n");
    expect_new("+1 20");
}
