/* Cuts the data of COPY FROM into records, and those into cells.
 *
 * This is PostgreSQL's CSV and not that of sources: a quote may open anywhere in a cell, blanks
 * count, and quote and escape can be chosen. */
#pragma once

#include "frontend/binder/copy.h"

/* Line feeds that must follow the text, for scans that read ahead. */
enum { COPY_PADDING_BYTES = 32 };

typedef struct CopyCell {
    Str value;
    bool is_null;
} CopyCell;

typedef struct CopyRecord {
    CopyCell *cells; // the caller's; those beyond `width` all go to one more
    size_t width;
    char *room; // the caller's, for values without their escapes; as long as the text

    size_t count;       // of cells
    size_t inner_lines; // line feeds within values
    bool is_unclosed;   // the text ends within quotes
} CopyRecord;

/* For text and CSV. Gives the record's line break, or `end` if it has none. */
const char *copy_split_line(const CopyFormat *format, const char *at, const char *end,
                            CopyRecord *record);
