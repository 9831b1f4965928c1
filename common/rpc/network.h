/* The transport between processes: one link for each pair of a caller and a node that it dials.
 *
 * A link carries messages both ways, so frontends and ctl need not listen. It starts with a Hello
 * from each side, by which nodes of another protocol refuse each other. */
#pragma once

#include "common/rpc/rpc.h"

/* Rises with each change to the messages that an earlier release would misread. */
enum { PROTOCOL_VERSION = 1 };

typedef struct NetworkConfig {
    Router *router;
    NodeId node;        // whom this process speaks for; its control port gets each PeerLost
    const char *listen; // "host:port", or NULL
    const char *meta;   // "host:port,host:port": where to look for the leader; or NULL
    uint32_t protocol;  // 0 for PROTOCOL_VERSION
} NetworkConfig;

typedef struct Network Network;

/* Before any mailbox of the router sends. A network for NODE_META starts out refusing callers. */
MUST_USE Error *network_start(const NetworkConfig *config, Network **out);
/* When no mailbox sends any more. */
void network_stop(Network *network);
DEFINE_AUTO(Network, network_stop)

/* For a meta node, from any thread. While it leads it takes callers. */
void network_lead(Network *network);
/* Otherwise it cuts them off, and tells them the leader's address, unless that is NULL. */
void network_follow(Network *network, const char *leader);
