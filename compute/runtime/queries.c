#include "compute/runtime/queries.h"

void queries_init(Queries *queries, Site *site) {
    *queries = (Queries){site, MAP_OF(Flow), MAP_OF(uint64_t)};
}

void queries_clear(Queries *queries, const Error *reason) {
    AUTO(vec_fini) VEC(Flow *) running = {0};
    MAP_EACH (Flow, flow, &queries->by_id) vec_push(&running, flow);
    VEC_EACH (flow, &running) queries_end(queries, *flow, reason);
    map_fini(&queries->by_id);
    map_fini(&queries->last_started);
}

void queries_start(Queries *queries, Message *message) {
    const Pb__StartQuery *start = message->envelope->start_query;
    WorkId id = work_id_from_proto(start->query);
    if (!queries_awaits(queries, id)) return;
    *(uint64_t *)map_put(&queries->last_started, KEY_OF(id.owner)) = id.number;
    Flow *flow = map_put(&queries->by_id, KEY_OF(id));
    *flow = (Flow){
        .id = id,
        .site = queries->site,
        .arena = TAKE(message->arena),
        .plan = start->flow,
        .context = {.epoch = start->epoch, .eval.now = start->now},
        .client = message->from,
    };
    message->envelope = NULL;
    AUTO(error_free) Error *error = flow_open(flow);
    if (error || !flow->busy_tasks) queries_end(queries, flow, error);
}

Flow *queries_flow(const Queries *queries, WorkId id) {
    return map_get(&queries->by_id, KEY_OF(id));
}

bool queries_awaits(const Queries *queries, WorkId id) {
    const uint64_t *last = map_get(&queries->last_started, KEY_OF(id.owner));
    return !last || id.number > *last;
}

void queries_end(Queries *queries, Flow *flow, const Error *error) {
    const Site *site = queries->site;
    if (error)
        query_send_error(site->mailbox, flow->client, site->placement.generation, flow->id, error);
    flow_close(flow);
    map_remove(&queries->by_id, flow);
}

void queries_forget_writer(Queries *queries, uint64_t writer) {
    *(uint64_t *)map_put(&queries->last_started, KEY_OF(writer)) = UINT64_MAX;
    AUTO(vec_fini) VEC(Flow *) orphans = {0};
    MAP_EACH (Flow, flow, &queries->by_id)
        if (flow->id.owner == writer) vec_push(&orphans, flow);
    // Meta may have lost the frontend before the frontend has noticed.
    AUTO(error_free)
    Error *reason = error_new(SQLSTATE_SERIALIZATION_FAILURE, "the frontend has lost a connection");
    VEC_EACH (flow, &orphans) queries_end(queries, *flow, reason);
}

void query_send_error(Mailbox *mailbox, Address client, uint64_t generation, WorkId id,
                      const Error *error) {
    Pb__WorkId flow = work_id_to_proto(id);
    Pb__FlowData data = PB__FLOW_DATA__INIT;
    data.flow = &flow;
    data.kind = PB__FLOW_DATA__KIND__END;
    Pb__Error proto = error_to_proto(error);
    Pb__Envelope envelope = ENVELOPE(flow_data, FLOW_DATA, &data);
    envelope.generation = generation;
    envelope.error = &proto;
    rpc_send(mailbox, client, &envelope, NULL);
}
