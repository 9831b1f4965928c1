/* The options of CREATE SOURCE, and what the two halves of a file source pass between them. */
#pragma once

#include "common/formats/format.h"
#include "common/types/type.h"
#include "proto/plan.pb-c.h"

/* The strings are borrowed from the spec. */
typedef struct SourceOptions {
    const char *root;
    const char *match_pattern; // relative to the root
    Format format;
} SourceOptions;

/* Looks only at the spec, so a job can start whatever has become of its folder. */
MUST_USE Error *source_options_parse(const Pb__SourceSpec *spec, SourceOptions *out);
/* For CREATE SOURCE: the options are right, and what they name exists. */
MUST_USE Error *source_spec_check(const Pb__SourceSpec *spec);

/* The output of FileSplit. Each row is a run of whole records, or else a problem. */
enum {
    SPLIT_FILE,    // varchar: relative to the root
    SPLIT_OFFSET,  // bigint
    SPLIT_LENGTH,  // bigint
    SPLIT_HEADER,  // varchar: the file's CSV header, or NULL
    SPLIT_EDITION, // bigint: differs between files, and after a file has been replaced
    SPLIT_BYTES,   // bytea: the records, if they had to be read to find the cut; or NULL
    SPLIT_CHECK,   // bigint: otherwise a hash of the last bytes, which exposes a changed file
    SPLIT_PROBLEM, // varchar: why what starts with `bytes` at this offset cannot be read; or NULL
    SPLIT_WIDTH,
};
extern const Schema file_split_schema;
