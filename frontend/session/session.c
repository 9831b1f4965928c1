#include "frontend/session/session.h"

#include "common/clock.h"
#include "frontend/session/execution.h"

#include <stdlib.h>

enum { PAUSE_US_MIN = 1000, PAUSE_DOUBLINGS_MAX = 6 };

typedef enum StatementTrait {
    CHANGES_DATA = BIT(0),
    NOT_IN_BLOCK = BIT(1),
    ENDS_BLOCK = BIT(2),
    NEVER_RETRIED = BIT(3),
} StatementTrait;

static const struct {
    Executor *execute;   // NULL for what the protocol runs
    const char *command; // the tag, unless the executor sets another
    unsigned traits;
} statements[] = {
    [STATEMENT_QUERY] = {execute_query, "SELECT"},
    [STATEMENT_INSERT] = {execute_write, "INSERT", CHANGES_DATA},
    [STATEMENT_UPDATE] = {execute_write, "UPDATE", CHANGES_DATA},
    [STATEMENT_DELETE] = {execute_write, "DELETE", CHANGES_DATA},
    [STATEMENT_TRUNCATE] = {execute_truncate, "TRUNCATE TABLE", CHANGES_DATA},
    [STATEMENT_COPY_FROM] = {execute_copy_from, "COPY FROM", CHANGES_DATA | NEVER_RETRIED},
    [STATEMENT_COPY_TO] = {execute_copy_to, "COPY"},
    [STATEMENT_CREATE] = {execute_create, "CREATE", CHANGES_DATA | NOT_IN_BLOCK},
    [STATEMENT_CREATE_AS] = {execute_create_as, "CREATE TABLE AS",
                             CHANGES_DATA | NOT_IN_BLOCK | NEVER_RETRIED},
    [STATEMENT_DROP] = {execute_drop, "DROP", CHANGES_DATA | NOT_IN_BLOCK},
    [STATEMENT_ALTER] = {execute_alter, "ALTER", CHANGES_DATA | NOT_IN_BLOCK},
    [STATEMENT_COMMENT] = {execute_alter, "COMMENT", CHANGES_DATA | NOT_IN_BLOCK},
    [STATEMENT_BEGIN] = {execute_begin, "BEGIN"},
    [STATEMENT_START_TRANSACTION] = {execute_begin, "START TRANSACTION"},
    [STATEMENT_SET_TRANSACTION] = {execute_set_transaction, "SET"},
    [STATEMENT_COMMIT] = {execute_commit, "COMMIT", ENDS_BLOCK},
    [STATEMENT_ROLLBACK] = {execute_rollback, "ROLLBACK", ENDS_BLOCK},
    [STATEMENT_SET] = {execute_set, "SET"},
    [STATEMENT_RESET] = {execute_set, "RESET"},
    [STATEMENT_ALTER_SYSTEM] = {execute_alter_system, "ALTER SYSTEM", CHANGES_DATA | NOT_IN_BLOCK},
    [STATEMENT_SHOW] = {execute_show, "SHOW"},
    [STATEMENT_PREPARE] = {NULL, "PREPARE"},
    [STATEMENT_EXECUTE] = {NULL, "EXECUTE"},
    [STATEMENT_DECLARE] = {NULL, "DECLARE CURSOR"},
    [STATEMENT_FETCH] = {NULL, "FETCH"},
    [STATEMENT_MOVE] = {NULL, "MOVE"},
    [STATEMENT_CLOSE] = {NULL, "CLOSE CURSOR"},
    [STATEMENT_DEALLOCATE] = {execute_deallocate, "DEALLOCATE"},
    [STATEMENT_DISCARD_ALL] = {execute_discard, "DISCARD ALL"},
    [STATEMENT_FLUSH] = {execute_flush, "FLUSH"},
    [STATEMENT_FLUSH_SOURCES] = {execute_flush_sources, "FLUSH"},
    [STATEMENT_EXPLAIN] = {execute_explain, "EXPLAIN"},
};

void session_init(Session *session, Cluster *cluster, Task *task, SessionClient client) {
    *session = (Session){.cluster = cluster, .task = task, .client = client};
}

void session_fini(Session *session) {
    block_release(&session->block);
    variables_fini(&session->block.after_commit);
    variables_fini(&session->block.after_rollback);
    variables_fini(&session->variables);
    variables_fini(&session->defaults);
}

Error *session_log_in(const char *user, const char *database) {
    if (strcmp(user, USER_NAME) != 0)
        return error_hint(
            error_new(SQLSTATE_INVALID_AUTHORIZATION, "role \"%s\" does not exist", user),
            "Connect as user " USER_NAME " to database " DATABASE_NAME ".");
    if (database && strcmp(database, DATABASE_NAME) != 0)
        return error_hint(
            error_new(SQLSTATE_INVALID_CATALOG_NAME, "database \"%s\" does not exist", database),
            "Connect to database " DATABASE_NAME ".");
    return NULL;
}

Error *session_configure(Session *session, const char *name, const char *value) {
    VariableId id;
    TRY(variable_find(name, &id));
    TRY(variables_set(&session->defaults, id, value));
    variables_copy_one(&session->variables, &session->defaults, id);
    return NULL;
}

Error *session_admit(const Session *session, const Statement *statement) {
    if (session->block.state != BLOCK_FAILED || statements[statement->kind].traits & ENDS_BLOCK)
        return NULL;
    return error_new(SQLSTATE_IN_FAILED_SQL_TRANSACTION,
                     "current transaction is aborted, commands ignored until end of transaction "
                     "block");
}

void session_note_error(Session *session) {
    if (session->block.state != BLOCK_OPEN) return;
    block_release(&session->block);
    session->block.state = BLOCK_FAILED;
}

