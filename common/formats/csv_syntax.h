/* The grammar of CSV (RFC 4180) over padded text. Lines end with LF, CR or both.
 *
 * A quote opens a cell only at its start, and is an ordinary character elsewhere. A record whose
 * quotes are broken ends with its first line, so a stray quote costs one line and no more. */
#pragma once

#include "common/formats/scan.h"

/* The delimiters that people use, to tell them that a file has another one. */
#define CSV_USUAL_DELIMITERS ",;\t|"

typedef enum CsvQuoting {
    CSV_BARE,
    CSV_QUOTED,
    CSV_QUOTED_WITH_QUOTES, // has doubled ones
    CSV_UNCLOSED,           // the text ends within the quotes
    CSV_OVERRUN,            // something follows the closing quote
} CsvQuoting;

typedef struct CsvCell {
    CsvQuoting quoting;
    Str spelt;       // without the outer quotes
    const char *end; // unless it is broken: the delimiter or line break behind it
} CsvCell;

static inline bool csv_is_broken(CsvQuoting quoting) {
    return quoting >= CSV_UNCLOSED;
}

CsvCell csv_read_cell(const char *at, const char *end, char delimiter);
/* Writes the cell's text, with one quote for each doubled one. */
Str csv_unescape(Str spelt, char *room);

typedef struct CsvRecord {
    CsvQuoting quoting; // of its last cell, or of the one that is broken
    size_t cells;
    size_t used_cells; // up to the last that is not blank
    const char *end;   // its line break, which may be the padding's
} CsvRecord;

CsvRecord csv_read_record(const char *at, const char *end, char delimiter);
/* The length of the records at the start of the text that have their line break. */
size_t csv_whole_records(Str text, char delimiter);
