#include "tests/integration/psql.h"

#include "common/files.h"

#include <stdio.h>

const char *psql_run(Arena *arena, const Server *server, const char *script) {
    const char *path = arena_printf(arena, "%s/script.sql", server->folder);
    CHECK(!file_write(path, (Str[]){str_of(script)}, 1));
    FILE *psql = popen(arena_printf(arena,
                                    "psql -XAtq -v ON_ERROR_STOP=1 -h 127.0.0.1 -p %d -d dev -U "
                                    "root -f %s 2>%s.errors || cat %s.errors",
                                    server->port, path, path, path),
                       "r");
    CHECK(psql);
    AUTO(buf_fini) Buf output = {0};
    for (int byte; (byte = fgetc(psql)) != EOF;) buf_append_byte(&output, (char)byte);
    CHECK(pclose(psql) == 0);
    return arena_cstring(arena, buf_str(&output));
}
