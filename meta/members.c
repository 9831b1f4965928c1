/* The compute nodes that have a link to meta: how they join, drain, are excluded and are lost. */
#include "common/log.h"
#include "meta/state.h"

/* Tells the answer to a prefetch from that to a recovery, whose request is its generation. */
#define PREFETCH_REQUEST UINT64_MAX

enum {
    /* A drained node that has lost its link may come back. This many are remembered, or as many as
     * are still members. */
    DRAINED_REMEMBERED = 32,
    EXCLUSION_FIRST_US = 5000000,
    EXCLUSION_DOUBLINGS_MAX = 6,
    FAULTS_FORGOTTEN_US = 600000000, // longer than any exclusion
};

static Member *find_member(const Meta *meta, NodeId id) {
    VEC_EACH (member, &meta->members)
        if (member->id == id) return member;
    return NULL;
}

static bool is_among(const NodeId *ids, size_t count, NodeId id) {
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id) return true;
    return false;
}

bool members_is_placed(const Meta *meta, NodeId id) {
    VEC_EACH (node, &meta->nodes)
        if (node->id == id) return true;
    return false;
}

void members_init(Meta *meta) {
    const Pb__MetaState *state = meta->records.state;
    for (size_t i = 0; i < state->n_nodes; i++)
        vec_push(&meta->nodes, (ComputeNode){state->nodes[i]});
    for (size_t i = 0; i < state->n_drained; i++) vec_push(&meta->drained, state->drained[i]);
    meta->gathering_until_us = meta_steady_us(meta) + meta->host.gathering_us;
}

void members_fini(Meta *meta) {
    VEC_EACH (member, &meta->members) {
        VEC_EACH (request, &member->drains) message_free(*request);
        vec_fini(&member->drains);
        mem_free(member->address);
    }
    vec_fini(&meta->members);
    vec_fini(&meta->drained);
}

/* --- Leaving --- */

/* Refuses them if there is an error, which it takes. */
static void end_drains(Meta *meta, Member *member, Error *error) {
    VEC_EACH (request, &member->drains) {
        if (error)
            meta_refuse(meta, *request, error);
        else
            meta_answer(meta, *request, ENVELOPE(done, DONE, &empty_body));
    }
    vec_fini(&member->drains);
    error_free(error);
}

static void lose_member(Meta *meta, NodeId id, const char *cause) {
    Member *member = find_member(meta, id);
    if (!member) return;
    AUTO(mem_free) char *news = mem_printf("compute node %s is gone: %s", member->address, cause);
    if (members_is_placed(meta, id))
        recovery_interrupt(meta, error_new(SQLSTATE_SERIALIZATION_FAILURE, "%s", news));
    end_drains(meta, member, error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE, "%s", news));
    mem_free(member->address);
    vec_remove(&meta->members, member - meta->members.items);
}

void members_lose(Meta *meta, NodeId id, const Error *cause) {
    lose_member(meta, id, cause->message);
}

static Error *nobody_takes_over(const char *address) {
    return error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                     "no other compute node can take over from %s", address);
}

static void start_draining(Meta *meta, Member *member) {
    member->state = MEMBER_DRAINING;
    for (size_t i = 0; i < meta->drained.count && meta->drained.count >= DRAINED_REMEMBERED;) {
        if (find_member(meta, meta->drained.items[i]))
            i++;
        else
            vec_remove(&meta->drained, i);
    }
    vec_push(&meta->drained, member->id);
}

/* Whether it has no vnodes, and the next leader would give it none either. */
static bool is_drained(const Meta *meta, const Member *member) {
    const Pb__MetaState *state = meta->records.state;
    return !members_is_placed(meta, member->id) &&
           is_among(state->drained, state->n_drained, member->id);
}

void members_drain(Meta *meta, Message *request) {
    const char *address = request->envelope->drain_node->address;
    Member *leaving = NULL;
    size_t others = 0;
    VEC_EACH (member, &meta->members) {
        if (strcmp(member->address, address) == 0) {
            leaving = member;
        } else {
            others += member->state <= MEMBER_PREFETCHING;
        }
    }
    if (!leaving || !others) {
        AUTO(error_free)
        Error *error = leaving ? nobody_takes_over(address)
                               : error_new(SQLSTATE_UNDEFINED_OBJECT,
                                           "there is no compute node at %s", address);
        meta_refuse(meta, request, error);
        return;
    }
    if (leaving->state != MEMBER_DRAINING) start_draining(meta, leaving);
    vec_push(&leaving->drains, request);
    meta->wants_rescaling |= !is_drained(meta, leaving);
}

static void settle_drains(Meta *meta, Member *member) {
    if (!member->drains.count || (meta->phase != PHASE_PAUSED && meta->phase != PHASE_RUNNING))
        return;
    if (is_drained(meta, member))
        end_drains(meta, member, NULL);
    else if (members_is_placed(meta, member->id) && !meta->wants_rescaling)
        end_drains(meta, member, nobody_takes_over(member->address)); // the others have gone since
}

/* --- Exclusion --- */

static void count_fault(Meta *meta, Member *member) {
    int64_t now_us = meta_steady_us(meta);
    if (now_us - member->fault_us > FAULTS_FORGOTTEN_US) member->faults = 0;
    member->faults++;
    member->fault_us = now_us;
}

static int64_t exclusion_us(const Member *member) {
    return (int64_t)EXCLUSION_FIRST_US
           << MIN(member->faults - 1, (unsigned)EXCLUSION_DOUBLINGS_MAX);
}

