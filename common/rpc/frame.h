/* A message as it crosses a link: both addresses, the envelope, and the chunk by columns. */
#pragma once

#include "common/bytes.h"
#include "common/rpc/rpc.h"

void frame_encode(Address from, Address to, const Pb__Envelope *envelope, const Chunk *chunk,
                  Buf *out);
/* Takes one frame off the reader, whose bytes lie in `owner`. The chunk's strings point into it. */
MUST_USE Error *frame_decode(Reader *reader, Blob *owner, Address *to, Message **out);
