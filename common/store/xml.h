/* Reads the simple XML that S3 and STS answer with. */
#pragma once

#include "common/arena.h"

/* Visits each element as it ends, with its name and, if it has no children, its text. Returns
 * whether the document is well-formed. */
bool xml_visit(Str document, void (*visit)(void *owner, const char *name, const char *text),
               void *owner);
/* The text of the first element of this name, or NULL. */
const char *xml_find(Arena *arena, Str document, const char *name);
