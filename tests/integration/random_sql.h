/* Random SQL from a grammar, for Tidemark and PostgreSQL at once.
 *
 * In a pattern, `[name]` is one of that rule's alternatives, and `{ours~theirs}` is where the two
 * dialects differ. Every relation has the columns a and b (integers), s (varchar), n (numeric) and
 * t (timestamp), so any query can stand in any FROM. No query can fail. */
#pragma once

#include "common/vec.h"
#include "tests/unit/support/random.h"

typedef struct RandomRelation {
    const char *name;
    int joins; // in its definition and those below it
} RandomRelation;

typedef struct RandomSql {
    Arena *arena;
    Random random;
    VEC(RandomRelation) relations; // what `[relation]` picks from
    int minute;                    // `[minute]` is this or up to 4 more
    int joins;                     // counts those in what is expanded, which bounds its rows
} RandomSql;

typedef enum Dialect { DIALECT_TIDEMARK, DIALECT_POSTGRES } Dialect;

const char *random_sql_expand(RandomSql *sql, const char *pattern);
const char *in_dialect(Arena *arena, const char *text, Dialect dialect);
