/* The start of every object in a format of ours: what it is, its format version, and a head under a
 * checksum. A stored format. */
#pragma once

#include "common/error.h"
#include "common/str.h"

typedef struct ObjectFormat {
    char magic[4];
    uint16_t version; // the newest that this program knows, and the one that it writes
} ObjectFormat;

enum { FRAME_BYTES = 18 };

/* Fills in the first FRAME_BYTES of `object`, which are followed by the head and nothing else. */
void frame_seal(ObjectFormat format, Buf *object);
/* The length of frame and head that these first bytes of an object claim. */
uint64_t frame_claimed_bytes(Str start);
/* Finds the head in an object's first bytes. Refuses damage and newer versions. */
MUST_USE Error *frame_open(ObjectFormat format, const char *name, Str start, Str *head);

MAKES_ERROR Error *object_damaged(const char *name);
