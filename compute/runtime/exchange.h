/* An edge between the fragments of a flow, or from a query to its client.
 *
 * Credit is soft: what a task has made is always sent, and a task without credit makes no more. So
 * nothing queues at the sender, and barriers and watermarks need no credit. */
#pragma once

#include "common/data/keys.h"
#include "compute/runtime/site.h"
#include "compute/work_id.h"

typedef struct Peer {
    Address address;
    int chunks; // for an outlet, its credit; for an intake, the credit that it owes
} Peer;

/* One end of an edge on one worker. */
typedef struct EdgeEnd {
    Site *site;
    WorkId flow;
    uint32_t fragment; // the one that sends
    VEC(Peer) peers;
} EdgeEnd;

/* The sending end. */
typedef struct Outlet {
    EdgeEnd end;
    const Pb__Fragment *plan;
    size_t turn;
    Keys keys;
} Outlet;

/* The peers are the workers that run `receiver`, or the client if that is NULL. */
void outlet_init(Outlet *outlet, Arena *arena, EdgeEnd end, const Pb__Fragment *sender,
                 const Pb__Fragment *receiver, Address client);
void outlet_fini(Outlet *outlet);
bool outlet_has_credit(const Outlet *outlet);
void outlet_add_credit(Outlet *outlet, Address from, uint32_t chunks);
/* The chunk is borrowed. For a barrier, `mark.value` is its epoch. */
void outlet_send(Outlet *outlet, Output item);

/* The receiving end, which feeds a Receive operator. */
typedef struct Intake {
    EdgeEnd end;
    Operator *inlet;
} Intake;

/* The intake must not move afterwards. */
void intake_init(Intake *intake, Arena *arena, EdgeEnd end, const Pb__Fragment *sender,
                 Operator *inlet);
/* For a FlowData. Takes its chunk. */
void intake_receive(Intake *intake, Message *message);
