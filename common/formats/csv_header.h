/* Finds the header of a CSV stream and matches its names to fields. */
#pragma once

#include "common/formats/fields.h"

/* How the records under one header are laid out. Zero is ready for use. */
typedef struct CsvLayout {
    char delimiter;
    bool is_spaced;     // each delimiter is followed by a blank that is no part of the value
    VEC(Field *) cells; // NULL for one that belongs to no field
    size_t matches;     // the cells that do
    Field *ambiguous;   // one that two cells name equally well
} CsvLayout;

/* Reads the record at `at` as a header. The format's delimiter is taken unless one of the usual
 * others makes it name more fields. */
void csv_layout_of_header(const Decoder *decoder, const char *at, const char *end, CsvLayout *out);

/* Lines above the header are taken for titles if they have fewer cells than it. */
MUST_USE Error *csv_find_header(Decoder *decoder, Str text, Preamble *out);
