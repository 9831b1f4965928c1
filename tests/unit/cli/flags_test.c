#include "cli/flags.h"

#include "tests/unit/support/chunks.h"
#include "tests/unit/support/temp_folder.h"

TestSuite(flags, .init = temp_folder_make, .fini = temp_folder_remove);

#define PARSE(flags, ...)                                                                          \
    flags_parse(COMMAND_STANDALONE, COUNT_OF(((const char *[]){__VA_ARGS__})),                     \
                (char *const *)(const char *[]){__VA_ARGS__}, flags)

Test(flags, the_command_line_wins_over_the_environment_and_that_over_the_file) {
    temp_write("config", STR("listen = file:1\nhttp-listen = file:2\ndata-dir = file\n"));
    setenv("TIDEMARK_LISTEN", "variable:1", true);      // NOLINT(concurrency-mt-unsafe)
    setenv("TIDEMARK_HTTP_LISTEN", "variable:2", true); // NOLINT(concurrency-mt-unsafe)
    AUTO(flags_fini) Flags flags;
    REQUIRE(PARSE(&flags, "--listen=line:1", "--config", temp_path("config")));
    cr_assert_str_eq(flags.values[FLAG_LISTEN], "line:1");
    cr_assert_str_eq(flags.values[FLAG_HTTP_LISTEN], "variable:2");
    cr_assert_str_eq(flags.values[FLAG_DATA_DIR], "file");
    cr_assert_str_eq(flags.values[FLAG_RPC_LISTEN], "127.0.0.1:5690");
}

Test(flags, a_file_may_be_saved_as_people_save_it) {
    temp_write("config", STR("\xEF\xBB\xBF# mine\r\n\r\n  Data_Dir = \"my # data\" # quoted\r\n"
                             "parallelism=3 # of 4\r\nlisten = a#b:1"));
    AUTO(flags_fini) Flags flags;
    REQUIRE(PARSE(&flags, "--config", temp_path("config")));
    cr_assert_str_eq(flags.values[FLAG_DATA_DIR], "my # data");
    cr_assert_str_eq(flags.values[FLAG_PARALLELISM], "3");
    cr_assert_str_eq(flags.values[FLAG_LISTEN], "a#b:1");
}

static void expect_refusal(const char *first, const char *second, const char *words) {
    AUTO(flags_fini) Flags flags;
    AUTO(error_free) Error *error = PARSE(&flags, first, second);
    cr_assert(error && strstr(error->message, words), "%s", error ? error->message : words);
}

Test(flags, mistakes_are_named) {
    expect_refusal("--dta-dir", "x", "unknown flag \"dta-dir\"");
    expect_refusal("--data-dir", "--listen=a:1", "--data-dir needs a value");
    temp_write("config", STR("\nparalelism = 2\n"));
    expect_refusal("--config", temp_path("config"), "config:2: unknown flag");
    temp_write("config", STR("data-dir = 'open\n"));
    expect_refusal("--config", temp_path("config"), "config:1: the quote is not closed");
    temp_write("config", STR("\xFF\xFEl\0"));
    expect_refusal("--config", temp_path("config"), "not UTF-8");
}

/* 0 if the value is refused. */
static size_t number(const char *flag, const char *value, Error *(*read)(const Flags *, size_t *)) {
    AUTO(flags_fini) Flags flags;
    REQUIRE(PARSE(&flags, flag, value));
    size_t result = 0;
    AUTO(error_free) Error *error = read(&flags, &result);
    return error ? 0 : result;
}

Test(flags, numbers_are_read_and_checked) {
    static const struct {
        const char *text;
        size_t megabytes;
    } sizes[] = {{"128MB", 128},     {"2gb", 2048}, {"1.5 GiB", 1536}, {"512Mi", 512},
                 {"134217728", 128}, {"127MB", 0},  {"2", 0},          {"-1GB", 0},
                 {"2GBs", 0},        {"nan", 0}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        cr_assert_eq(number("--memory-limit", sizes[i].text, flags_memory_bytes),
                     sizes[i].megabytes << 20, "%s", sizes[i].text);
    cr_assert_eq(number("--parallelism", "256", flags_parallelism), 256);
    cr_assert_eq(number("--parallelism", "257", flags_parallelism), 0);
    cr_assert_eq(number("--parallelism", "2x", flags_parallelism), 0);
}
