/* A meta node: the state machine, with the threads that serve its mailbox and do its I/O. */
#pragma once

#include "common/rpc/rpc.h"
#include "common/store/object_store.h"
#include "meta/store/meta_store.h"

typedef struct MetaConfig {
    Router *router;
    MetaStore *store;
    ObjectStore *objects;
} MetaConfig;

typedef struct MetaNode MetaNode;

/* Loads the store and opens the mailbox at ADDRESS_META before it returns. */
MUST_USE Error *meta_node_start(const MetaConfig *config, MetaNode **out);
/* Waits for a transaction or a sweep that is under way. */
void meta_node_stop(MetaNode *node);
DEFINE_AUTO(MetaNode, meta_node_stop)

/* Any thread. Whether queries are being answered. */
bool meta_node_is_ready(MetaNode *node);
