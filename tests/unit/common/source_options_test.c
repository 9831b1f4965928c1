#include "common/protobuf.h"
#include "common/source_options.h"
#include "common/vec.h"
#include "tests/unit/support/chunks.h"

/* From "name=value name=value". */
static Pb__Option **options_of(Arena *arena, const char *text, size_t *count) {
    VEC(Pb__Option *) options = {0};
    for (char *rest = arena_cstring(arena, str_of(text)); rest && *rest;) {
        Pb__Option *option = PB_NEW(arena, option);
        option->name = strsep(&rest, "=");
        option->value = strsep(&rest, " ");
        arena_push(arena, &options, option);
    }
    *count = options.count;
    return options.items;
}

static Pb__SourceSpec *spec_of(Arena *arena, const char *with, const char *encoding,
                               const char *encoding_options) {
    Pb__SourceSpec *spec = PB_NEW(arena, source_spec);
    spec->options = options_of(arena, with, &spec->n_options);
    spec->encoding = (char *)encoding;
    spec->encoding_options = options_of(arena, encoding_options, &spec->n_encoding_options);
    return spec;
}

#define FOLDER "connector=posix_fs posix_fs.root=/"

Test(source_options, parses_values_and_defaults) {
    AUTO(arena_fini) Arena arena = {0};
    SourceOptions options;
    REQUIRE(source_options_parse(spec_of(&arena, FOLDER, "csv", ""), &options));
    cr_expect_str_eq(options.match_pattern, "*");
    cr_expect(options.format.has_header && options.format.delimiter == ',');
    REQUIRE(source_options_parse(
        spec_of(&arena, FOLDER, "csv", "delimiter=\\t without_header=true"), &options));
    cr_expect(!options.format.has_header && options.format.delimiter == '\t');
    REQUIRE(source_options_parse(spec_of(&arena, FOLDER, "json", "timestamptz.handling.mode=milli"),
                                 &options));
    cr_expect_eq(options.format.time_mode, TIME_MODE_MILLI);
}

Test(source_options, says_what_would_be_right) {
    static const struct {
        const char *with, *encoding, *encoding_options, *sqlstate, *hint;
    } cases[] = {
        {"", "json", "", "22023", "connector = 'posix_fs'"},
        {"connector=kafka", "json", "", "0A000", "posix_fs"},
        {"connector=posixfs", "json", "", "22023", "meant \"posix_fs\""},
        {"connector=posix_fs root=/", "json", "", "22023", "meant \"posix_fs.root\""},
        {"connector=posix_fs posix_fs.root=/dev/null", "json", "", "58030", "existing folder"},
        {FOLDER " match_patern=*", "json", "", "22023", "meant \"match_pattern\""},
        {FOLDER " match_pattern=../*", "json", "", "22023", "below the root"},
        {FOLDER " colour=red", "json", "", "22023", "posix_fs.root, match_pattern"},
        {FOLDER " delimiter=;", "csv", "", "22023", "ENCODE CSV (delimiter"},
        {FOLDER, "csv", "header=true", "22023", "meant \"without_header\""},
        {FOLDER, "csv", "delimiter=;;", "22023", "one ASCII character"},
        {FOLDER, "avro", "", "0A000", "ENCODE JSON"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(arena_fini) Arena arena = {0};
        AUTO(error_free)
        Error *error = source_spec_check(
            spec_of(&arena, cases[i].with, cases[i].encoding, cases[i].encoding_options));
        cr_expect(error_is(error, cases[i].sqlstate) && strstr(error->hint, cases[i].hint),
                  "case %zu", i);
    }
}
