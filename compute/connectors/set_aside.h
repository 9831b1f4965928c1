/* The late and the rejected rows of a source, kept until the barrier takes them to their logs. */
#pragma once

#include "compute/connectors/source_reader.h"

typedef struct SetAside {
    const Operator *op;
    const Pb__SourceSpec *spec;
    SourceReader reader; // of all columns
    DeltaWriter *delta;  // this epoch's rows, or NULL
    Chunk *rejected;     // those that are not in it yet, or NULL
    uint64_t late_rows, rejected_rows;
} SetAside;

MUST_USE Error *set_aside_init(SetAside *aside, const Operator *op, const Pb__SourceSpec *spec,
                               const Format *format);
/* Accepts one that is still zero. */
void set_aside_fini(SetAside *aside);

/* Records of one file that have been decoded before, without some of their columns. */
typedef struct LateRecords {
    Str file, header;
    int64_t watermark; // that they missed
    size_t count;
    Str records[CHUNK_ROWS_MAX];
    int64_t offsets[CHUNK_ROWS_MAX];
} LateRecords;

MUST_USE Error *set_aside_late(SetAside *aside, const LateRecords *late);
/* `line` is 0 if unknown. None of the strings need be valid text, or short. */
void set_aside_rejected(SetAside *aside, Str file, int64_t line, Str reason, Str record);

void set_aside_write(SetAside *aside, const Barrier *barrier);
