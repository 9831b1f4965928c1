/* Messages between the roles.
 *
 * Each thread that takes part owns a Mailbox with an Address. Sending never blocks and never fails;
 * messages from one mailbox to another arrive in order, and those to a mailbox that does not exist
 * are dropped. Inboxes are bounded by the protocols: by credit, or by waiting for a reply.
 *
 * A mailbox in another process is reached over a link (network.h), which may break. Then the
 * control ports of both sides get a PeerLost, and no message ever arrives after a gap without one.
 */
#pragma once

#include "common/data/chunk.h"
#include "common/protobuf.h"
#include "proto/message.pb-c.h"

typedef uint64_t NodeId;
/* Stands for whichever meta node leads. */
#define NODE_META ((NodeId)1)
/* Chosen anew by each start of a frontend or compute node. */
NodeId node_id_random(void);

typedef struct Address {
    NodeId node;
    uint32_t port;
} Address;

enum { PORT_CONTROL = 0, PORT_FIRST_WORKER = 1 };
#define ADDRESS_META ((Address){NODE_META, PORT_CONTROL})

static inline Address address_from_proto(const Pb__Address *proto) {
    return (Address){proto->node, proto->port};
}

static inline bool address_equal(Address a, Address b) {
    return a.node == b.node && a.port == b.port;
}

typedef struct Message {
    struct Message *next; // free for the receiver to use
    Address from;
    Pb__Envelope *envelope;
    Chunk *chunk; // attached, or NULL; inside a process it is shared, not copied
    Arena arena;  // holds the envelope
} Message;

void message_free(Message *message);
DEFINE_AUTO(Message, message_free)

/* An envelope with a body: `ENVELOPE(commit, COMMIT, &request)`. */
#define ENVELOPE(field, FIELD, body)                                                               \
    ((Pb__Envelope){.base = PROTOBUF_C_MESSAGE_INIT(&pb__envelope__descriptor),                    \
                    .body_case = PB__ENVELOPE__BODY_##FIELD,                                       \
                    .field = (body)})
extern Pb__Empty empty_body;

/* Knows every mailbox of the process. Outlives them all. */
typedef struct Router Router;
Router *router_new(void);
/* Also frees the mailboxes, so that no sender can meet a freed one. */
void router_free(Router *router);
DEFINE_AUTO(Router, router_free)

/* Any thread. Sends a PeerLost to the control port of every other node in the process. */
void router_announce_loss(Router *router, NodeId node, const Error *cause);

typedef struct Mailbox Mailbox;
/* Gives the same mailbox if the address is opened again. */
Mailbox *mailbox_open(Router *router, Address address);
Address mailbox_address(const Mailbox *mailbox);

/* Any thread. Has a link to the node made, unless it is in this process or there is one. Messages
 * wait meanwhile. Once that link fails they are dropped, until this is called again. NODE_META
 * needs no address, and is tried until a leader answers. A node that has dialled us needs no call.
 */
void rpc_connect(Mailbox *from, NodeId node, const char *address);

/* Any thread. The envelope and the chunk, which may be NULL, are borrowed. */
void rpc_send(Mailbox *from, Address to, const Pb__Envelope *envelope, Chunk *chunk);
/* The same for one of many: it may wait for rpc_flush, so that they cross to another process
 * together. Returns whether it does. */
bool rpc_queue(Mailbox *from, Address to, const Pb__Envelope *envelope, Chunk *chunk);
void rpc_flush(Mailbox *from);
/* Answers a request, in its generation. */
void rpc_reply(Mailbox *from, const Message *request, Pb__Envelope reply);
/* Takes the error. If it is NULL, the answer is `done`. */
void rpc_reply_status(Mailbox *from, const Message *request, Error *error);

/* Owner thread only. The next message, which the caller owns, or NULL. */
Message *mailbox_take(Mailbox *mailbox);
/* Owner thread only. Sleeps until there is a message, a poke, or the deadline of the steady clock,
 * which is INT64_MAX for none. */
void mailbox_wait(Mailbox *mailbox, int64_t deadline_us);
/* Any thread. Ends the owner's present or next wait without a message. */
void mailbox_poke(Mailbox *mailbox);

/* For an owner that sleeps in an event loop: when this descriptor is readable, call mailbox_rearm
 * and then take messages until there is none. */
int mailbox_descriptor(Mailbox *mailbox);
void mailbox_rearm(Mailbox *mailbox);
