/* Shared bytes, which the strings of columns point into. */
#pragma once

#include "common/memory.h"

#include <stdatomic.h>

typedef struct Blob {
    atomic_size_t refs;
    size_t capacity;
    char data[];
} Blob;

/* The bytes are unset. */
ALLOCATES Blob *blob_new(size_t capacity);
Blob *blob_ref(Blob *blob);
void blob_unref(Blob *blob);
DEFINE_AUTO(Blob, blob_unref)
