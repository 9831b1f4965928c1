/* What ctl prints: an array of objects, as a table for people or as JSON for scripts. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Takes the rows. The table has a column for each field that any of them has. */
void listing_print(json_t *rows, bool as_json, FILE *out);
