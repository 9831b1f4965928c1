/* The nodes that have a link to meta: how they join, drain and are lost. */
#include "common/log.h"
#include "meta/state.h"

/* Tells the answer to a prefetch from that to a recovery, whose request is its generation. */
#define PREFETCH_REQUEST UINT64_MAX

Member *members_find(const Meta *meta, NodeId id) {
    VEC_EACH (member, &meta->members)
        if (member->id == id) return member;
    return NULL;
}

static bool is_placed(const Meta *meta, NodeId id) {
    VEC_EACH (node, &meta->nodes)
        if (node->id == id) return true;
    return false;
}

static void answer_drains(Meta *meta, Member *member) {
    VEC_EACH (request, &member->drains)
        meta_answer(meta, *request, ENVELOPE(done, DONE, &empty_body));
    vec_fini(&member->drains);
}

void members_fini(Meta *meta) {
    VEC_EACH (member, &meta->members) {
        VEC_EACH (request, &member->drains) message_free(*request);
        vec_fini(&member->drains);
        mem_free(member->address);
    }
    VEC_EACH (frontend, &meta->frontends) mem_free(frontend->address);
    vec_fini(&meta->members);
    vec_fini(&meta->frontends);
    vec_fini(&meta->lost_writers);
}

/* --- Leaving --- */

static void lose_compute(Meta *meta, Member *member, const char *cause) {
    if (is_placed(meta, member->id))
        recovery_interrupt(meta, error_new(SQLSTATE_SERIALIZATION_FAILURE,
                                           "compute node %s is gone: %s", member->address, cause));
    answer_drains(meta, member);
    mem_free(member->address);
    vec_remove(&meta->members, member - meta->members.items);
}

static FrontendNode *find_frontend(const Meta *meta, NodeId id) {
    VEC_EACH (frontend, &meta->frontends)
        if (frontend->id == id) return frontend;
    return NULL;
}

static void lose_writer(Meta *meta, FrontendNode *frontend) {
    vec_push(&meta->lost_writers, frontend->writer);
    mem_free(frontend->address);
    vec_remove(&meta->frontends, frontend - meta->frontends.items);
}

void members_lose(Meta *meta, NodeId id, const Error *cause) {
    Member *member = members_find(meta, id);
    if (member) lose_compute(meta, member, cause->message);
    FrontendNode *frontend = find_frontend(meta, id);
    if (frontend) lose_writer(meta, frontend);
    snapshots_release_all_of(meta, id);
}

bool members_has_lost_writer(const Meta *meta, uint64_t writer) {
    VEC_EACH (lost, &meta->lost_writers)
        if (*lost == writer) return true;
    return false;
}

void members_drain(Meta *meta, Message *request) {
    const char *address = request->envelope->drain_node->address;
    Member *leaving = NULL;
    size_t others = 0;
    VEC_EACH (member, &meta->members) {
        if (strcmp(member->address, address) == 0) {
            leaving = member;
        } else {
            others += member->state != MEMBER_DRAINING;
        }
    }
    if (!leaving || !others) {
        AUTO(error_free)
        Error *error = leaving ? error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                           "no other compute node can take over from %s", address)
                               : error_new(SQLSTATE_UNDEFINED_OBJECT,
                                           "there is no compute node at %s", address);
        meta_refuse(meta, request, error);
        return;
    }
    leaving->state = MEMBER_DRAINING;
    vec_push(&leaving->drains, request);
    meta->wants_rescaling |= is_placed(meta, leaving->id);
    if (meta->phase == PHASE_RUNNING) members_answer_drains(meta);
}

void members_answer_drains(Meta *meta) {
    VEC_EACH (member, &meta->members)
        if (!is_placed(meta, member->id)) answer_drains(meta, member);
}

/* --- Joining --- */

void members_register_frontend(Meta *meta, const Message *message) {
    const Pb__RegisterFrontend *registration = message->envelope->register_frontend;
    FrontendNode *earlier = find_frontend(meta, message->from.node);
    if (earlier) lose_writer(meta, earlier);
    vec_push(&meta->frontends, (FrontendNode){message->from.node, mem_strdup(registration->address),
                                              registration->writer});
}

/* The node fetches its likely share while the others go on, so that they pause only briefly. */
static void order_prefetch(Meta *meta, const Member *member) {
    AUTO(arena_fini) Arena arena = {0};
    Placement likely;
    balance_vnodes(meta, &likely);
    Pb__Recover *order = recovery_order(meta, &likely, &arena);
    order->only_prefetch = true;
    order->n_jobs = 0;
    Pb__Envelope envelope = ENVELOPE(recover, RECOVER, order);
    envelope.request = PREFETCH_REQUEST;
    envelope.generation = meta->generation;
    meta->host.send(meta->host.owner, (Address){member->id, PORT_CONTROL}, &envelope);
}

