#include "frontend/session/result.h"

#include <stdarg.h>
#include <stdio.h>

enum { TEXT_CHUNK_ROWS = 64 };

ResultShape result_shape_copy(Arena *arena, ResultShape shape) {
    size_t width = shape.schema.width;
    ResultShape copy = {shape.has_rows, schema_project(arena, shape.schema, columns_all(width)),
                        ARENA_ARRAY(arena, const char *, width)};
    for (size_t i = 0; i < width; i++) copy.names[i] = arena_cstring(arena, str_of(shape.names[i]));
    return copy;
}

static void release_query(Result *result) {
    remote_query_fini(&result->query);
    if (result->snapshot) snapshot_unref(TAKE(result->snapshot));
    if (result->history) snapshot_unref(TAKE(result->history));
}

Error *result_next(Result *result, Chunk **out) {
    if (queue_length(&result->ready)) {
        *out = queue_pop(&result->ready);
        return NULL;
    }
    TRY(remote_query_next(&result->query, out));
    if (!*out) release_query(result);
    return NULL;
}

Error *result_await_first(Result *result) {
    Chunk *first;
    TRY(result_next(result, &first));
    if (first) vec_push(&result->ready, first);
    return NULL;
}

void result_fini(Result *result) {
    release_query(result);
    while (queue_length(&result->ready)) chunk_unref(queue_pop(&result->ready));
    vec_fini(&result->ready);
    arena_fini(&result->arena);
    *result = (Result){0};
}

void result_set_tag(Result *result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->tag, sizeof result->tag, format, arguments);
    va_end(arguments);
}

ResultShape result_text_shape(Arena *arena, const char *const *names, size_t width) {
    ResultShape shape = {true,
                         {ARENA_ARRAY(arena, const Type *, width), width},
                         arena_copy(arena, names, width * sizeof *names)};
    for (size_t i = 0; i < width; i++) shape.schema.types[i] = &type_varchar;
    return shape;
}

void result_add_text_row(Result *result, const char *const *values) {
    if (!result->ready.count || vec_last(&result->ready)->rows == TEXT_CHUNK_ROWS)
        vec_push(&result->ready, chunk_with_capacity(result->shape.schema, TEXT_CHUNK_ROWS));
    Chunk *chunk = vec_last(&result->ready);
    for (size_t i = 0; i < chunk->width; i++) {
        Str text = str_of(values[i] ? values[i] : "");
        column_set(chunk->columns[i], chunk->rows, values[i] ? &text : NULL);
    }
    chunk->rows++;
}
