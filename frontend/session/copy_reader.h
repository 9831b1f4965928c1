/* Turns the data of COPY FROM, which may be cut anywhere, into chunks. It holds one batch of input,
 * or one record if that is larger. */
#pragma once

#include "frontend/session/copy_syntax.h"

typedef struct CopyReader {
    const BoundCopyFrom *copy;
    const TimeZone *zone;
    /* Where each row of the latest chunk starts. In binary data, rows count as lines. */
    uint64_t *lines;

    /* Private. */
    Buf input, room;
    size_t consumed, wanted; // bytes of `input`
    bool is_complete;        // no more input will come
    bool has_started, has_end_marker, ends_lines_with_return;
    uint64_t line;
    CopyRecord record;
    Chunk *chunk;
    size_t chunk_bytes;
} CopyReader;

void copy_reader_init(CopyReader *reader, const BoundCopyFrom *copy, const TimeZone *zone);
void copy_reader_fini(CopyReader *reader);
DEFINE_AUTO_VALUE(CopyReader, copy_reader_fini)

void copy_reader_feed(CopyReader *reader, Str data);
void copy_reader_feed_end(CopyReader *reader);
/* Gives NULL if it needs more input or, after the end of that, when all has been read. */
MUST_USE Error *copy_reader_next(CopyReader *reader, Chunk **out);

/* Puts the place before the message. `column` may be NULL. */
MAKES_ERROR Error *copy_error_at(const CopyReader *reader, uint64_t line, const char *column,
                                 Error *error);
