/* Some of a source's columns from its records: those that are read, by a decoder, and the generated
 * ones from these. */
#pragma once

#include "common/formats/decoder.h"
#include "compute/operators/operator.h"

typedef struct SourceReader {
    Schema schema; // all columns of the source
    Decoder *decoder;
    ExprVec values; // each wanted column, from the decoder's rows
} SourceReader;

/* It lives in the operator's arena. */
MUST_USE Error *source_reader_init(SourceReader *reader, const Operator *op,
                                   const Pb__SourceSpec *spec, const Format *format,
                                   ColumnList wanted);
/* Accepts one that is still zero. */
void source_reader_fini(SourceReader *reader);

/* The wanted columns of rows that the decoder has given. */
MUST_USE Error *source_reader_complete(const SourceReader *reader, const EvalContext *context,
                                       const Chunk *decoded, Chunk **out);
