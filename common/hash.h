/* The one hash function. Vnodes and checksums derive from it, so it is a stored format. */
#pragma once

#include "common/str.h"

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#ifndef NDEBUG
#define XXH_NO_INLINE_HINTS 1 // GCC cannot honour them at -Og
#endif
#include <xxhash.h>

static inline uint64_t hash_bytes(Str bytes) {
    return XXH3_64bits(bytes.data, bytes.length);
}
