/* FLUSH, FLUSH SOURCES and ALTER SYSTEM. */
#include "frontend/session/execution.h"

static Error *flush(Session *session, bool sources, const char *late_relation) {
    AUTO(channel_close) Channel channel;
    channel_open(&channel, &session->cluster->board, session->task);
    Pb__FlushRequest request = PB__FLUSH_REQUEST__INIT;
    request.sources = sources;
    channel_request(&channel, ADDRESS_META, 0, ENVELOPE(flush, FLUSH, &request), NULL);
    AUTO(message_free) Message *reply = NULL;
    TRY(channel_receive(&channel, &reply));
    session_report_casualties(session, reply->envelope->casualties, late_relation);
    return NULL;
}

Error *execute_flush(Execution *execution) {
    return flush(execution->session, false, NULL);
}

static Error *drain_sources(Session *session, const Placement *placement) {
    AUTO(channel_close) Channel channel;
    channel_open(&channel, &session->cluster->board, session->task);
    for (size_t i = 0; i < placement->worker_count; i++)
        channel_request(&channel, placement->workers[i], placement->generation,
                        ENVELOPE(drain_sources, DRAIN_SOURCES, &empty_body), NULL);
    for (size_t i = 0; i < placement->worker_count; i++) {
        AUTO(message_free) Message *reply = NULL;
        TRY(channel_receive(&channel, &reply));
        const Pb__Notices *notices = reply->envelope->notices;
        for (size_t j = 0; j < notices->n_texts; j++)
            session_notify(session, SEVERITY_NOTICE,
                           error_new(SQLSTATE_SUCCESSFUL_COMPLETION, "%s", notices->texts[j]));
    }
    return NULL;
}

/* The name of the one source that can have late rows, or NULL if there are several. */
static const char *source_with_watermark(const Pb__Catalog *catalog) {
    const char *name = NULL;
    for (size_t i = 0; i < catalog->n_relations; i++) {
        const Pb__Relation *relation = catalog->relations[i];
        if (!relation->source || !relation->source->watermark) continue;
        if (name) return NULL;
        name = relation->name;
    }
    return name;
}

static Error *placement_changed(void) {
    return error_new(SQLSTATE_SERIALIZATION_FAILURE, "a recovery interrupted FLUSH SOURCES");
}

static Error *latest_directory(Session *session, Directory **out) {
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(snapshot_take(&session->cluster->snapshots, session->task, &snapshot));
    *out = directory_ref(snapshot->directory);
    return NULL;
}

Error *execute_flush_sources(Execution *execution) {
    Session *session = execution->session;
    AUTO(directory_unref) Directory *before = NULL;
    TRY(latest_directory(session, &before));
    TRY(drain_sources(session, &before->placement));
    TRY(flush(session, true, source_with_watermark(catalog_contents(before->catalog))));
    // A recovery between the two steps has thrown away rows that were drained.
    AUTO(directory_unref) Directory *after = NULL;
    TRY(latest_directory(session, &after));
    return after->placement.generation == before->placement.generation ? NULL : placement_changed();
}

Error *execute_alter_system(Execution *execution) {
    const AstSet *set = &execution->statement->set;
    if (!set->name.text)
        return error_hint(
            error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "ALTER SYSTEM RESET ALL is not supported"),
            "Reset each parameter by its name.");
    Pb__SetParameter request = PB__SET_PARAMETER__INIT;
    request.name = (char *)set->name.text;
    request.to_default = !set->value;
    if (set->value) request.value = (char *)set->value;
    AUTO(message_free) Message *reply = NULL;
    return session_tell_meta(execution->session, ENVELOPE(set_parameter, SET_PARAMETER, &request),
                             &reply);
}
