/* Changes to the catalog, one at a time. Each takes effect with the commit of its last barrier. */
#include "meta/state.h"

#include <stdlib.h>

enum { JOB_BARRIERS = 3 };

static const char *kind_name(const Pb__Relation *relation) {
    switch (relation->kind) {
    case PB__RELATION__KIND__MATERIALIZED_VIEW:
        return "materialized view";
    case PB__RELATION__KIND__SOURCE:
        return "source";
    case PB__RELATION__KIND__SINK:
        return "sink";
    case PB__RELATION__KIND__VIEW:
        return "view";
    default:
        return "table";
    }
}

static bool is_creation(const Message *request) {
    return request->envelope->body_case == PB__ENVELOPE__BODY_CREATE_RELATION;
}

static bool is_setting(const Message *request) {
    return request->envelope->body_case == PB__ENVELOPE__BODY_SET_PARAMETER;
}

static bool is_alteration(const Message *request) {
    return request->envelope->body_case == PB__ENVELOPE__BODY_ALTER_RELATIONS;
}

/* The relation that is being created, or NULL. */
static Pb__Relation *created(const Ddl *ddl) {
    if (!ddl->request || !is_creation(ddl->request)) return NULL;
    return ddl->request->envelope->create_relation->relation;
}

static bool drops(const Ddl *ddl, RelationId id) {
    VEC_EACH (dropped, &ddl->dropped) {
        if (*dropped == id) return true;
    }
    return false;
}

/* --- Checking a request --- */

bool ddl_is_altered(const Meta *meta, RelationId id, uint64_t catalog_version) {
    const Pb__Relation *relation = catalog_version ? records_relation(&meta->records, id) : NULL;
    return relation && relation->altered_version > catalog_version;
}

static Error *prepare_creation(Meta *meta, const Pb__CreateRelation *create) {
    Pb__Relation *relation = create->relation;
    VEC_EACH (other, &meta->records.relations) {
        if (strcmp((*other)->name, relation->name) == 0)
            return error_new(SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists",
                             relation->name);
    }
    for (size_t i = 0; i < relation->n_dependencies; i++) {
        RelationId id = relation->dependencies[i];
        if (id >= RELATION_FIRST_USER && !records_relation(&meta->records, id))
            return error_new(SQLSTATE_SERIALIZATION_FAILURE,
                             "a relation that \"%s\" reads has been dropped", relation->name);
        if (ddl_is_altered(meta, id, create->catalog_version))
            return error_new(SQLSTATE_SERIALIZATION_FAILURE,
                             "a relation that \"%s\" reads has been altered", relation->name);
    }
    if (meta->next_relation == UINT32_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "all relation ids have been used");
    relation->id = meta->next_relation++;
    if (relation->table) relation->table->relation = relation->id;
    if (relation->source) relation->source->relation = relation->id;
    if (relation->job) meta->ddl.barriers_left = JOB_BARRIERS;
    meta->ddl.reply = ENVELOPE(casualties, CASUALTIES, &meta->ddl.casualties);
    return NULL;
}

/* One of the relations to be dropped that this one reads, or NULL. */
static const Pb__Relation *dropped_input(const Meta *meta, const Pb__Relation *relation) {
    for (size_t i = 0; i < relation->n_dependencies; i++)
        if (drops(&meta->ddl, relation->dependencies[i]))
            return records_relation(&meta->records, relation->dependencies[i]);
    return NULL;
}

/* Adds the relations that read one to be dropped, and tells whether there were any. */
static bool add_dependants(Meta *meta, Pb__Dropped *dropped, Buf *detail) {
    Ddl *ddl = &meta->ddl;
    size_t before = dropped->n_dependants;
    VEC_EACH (relation, &meta->records.relations) {
        const Pb__Relation *input = dropped_input(meta, *relation);
        if (!input || drops(ddl, (*relation)->id)) continue;
        vec_push(&ddl->dropped, (*relation)->id);
        char *name = arena_printf(&ddl->arena, "%s %s", kind_name(*relation), (*relation)->name);
        dropped->dependants[dropped->n_dependants++] = name;
        buf_printf(detail, "%s%s depends on %s %s", detail->length ? "\n" : "", name,
                   kind_name(input), input->name);
    }
    return dropped->n_dependants > before;
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(*(const RelationId *)a, *(const RelationId *)b);
}

