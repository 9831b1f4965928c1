#include "meta/state.h"

void meta_answer(Meta *meta, Message *request, Pb__Envelope reply) {
    reply.request = request->envelope->request;
    reply.generation = request->envelope->generation;
    reply.is_reply = true;
    meta->host.send(meta->host.owner, request->from, &reply);
    message_free(request);
}

void meta_refuse(Meta *meta, Message *request, const Error *error) {
    Pb__Error proto = error_to_proto(error);
    Pb__Envelope reply = PB__ENVELOPE__INIT;
    reply.error = &proto;
    meta_answer(meta, request, reply);
}

void meta_broadcast(Meta *meta, Pb__Envelope envelope) {
    envelope.generation = meta->generation;
    VEC_EACH (node, &meta->nodes) {
        meta->host.send(meta->host.owner, (Address){node->id, PORT_CONTROL}, &envelope);
    }
}

static Error *load_record(void *records, const MetaChange *change) {
    return records_apply(records, change);
}

Error *meta_new(const MetaHost *host, MetaStore *store, Meta **out) {
    Meta *meta = NEW(Meta);
    *meta = (Meta){.host = *host, .of_sources = PB__CASUALTIES__INIT, .relisting_us = INT64_MAX};
    records_init(&meta->records);
    Error *error = store->kind->load(store, load_record, &meta->records);
    if (error) {
        meta_free(meta);
        return error;
    }
    const Pb__MetaState *state = meta->records.state;
    meta->generation = MAX(state->generation, host->generation_floor);
    meta->committed = meta->last_change = state->epoch;
    meta->next_relation = state->next_relation;
    meta->vacuum_us = meta->listing_us = meta_steady_us(meta);
    members_init(meta);
    snapshots_init(meta);
    watermarks_init(meta);
    *out = meta;
    return NULL;
}

static void free_queue(MessageQueue *queue) {
    while (queue_length(queue)) message_free(queue_pop(queue));
    vec_fini(queue);
}

void meta_free(Meta *meta) {
    while (meta->epochs.count) barriers_remove_first(meta, NULL);
    waiters_end(meta, &meta->queued, NULL);
    VEC_EACH (reading, &meta->readings) message_free(reading->request);
    if (meta->ddl.request) message_free(meta->ddl.request);
    vec_fini(&meta->ddl.dropped);
    arena_fini(&meta->ddl.arena);
    free_queue(&meta->ddls);
    free_queue(&meta->bases);
    changes_fini(&meta->transaction.changes);
    members_fini(meta);
    frontends_fini(meta);
    vec_fini(&meta->nodes);
    vec_fini(&meta->epochs);
    vec_fini(&meta->unsent);
    vec_fini(&meta->readings);
    vec_fini(&meta->dropped);
    map_fini(&meta->watermarks);
    map_fini(&meta->pins);
    error_free(meta->cause);
    records_fini(&meta->records);
    mem_free(meta);
}

/* The sender, if it takes part in the present generation and speaks of that one. */
static ComputeNode *current_node(Meta *meta, const Message *message) {
    if (!meta_has_generation(meta) || message->envelope->generation != meta->generation)
        return NULL;
    VEC_EACH (node, &meta->nodes) {
        if (node->id == message->from.node) return node;
    }
    return NULL;
}

static void receive_from_compute(Meta *meta, Message *taken) {
    AUTO(message_free) Message *message = taken;
    const Pb__Envelope *envelope = message->envelope;
    if (members_hear(meta, message)) return;
    ComputeNode *node = current_node(meta, message);
    if (!node) return;
    if (envelope->body_case == PB__ENVELOPE__BODY_CUT_OFF)
        members_cut_off(meta, node->id, envelope->cut_off->node);
    if (envelope->error) // that, compute_failed, or the answer to Recover
        recovery_fail(meta, error_from_proto(envelope->error));
    else if (envelope->is_reply)
        recovery_restored(meta, node);
    else if (envelope->body_case == PB__ENVELOPE__BODY_BARRIER_COLLECTED)
        barriers_collected(meta, node, envelope->barrier_collected);
    else if (envelope->body_case == PB__ENVELOPE__BODY_EPOCH_STORED)
        barriers_stored(meta, node, envelope->epoch_stored);
    else if (envelope->body_case == PB__ENVELOPE__BODY_BASE_STORED)
        vec_push(&meta->bases, TAKE(message));
}

void meta_receive(Meta *meta, Message *message) {
    switch (message->envelope->body_case) {
    case PB__ENVELOPE__BODY_SNAPSHOT_REQUEST:
        snapshots_request(meta, message);
        break;
    case PB__ENVELOPE__BODY_RELEASE_SNAPSHOT:
        snapshots_release(meta, message->envelope->release_snapshot->pin);
        message_free(message);
        break;
    case PB__ENVELOPE__BODY_COMMIT:
    case PB__ENVELOPE__BODY_FLUSH:
        barriers_enqueue(meta, message);
        break;
    case PB__ENVELOPE__BODY_CREATE_RELATION:
    case PB__ENVELOPE__BODY_DROP_RELATION:
    case PB__ENVELOPE__BODY_ALTER_RELATIONS:
    case PB__ENVELOPE__BODY_SET_PARAMETER:
        vec_push(&meta->ddls, message);
        break;
    case PB__ENVELOPE__BODY_REGISTER_COMPUTE:
        members_register(meta, message);
        message_free(message);
        break;
    case PB__ENVELOPE__BODY_REGISTER_FRONTEND:
        frontends_register(meta, message);
        message_free(message);
        break;
    case PB__ENVELOPE__BODY_PEER_LOST: {
        AUTO(error_free) Error *cause = error_from_proto(message->envelope->error);
        members_lose(meta, message->envelope->peer_lost->node, cause);
        frontends_lose(meta, message->envelope->peer_lost->node);
        message_free(message);
        break;
    }
    case PB__ENVELOPE__BODY_DRAIN_NODE:
        members_drain(meta, message);
        break;
    case PB__ENVELOPE__BODY_STATUS_REQUEST:
        members_report_status(meta, message);
        break;
    default:
        receive_from_compute(meta, message);
    }
}

int64_t meta_step(Meta *meta) {
    int64_t retry_us = recovery_step(meta);
    // Before idle epochs can carry the committed one past a ceiling that has just been stored.
    snapshots_serve(meta);
    transactions_skip_idle(meta);
    if (meta->wants_rescaling) retry_us = recovery_step(meta); // that may have ended the last epoch
    int64_t barrier_us = barriers_step(meta);
    snapshots_serve(meta);
    int64_t chore_us = transactions_step(meta);
    int64_t member_us = members_step(meta);
    int64_t due_us = MIN(retry_us, barrier_us);
    due_us = MIN(due_us, member_us);
    return MIN(due_us, chore_us);
}

bool meta_is_ready(const Meta *meta) {
    return meta->is_readable;
}
