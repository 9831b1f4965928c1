/* The sub-protocols of COPY, and the spelling of the data that goes out. */
#pragma once

#include "frontend/wire/connection.h"

/* For SessionClient; the owner is the connection. */
MUST_USE Error *copy_in_begin(void *owner, const CopyFormat *format, size_t width);
MUST_USE Error *copy_in_read(void *owner, Str *data, bool *is_done);

void copy_out_begin(Buf *out, const CopyOut *copy);
MUST_USE Error *copy_out_row(Buf *out, CopyOut *copy, const Chunk *chunk, size_t row,
                             const TimeZone *zone);
void copy_out_end(Buf *out, CopyOut *copy);
