/* Starts each kind of server. These return when the process is asked to stop. */
#pragma once

#include "cli/flags.h"

MUST_USE Error *standalone_run(const Flags *flags);
MUST_USE Error *meta_run(const Flags *flags);
MUST_USE Error *compute_run(const Flags *flags);
MUST_USE Error *frontend_run(const Flags *flags);
