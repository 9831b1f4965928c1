#include "meta/store/segment.h"

#include "common/bytes.h"
#include "common/files.h"
#include "common/hash.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#define SEGMENT_MAGIC "TIDEMLOG"
enum { SEGMENT_FORMAT = 1, NAME_BYTES_MAX = 128 };

typedef struct FileHeader {
    char magic[8];
    uint64_t format;
    uint64_t salt;
} FileHeader;

/* Followed by the name and the payload. */
typedef struct RecordHeader {
    uint64_t checksum; // of the rest of the header and the name, seeded with salt and offset
    uint64_t payload_checksum;
    uint64_t synced;
    uint32_t payload_bytes;
    uint16_t name_bytes;
    uint16_t kind;
} RecordHeader;

static uint64_t header_checksum(const Segment *segment, uint64_t offset, const char *head,
                                size_t name_bytes) {
    return XXH3_64bits_withSeed(head + sizeof(uint64_t),
                                sizeof(RecordHeader) - sizeof(uint64_t) + name_bytes,
                                segment->salt + offset);
}

/* Writes a record at `end`, and gives its size. */
static Error *write_record(const Segment *segment, RecordKind kind, Str name, const Str *parts,
                           size_t count, size_t *bytes) {
    CHECK(name.length <= NAME_BYTES_MAX);
    size_t head_bytes = sizeof(RecordHeader) + name.length;
    AUTO(buf_fini) Buf record = {0};
    buf_extend(&record, sizeof(RecordHeader));
    buf_append_str(&record, name);
    for (size_t i = 0; i < count; i++) buf_append_str(&record, parts[i]);
    Str payload = str_skip(buf_str(&record), head_bytes);
    if (payload.length > UINT32_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the catalog is larger than 4 GB");

    RecordHeader header = {0,   hash_bytes(payload), segment->synced, payload.length, name.length,
                           kind};
    memcpy(record.data, &header, sizeof header);
    STORE(uint64_t, record.data, header_checksum(segment, segment->end, record.data, name.length));
    *bytes = record.length;
    Str whole = buf_str(&record);
    return file_write_at(segment->file, segment->path, segment->end, &whole, 1);
}

void segment_mark_synced(Segment *segment, uint64_t synced) {
    segment->synced = synced;
    size_t bytes;
    // Without the mark nothing is lost: only damage to the last commit would pass for a torn tail.
    error_free(write_record(segment, RECORD_MARK, STR(""), NULL, 0, &bytes));
}

static Error *trim(const Segment *segment) {
    if (ftruncate(segment->file, segment->end) == 0) return NULL;
    return error_from_errno("could not truncate \"%s\"", segment->path);
}

Error *segment_append(Segment *segment, RecordKind kind, Str name, const Str *parts, size_t count) {
    size_t bytes = 0;
    Error *error = write_record(segment, kind, name, parts, count, &bytes);
    if (!error) {
        segment->end += bytes;
        return NULL;
    }
    error_free(trim(segment)); // only to give the space back: part of a record is no record
    segment_mark_synced(segment, segment->synced);
    return error;
}

Error *segment_settle(Segment *segment) {
    TRY(trim(segment));
    TRY(file_sync(segment->file, segment->path));
    segment_mark_synced(segment, segment->end);
    return NULL;
}

static Error *write_start(Segment *segment, const char *unfinished, Str contents) {
    TRY(file_open(unfinished, O_RDWR | O_CREAT | O_TRUNC, &segment->file));
    FileHeader header = {SEGMENT_MAGIC, SEGMENT_FORMAT, segment->salt};
    TRY(file_write_at(segment->file, unfinished, 0, &(Str){(char *)&header, sizeof header}, 1));
    TRY(segment_append(segment, RECORD_CHANGES, STR(""), &contents, 1));
    TRY(segment_settle(segment));
    if (rename(unfinished, segment->path) == 0) return NULL;
    return error_from_errno("could not rename \"%s\"", unfinished);
}

Error *segment_create(const char *path, Str contents, Segment *out) {
    *out = (Segment){mem_strdup(path), .file = -1, .end = sizeof(FileHeader)};
    CHECK(getrandom(&out->salt, sizeof out->salt, 0) == sizeof out->salt);
    AUTO(mem_free) char *unfinished = mem_printf("%s.unfinished", path);
    Error *error = write_start(out, unfinished, contents);
    if (!error) return folder_sync(dirname(unfinished)); // NOLINT(concurrency-mt-unsafe): glibc
    unlink(unfinished);
    return error;
}

void segment_close(Segment *segment) {
    file_close(segment->file);
    mem_free(segment->path);
}

static Error *damaged(const Segment *segment) {
    Error *error = error_new(SQLSTATE_DATA_CORRUPTED, "the log \"%s\" is damaged at byte %" PRIu64,
                             segment->path, segment->end);
    return error_hint(error, "Acknowledged writes would be lost, so nothing has been changed. "
                             "Restore the data folder from a copy.");
}

/* Whether the bytes, which lie at that offset, start with a sound header and name. */
static bool parse_header(const Segment *segment, uint64_t offset, Str bytes, RecordHeader *out) {
    if (bytes.length < sizeof *out) return false;
    *out = LOAD(RecordHeader, bytes.data);
    return out->kind >= RECORD_CHANGES && out->kind <= RECORD_MARK &&
           out->name_bytes <= MIN((size_t)NAME_BYTES_MAX, bytes.length - sizeof *out) &&
           out->checksum == header_checksum(segment, offset, bytes.data, out->name_bytes);
}

/* Fails unless what lies behind `end` can be the remains of writes that were never synced. */
static Error *check_tail(const Segment *segment) {
    if (segment->end == sizeof(FileHeader)) return damaged(segment);
    AUTO(buf_fini) Buf tail = {0};
    TRY(file_read_at(segment->file, segment->path, segment->end, UINT64_MAX, &tail));
    for (size_t i = 0; i < tail.length; i++) {
        RecordHeader header;
        if (parse_header(segment, segment->end + i, str_skip(buf_str(&tail), i), &header) &&
            header.synced > segment->end)
            return damaged(segment);
    }
    return NULL;
}

static Error *read_file_header(Segment *segment) {
    AUTO(buf_fini) Buf bytes = {0};
    TRY(file_read_at(segment->file, segment->path, 0, sizeof(FileHeader), &bytes));
    Reader reader = {buf_str(&bytes)};
    FileHeader header = READ(FileHeader, &reader);
    if (memcmp(header.magic, SEGMENT_MAGIC, sizeof header.magic) != 0) return damaged(segment);
    if (header.format != SEGMENT_FORMAT)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "the log \"%s\" has format %" PRIu64 ", and this release reads format %d",
                         segment->path, header.format, SEGMENT_FORMAT);
    segment->salt = header.salt;
    segment->end = sizeof header;
    return NULL;
}

