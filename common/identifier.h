/* Which words can be names in SQL, and how to write any other as one. */
#pragma once

#include "common/str.h"

/* Whether the parser refuses this word, in lower case, as a name. */
bool word_is_reserved(const char *word);
/* In double quotes, unless both we and PostgreSQL read it as that name anywhere without them. */
void append_identifier(Buf *out, const char *name);
