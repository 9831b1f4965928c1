#include "compute/connectors/line_counter.h"

enum { READS_PER_SLICE = 16 };

void line_position_advance(LinePosition *position, Str bytes) {
    if (!bytes.length) return;
    const char *end = bytes.data + bytes.length;
    for (const char *at = bytes.data; (at = memchr(at, '\r', end - at)); at++) position->breaks++;
    for (const char *at = bytes.data; (at = memchr(at, '\n', end - at)); at++)
        position->breaks += !(at == bytes.data ? position->follows_return : at[-1] == '\r');
    position->follows_return = end[-1] == '\r';
    position->offset += (int64_t)bytes.length;
}

bool line_position_seek(LinePosition *position, int descriptor, int64_t offset) {
    AUTO(file_text_fini) FileText piece = {0};
    for (int i = 0; i < READS_PER_SLICE && position->offset < offset; i++) {
        size_t length = MIN(offset - position->offset, SPLIT_BYTES_USUAL);
        if (!position->is_lost)
            error_free(file_text_read(&piece, descriptor, position->offset, length));
        if (piece.text.length == length)
            line_position_advance(position, piece.text);
        else
            *position = (LinePosition){.offset = offset, .is_lost = true};
    }
    return position->offset == offset;
}
