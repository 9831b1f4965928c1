/* What a router does with messages for other processes. */
#pragma once

#include "common/rpc/rpc.h"

/* As rpc_connect, rpc_send or rpc_queue, and rpc_flush. */
typedef struct Transport {
    void (*connect)(struct Transport *transport, NodeId node, const char *address);
    void (*send)(struct Transport *transport, Address from, Address to,
                 const Pb__Envelope *envelope, Chunk *chunk, bool may_wait);
    void (*flush)(struct Transport *transport);
} Transport;

/* While no other thread sends. NULL takes it away. */
void router_set_transport(Router *router, Transport *transport);
/* Any thread. Sends a PeerLost to a node's control port. */
void router_report_loss(Router *router, NodeId to, NodeId lost, bool was_dialled,
                        const Error *cause);
/* Any thread. Takes a message from outside. */
void router_deliver(Router *router, Address to, Message *message);
