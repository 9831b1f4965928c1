/* CREATE and DROP. */
#include "frontend/plan/planner.h"
#include "frontend/session/execution.h"

#include <ctype.h>
#include <stdlib.h>

typedef VEC(const Pb__Relation *) RelationVec;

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
    default:
        if (explain)
            buf_printf(explain, "Source %s, read by each job that uses it\n", relation->name);
        return NULL;
    }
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
    AUTO(message_free) Message *reply = NULL;
    TRY(session_tell_meta(session, ENVELOPE(create_relation, CREATE_RELATION, &request), &reply));
    session_report_casualties(session, reply->envelope->casualties, NULL);
    return NULL;
}

Error *execute_create(Execution *execution) {
    const AstCreate *ast = execution->statement->create;
    set_tag(execution->result, "CREATE", ast->kind);
    Error *error = create(execution);
    if (ast->if_not_exists && error_is(error, SQLSTATE_DUPLICATE_TABLE))
        return session_skip(execution->session, error);
    return error;
}

static bool is_missing(const Error *error) {
    return error_is(error, SQLSTATE_UNDEFINED_TABLE) ||
           error_is(error, SQLSTATE_INVALID_SCHEMA_NAME);
}

static bool is_listed(const RelationVec *relations, RelationId id) {
    VEC_EACH (relation, relations)
        if ((*relation)->id == id) return true;
    return false;
}

static Error *add_target(const Catalog *catalog, const AstDrop *drop, const QualifiedName *name,
                         RelationVec *targets) {
    const Pb__Relation *relation;
    TRY(bind_relation_name(catalog, name, &relation));
    if (relation->kind != drop->kind)
        return error_hint(error_at(name->position, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a %s",
                                   relation->name, relation_kind_name(drop->kind)),
                          "It is a %s, and must be dropped as one.",
                          relation_kind_name(relation->kind));
    if (!is_listed(targets, relation->id)) vec_push(targets, relation);
    return NULL;
}

/* Meta drops one relation at a time, so a list is checked first, lest it fail halfway. */
static Error *check_no_other_dependants(const Catalog *catalog, const RelationVec *targets) {
    const Pb__Catalog *contents = catalog_contents(catalog);
    for (size_t i = 0; i < contents->n_relations; i++) {
        const Pb__Relation *reader = contents->relations[i];
        for (size_t j = 0; j < reader->n_dependencies; j++) {
            if (!is_listed(targets, reader->dependencies[j]) || is_listed(targets, reader->id))
                continue;
            const Pb__Relation *target = catalog_find_id(catalog, reader->dependencies[j]);
            return error_hint(error_new(SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST,
                                        "cannot drop %s %s because %s %s depends on it",
                                        relation_kind_name(target->kind), target->name,
                                        relation_kind_name(reader->kind), reader->name),
                              "Use DROP ... CASCADE to drop the dependent objects too.");
        }
    }
    return NULL;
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

Error *drop_relation(Session *session, RelationId relation, bool cascade) {
    Pb__DropRelation request = PB__DROP_RELATION__INIT;
    request.relation = relation;
    request.cascade = cascade;
    AUTO(message_free) Message *reply = NULL;
    TRY(session_tell_meta(session, ENVELOPE(drop_relation, DROP_RELATION, &request), &reply));
    report_cascade(session, reply->envelope->dropped);
    return NULL;
}

/* A relation can depend only on older ones. */
static int newest_first(const void *a, const void *b) {
    return COMPARE((*(const Pb__Relation *const *)b)->id, (*(const Pb__Relation *const *)a)->id);
}

Error *execute_drop(Execution *execution) {
    Session *session = execution->session;
    const AstDrop *drop = execution->statement->drop;
    set_tag(execution->result, "DROP", drop->kind);
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    AUTO(directory_unref) Directory *directory = directory_ref(snapshot->directory);
    snapshot_unref(TAKE(snapshot));

    // An earlier attempt has found every name, and may have dropped some.
    bool may_be_missing = drop->if_exists || execution->refusals;
    AUTO(vec_fini) RelationVec targets = {0};
    VEC_EACH (name, &drop->names) {
        Error *error = add_target(directory->catalog, drop, name, &targets);
        TRY(may_be_missing && is_missing(error) ? session_skip(session, error) : error);
    }
    if (targets.count > 1) {
        if (!drop->cascade) TRY(check_no_other_dependants(directory->catalog, &targets));
        qsort(targets.items, targets.count, sizeof *targets.items, newest_first);
    }
    VEC_EACH (target, &targets) {
        Error *error = drop_relation(session, (*target)->id, drop->cascade);
        TRY(may_be_missing && is_missing(error) ? session_skip(session, error) : error);
    }
    return NULL;
}
