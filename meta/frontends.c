/* The frontends that have a link to meta, and what becomes of their work when one is lost. */
#include "meta/state.h"

void frontends_fini(Meta *meta) {
    VEC_EACH (frontend, &meta->frontends) mem_free(frontend->address);
    vec_fini(&meta->frontends);
    vec_fini(&meta->lost_writers);
}

static FrontendNode *find_frontend(const Meta *meta, NodeId id) {
    VEC_EACH (frontend, &meta->frontends)
        if (frontend->id == id) return frontend;
    return NULL;
}

bool frontends_has_writer(const Meta *meta, NodeId id, uint64_t writer) {
    const FrontendNode *frontend = find_frontend(meta, id);
    return frontend && frontend->writer == writer;
}

static void lose_writer(Meta *meta, NodeId id) {
    FrontendNode *frontend = find_frontend(meta, id);
    if (!frontend) return;
    // Staged rows do not outlive their generation.
    if (meta_has_generation(meta)) vec_push(&meta->lost_writers, frontend->writer);
    mem_free(frontend->address);
    vec_remove(&meta->frontends, frontend - meta->frontends.items);
}

void frontends_register(Meta *meta, const Message *message) {
    const Pb__RegisterFrontend *registration = message->envelope->register_frontend;
    lose_writer(meta, message->from.node);
    vec_push(&meta->frontends, (FrontendNode){message->from.node, mem_strdup(registration->address),
                                              registration->writer});
}

void frontends_lose(Meta *meta, NodeId id) {
    lose_writer(meta, id);
    snapshots_release_all_of(meta, id);
    // Its clients will ask a query what became of their statements, and the answer must stay true.
    ddl_withdraw_all_of(meta, id);
    VEC_EACH (epoch, &meta->epochs) {
        VEC_EACH (waiter, &epoch->waiters)
            if (waiter->request->from.node == id)
                meta->in_doubt = MAX(meta->in_doubt, epoch->epoch);
    }
}
