/* The values of one column for up to CHUNK_ROWS_MAX rows.
 *
 * Its maker fills it; once shared it is immutable, and any thread may hold it. The value of a NULL
 * row is unspecified and must not be used. */
#pragma once

#include "common/data/blob.h"
#include "common/limits.h"
#include "common/types/type.h"
#include "common/vec.h"

#include <stdalign.h>

/* A row's number within a chunk. */
typedef uint16_t RowIndex;

typedef struct Column {
    atomic_size_t refs;
    const Type *type;
    size_t capacity;
    bool is_constant;  // row 0 stands for all rows; only during the evaluation of an expression
    bool *nulls;       // one per row, or NULL if no row is NULL
    VEC(Blob *) blobs; // keep the strings alive
    char *spare;       // the unused end of the blob that column_alloc fills
    size_t spare_bytes, allocated_bytes;
    alignas(16) char values[];
} Column;

/* `COLUMN_VALUES(int64_t, column)[row]` */
#define COLUMN_VALUES(CType, column) ((CType *)(column)->values)

/* The values are unset, and none is NULL. */
ALLOCATES Column *column_new(const Type *type, size_t capacity);
/* `count` copies of a value, or of NULL if `value` is NULL. */
ALLOCATES Column *column_repeat(const Type *type, const void *value, size_t count);
Column *column_ref(Column *column);
void column_unref(Column *column);
DEFINE_AUTO(Column, column_unref)

static inline bool column_is_null(const Column *column, size_t row) {
    return column->nulls && column->nulls[row];
}

/* The address of a row's value, whether it is NULL or not. */
static inline void *column_at(const Column *column, size_t row) {
    return (char *)column->values + row * column->type->width;
}

/* The address of a row's value, or NULL for NULL. */
static inline const void *column_get(const Column *column, size_t row) {
    return column_is_null(column, row) ? NULL : column_at(column, row);
}

/* Sets a row to a value, whose bytes are copied, or to NULL if `value` is NULL. */
void column_set(Column *column, size_t row, const void *value);
/* The NULL flags for writing; all false when first asked for. */
bool *column_nulls(Column *column);
static inline void column_set_null(Column *column, size_t row) {
    column_nulls(column)[row] = true;
}

/* Unset bytes for strings, which live as long as the column. */
ALLOCATES char *column_alloc(Column *column, size_t bytes);
/* Lets this column's strings point into a blob, or to the bytes of another column's strings. */
void column_hold(Column *column, Blob *blob);
void column_hold_strings_of(Column *column, const Column *other);

/* A new column of the rows listed, in that order. Strings are shared, not copied. */
ALLOCATES Column *column_gather(const Column *column, const RowIndex *rows, size_t count);
/* The reverse: sets row `rows[i]` of `column` to row i of `from`, which may be constant. */
void column_scatter(Column *column, const RowIndex *rows, const Column *from, size_t count);

/* Runs the statement with `Word` as an integer type of the given width, so that a loop that only
 * moves values is compiled once for each width. */
#define FOR_WIDTH(width, ...)                                                                      \
    do {                                                                                           \
        switch (width) {                                                                           \
            WIDTH_CASE(1, int8_t, __VA_ARGS__)                                                     \
            WIDTH_CASE(2, int16_t, __VA_ARGS__)                                                    \
            WIDTH_CASE(4, int32_t, __VA_ARGS__)                                                    \
            WIDTH_CASE(8, int64_t, __VA_ARGS__)                                                    \
            WIDTH_CASE(16, Int128, __VA_ARGS__)                                                    \
        default:                                                                                   \
            UNREACHABLE();                                                                         \
        }                                                                                          \
    } while (0)
#define WIDTH_CASE(width, CType, ...)                                                              \
    case width: {                                                                                  \
        typedef CType __attribute__((may_alias)) Word;                                             \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }
