/* PostgreSQL's type modifiers, which format_type reads. */
#pragma once

#include "common/base.h"

/* That of numeric(precision, scale), or -1 for a precision of 0. */
int32_t type_modifier(int precision, int scale);
