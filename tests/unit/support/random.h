/* Seeded random numbers, so that a failure can be repeated. */
#pragma once

#include "common/hash.h"

typedef struct Random {
    uint64_t seed, drawn;
} Random;

static inline uint64_t random_below(Random *random, uint64_t bound) {
    CHECK(bound > 0);
    random->drawn++;
    return hash_bytes((Str){(const char *)random, sizeof *random}) % bound;
}