Error *session_begin_step(Session *session, const Statement *statement) {
    task_set_timeout(session->task,
                     variables_duration_ms(&session->variables, VARIABLE_STATEMENT_TIMEOUT));
    TRY(session_admit(session, statement));
    // A COMMIT or ROLLBACK ends its block whatever happens.
    return statements[statement->kind].traits & ENDS_BLOCK ? NULL : task_share(session->task);
}

static bool is_write(const Statement *statement) {
    return statements[statement->kind].execute == execute_write;
}

static Error *describe_by_binding(Session *session, const Statement *statement,
                                  size_t parameter_count, const Type **parameter_types,
                                  Arena *arena, ResultShape *out) {
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    Block *block = &session->block;
    // Preparing a statement must not fix the moment that a block will read at.
    if (block->snapshot)
        snapshot = snapshot_ref(block->snapshot);
    else
        TRY(snapshot_take(&session->cluster->snapshots, session->task, &snapshot));
    AUTO(arena_fini) Arena scratch = {0};
    BindContext context = execution_bind_context(&(Execution){session}, &scratch, snapshot);
    context.describes = true;
    context.parameter_count = parameter_count;
    context.parameter_types = parameter_types;
    if (is_write(statement)) {
        AUTO(bound_write_fini) BoundWrite write = {0};
        TRY(bind_write(&context, statement, &write));
        *out = returning_shape(arena, &write.returning);
        return NULL;
    }
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_query(&context, statement->query, &query));
    *out = result_shape_copy(arena, (ResultShape){true, query.schema, query.names});
    return NULL;
}

/* The part that gives the parameters their types. */
static Statement described_part(const Statement *statement) {
    switch (statement->kind) {
    case STATEMENT_EXPLAIN:
        return *statement->explained;
    case STATEMENT_DECLARE:
        return *statement->named->inner;
    case STATEMENT_CREATE_AS:
        return (Statement){STATEMENT_QUERY, .query = statement->create->query};
    default:
        return *statement;
    }
}

Error *session_describe(Session *session, const Statement *statement, size_t parameter_count,
                        const Type **parameter_types, Arena *arena, ResultShape *out) {
    TRY(session_begin_step(session, statement));
    *out = (ResultShape){0};
    Statement inner = described_part(statement);
    ResultShape shape = {0};
    if (statement_is_on_rows(&inner))
        TRY(describe_by_binding(session, &inner, parameter_count, parameter_types, arena, &shape));
    if (statement_is_on_rows(statement)) *out = shape;
    for (size_t i = 0; i < parameter_count; i++)
        if (!parameter_types[i]) parameter_types[i] = &type_varchar;
    if (statement->kind == STATEMENT_EXPLAIN) *out = explain_shape(arena);
    return statement->kind == STATEMENT_SHOW ? show_shape(arena, statement->show, out) : NULL;
}

Error *session_evaluate(Session *session, AstVec arguments, ExprVec parameters, const Type **types,
                        Arena *arena, ExprVec *out) {
    if (!arguments.count) return NULL;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    BindContext context =
        execution_bind_context(&(Execution){session, .parameters = parameters}, arena, snapshot);
    return bind_arguments(&context, arguments, types, out);
}

static Error *check_allowed(const Session *session, const Statement *statement) {
    const char *command = statements[statement->kind].command;
    unsigned traits = statements[statement->kind].traits;
    if (traits & CHANGES_DATA && session_is_read_only(session))
        return error_new(SQLSTATE_READ_ONLY_SQL_TRANSACTION,
                         "cannot execute %s in a read-only transaction", command);
    if (traits & NOT_IN_BLOCK && session->block.state != BLOCK_NONE)
        return error_hint(error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                                    "%s inside a transaction block is not supported", command),
                          "Run it outside BEGIN and COMMIT; in a driver, turn autocommit on.");
    return NULL;
}

/* The first refusal is usually a race that is over by now. Later ones wait at random, so that
 * rivals on different frontends get out of step. */
static Error *pause_after_refusal(const Execution *execution) {
    Task *task = execution->session->task;
    if (execution->refusals == 1) return task_share(task);
    uint32_t span_us = PAUSE_US_MIN << MIN(execution->refusals - 2, (unsigned)PAUSE_DOUBLINGS_MAX);
    return task_sleep(task, span_us / 2 + arc4random_uniform(span_us));
}

Error *session_execute(Session *session, const Statement *statement, ExprVec parameters,
                       Result *out) {
    TRY(session_begin_step(session, statement));
    TRY(check_allowed(session, statement));
    bool may_retry =
        session->block.state == BLOCK_NONE && !(statements[statement->kind].traits & NEVER_RETRIED);
    int64_t patience_ms = variables_duration_ms(&session->variables, VARIABLE_LOCK_TIMEOUT);
    if (!patience_ms) patience_ms = STATEMENT_RETRY_SEC_MAX * 1000;
    int64_t give_up_us = 0;
    for (Execution execution = {session, statement, parameters, out};;) {
        result_set_tag(out, "%s", statements[statement->kind].command);
        if (!statements[statement->kind].execute) return NULL;
        Error *error = statements[statement->kind].execute(&execution);
        if (!may_retry || !error_is(error, SQLSTATE_SERIALIZATION_FAILURE)) return error;
        if (!execution.refusals++) give_up_us = clock_steady_us() + patience_ms * 1000;
        if (clock_steady_us() >= give_up_us)
            return error_hint(error, "It was tried for %ld ms. Is a transaction still open?",
                              patience_ms);
        error_free(error);
        result_fini(out);
        TRY(pause_after_refusal(&execution));
    }
}
