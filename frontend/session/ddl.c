/* CREATE, ALTER, COMMENT and DROP. */
#include "frontend/plan/planner.h"
#include "frontend/session/execution.h"

#include <ctype.h>

static void set_tag(Result *result, const char *verb, Pb__Relation__Kind kind) {
    result_set_tag(result, "%s %s", verb, relation_kind_name(kind));
    for (char *at = result->tag; *at; at++) *at = (char)toupper(*at);
}

Error *session_skip(Session *session, Error *error) {
    session_notify(session, SEVERITY_NOTICE,
                   error_new(SQLSTATE_SUCCESSFUL_COMPLETION, "%s, skipping", error->message));
    error_free(error);
    return NULL;
}

/* For what meta refuses only because the catalog has changed since the snapshot. Takes the error.
 */
static Error *as_retry(Error *error) {
    Error *retry = error_new(SQLSTATE_SERIALIZATION_FAILURE, "%s", error->message);
    error_free(error);
    return retry;
}

Error *plan_create(const BindContext *context, const Statement *statement, Buf *explain,
                   Pb__Relation **out) {
    AUTO(bound_create_fini) BoundCreate bound = {0};
    TRY(bind_create(context, statement, &bound));
    Pb__Relation *relation = *out = bound.relation;
    switch (relation->kind) {
    case PB__RELATION__KIND__TABLE:
        return plan_table(bound.plan, relation, bound.key, explain);
    case PB__RELATION__KIND__MATERIALIZED_VIEW:
        return plan_view(bound.plan, relation, bound.query, bound.emit_on_window_close, explain);
    case PB__RELATION__KIND__SINK:
        return plan_blackhole(bound.plan, relation, bound.query, bound.emit_on_window_close,
                              explain);
    case PB__RELATION__KIND__VIEW:
        if (explain)
            buf_printf(explain, "View %s, planned with each query that reads it\n", relation->name);
        return NULL;
    default:
        if (explain)
            buf_printf(explain, "Source %s, read by each job that uses it\n", relation->name);
        return NULL;
    }
}

static Error *alter_relations(Session *session, const Catalog *from, RelationVec relations) {
    Pb__AlterRelations request = PB__ALTER_RELATIONS__INIT;
    request.relations = relations.items;
    request.n_relations = relations.count;
    request.catalog_version = catalog_contents(from)->version;
    AUTO(message_free) Message *reply = NULL;
    return session_tell_meta(session, ENVELOPE(alter_relations, ALTER_RELATIONS, &request), &reply);
}

static Error *create(Execution *execution) {
    Session *session = execution->session;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    AUTO(directory_unref) Directory *directory = directory_ref(snapshot->directory);
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    // A backfill may take long, and needs no pin of ours.
    snapshot_unref(TAKE(snapshot));

    Pb__CreateRelation request = PB__CREATE_RELATION__INIT;
    TRY(plan_create(&context, execution->statement, NULL, &request.relation));
    if (request.relation->id) // OR REPLACE
        return alter_relations(session, context.catalog, (RelationVec){&request.relation, 1, 1});
    request.catalog_version = catalog_contents(context.catalog)->version;
    AUTO(message_free) Message *reply = NULL;
    TRY(session_tell_meta(session, ENVELOPE(create_relation, CREATE_RELATION, &request), &reply));
    session_report_casualties(session, reply->envelope->casualties, NULL);
    return NULL;
}

Error *execute_create(Execution *execution) {
    const AstCreate *ast = execution->statement->create;
    set_tag(execution->result, "CREATE", ast->kind);
    Error *error = create(execution);
    if (!error) return NULL;
    if (ast->if_not_exists && error_is(error, SQLSTATE_DUPLICATE_TABLE))
        return session_skip(execution->session, error);
    // Whoever was quicker has made something to replace.
    if (ast->or_replace && error_is(error, SQLSTATE_DUPLICATE_TABLE)) return as_retry(error);
    return error;
}

static bool is_missing(const Error *error) {
    return error && (error_is(error, SQLSTATE_UNDEFINED_TABLE) ||
                     error_is(error, SQLSTATE_INVALID_SCHEMA_NAME));
}

Error *execute_alter(Execution *execution) {
    Session *session = execution->session;
    const AstAlter *alter = execution->statement->alter;
    if (alter->action != ALTER_COMMENT) set_tag(execution->result, "ALTER", alter->kind);
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    AUTO(directory_unref) Directory *directory = directory_ref(snapshot->directory);
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    snapshot_unref(TAKE(snapshot));

    const Pb__Relation *relation;
    Error *error = bind_relation_name(directory->catalog, &alter->name, &relation);
    if (error) return alter->if_exists && is_missing(error) ? session_skip(session, error) : error;
    RelationVec altered = {0};
    TRY(bind_alter(&context, alter, &altered));
    return alter_relations(session, directory->catalog, altered);
}

static void report_cascade(Session *session, const Pb__Dropped *dropped) {
    if (!dropped->n_dependants) return;
    AUTO(buf_fini) Buf list = {0};
    for (size_t i = 0; i < dropped->n_dependants; i++)
        buf_printf(&list, "%s%s", i ? ", " : "", dropped->dependants[i]);
    session_notify(
        session, SEVERITY_NOTICE,
        error_new(SQLSTATE_SUCCESSFUL_COMPLETION, "drop cascades to %s", buf_cstring(&list)));
}

Error *drop_relations(Session *session, IndexVec relations, bool cascade) {
    Pb__DropRelation request = PB__DROP_RELATION__INIT;
    request.relations = relations.items;
    request.n_relations = relations.count;
    request.cascade = cascade;
    AUTO(message_free) Message *reply = NULL;
    TRY(session_tell_meta(session, ENVELOPE(drop_relation, DROP_RELATION, &request), &reply));
    report_cascade(session, reply->envelope->dropped);
    return NULL;
}

Error *execute_drop(Execution *execution) {
    Session *session = execution->session;
    const AstDrop *drop = execution->statement->drop;
    set_tag(execution->result, "DROP", drop->kind);
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    AUTO(directory_unref) Directory *directory = directory_ref(snapshot->directory);
    snapshot_unref(TAKE(snapshot));

    AUTO(vec_fini) IndexVec targets = {0};
    VEC_EACH (name, &drop->names) {
        const Pb__Relation *relation;
        Error *error = bind_relation_of_kind(directory->catalog, name, drop->kind, &relation);
        if (!error) vec_push(&targets, relation->id);
        TRY(drop->if_exists && is_missing(error) ? session_skip(session, error) : error);
    }
    Error *error = targets.count ? drop_relations(session, targets, drop->cascade) : NULL;
    return is_missing(error) ? as_retry(error) : error;
}
