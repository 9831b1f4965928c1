#include "compute/connectors/split.h"

#include "common/files.h"
#include "common/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void set_string(Chunk *chunk, size_t column, Str value) {
    column_set(chunk->columns[column], 0, value.data ? &value : NULL);
}

Chunk *split_to_chunk(const Split *split) {
    Chunk *chunk = chunk_with_capacity(file_split_schema, 1);
    chunk->rows = 1;
    set_string(chunk, SPLIT_FILE, split->file);
    set_string(chunk, SPLIT_HEADER, split->header);
    set_string(chunk, SPLIT_PROBLEM, split->problem);
    column_set(chunk->columns[SPLIT_OFFSET], 0, &split->offset);
    column_set(chunk->columns[SPLIT_LENGTH], 0, &split->length);
    column_set(chunk->columns[SPLIT_EDITION], 0, &split->edition);
    column_set(chunk->columns[SPLIT_CHECK], 0, &split->check);
    if (split->blob) {
        COLUMN_VALUES(Str, chunk->columns[SPLIT_BYTES])[0] = split->bytes;
        column_hold(chunk->columns[SPLIT_BYTES], split->blob);
    } else {
        set_string(chunk, SPLIT_BYTES, split->bytes);
    }
    return chunk;
}

static Str string_at(const Chunk *chunk, size_t column, size_t row) {
    const Str *value = column_get(chunk->columns[column], row);
    return value ? *value : (Str){0};
}

Split split_from_chunk(const Chunk *chunk, size_t row) {
    Split split = {
        .file = string_at(chunk, SPLIT_FILE, row),
        .header = string_at(chunk, SPLIT_HEADER, row),
        .bytes = string_at(chunk, SPLIT_BYTES, row),
        .problem = string_at(chunk, SPLIT_PROBLEM, row),
        .offset = COLUMN_VALUES(int64_t, chunk->columns[SPLIT_OFFSET])[row],
        .length = COLUMN_VALUES(int64_t, chunk->columns[SPLIT_LENGTH])[row],
        .edition = COLUMN_VALUES(int64_t, chunk->columns[SPLIT_EDITION])[row],
        .check = COLUMN_VALUES(int64_t, chunk->columns[SPLIT_CHECK])[row],
    };
    VEC_EACH (blob, &chunk->columns[SPLIT_BYTES]->blobs)
        if (decoder_blob_pads(*blob, split.bytes)) split.blob = *blob;
    return split;
}

void file_text_fini(FileText *text) {
    if (text->blob) blob_unref(text->blob);
    *text = (FileText){0};
}

Error *source_file_open(const char *root, Str name, int *descriptor) {
    AUTO(mem_free) char *path = mem_printf("%s/%.*s", root, STR_ARG(name));
    return file_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY, descriptor);
}

Error *file_text_read(FileText *out, int descriptor, int64_t offset, size_t length) {
    file_text_fini(out);
    out->blob = decoder_blob_new(length);
    char *bytes = out->blob->data;
    size_t done = 0;
    while (done < length) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(descriptor, bytes + done, length - done, offset + done));
        if (got < 0) return error_from_errno("could not read the file");
        if (!got) break;
        done += got;
    }
    memset(bytes + done, '\n', length - done);
    out->text = (Str){bytes, done};
    return NULL;
}

void file_text_copy(FileText *out, Str bytes) {
    file_text_fini(out);
    out->blob = decoder_blob_new(bytes.length);
    out->text = (Str){memcpy(out->blob->data, bytes.data, bytes.length), bytes.length};
}

int64_t check_of(Str bytes) {
    return (int64_t)hash_bytes(str_skip(bytes, bytes.length - MIN(bytes.length, CHECKED_BYTES)));
}
