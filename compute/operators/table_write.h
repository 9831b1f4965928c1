/* The way in for a table's writes, before they are committed. */
#pragma once

#include "compute/state/staging.h"

/* NULL if the operator is not a TableWrite. */
Staging *table_write_staging(Operator *op);
