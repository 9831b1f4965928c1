/* The order of real and double precision. */
#pragma once

#include "common/base.h"

#include <math.h>

/* NaN equals itself and is greater than all else. */
static inline int float_compare(double a, double b) {
    if (UNLIKELY(isunordered(a, b))) return !!isnan(a) - !!isnan(b);
    return COMPARE(a, b);
}
