#include "common/data/blob.h"

Blob *blob_new(size_t capacity) {
    Blob *blob = mem_alloc(sizeof *blob + capacity);
    atomic_init(&blob->refs, 1);
    blob->capacity = capacity;
    return blob;
}

Blob *blob_ref(Blob *blob) {
    atomic_fetch_add_explicit(&blob->refs, 1, memory_order_relaxed);
    return blob;
}

void blob_unref(Blob *blob) {
    if (atomic_fetch_sub_explicit(&blob->refs, 1, memory_order_acq_rel) == 1) mem_free(blob);
}
