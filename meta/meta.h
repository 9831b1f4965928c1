/* A meta node: the state machine, with the threads that serve its mailbox and do its I/O. */
#pragma once

#include "common/rpc/rpc.h"
#include "common/store/object_store.h"
#include "meta/store/meta_store.h"

typedef struct MetaConfig {
    Router *router;
    MetaStore *store;
    ObjectStore *objects;
    const char *object_store_url; // for the other nodes; or NULL
    int64_t gathering_us;         // as in MetaHost
    uint64_t generation_floor;    // likewise

    /* Optional, and called from any thread. Nothing is sent unless the node leads. */
    void *owner;
    bool (*is_leading)(void *owner);
    void (*list_meta_nodes)(void *owner, Arena *arena, Pb__Status *status);
} MetaConfig;

typedef struct MetaNode MetaNode;

/* Loads the store and opens the mailbox at ADDRESS_META before it returns. */
MUST_USE Error *meta_node_start(const MetaConfig *config, MetaNode **out);
/* Waits for a transaction or a sweep that is under way. */
void meta_node_stop(MetaNode *node);
DEFINE_AUTO(MetaNode, meta_node_stop)

/* Any thread. Whether queries are being answered. */
bool meta_node_is_ready(MetaNode *node);