/* The record at `end`, in `scratch`. Its kind is RECORD_MARK if there is no sound one. */
static Error *read_record(const Segment *segment, uint64_t file_bytes, bool whole, Buf *scratch,
                          SegmentRecord *out) {
    *out = (SegmentRecord){RECORD_MARK};
    scratch->length = 0;
    RecordHeader header;
    TRY(file_read_at(segment->file, segment->path, segment->end, sizeof header + NAME_BYTES_MAX,
                     scratch));
    if (!parse_header(segment, segment->end, buf_str(scratch), &header)) return NULL;
    size_t head_bytes = sizeof header + header.name_bytes;
    uint64_t offset = segment->end + head_bytes;
    if (offset + header.payload_bytes > file_bytes) return NULL;

    scratch->length = head_bytes;
    if (whole)
        TRY(file_read_at(segment->file, segment->path, offset, header.payload_bytes, scratch));
    Str payload = str_skip(buf_str(scratch), head_bytes);
    if (whole && hash_bytes(payload) != header.payload_checksum) return NULL;
    *out = (SegmentRecord){header.kind,
                           {scratch->data + sizeof header, header.name_bytes},
                           offset,
                           header.payload_bytes,
                           payload};
    return NULL;
}

Error *segment_open(const char *path, bool whole, SegmentVisitor *visit, void *owner,
                    Segment *out) {
    *out = (Segment){mem_strdup(path), .file = -1};
    TRY(file_open(path, O_RDWR, &out->file));
    uint64_t file_bytes;
    TRY(file_size(out->file, path, &file_bytes));
    TRY(read_file_header(out));
    AUTO(buf_fini) Buf scratch = {0};
    for (;;) {
        SegmentRecord record;
        TRY(read_record(out, file_bytes, whole, &scratch, &record));
        if (record.kind == RECORD_MARK) return check_tail(out);
        TRY(visit(owner, &record));
        out->end = record.offset + record.bytes;
    }
}
