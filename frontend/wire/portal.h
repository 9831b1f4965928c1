/* Prepared statements and portals, and the sending of rows. The unnamed ones have the name "". */
#pragma once

#include "frontend/wire/connection.h"

typedef struct Prepared {
    size_t refs; // its name has one, and so has each portal
    Arena arena;
    Str sql;
    const Statement *statement; // NULL if the text is empty
    size_t parameter_count;
    const Type **parameter_types;
    uint32_t *parameter_oids; // as declared, where several mean the same type
    ResultShape shape;
} Prepared;

/* Copies the text, and leaves the rest to the caller. */
Prepared *prepared_new(Str sql);
/* Makes room for the parameters, all without a type. */
void prepared_expect_parameters(Prepared *prepared, size_t count);
void prepared_unref(Prepared *prepared);
DEFINE_AUTO(Prepared, prepared_unref)

MUST_USE Error *prepared_check_name_is_free(Connection *connection, const char *name);
MUST_USE Error *prepared_find(Connection *connection, const char *name, Prepared **out);
/* Accepts a name that is not in use. */
void prepared_close(Connection *connection, const char *name);
void prepared_close_all(Connection *connection);

/* A result, and how far it has been sent. Zero is empty. Must not move. */
typedef struct Cursor {
    Result result;
    Formats formats;
    Chunk *chunk;
    size_t row; // the next of `chunk`
    /* For a FETCH: whose rows it gives instead, and how many more. Holds a reference. */
    struct Portal *source;
    uint64_t rows_left;
} Cursor;

/* Sends rows and CommandComplete or, if `rows_max` is not 0 and is reached, PortalSuspended. */
MUST_USE Error *cursor_send(Cursor *cursor, Connection *connection, uint64_t rows_max);
/* Passes over all rows. */
MUST_USE Error *cursor_skip(Cursor *cursor, Connection *connection, uint64_t *rows);
void cursor_fini(Cursor *cursor);
DEFINE_AUTO_VALUE(Cursor, cursor_fini)

typedef enum PortalLife {
    LIFE_OF_TRANSACTION,
    LIFE_BEYOND_COMMIT, // WITH HOLD, until its transaction has committed
    LIFE_OF_CONNECTION,
} PortalLife;

typedef struct Portal {
    size_t refs;
    PortalLife life;
    Prepared *prepared;
    Arena arena;
    ExprVec parameters;
    bool has_started;
    Cursor cursor;
} Portal;

Portal *portal_new(Prepared *prepared);
Portal *portal_ref(Portal *portal);
void portal_unref(Portal *portal);
DEFINE_AUTO(Portal, portal_unref)

MUST_USE Error *portal_check_name_is_free(Connection *connection, const char *name);
MUST_USE Error *portal_find(Connection *connection, const char *name, Portal **out);
/* Accepts a name that is not in use. */
void portal_close(Connection *connection, const char *name);
void portals_close_all(Connection *connection);
/* Closes those that do not outlive the transaction. */
void portals_end_transaction(Connection *connection, bool has_committed);
/* Closes the portals that do not outlive this statement, which has just given this result. */
void portals_close_after(Connection *connection, StatementKind kind, const Result *result);
