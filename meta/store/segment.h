/* One file of the local log: its format, and what a crash may leave of it.
 *
 * Each record states how much of the file was durable when it was written, and after a sync a mark
 * behind the last record does the same. So a bad record is a torn tail if nothing behind it says
 * that it was durable, and damage otherwise. */
#pragma once

#include "common/error.h"
#include "common/str.h"

typedef enum RecordKind {
    RECORD_CHANGES = 1, // of the meta store; a segment's first record holds its whole contents
    RECORD_DELTA = 2,
    RECORD_MARK = 3, // the next record overwrites it
} RecordKind;

typedef struct SegmentRecord {
    RecordKind kind;
    Str name;
    uint64_t offset, bytes; // of the payload
    Str payload;            // only if the segment is read whole
} SegmentRecord;

typedef struct Segment {
    char *path;
    int file;
    uint64_t salt;   // seeds the checksums, so that users' data cannot pass for a record
    uint64_t end;    // of the last record
    uint64_t synced; // what is known to be durable
} Segment;

/* The file appears durably, and with its first record. */
MUST_USE Error *segment_create(const char *path, Str contents, Segment *out);

/* Visits the records up to the end or a torn tail. Unless `whole` is set, payloads are skipped. */
typedef Error *SegmentVisitor(void *owner, const SegmentRecord *record);
MUST_USE Error *segment_open(const char *path, bool whole, SegmentVisitor *visit, void *owner,
                             Segment *out);
/* Also for one whose creation or opening has failed. */
void segment_close(Segment *segment);

/* Does not sync. The payload ends at the new `end`. A failure leaves no record. */
MUST_USE Error *segment_append(Segment *segment, RecordKind kind, Str name, const Str *parts,
                               size_t count);
/* Notes that a sync has made the file durable up to there. */
void segment_mark_synced(Segment *segment, uint64_t synced);
/* Durably removes whatever lies behind `end`, and syncs the rest. */
MUST_USE Error *segment_settle(Segment *segment);
