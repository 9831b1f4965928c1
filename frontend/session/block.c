/* Transaction blocks: one snapshot, and one write that COMMIT hands to meta. */
#include "frontend/session/execution.h"

void block_release(Block *block) {
    staged_write_fini(&block->write);
    upserted_rows_fini(&block->upserted);
    if (block->snapshot) snapshot_unref(TAKE(block->snapshot));
}

Error *block_check_readable(const Block *block, RelationId relation) {
    if (!block->write.tables.count) return NULL;
    const Catalog *catalog = block->write.directory->catalog;
    AUTO(map_fini) Map seen = MAP_OF(bool);
    AUTO(vec_fini) IndexVec pending = {0};
    vec_push(&pending, relation);
    while (pending.count) {
        RelationId id = vec_pop(&pending);
        const Pb__Relation *input = catalog_find_id(catalog, id);
        bool *is_seen = map_put(&seen, KEY_OF(id));
        if (!input || *is_seen) continue;
        *is_seen = true;
        VEC_EACH (written, &block->write.tables)
            if (*written == id)
                return error_hint(
                    error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                              "reading \"%s\" after writing to \"%s\" in the same "
                              "transaction is not supported",
                              catalog_find_id(catalog, relation)->name, input->name),
                    "COMMIT first. UPDATE, DELETE and ON CONFLICT read their table too.");
        for (size_t i = 0; i < input->n_dependencies; i++)
            vec_push(&pending, input->dependencies[i]);
    }
    return NULL;
}

static void warn(Session *session, const char *sqlstate, const char *message) {
    session_notify(session, SEVERITY_WARNING, error_new(sqlstate, "%s", message));
}

/* Snapshot isolation gives all that the weaker levels promise. */
static Error *check_isolation(const AstTransactionMode *mode) {
    if (!mode->isolation || strcmp(mode->isolation, "serializable") != 0) return NULL;
    return error_hint(
        error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "isolation level SERIALIZABLE is not supported"),
        "Transactions have snapshot isolation, as with REPEATABLE READ.");
}

static Error *set_access(Variables *variables, VariableId id, const AstTransactionMode *mode) {
    if (!mode->read_only && !mode->read_write) return NULL;
    return variables_set(variables, id, mode->read_only ? "on" : "off");
}

Error *execute_begin(Execution *execution) {
    Session *session = execution->session;
    Block *block = &session->block;
    TRY(check_isolation(&execution->statement->mode));
    if (block->state == BLOCK_NONE) {
        variables_copy(&block->after_commit, &session->variables);
        variables_copy(&block->after_rollback, &session->variables);
        if (session_is_read_only(session))
            TRY(variables_set(&session->variables, VARIABLE_READ_ONLY, "on"));
        block->state = BLOCK_OPEN;
    } else {
        warn(session, SQLSTATE_ACTIVE_SQL_TRANSACTION,
             "there is already a transaction in progress");
    }
    return set_access(&session->variables, VARIABLE_READ_ONLY, &execution->statement->mode);
}

Error *execute_set_transaction(Execution *execution) {
    Session *session = execution->session;
    const AstTransactionMode *mode = &execution->statement->mode;
    bool is_in_block = session->block.state != BLOCK_NONE;
    TRY(check_isolation(mode));
    if (mode->for_session) {
        if (is_in_block)
            TRY(set_access(&session->block.after_commit, VARIABLE_DEFAULT_READ_ONLY, mode));
        return set_access(&session->variables, VARIABLE_DEFAULT_READ_ONLY, mode);
    }
    if (is_in_block) return set_access(&session->variables, VARIABLE_READ_ONLY, mode);
    warn(session, SQLSTATE_NO_ACTIVE_SQL_TRANSACTION,
         "SET TRANSACTION can only be used in transaction blocks");
    return NULL;
}

static void end_block(Session *session, const Variables *variables) {
    if (session->block.state == BLOCK_NONE) {
        warn(session, SQLSTATE_NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress");
        return;
    }
    block_release(&session->block);
    variables_copy(&session->variables, variables);
    session->block.state = BLOCK_NONE;
}

Error *execute_rollback(Execution *execution) {
    end_block(execution->session, &execution->session->block.after_rollback);
    return NULL;
}

Error *execute_commit(Execution *execution) {
    Session *session = execution->session;
    Block *block = &session->block;
    if (block->state == BLOCK_FAILED) {
        result_set_tag(execution->result, "ROLLBACK");
        return execute_rollback(execution);
    }
    Error *error = session_commit(session, &block->write);
    end_block(session, error ? &block->after_rollback : &block->after_commit);
    return error;
}
