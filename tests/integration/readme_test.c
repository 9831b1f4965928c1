/* Runs the README's example in psql. The comment behind each SELECT is its result. */
#include "common/files.h"
#include "tests/integration/expect.h"
#include "tests/integration/psql.h"

Test(readme, the_example_gives_what_it_says) {
    AUTO(buf_fini) Buf readme = {0};
    CHECK(!file_read(README_PATH, &readme));
    char *example = strstr(buf_cstring(&readme), "```sql\n");
    CHECK(example);
    example += strlen("```sql\n");
    *strchrnul(example, '`') = 0;

    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(arena_fini) Arena arena = {0};
    const char *output = psql_run(&arena, server, example);

    AUTO(buf_fini) Buf expected = {0};
    for (char *line; (line = strsep(&example, "\n"));) {
        const char *comment = strstr(line, "-- ");
        if (comment && strncmp(line, "SELECT", 6) == 0) buf_printf(&expected, "%s\n", comment + 3);
    }
    cr_assert_gt(expected.length, 0);
    cr_expect_str_eq(output, buf_cstring(&expected), "got:\n%s", output);
}
