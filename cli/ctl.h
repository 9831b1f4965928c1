/* `tidemark ctl`: administers a server or cluster through meta. */
#pragma once

#include "cli/flags.h"

MUST_USE Error *ctl_run(const Flags *flags);
void ctl_print_actions(FILE *out);
