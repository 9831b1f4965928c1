/* Private to the session: one run of a statement, and the steps that all kinds share. */
#pragma once

#include "frontend/binder/binder.h"
#include "frontend/session/session.h"

typedef struct Execution {
    Session *session;
    const Statement *statement;
    ExprVec parameters;
    Result *result;
    unsigned refusals; // attempts so far that have failed with 40001
} Execution;

typedef Error *Executor(Execution *execution);

/* One for each kind of statement. Outside a block, one that fails with 40001 is called again. */
Executor execute_query, execute_explain;                                           // query.c
Executor execute_write, execute_truncate;                                          // write.c
Executor execute_copy_from, execute_copy_to;                                       // copy.c
Executor execute_create, execute_alter, execute_drop;                              // ddl.c
Executor execute_create_as;                                                        // create_as.c
Executor execute_flush, execute_flush_sources, execute_alter_system;               // admin.c
Executor execute_set, execute_deallocate, execute_discard;                         // set.c
Executor execute_show;                                                             // show.c
Executor execute_begin, execute_set_transaction, execute_commit, execute_rollback; // block.c

ResultShape returning_shape(Arena *arena, const Returning *returning);
ResultShape explain_shape(Arena *arena);
MUST_USE Error *show_shape(Arena *arena, const AstShow *show, ResultShape *out);

/* Binds and plans a CREATE. `explain` is as for the planner. */
MUST_USE Error *plan_create(const BindContext *context, const Statement *statement, Buf *explain,
                            Pb__Relation **out);

MUST_USE Error *drop_relations(Session *session, IndexVec relations, bool cascade);
/* For IF EXISTS and IF NOT EXISTS: takes the error, makes it a notice, and gives NULL. */
MUST_USE Error *session_skip(Session *session, Error *error);

/* Starts a bound query, whose rows then come from result_next(out). */
MUST_USE Error *start_query(Session *session, Snapshot *snapshot, Plan *plan, Rel *rel,
                            const Reads *reads, Result *out);
/* The epoch at which that query reads the present. */
Epoch started_query_epoch(const Session *session, const Result *result);

/* For rows with all the table's columns. */
MUST_USE Error *check_not_null(const Pb__Relation *table, const Chunk *rows);

/* Fails if the block has written a table that is this relation or that feeds it. */
MUST_USE Error *block_check_readable(const Block *block, RelationId relation);
/* Gives up the block's snapshot, and its write unless that has been committed. */
void block_release(Block *block);

/* The block's snapshot, or else a new one. */
MUST_USE Error *session_snapshot(Session *session, Snapshot **out);
BindContext execution_bind_context(const Execution *execution, Arena *arena,
                                   const Snapshot *snapshot);
bool session_is_read_only(const Session *session);
/* As SHOW gives it. */
const char *session_variable(const Session *session, VariableId id);

/* Sends a request that changes something and waits for the outcome, which no cancel prevents. */
MUST_USE Error *session_tell_meta(Session *session, Pb__Envelope request, Message **reply);
/* Commits a settled write, and tells the client of its casualties. */
MUST_USE Error *session_commit(Session *session, StagedWrite *write);

/* Takes the notice. */
void session_notify(Session *session, Severity severity, Error *notice);
/* `relation` is where any late rows are, or NULL if that is not known. */
void session_report_casualties(Session *session, const Pb__Casualties *casualties,
                               const char *relation);
