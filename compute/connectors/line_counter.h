/* Finds the number of a line in a file. Nothing is counted until a number is asked for, and a count
 * goes on from where the last one in that file ended. */
#pragma once

#include "compute/connectors/split.h"

/* Zero is the start of a file. */
typedef struct LinePosition {
    int64_t offset, breaks; // LF, CR and CR LF count as one each
    bool follows_return;
    bool is_lost; // the file could not be read up to here
} LinePosition;

/* Moves over the bytes that follow. */
void line_position_advance(LinePosition *position, Str bytes);
/* Moves a slice of the way to a later offset by reading the file, which is -1 if it could not be
 * opened. Tells whether it has arrived. */
bool line_position_seek(LinePosition *position, int descriptor, int64_t offset);

static inline int64_t line_position_line(const LinePosition *position) {
    return position->is_lost ? 0 : position->breaks + 1;
}
