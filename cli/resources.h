/* What this process may use of the machine, by its affinity and its control groups (version 2). */
#pragma once

#include <stddef.h>

size_t resources_cores(void);
size_t resources_memory_bytes(void);
