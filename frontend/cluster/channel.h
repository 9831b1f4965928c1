/* The frontend's one mailbox, shared out among its tasks.
 *
 * A channel has a number, higher than that of any channel before. The number goes into each request
 * sent on the channel and names the query or write that the channel serves, so replies and results
 * find their way back. What arrives for a closed channel is dropped.
 *
 * When a link is lost, so may any message have been. Every channel that has dealt with a worker
 * then gets 40001, and the frontend goes on as a new writer, which makes meta refuse the commits of
 * the old one and the workers drop its rows. A request to meta that can no longer be answered gets
 * 08007 if it may have changed something. */
#pragma once

#include "common/map.h"
#include "common/rpc/rpc.h"
#include "frontend/cluster/task.h"

typedef struct Switchboard {
    Mailbox *mailbox;
    uint64_t last_number;
    Map channels; // number -> Channel *
    const char *address;
    uint64_t writer;
    Map routes; // to compute nodes, by id
} Switchboard;

void switchboard_init(Switchboard *board, Mailbox *mailbox);
/* Makes the frontend known to meta. The address must outlive the switchboard. */
void switchboard_register(Switchboard *board, const char *address);
/* Takes note of where a placement's nodes are. */
void switchboard_learn_routes(Switchboard *board, const Pb__Placement *placement);
/* All channels must be closed. */
void switchboard_fini(Switchboard *board);
/* Hands everything in the mailbox to its channel. */
void switchboard_deliver(Switchboard *board);

/* Must not move while it is open. */
typedef struct Channel {
    Switchboard *board; // NULL if closed
    Pb__WorkId id;
    Task *task; // is woken by each message
    QUEUE(Message *) inbox;
    bool has_used_workers;
    Pb__Envelope__BodyCase asked_of_meta; // until it has answered
    /* For a channel without a task: takes each message as it arrives. */
    void (*on_message)(struct Channel *channel, Message *message);
} Channel;

void channel_open(Channel *channel, Switchboard *board, Task *task);
/* Accepts a channel that is zero or closed. */
void channel_close(Channel *channel);
DEFINE_AUTO_VALUE(Channel, channel_close)

/* `generation` is the placement's, or 0 where the protocol asks for none. */
void channel_send(Channel *channel, Address to, uint64_t generation, Pb__Envelope envelope);
/* The same for a message that will be answered. The chunk may be NULL. */
void channel_request(Channel *channel, Address to, uint64_t generation, Pb__Envelope envelope,
                     Chunk *chunk);

/* Waits for the next message, which the caller owns. One that carries an error gives that error. */
MUST_USE Error *channel_receive(Channel *channel, Message **out);
/* The same for the answer to a request that cannot be called back. See task_wait_for_outcome. */
MUST_USE Error *channel_receive_outcome(Channel *channel, Message **out);
