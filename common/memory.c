#include "common/memory.h"

#include "common/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory, size_t bytes) {
    if (LIKELY(memory)) return memory;
    log_error("out of memory: could not allocate %zu bytes", bytes);
    abort();
}

void *mem_alloc(size_t bytes) {
    return checked(malloc(MAX(bytes, 1)), bytes);
}

void *mem_zalloc(size_t bytes) {
    return checked(calloc(1, MAX(bytes, 1)), bytes);
}

void *mem_resize(void *memory, size_t bytes) {
    return checked(realloc(memory, MAX(bytes, 1)), bytes);
}

void *mem_copy(const void *memory, size_t bytes) {
    void *copy = mem_alloc(bytes);
    return bytes ? memcpy(copy, memory, bytes) : copy;
}

char *mem_strdup(const char *text) {
    return mem_copy(text, strlen(text) + 1);
}

char *mem_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text, strlen(format));
}

void mem_free(void *memory) {
    free(memory);
}
