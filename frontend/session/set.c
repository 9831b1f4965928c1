/* SET, RESET, DEALLOCATE and DISCARD ALL. */
#include "frontend/session/execution.h"

/* A NULL value stands for the default. */
static Error *assign(Session *session, VariableId id, const char *value, bool is_local) {
    if (value)
        TRY(variables_set(&session->variables, id, value));
    else
        variables_copy_one(&session->variables, &session->defaults, id);
    if (session->block.state == BLOCK_OPEN && !is_local)
        variables_copy_one(&session->block.after_commit, &session->variables, id);
    return NULL;
}

static Error *reset_all(Session *session) {
    for (VariableId id = 0; variable_registry[id].name; id++)
        if (id != VARIABLE_READ_ONLY) TRY(assign(session, id, NULL, false));
    return NULL;
}

Error *execute_set(Execution *execution) {
    Session *session = execution->session;
    const AstSet *set = &execution->statement->set;
    if (!set->name.text) return reset_all(session);
    VariableId id;
    TRY(error_locate(variable_find(set->name.text, &id), set->name.position));
    bool is_local = set->local || id == VARIABLE_READ_ONLY;
    if (is_local && session->block.state == BLOCK_NONE) {
        session_notify(session, SEVERITY_WARNING,
                       error_new(SQLSTATE_NO_ACTIVE_SQL_TRANSACTION,
                                 "this SET has no effect outside a transaction block"));
        return NULL;
    }
    return assign(session, id, set->value, is_local);
}

Error *execute_deallocate(Execution *execution) {
    const SessionClient *client = &execution->session->client;
    const char *name = execution->statement->prepared.text;
    if (!name) result_set_tag(execution->result, "DEALLOCATE ALL");
    return client->deallocate(client->owner, name);
}

Error *execute_discard(Execution *execution) {
    Session *session = execution->session;
    if (session->block.state != BLOCK_NONE)
        return error_new(SQLSTATE_ACTIVE_SQL_TRANSACTION,
                         "DISCARD ALL cannot run inside a transaction block");
    TRY(reset_all(session));
    return session->client.deallocate(session->client.owner, NULL);
}
