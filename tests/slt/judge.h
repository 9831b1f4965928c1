/* Compares what a server has answered with what a record expects. */
#pragma once

#include "tests/slt/script.h"

#include <libpq-fe.h>

/* For a `statement` or `query` without its retry clause. `notices` is all their text. */
MUST_USE Error *judge(Arena *arena, const Record *record, const PGresult *result,
                      const char *notices);