void members_register_compute(Meta *meta, const Message *message) {
    const Pb__RegisterCompute *registration = message->envelope->register_compute;
    if (*registration->cluster_id &&
        strcmp(registration->cluster_id, meta->records.state->cluster_id) != 0) {
        Error *error = error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                 "its object store belongs to another cluster");
        Pb__Error proto = error_to_proto(error);
        Pb__Envelope refusal = PB__ENVELOPE__INIT;
        refusal.is_reply = true;
        refusal.error = &proto;
        meta->host.send(meta->host.owner, message->from, &refusal);
        error_free(error);
        return;
    }
    Member *earlier = members_find(meta, message->from.node);
    if (earlier) lose_compute(meta, earlier, "it has registered again");
    // The node may have seen a generation that could not be stored.
    if (message->envelope->generation > meta->generation) {
        recovery_interrupt(meta,
                           error_new(SQLSTATE_SERIALIZATION_FAILURE, "a compute node has joined"));
        meta->generation = message->envelope->generation;
    }
    bool may_prefetch = meta->phase == PHASE_RUNNING;
    vec_push(&meta->members,
             (Member){message->from.node, mem_strdup(registration->address), registration->workers,
                      may_prefetch ? MEMBER_PREFETCHING : MEMBER_ACTIVE,
                      vnode_set_from_proto(registration->held_vnodes)});
    if (may_prefetch) {
        order_prefetch(meta, &vec_last(&meta->members));
    } else {
        meta->wants_rescaling = true;
    }
}

bool members_prefetched(Meta *meta, const Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    if (!envelope->is_reply || envelope->request != PREFETCH_REQUEST) return false;
    Member *member = members_find(meta, message->from.node);
    if (!member || member->state != MEMBER_PREFETCHING) return true;
    // Garbage collection may have overtaken it. The recovery will fetch what it lacks.
    if (envelope->error)
        log_warning("%s could not prefetch: %s", member->address, envelope->error->message);
    member->state = MEMBER_ACTIVE;
    meta->wants_rescaling = true;
    return true;
}

int64_t members_ready_us(const Meta *meta) {
    if (!meta->members.count) return INT64_MAX;
    const Pb__MetaState *state = meta->records.state;
    for (size_t i = 0; i < state->n_nodes && !meta->placement.worker_count; i++)
        if (!members_find(meta, state->nodes[i])) return meta->gathering_until_us;
    return 0;
}

/* --- Reporting --- */

static Pb__NodeStatus *add_node(Pb__Status *status, Arena *arena, const char *role, char *address) {
    Pb__NodeStatus *node = status->nodes[status->n_nodes++] = PB_NEW(arena, node_status);
    node->role = (char *)role;
    node->address = address;
    return node;
}

void members_report_status(Meta *meta, Message *request) {
    static const char *const states[] = {"joining", "active", "draining"};
    AUTO(arena_fini) Arena arena = {0};
    Pb__Status status = PB__STATUS__INIT;
    if (meta->host.describe) meta->host.describe(meta->host.owner, &arena, &status);
    Pb__NodeStatus **meta_nodes = status.nodes;
    status.nodes = ARENA_ARRAY(&arena, Pb__NodeStatus *,
                               status.n_nodes + meta->members.count + meta->frontends.count);
    for (size_t i = 0; i < status.n_nodes; i++) status.nodes[i] = meta_nodes[i];
    VEC_EACH (member, &meta->members) {
        Pb__NodeStatus *node = add_node(&status, &arena, "compute", member->address);
        VnodeSet vnodes = placement_node_vnodes(&meta->placement, member->id);
        node->workers = member->workers;
        node->vnodes = vnode_set_count(&vnodes);
        bool is_drained = member->state == MEMBER_DRAINING && !node->vnodes;
        node->state =
            (char *)(is_drained ? "drained"
                                : states[node->vnodes ? member->state : MEMBER_PREFETCHING]);
    }
    VEC_EACH (frontend, &meta->frontends) add_node(&status, &arena, "frontend", frontend->address);
    status.cluster_id = meta->records.state->cluster_id;
    status.catalog = records_catalog(&meta->records, &arena);
    status.version = records_version(&meta->records, meta->committed, &arena);
    status.generation = meta->generation;
    status.is_running = meta->phase == PHASE_RUNNING && meta->is_readable;
    meta_answer(meta, request, ENVELOPE(status, STATUS, &status));
}