static void exclude(Member *member, const char *reason) {
    member->state = MEMBER_EXCLUDED;
    log_warning("compute node %s is left out for %d s: %s", member->address,
                (int)(exclusion_us(member) / 1000000), reason);
}

void members_cut_off(Meta *meta, NodeId reporter, NodeId unreached) {
    Member *near = find_member(meta, reporter), *far = find_member(meta, unreached);
    // One that meta does not hear either is about to be lost, through no fault of the other.
    if (!near || !far || far->is_silent) return;
    far->is_silent = true;
    count_fault(meta, near);
    count_fault(meta, far);
    if (near->faults < 2 || far->faults < 2) return;
    // A node that is cut off from several gathers more faults than each of those.
    Member *suspect = near->faults > far->faults ? near : far;
    if (suspect->state == MEMBER_ACTIVE) exclude(suspect, "its link to another one keeps failing");
}

/* --- Joining --- */

/* The node fetches its likely share while the others go on, so that they pause only briefly. */
static void order_prefetch(Meta *meta, Member *member) {
    AUTO(arena_fini) Arena arena = {0};
    Placement likely;
    member->state = MEMBER_PREFETCHING;
    balance_vnodes(meta, MEMBER_PREFETCHING, &likely);
    member->held = placement_node_vnodes(&likely, member->id);
    Pb__Recover *order = recovery_order(meta, &likely, &arena);
    order->only_prefetch = true;
    order->n_jobs = 0;
    Pb__Envelope envelope = ENVELOPE(recover, RECOVER, order);
    envelope.request = PREFETCH_REQUEST;
    envelope.generation = meta->generation;
    meta->host.send(meta->host.owner, (Address){member->id, PORT_CONTROL}, &envelope);
}

void members_register(Meta *meta, const Message *message) {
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
    NodeId id = message->from.node;
    lose_member(meta, id, "it has registered again");
    // The node may have seen a generation that could not be stored.
    if (message->envelope->generation > meta->generation) {
        recovery_interrupt(meta,
                           error_new(SQLSTATE_SERIALIZATION_FAILURE, "a compute node has joined"));
        meta->generation = message->envelope->generation;
    }
    vec_push(&meta->members,
             (Member){id, mem_strdup(registration->address), registration->workers, MEMBER_ACTIVE,
                      vnode_set_from_proto(registration->held_vnodes)});
    Member *member = &vec_last(&meta->members);
    if (is_among(meta->drained.items, meta->drained.count, id))
        member->state = MEMBER_DRAINING;
    else if (meta->phase == PHASE_RUNNING)
        order_prefetch(meta, member);
    else
        meta->wants_rescaling = true;
}

static void end_prefetch(Meta *meta, Member *member, const Pb__Error *error) {
    // If only garbage collection has overtaken it, the recovery will fetch what it lacks.
    if (error && strcmp(error->sqlstate, SQLSTATE_UNDEFINED_FILE) != 0) {
        count_fault(meta, member);
        exclude(member, error->message);
    } else {
        member->state = MEMBER_ACTIVE;
        meta->wants_rescaling = true;
    }
}

bool members_hear(Meta *meta, const Message *message) {
    const Pb__Envelope *envelope = message->envelope;
    Member *member = find_member(meta, message->from.node);
    if (member) member->is_silent = false;
    if (!envelope->is_reply || envelope->request != PREFETCH_REQUEST) return false;
    if (member && member->state == MEMBER_PREFETCHING) end_prefetch(meta, member, envelope->error);
    return true;
}

int64_t members_ready_us(const Meta *meta) {
    if (!meta->members.count) return INT64_MAX;
    if (meta->placement.worker_count) return 0;
    VEC_EACH (node, &meta->nodes)
        if (!find_member(meta, node->id)) return meta->gathering_until_us;
    return 0;
}

int64_t members_step(Meta *meta) {
    int64_t due_us = INT64_MAX;
    VEC_EACH (member, &meta->members) {
        settle_drains(meta, member);
        if (member->state != MEMBER_EXCLUDED || meta->phase != PHASE_RUNNING) continue;
        int64_t until_us = member->fault_us + exclusion_us(member);
        if (meta_steady_us(meta) >= until_us)
            order_prefetch(meta, member);
        else
            due_us = MIN(due_us, until_us);
    }
    return due_us;
}

/* --- Reporting --- */

static Pb__NodeStatus *add_node(Pb__Status *status, Arena *arena, const char *role, char *address) {
    Pb__NodeStatus *node = status->nodes[status->n_nodes++] = PB_NEW(arena, node_status);
    node->role = (char *)role;
    node->address = address;
    return node;
}

static char *state_name(const Member *member, bool has_vnodes) {
    if (member->state == MEMBER_DRAINING) return has_vnodes ? "draining" : "drained";
    if (member->state == MEMBER_EXCLUDED) return "excluded";
    return has_vnodes ? "active" : "joining";
}

void members_report_status(Meta *meta, Message *request) {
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
        node->state = state_name(member, node->vnodes);
    }
    VEC_EACH (frontend, &meta->frontends) add_node(&status, &arena, "frontend", frontend->address);
    status.cluster_id = meta->records.state->cluster_id;
    status.catalog = records_catalog(&meta->records, &arena);
    status.version = records_version(&meta->records, meta->committed, &arena);
    status.generation = meta->generation;
    status.is_running = meta->phase == PHASE_RUNNING && meta->is_readable;
    meta_answer(meta, request, ENVELOPE(status, STATUS, &status));
}
