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

void prepared_unref(Prepared *prepared);
DEFINE_AUTO(Prepared, prepared_unref)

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
} Cursor;

/* Sends rows and CommandComplete or, if `rows_max` is not 0 and is reached, PortalSuspended. */
MUST_USE Error *cursor_send(Cursor *cursor, Connection *connection, uint64_t rows_max);
void cursor_fini(Cursor *cursor);
DEFINE_AUTO_VALUE(Cursor, cursor_fini)

typedef struct Portal {
    Prepared *prepared;
    Arena arena;
    ExprVec parameters;
    bool has_started;
    Cursor cursor;
} Portal;

void portal_free(Portal *portal);
DEFINE_AUTO(Portal, portal_free)

MUST_USE Error *portal_find(Connection *connection, const char *name, Portal **out);
/* Accepts a name that is not in use. */
void portal_close(Connection *connection, const char *name);
void portals_close_all(Connection *connection);
/* Closes all portals if the statement, which has just run, is one that they do not outlive. */
void portals_close_after(Connection *connection, StatementKind kind);
