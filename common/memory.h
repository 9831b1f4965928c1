/* Heap allocation. It aborts on failure, so nobody tests for NULL. */
#pragma once

#include "common/base.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *mem_alloc(size_t bytes);
ALLOCATES void *mem_zalloc(size_t bytes);
ALLOCATES void *mem_resize(void *memory, size_t bytes);
ALLOCATES void *mem_copy(const void *memory, size_t bytes);
ALLOCATES char *mem_strdup(const char *text);
ALLOCATES PRINTF(1, 2) char *mem_printf(const char *format, ...);
void mem_free(void *memory);

/* Zeroed objects. */
#define NEW(Type) ((Type *)mem_zalloc(sizeof(Type)))
#define NEW_ARRAY(Type, count) ((Type *)mem_zalloc(sizeof(Type) * (size_t)(count)))

static inline void mem_free_auto(void *variable) {
    mem_free(*(void **)variable);
}
