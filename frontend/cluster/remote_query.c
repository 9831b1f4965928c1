#include "frontend/cluster/remote_query.h"

/* Credit goes back in batches, so a short result wakes no worker for it. */
enum { CREDIT_BATCH_CHUNKS = EDGE_CREDIT_CHUNKS / 2 };

typedef struct Participant {
    bool is_started;
    uint32_t chunks_taken; // and not yet credited
} Participant;

static void send_to_worker(RemoteQuery *query, size_t worker, Pb__Envelope envelope) {
    const Placement *placement = &query->directory->placement;
    channel_send(&query->channel, placement->workers[worker], placement->generation, envelope);
}

static bool runs_any(const Placement *placement, size_t worker, const Pb__Flow *flow) {
    for (size_t i = 0; i < flow->n_fragments; i++)
        if (placement_runs(placement, worker, flow->fragments[i])) return true;
    return false;
}

void remote_query_start(RemoteQuery *query, Cluster *cluster, Task *task, Directory *directory,
                        Pb__Flow *flow, Epoch epoch, int64_t now) {
    const Placement *placement = &directory->placement;
    *query = (RemoteQuery){.directory = directory_ref(directory),
                           .participants = NEW_ARRAY(Participant, placement->worker_count),
                           .has_exchanges = flow->n_fragments > 1};
    // Nothing waits between here and the last send, so each worker sees the numbers rise.
    channel_open(&query->channel, &cluster->board, task);
    Pb__StartQuery start = PB__START_QUERY__INIT;
    start.query = &query->channel.id;
    start.flow = flow;
    start.epoch = epoch;
    start.now = now;
    for (size_t worker = 0; worker < placement->worker_count; worker++) {
        if (!runs_any(placement, worker, flow)) continue;
        query->participants[worker].is_started = true;
        query->unended += placement_runs(placement, worker, flow->fragments[flow->n_fragments - 1]);
        channel_request(&query->channel, placement->workers[worker], placement->generation,
                        ENVELOPE(start_query, START_QUERY, &start), NULL);
    }
}

static void count_taken(RemoteQuery *query, const Message *message) {
    int worker = placement_find(&query->directory->placement, message->from);
    CHECK(worker >= 0);
    Participant *participant = &query->participants[worker];
    if (++participant->chunks_taken < CREDIT_BATCH_CHUNKS) return;
    Pb__FlowCredit credit = PB__FLOW_CREDIT__INIT;
    credit.flow = &query->channel.id;
    credit.fragment = message->envelope->flow_data->fragment;
    credit.chunks = TAKE(participant->chunks_taken);
    send_to_worker(query, worker, ENVELOPE(flow_credit, FLOW_CREDIT, &credit));
}

/* The next rows of the weighted chunk, each as often as its weight says. */
static Error *unfold_weights(RemoteQuery *query, Chunk **out) {
    const Chunk *chunk = query->weighted;
    RowIndex rows[CHUNK_ROWS_MAX];
    size_t count = 0;
    while (count < CHUNK_ROWS_MAX && query->weighted_row < chunk->rows) {
        Weight weight = chunk_weight(chunk, query->weighted_row);
        if (weight < 1) return error_new(SQLSTATE_INTERNAL_ERROR, "a query has retracted a row");
        rows[count++] = query->weighted_row;
        if (++query->copies_given < weight) continue;
        query->weighted_row++;
        query->copies_given = 0;
    }
    *out = chunk_gather(chunk, rows, count);
    column_unref(TAKE((*out)->weights));
    if (query->weighted_row == chunk->rows) {
        chunk_unref(TAKE(query->weighted));
        query->weighted_row = 0;
    }
    return NULL;
}

Error *remote_query_next(RemoteQuery *query, Chunk **out) {
    *out = NULL;
    while (!query->weighted && query->unended) {
        AUTO(message_free) Message *message = NULL;
        TRY(channel_receive(&query->channel, &message));
        CHECK(message->envelope->body_case == PB__ENVELOPE__BODY_FLOW_DATA);
        if (message->envelope->flow_data->kind == PB__FLOW_DATA__KIND__END) query->unended--;
        if (!message->chunk) continue;
        count_taken(query, message);
        if (!message->chunk->rows) continue;
        if (!message->chunk->weights) {
            *out = TAKE(message->chunk);
            return NULL;
        }
        query->weighted = TAKE(message->chunk);
    }
    return query->weighted ? unfold_weights(query, out) : NULL;
}

void remote_query_fini(RemoteQuery *query) {
    if (!query->directory) return;
    // A LIMIT can end the last fragment while those before it still run.
    if (query->unended || query->has_exchanges) {
        Pb__CancelQuery cancel = PB__CANCEL_QUERY__INIT;
        cancel.query = &query->channel.id;
        for (size_t worker = 0; worker < query->directory->placement.worker_count; worker++)
            if (query->participants[worker].is_started)
                send_to_worker(query, worker, ENVELOPE(cancel_query, CANCEL_QUERY, &cancel));
    }
    channel_close(&query->channel);
    if (query->weighted) chunk_unref(query->weighted);
    mem_free(query->participants);
    directory_unref(query->directory);
    *query = (RemoteQuery){0};
}
