/* The conversions between types. Each is a function named "cast". */
#pragma once

#include "common/functions/function.h"

/* Where a cast may be used. Each allows those before it. */
typedef enum CastContext { CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT } CastContext;

/* NULL if there is none in this context, or if the types are the same. */
const Function *cast_find(const Type *from, const Type *to, CastContext context);
void casts_visit(void (*visit)(const Function *cast));
