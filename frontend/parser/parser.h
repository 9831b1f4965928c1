/* SQL text to syntax trees. */
#pragma once

#include "common/error.h"
#include "frontend/parser/ast.h"

/* Parses all the statements of `text`, or none; empty ones are left out. The text must be UTF-8
 * without NUL (see str_is_text) and live as long as the arena. A statement of PostgreSQL or
 * RisingWave that has no tree in ast.h fails with 0A000. */
MUST_USE Error *parse_sql(Arena *arena, Str text, StatementVec *out);

/* Parses text that is just `[[database.]schema.]name`. */
MUST_USE Error *parse_relation_name(Arena *arena, Str text, QualifiedName *out);

/* For an error that arose in another text than the client's. Passes NULL through. */
MUST_USE static inline Error *error_without_position(Error *error) {
    if (error) error->position = 0;
    return error;
}
