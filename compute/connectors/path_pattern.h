/* Shell patterns over relative paths. `*`, `?` and `[...]` stay within one name, and a name of just
 * `**` stands for any number of folders. As in the shell, only a written dot matches the dot that
 * starts a name, which keeps out the temporary files of editors and of rsync. */
#pragma once

#include "common/base.h"

bool path_matches(const char *pattern, const char *file);
/* Whether a file at any depth below the folder could match. */
bool path_may_hold_matches(const char *pattern, const char *folder);
