#include "compute/runtime/exchange.h"

#include "compute/operators/inlet.h"

static const Pb__FlowData__Kind wire_kinds[] = {
    [OUTPUT_CHUNK] = PB__FLOW_DATA__KIND__CHUNK,
    [OUTPUT_WATERMARK] = PB__FLOW_DATA__KIND__WATERMARK,
    [OUTPUT_BARRIER] = PB__FLOW_DATA__KIND__BARRIER,
    [OUTPUT_END] = PB__FLOW_DATA__KIND__END,
};
static const OutputKind output_kinds[] = {
    [PB__FLOW_DATA__KIND__CHUNK] = OUTPUT_CHUNK,
    [PB__FLOW_DATA__KIND__WATERMARK] = OUTPUT_WATERMARK,
    [PB__FLOW_DATA__KIND__BARRIER] = OUTPUT_BARRIER,
    [PB__FLOW_DATA__KIND__END] = OUTPUT_END,
};

static void add_workers(EdgeEnd *end, Arena *arena, const Pb__Fragment *fragment) {
    const Placement *placement = &end->site->placement;
    for (size_t worker = 0; worker < placement->worker_count; worker++)
        if (placement_runs(placement, worker, fragment))
            arena_push(arena, &end->peers, (Peer){placement->workers[worker]});
}

static int full_credit(const EdgeEnd *end, const Peer *peer) {
    bool is_near = peer->address.node == mailbox_address(end->site->mailbox).node;
    return is_near ? EDGE_CREDIT_CHUNKS : REMOTE_EDGE_CREDIT_CHUNKS;
}

static Peer *find_peer(const EdgeEnd *end, Address address) {
    VEC_EACH (peer, &end->peers)
        if (address_equal(peer->address, address)) return peer;
    UNREACHABLE();
}

void outlet_init(Outlet *outlet, Arena *arena, EdgeEnd end, const Pb__Fragment *sender,
                 const Pb__Fragment *receiver, Address client) {
    *outlet = (Outlet){end, sender};
    if (receiver) {
        add_workers(&outlet->end, arena, receiver);
        VEC_EACH (peer, &outlet->end.peers) peer->chunks = full_credit(&end, peer);
    } else {
        arena_push(arena, &outlet->end.peers, (Peer){client, EDGE_CREDIT_CHUNKS});
    }
}

void outlet_fini(Outlet *outlet) {
    keys_fini(&outlet->keys);
}

static bool goes_to_any(const Outlet *outlet) {
    return outlet->plan->dispatch == PB__FRAGMENT__DISPATCH__ANY;
}

bool outlet_has_credit(const Outlet *outlet) {
    size_t with_credit = 0;
    VEC_EACH (peer, &outlet->end.peers) with_credit += peer->chunks > 0;
    return goes_to_any(outlet) ? with_credit > 0 : with_credit == outlet->end.peers.count;
}

void outlet_add_credit(Outlet *outlet, Address from, uint32_t chunks) {
    find_peer(&outlet->end, from)->chunks += (int)chunks;
}

static void send_to(const Outlet *outlet, Peer *peer, Output item) {
    Pb__WorkId flow = work_id_to_proto(outlet->end.flow);
    Pb__FlowData data = PB__FLOW_DATA__INIT;
    data.flow = &flow;
    data.fragment = outlet->end.fragment;
    data.kind = wire_kinds[item.kind];
    data.column = item.mark.column;
    data.value = item.mark.value;
    peer->chunks -= item.kind == OUTPUT_CHUNK;
    Pb__Envelope envelope = ENVELOPE(flow_data, FLOW_DATA, &data);
    if (item.kind == OUTPUT_CHUNK || item.kind == OUTPUT_WATERMARK) {
        site_queue(outlet->end.site, peer->address, envelope, item.chunk);
    } else {
        site_send(outlet->end.site, peer->address, envelope, NULL);
    }
}

static Peer *least_busy(Outlet *outlet) {
    Peer *best = &outlet->end.peers.items[outlet->turn++ % outlet->end.peers.count];
    VEC_EACH (peer, &outlet->end.peers)
        if (peer->chunks > best->chunks) best = peer;
    return best;
}

/* The receiving fragment runs on every worker, so peers and workers have the same positions. */
static void send_by_vnode(Outlet *outlet, Chunk *chunk) {
    Vnode vnodes[CHUNK_ROWS_MAX];
    chunk_vnodes(chunk, PB_COLUMNS(outlet->plan, dispatch_columns), &outlet->keys, vnodes);
    Chunk *parts[VNODE_COUNT];
    placement_split(&outlet->end.site->placement, chunk, vnodes, parts);
    for (size_t i = 0; i < outlet->end.peers.count; i++) {
        AUTO(chunk_unref) Chunk *part = parts[i];
        if (part) send_to(outlet, &outlet->end.peers.items[i], (Output){OUTPUT_CHUNK, part});
    }
}

void outlet_send(Outlet *outlet, Output item) {
    if (item.kind != OUTPUT_CHUNK || outlet->end.peers.count < 2) {
        VEC_EACH (peer, &outlet->end.peers) send_to(outlet, peer, item);
    } else if (goes_to_any(outlet)) {
        send_to(outlet, least_busy(outlet), item);
    } else {
        send_by_vnode(outlet, item.chunk);
    }
}

/* Credit goes back in batches, while the sender still has some left. */
static void return_credit(void *owner, size_t lane) {
    const EdgeEnd *end = owner;
    Peer *peer = &end->peers.items[lane];
    if (++peer->chunks < full_credit(end, peer) / 4) return;
    Pb__WorkId flow = work_id_to_proto(end->flow);
    Pb__FlowCredit credit = PB__FLOW_CREDIT__INIT;
    credit.flow = &flow;
    credit.fragment = end->fragment;
    credit.chunks = TAKE(peer->chunks);
    site_queue(end->site, peer->address, ENVELOPE(flow_credit, FLOW_CREDIT, &credit), NULL);
}

void intake_init(Intake *intake, Arena *arena, EdgeEnd end, const Pb__Fragment *sender,
                 Operator *inlet) {
    *intake = (Intake){end, inlet};
    add_workers(&intake->end, arena, sender);
    inlet_connect(inlet, intake->end.peers.count, return_credit, &intake->end);
}

void intake_receive(Intake *intake, Message *message) {
    const Pb__FlowData *data = message->envelope->flow_data;
    CHECK((size_t)data->kind < COUNT_OF(output_kinds));
    size_t lane = find_peer(&intake->end, message->from) - intake->end.peers.items;
    inlet_push(
        intake->inlet, lane,
        (Output){output_kinds[data->kind], TAKE(message->chunk), {data->column, data->value}});
}
