/* Turns records of JSON Lines or CSV into columns. It knows nothing of where the bytes come from.
 *
 * Every `text` here must lie in a blob from decoder_blob_new, whose padding lets the decoders read
 * ahead without testing for the end. Whether a record is accepted never depends on which columns
 * are wanted: the others are checked too, only not stored. */
#pragma once

#include "common/data/chunk.h"
#include "common/formats/format.h"

typedef struct Decoder Decoder;

/* Room for `length` unset bytes, with the padding behind them. */
ALLOCATES Blob *decoder_blob_new(size_t length);
/* Whether records lie in a blob of unknown origin in such a way that they can be decoded there. */
bool decoder_blob_pads(const Blob *blob, Str text);

/* Records have a field for each column of the schema, of which the `wanted` ones are given out, in
 * that order. All arguments must outlive the decoder. */
ALLOCATES Decoder *decoder_new(const Format *format, Schema schema, const char *const *names,
                               ColumnList wanted, const TimeZone *zone);
void decoder_free(Decoder *decoder);
DEFINE_AUTO(Decoder, decoder_free)

/* --- Decoding --- */

typedef struct Rejection {
    Str record;
    Error *reason;
} Rejection;

typedef struct Decoded {
    Chunk *rows;                 // perhaps none
    Str records[CHUNK_ROWS_MAX]; // the text of each row
    VEC(Rejection) rejections;
} Decoded;

/* Takes up to `records_max` records off the front of `text`, which ends after a line break or at
 * the padding. Strings point into the blob. The result lasts until the next call, but the caller
 * may TAKE its rows and reasons. */
Decoded *decoder_decode(Decoder *decoder, Blob *blob, Str *text, size_t records_max);

/* --- Finding the records in a stream of bytes. Here `text` runs up to the padding. --- */

/* What comes before the first record. */
typedef struct Preamble {
    bool is_complete; // otherwise more bytes are needed to tell
    size_t length;    // of a byte order mark, titles and the header
    Str header;       // within the text; empty if the format has none
} Preamble;

/* Looks at the start of a stream. Fails, with the cause, if nothing in it could be read rightly. */
MUST_USE Error *decoder_read_preamble(Decoder *decoder, Str text, Preamble *out);
/* Must be called before other records than the header's own are cut or decoded. The header need
 * not be padded, and setting the same one again costs little. */
void decoder_set_header(Decoder *decoder, Str header);

/* Whether each line is a record, so that decoder_whole_records may start anywhere. */
bool decoder_cuts_anywhere(const Decoder *decoder);
/* The length of the records at the start of the text that have their line break. */
size_t decoder_whole_records(const Decoder *decoder, Str text);
/* The length of the first line with its break, or 0 if it has none. */
size_t decoder_first_line(const Decoder *decoder, Str text);

/* What is left behind the whole records. */
typedef enum Tail {
    TAIL_BLANK,
    TAIL_COMPLETE,   // a record that no further bytes could belong to
    TAIL_PLAUSIBLE,  // has all its fields, but the last may be cut short
    TAIL_OPEN_QUOTE, // several lines, in a quoted field that is not closed
    TAIL_PARTIAL,
} Tail;

Tail decoder_judge_tail(const Decoder *decoder, Str text);

/* Appends the start of any bytes as valid text, for a message. They need no padding. */
void append_excerpt(Buf *out, Str bytes, size_t bytes_max);