static Error *prepare_drop(Meta *meta, const Pb__DropRelation *drop) {
    Ddl *ddl = &meta->ddl;
    const Pb__Relation *target = NULL;
    for (size_t i = 0; i < drop->n_relations; i++) {
        target = records_relation(&meta->records, drop->relations[i]);
        if (!target) break;
        if (!drops(ddl, target->id)) vec_push(&ddl->dropped, target->id);
    }
    if (!target)
        return error_new(SQLSTATE_UNDEFINED_TABLE, "the relation has been dropped already");

    Pb__Dropped *dropped = PB_NEW(&ddl->arena, dropped);
    dropped->dependants = ARENA_ARRAY(&ddl->arena, char *, meta->records.relations.count);
    AUTO(buf_fini) Buf detail = {0};
    // A plain view that has been replaced may read newer relations, so one pass is not enough.
    while (add_dependants(meta, dropped, &detail)) continue;
    qsort(ddl->dropped.items, ddl->dropped.count, sizeof *ddl->dropped.items, compare_ids);
    ddl->reply = ENVELOPE(dropped, DROPPED, dropped);
    if (drop->cascade || !dropped->n_dependants) return NULL;
    const char *what = drop->n_relations > 1
                           ? "desired object(s)"
                           : arena_printf(&ddl->arena, "%s %s", kind_name(target), target->name);
    Error *error = error_new(SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST,
                             "cannot drop %s because other objects depend on %s", what,
                             drop->n_relations > 1 ? "them" : "it");
    error = error_detail(error, "%s", buf_cstring(&detail));
    return error_hint(error, "Use DROP ... CASCADE to drop the dependent objects too.");
}

static Error *prepare_alteration(Meta *meta, const Pb__AlterRelations *alter) {
    bool is_current = alter->catalog_version == meta->records.state->catalog_version;
    for (size_t i = 0; i < alter->n_relations; i++)
        is_current &= records_relation(&meta->records, alter->relations[i]->id) != NULL;
    meta->ddl.reply = ENVELOPE(done, DONE, &empty_body);
    return is_current
               ? NULL
               : error_new(SQLSTATE_SERIALIZATION_FAILURE, "the catalog has changed meanwhile");
}

static Error *prepare_setting(Ddl *ddl, const Pb__SetParameter *set) {
    TRY(param_find(set->name, &ddl->param));
    ddl->value = params[ddl->param].initial;
    ddl->reply = ENVELOPE(done, DONE, &empty_body);
    return set->to_default ? NULL : param_parse(ddl->param, set->value, &ddl->value);
}

static Error *prepare(Meta *meta, Message *request) {
    meta->ddl = (Ddl){request, .barriers_left = 1, .casualties = PB__CASUALTIES__INIT};
    if (is_creation(request)) return prepare_creation(meta, request->envelope->create_relation);
    if (is_alteration(request)) return prepare_alteration(meta, request->envelope->alter_relations);
    if (is_setting(request)) return prepare_setting(&meta->ddl, request->envelope->set_parameter);
    return prepare_drop(meta, request->envelope->drop_relation);
}

static bool begin(Meta *meta, bool may_create) {
    while (!meta->ddl.request && queue_length(&meta->ddls) &&
           (may_create || !is_creation(queue_first(&meta->ddls)))) {
        AUTO(error_free) Error *error = prepare(meta, queue_pop(&meta->ddls));
        if (error) ddl_end(meta, error);
    }
    return meta->ddl.request != NULL;
}

bool ddl_begin(Meta *meta) {
    return begin(meta, true);
}

