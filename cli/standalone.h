/* All three roles in one process. */
#pragma once

#include "cli/flags.h"

/* Returns when the process is asked to stop. */
MUST_USE Error *standalone_run(const Flags *flags);
