/* A piece of a file on its way from FileSplit to FileDecode, and the reading that both do. */
#pragma once

#include "common/formats/decoder.h"
#include "common/source_options.h"

enum {
    /* With its columns it stays in the L2 cache, and with its padding under 256 kB. */
    SPLIT_BYTES_USUAL = 248 << 10,
    /* How much of a file stands for it when we ask whether it is still the same. */
    CHECKED_BYTES = 1024,
};

/* One row of file_split_schema, which explains the fields. It borrows all of them. */
typedef struct Split {
    Str file, header, bytes, problem; // `data` is NULL for NULL
    Blob *blob;                       // holds `bytes`; NULL if they are not padded for decoding
    int64_t offset;                   // -1 for a problem that has no place in the file
    int64_t length, edition, check;
} Split;

ALLOCATES Chunk *split_to_chunk(const Split *split);
Split split_from_chunk(const Chunk *chunk, size_t row);

/* Bytes of a file, ready for a decoder. Zero is empty. */
typedef struct FileText {
    Blob *blob;
    Str text;
} FileText;

void file_text_fini(FileText *text);
DEFINE_AUTO_VALUE(FileText, file_text_fini)

/* Never waits for the other end of a pipe that has taken a file's name. */
MUST_USE Error *source_file_open(const char *root, Str name, int *descriptor);
/* Replaces the text. It is shorter than `length` only at the file's end. */
MUST_USE Error *file_text_read(FileText *out, int descriptor, int64_t offset, size_t length);
void file_text_copy(FileText *out, Str bytes);

/* Of the last CHECKED_BYTES. */
int64_t check_of(Str bytes);
