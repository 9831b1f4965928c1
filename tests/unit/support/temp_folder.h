/* A folder for one test: `TestSuite(name, .init = temp_folder_make, .fini = temp_folder_remove)`.
 */
#pragma once

#include "common/str.h"

void temp_folder_make(void);
void temp_folder_remove(void);
/* The path of that name in the folder, valid until the folder is removed. */
PRINTF(1, 2) const char *temp_path(const char *format, ...);
/* Creates or replaces the file. */
void temp_write(const char *name, Str contents);