/* This is the way out when a job fails at every barrier: it can still be dropped. */
bool ddl_begin_without_barrier(Meta *meta) {
    if (!begin(meta, false)) return false;
    meta->ddl.barriers_left = 0;
    return true;
}

/* --- Carrying it out --- */

bool ddl_join_barrier(Meta *meta, Pb__Barrier *barrier, Arena *arena) {
    Ddl *ddl = &meta->ddl;
    if (!ddl_begin(meta) || !ddl->barriers_left) return false;
    if (ddl->barriers_left == JOB_BARRIERS) barrier->add_job = recovery_job(created(ddl), arena);
    barrier->drop_relations = ARENA_ARRAY(arena, uint32_t, ddl->dropped.count);
    for (size_t i = ddl->dropped.count; i--;) { // dependants first
        barrier->drop_relations[barrier->n_drop_relations++] = ddl->dropped.items[i];
        vec_push(&meta->dropped, (DroppedRelation){ddl->dropped.items[i], barrier->epoch});
    }
    return --ddl->barriers_left == 0;
}

bool ddl_is_live(const Meta *meta, RelationId id) {
    const Ddl *ddl = &meta->ddl;
    if (created(ddl) && created(ddl)->id == id) return true;
    return records_relation(&meta->records, id) && (ddl->barriers_left || !drops(ddl, id));
}

bool ddl_turns_history_on(const Meta *meta) {
    const Ddl *ddl = &meta->ddl;
    return ddl->request && is_setting(ddl->request) &&
           ddl->param == PARAM_TIME_TRAVEL_RETENTION_MS && ddl->value &&
           !meta_param(meta, ddl->param);
}

static void write_alteration(const Meta *meta, uint64_t catalog_version, MetaChanges *changes) {
    const Pb__AlterRelations *alter = meta->ddl.request->envelope->alter_relations;
    for (size_t i = 0; i < alter->n_relations; i++) {
        Pb__Relation relation = *alter->relations[i];
        relation.job = records_relation(&meta->records, relation.id)->job;
        relation.altered_version = catalog_version;
        changes_put_relation(changes, &relation);
    }
}

void ddl_write(Meta *meta, Epoch epoch, Pb__MetaState *state, MetaChanges *changes) {
    const Ddl *ddl = &meta->ddl;
    state->catalog_version++;
    VEC_EACH (id, &ddl->dropped) changes_delete_relation(changes, *id);
    Pb__Relation *relation = created(ddl);
    if (relation) {
        relation->created_epoch = epoch;
        changes_put_relation(changes, relation);
    }
    if (is_alteration(ddl->request)) write_alteration(meta, state->catalog_version, changes);
    if (!is_setting(ddl->request)) return;
    if (ddl_turns_history_on(meta)) state->history_horizon = epoch;
    if (ddl->request->envelope->set_parameter->to_default)
        changes_delete_parameter(changes, ddl->param);
    else
        changes_put_parameter(changes, ddl->param, ddl->value);
}

void ddl_end(Meta *meta, const Error *error) {
    Ddl *ddl = &meta->ddl;
    if (error)
        meta_refuse(meta, ddl->request, error);
    else
        meta_answer(meta, ddl->request, ddl->reply);
    vec_fini(&ddl->dropped);
    arena_fini(&ddl->arena);
    *ddl = (Ddl){0};
}

void ddl_refuse_all(Meta *meta, const Error *error, bool only_creations) {
    if (meta->ddl.request && (!only_creations || created(&meta->ddl))) ddl_end(meta, error);
    for (size_t left = queue_length(&meta->ddls); left; left--) {
        Message *request = queue_pop(&meta->ddls);
        if (only_creations && !is_creation(request))
            vec_push(&meta->ddls, request);
        else
            meta_refuse(meta, request, error);
    }
}

void ddl_withdraw_all_of(Meta *meta, NodeId node) {
    for (size_t left = queue_length(&meta->ddls); left; left--) {
        Message *request = queue_pop(&meta->ddls);
        if (request->from.node == node)
            message_free(request);
        else
            vec_push(&meta->ddls, request);
    }
}
