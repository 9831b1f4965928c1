/* What a statement gives its client: a command tag, and perhaps rows, which the client pulls at its
 * own pace and may leave unread. */
#pragma once

#include "frontend/binder/copy.h"
#include "frontend/cluster/remote_query.h"

typedef struct ResultShape {
    bool has_rows;
    Schema schema;
    const char **names;
} ResultShape;

/* A copy that borrows nothing. */
ResultShape result_shape_copy(Arena *arena, ResultShape shape);

/* Rows that go out as the data of COPY TO. */
typedef struct CopyOut {
    CopyFormat format;
    size_t width;
    bool has_sent_data; // for the protocol to set
} CopyOut;

/* Zero is the empty result. Must not move. */
typedef struct Result {
    ResultShape shape;
    char tag[48];     // as PostgreSQL's: "INSERT 0 3"
    bool counts_rows; // the tag is to be followed by the number of rows read
    CopyOut *copy;    // if it is set, the shape has no rows

    /* Private to the session. */
    Arena arena;
    QUEUE(Chunk *) ready; // come before those of the query
    RemoteQuery query;
    Snapshot *snapshot, *history; // what the query reads; each may be NULL
} Result;

/* Waits for the next rows, each of weight +1, and gives NULL at the end. */
MUST_USE Error *result_next(Result *result, Chunk **out);
/* Stops the query if it still runs, and leaves the result zero. */
void result_fini(Result *result);
DEFINE_AUTO_VALUE(Result, result_fini)

/* For the statements that make results. */

/* Waits for the first rows of the query. Until the client has seen one, it can be tried again. */
MUST_USE Error *result_await_first(Result *result);
PRINTF(2, 3) void result_set_tag(Result *result, const char *format, ...);
/* Columns that are all varchar. The names are borrowed. */
ResultShape result_text_shape(Arena *arena, const char *const *names, size_t width);
/* Adds a row to a result of such a shape. A NULL pointer stands for NULL. */
void result_add_text_row(Result *result, const char *const *values);
