/* Runs decoders over text. Columns are named a, b, c and so on. */
#pragma once

#include "common/formats/decoder.h"
#include "tests/unit/support/chunks.h"

Decoder *test_decoder(Format format, Schema schema, ColumnList wanted);
/* A padded copy. */
Blob *padded(Str text);

/* Appends the rows of a whole stream, each as "value|value\n", and "! reason\n" for a rejection. */
void decode_to_text(Decoder *decoder, Str stream, size_t records_max, Buf *out);
/* With all columns, and the same rejections with none. Each line of `expected` that starts with "!
 * " need only be a part of the reason. */
void expect_decoded(Format format, Schema schema, const char *stream, const char *expected);
