#include "frontend/session/execution.h"

#include "common/identifier.h"
#include "frontend/parser/parser.h"

Error *session_snapshot(Session *session, Snapshot **out) {
    SnapshotSource *source = &session->cluster->snapshots;
    Block *block = &session->block;
    if (block->state == BLOCK_NONE) return snapshot_take(source, session->task, out);
    if (!block->snapshot) TRY(snapshot_take(source, session->task, &block->snapshot));
    *out = snapshot_ref(block->snapshot);
    return NULL;
}

const char *session_variable(const Session *session, VariableId id) {
    if (id == VARIABLE_READ_ONLY) return session_is_read_only(session) ? "on" : "off";
    return variables_get(&session->variables, id);
}

static bool setting_at(const void *owner, size_t index, SessionSetting *out) {
    const Session *session = owner;
    const Variable *variable = &variable_registry[index];
    if (!variable->name) return false;
    *out = (SessionSetting){variable->name, session_variable(session, index), variable->initial,
                            variables_get(&session->defaults, index), variable->doc};
    return true;
}

static Error *find_setting(const char *name, size_t *index) {
    VariableId id;
    TRY(variable_find(name, &id));
    *index = id;
    return NULL;
}

BindContext execution_bind_context(const Execution *execution, Arena *arena,
                                   const Snapshot *snapshot) {
    return (BindContext){
        .arena = arena,
        .catalog = snapshot->directory->catalog,
        .eval = {.zone = variables_zone(&execution->session->variables), .now = snapshot->now},
        .history_horizon = snapshot->history_horizon,
        .user = USER_NAME,
        .session = {execution->session, execution->session->client.backend_pid, setting_at,
                    find_setting},
        .parameter_count = execution->parameters.count,
        .parameter_values = execution->parameters.items,
    };
}

bool session_is_read_only(const Session *session) {
    bool is_in_block = session->block.state != BLOCK_NONE;
    return variables_is_on(&session->variables,
                           is_in_block ? VARIABLE_READ_ONLY : VARIABLE_DEFAULT_READ_ONLY);
}

Error *session_tell_meta(Session *session, Pb__Envelope request, Message **reply) {
    AUTO(channel_close) Channel channel;
    channel_open(&channel, &session->cluster->board, session->task);
    channel_request(&channel, ADDRESS_META, 0, request, NULL);
    return channel_receive_outcome(&channel, reply);
}

/* The name of the one table of a write that can have late rows, or NULL if there are several. */
static const char *table_with_watermark(const StagedWrite *write) {
    const char *name = NULL;
    VEC_EACH (id, &write->tables) {
        const Pb__Relation *table = catalog_find_id(write->directory->catalog, *id);
        if (!table->watermark) continue;
        if (name) return NULL;
        name = table->name;
    }
    return name;
}

Error *session_commit(Session *session, StagedWrite *write) {
    Pb__Casualties casualties;
    TRY(staged_write_commit(write, &casualties));
    session_report_casualties(session, &casualties,
                              casualties.late_rows ? table_with_watermark(write) : NULL);
    return NULL;
}

void session_notify(Session *session, Severity severity, Error *notice) {
    const char *least = variables_get(&session->variables, VARIABLE_CLIENT_MIN_MESSAGES);
    bool is_muted = strcmp(least, "error") == 0 ||
                    (strcmp(least, "warning") == 0 && severity == SEVERITY_NOTICE);
    if (!is_muted) session->client.notify(session->client.owner, severity, notice);
    error_free(notice);
}

static void report(Session *session, uint64_t count, const char *one, const char *several,
                   const char *place) {
    if (!count) return;
    session_notify(session, SEVERITY_NOTICE,
                   error_new(SQLSTATE_SUCCESSFUL_COMPLETION, "%lu %s; see %s", count,
                             count == 1 ? one : several, place));
}

void session_report_casualties(Session *session, const Pb__Casualties *casualties,
                               const char *relation) {
    if (casualties->late_rows) {
        AUTO(buf_fini) Buf place = {0};
        buf_append_str(&place, STR("late_rows("));
        append_identifier(&place, relation ? relation : "relation");
        buf_append_byte(&place, ')');
        report(session, casualties->late_rows, "late row was behind the watermark and set aside",
               "late rows were behind the watermark and set aside", buf_cstring(&place));
    }
    report(session, casualties->rejected_rows, "row could not be read and was rejected",
           "rows could not be read and were rejected", "tidemark.rejected_rows");
    report(session, casualties->failed_expressions, "expression failed and gave NULL",
           "expressions failed and gave NULL", "tidemark.errors");
}
