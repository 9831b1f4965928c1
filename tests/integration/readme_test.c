/* Runs the README's example in psql. The comment behind each SELECT is its result. */
#include "common/files.h"
#include "tests/integration/expect.h"

#include <stdio.h>

Test(readme, the_example_gives_what_it_says) {
    AUTO(buf_fini) Buf readme = {0};
    CHECK(!file_read(README_PATH, &readme));
    char *example = strstr(buf_cstring(&readme), "```sql\n");
    CHECK(example);
    example += strlen("```sql\n");
    *strchrnul(example, '`') = 0;

    AUTO(server_free) Server *server = server_new();
    server_start(server, "");
    AUTO(mem_free) char *script = mem_printf("%s/example.sql", server->folder);
    CHECK(!file_write(script, (Str[]){str_of(example)}, 1));

    AUTO(buf_fini) Buf expected = {0};
    for (char *line; (line = strsep(&example, "\n"));) {
        const char *comment = strstr(line, "-- ");
        if (comment && strncmp(line, "SELECT", 6) == 0) buf_printf(&expected, "%s\n", comment + 3);
    }
    cr_assert_gt(expected.length, 0);

    AUTO(mem_free)
    char *command =
        mem_printf("psql -XAtq -v ON_ERROR_STOP=1 -h 127.0.0.1 -p %d -d dev -U root -f %s",
                   server->port, script);
    FILE *psql = popen(command, "r");
    CHECK(psql);
    char output[1024] = {0};
    size_t length = fread(output, 1, sizeof output - 1, psql);
    cr_expect_eq(pclose(psql), 0);
    cr_expect(str_equal((Str){output, length}, buf_str(&expected)), "got:\n%s", output);
}
