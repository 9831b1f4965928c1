/* A session runs one client's statements, one at a time, whatever protocol the client speaks.
 * Calls that can fail may wait, and must be made by the session's task. */
#pragma once

#include "common/expr/expr.h"
#include "frontend/cluster/staged_write.h"
#include "frontend/parser/ast.h"
#include "frontend/session/result.h"
#include "frontend/session/upsert.h"
#include "frontend/session/variables.h"

typedef enum Severity { SEVERITY_NOTICE, SEVERITY_WARNING } Severity;

/* What a session needs from the protocol that it serves. Only the calls for COPY may wait. */
typedef struct SessionClient {
    void *owner;
    void (*notify)(void *owner, Severity severity, const Error *notice);
    /* Forgets a prepared statement, or all of them if `name` is NULL. */
    Error *(*deallocate)(void *owner, const char *name);
    /* Asks for the data of COPY FROM. */
    Error *(*begin_copy)(void *owner, const CopyFormat *format, size_t width);
    /* Sets `data`, which is valid until the next wait, or `is_done`, or neither. */
    Error *(*read_copy)(void *owner, Str *data, bool *is_done);
    uint32_t backend_pid; // the number that its cancel requests name
} SessionClient;

typedef enum BlockState { BLOCK_NONE, BLOCK_OPEN, BLOCK_FAILED } BlockState;

/* BEGIN to COMMIT or ROLLBACK. */
typedef struct Block {
    BlockState state;
    Snapshot *snapshot; // taken by the first statement that needs one
    UpsertedRows upserted;
    StagedWrite write;
    Variables after_commit, after_rollback;
} Block;

/* Must not move. */
typedef struct Session {
    Cluster *cluster;
    Task *task;
    SessionClient client;
    Variables variables;
    Variables defaults; // what RESET goes back to
    Block block;
} Session;

void session_init(Session *session, Cluster *cluster, Task *task, SessionClient client);
/* Rolls an open block back. Results must have been released. */
void session_fini(Session *session);

/* Checks whom the client claims to be. `database` may be NULL. */
MUST_USE Error *session_log_in(const char *user, const char *database);
/* Sets a variable as the client connects. The value also becomes its default. */
MUST_USE Error *session_configure(Session *session, const char *name, const char *value);

/* Works out the statement's columns, in `arena`, and replaces each NULL in `parameter_types`. */
MUST_USE Error *session_describe(Session *session, const Statement *statement,
                                 size_t parameter_count, const Type **parameter_types, Arena *arena,
                                 ResultShape *out);
/* Runs a statement: a query up to its first rows, any other to its end. The parameters are
 * constants. `out` must be zero, borrows nothing from the arguments, and must be released even on
 * failure. A statement of AstNamed is only admitted and given its tag; the caller does the rest. */
MUST_USE Error *session_execute(Session *session, const Statement *statement, ExprVec parameters,
                                Result *out);
/* Works the arguments of EXECUTE out into constants of these types, in `arena`. */
MUST_USE Error *session_evaluate(Session *session, AstVec arguments, ExprVec parameters,
                                 const Type **types, Arena *arena, ExprVec *out);

/* Fails with 25P02 if the block has failed and the statement does not end it. */
MUST_USE Error *session_admit(const Session *session, const Statement *statement);
/* The same, and starts statement_timeout anew: for reading on in a result after a pause. */
MUST_USE Error *session_begin_step(Session *session, const Statement *statement);
/* To be called for every error that the client is told of, wherever it arose. Fails an open
 * block. */
void session_note_error(Session *session);
