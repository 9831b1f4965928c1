/* Runs transfers, numbered inserts and a file source on a cluster through faults of every kind. The
 * variables CHAOS_FAULTS and CHAOS_SEED ask for a longer or another run. */
#pragma once

#include <stdbool.h>

void chaos_run(bool on_s3);
