/* What operators have to tell meta about an epoch. */
#pragma once

#include "common/ids.h"
#include "common/protobuf.h"
#include "common/vec.h"
#include "proto/message.pb-c.h"

/* Zero is the empty report. */
typedef struct BarrierReport {
    /* Operators that read a source add to the first; the driver counts failed expressions. */
    Pb__Casualties of_sources, of_tables;
    VEC(Pb__WriteReport *) writes;
    VEC(Pb__SharedWatermark *) watermarks;
    Arena arena;
} BarrierReport;

void report_late_rows(BarrierReport *report, const Pb__WorkId *write, uint64_t count);
/* Meta keeps the greatest value under each id, and the next barrier brings it to every worker. So
 * does the first barrier after a recovery. */
void report_watermark(BarrierReport *report, TableId id, int64_t value);
/* The value that a barrier brings under an id, or WATERMARK_NONE. */
int64_t barrier_watermark(const Pb__Barrier *barrier, TableId id);

void report_merge(BarrierReport *report, const BarrierReport *other);
/* The result borrows from the report. */
Pb__BarrierCollected report_to_proto(BarrierReport *report, Epoch epoch);
void report_fini(BarrierReport *report);
