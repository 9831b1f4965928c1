#include "frontend/cluster/channel.h"

#include "common/log.h"

typedef struct Route {
    char *address;
    bool is_dialled;
} Route;

void switchboard_init(Switchboard *board, Mailbox *mailbox) {
    *board = (Switchboard){.mailbox = mailbox,
                           .channels = MAP_OF(Channel *),
                           .writer = node_id_random(),
                           .routes = MAP_OF(Route)};
}

static void forget_routes(Switchboard *board) {
    MAP_EACH (Route, route, &board->routes) mem_free(route->address);
    map_fini(&board->routes);
}

void switchboard_fini(Switchboard *board) {
    CHECK(!board->channels.count);
    map_fini(&board->channels);
    forget_routes(board);
}

void switchboard_register(Switchboard *board, const char *address) {
    Pb__RegisterFrontend registration = PB__REGISTER_FRONTEND__INIT;
    registration.writer = board->writer;
    registration.address = (char *)(board->address = address);
    rpc_connect(board->mailbox, NODE_META, NULL);
    rpc_send(board->mailbox, ADDRESS_META,
             &ENVELOPE(register_frontend, REGISTER_FRONTEND, &registration), NULL);
}

/* Those of earlier placements stay, for statements that still use one. */
void switchboard_learn_routes(Switchboard *board, const Pb__Placement *placement) {
    for (size_t i = 0; i < placement->n_endpoints; i++) {
        Route *route = map_put(&board->routes, KEY_OF(placement->endpoints[i]->node));
        if (!route->address) route->address = mem_strdup(placement->endpoints[i]->address);
    }
}

static Channel *addressee(const Switchboard *board, const Pb__Envelope *envelope) {
    bool is_result = envelope->body_case == PB__ENVELOPE__BODY_FLOW_DATA;
    uint64_t number = is_result ? envelope->flow_data->flow->number : envelope->request;
    Channel **channel = map_get(&board->channels, KEY_OF(number));
    return channel ? *channel : NULL;
}

static void deliver(Channel *channel, Message *message) {
    if (message->from.node == NODE_META) channel->asked_of_meta = PB__ENVELOPE__BODY__NOT_SET;
    if (channel->on_message) {
        channel->on_message(channel, message);
    } else {
        vec_push(&channel->inbox, message);
        task_wake(channel->task);
    }
}

/* What a channel is told of a loss, if anything. */
static Error *consequence(const Channel *channel, NodeId lost, const char *cause) {
    Pb__Envelope__BodyCase asked = channel->asked_of_meta;
    if (asked ? lost != NODE_META : !channel->has_used_workers) return NULL;
    if (!asked || asked == PB__ENVELOPE__BODY_SNAPSHOT_REQUEST || asked == PB__ENVELOPE__BODY_FLUSH)
        return error_new(SQLSTATE_SERIALIZATION_FAILURE, "the statement was interrupted: %s",
                         cause);
    return error_hint(error_new(SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN,
                                "the statement may or may not have taken effect: %s", cause),
                      "It has happened in full or not at all. A query will tell which.");
}

static void survive_loss(Switchboard *board, NodeId lost, const char *cause) {
    log_warning("%s", cause);
    Route *route = map_get(&board->routes, KEY_OF(lost));
    if (route) route->is_dialled = false;
    board->writer = node_id_random();
    switchboard_register(board, board->address);

    // Telling one channel may close another, or start a request that the loss has not touched.
    AUTO(vec_fini)
    VEC(struct {
        uint64_t number;
        Error *error;
    }) told = {0};
    MAP_EACH (Channel *, channel, &board->channels) {
        Error *error = consequence(*channel, lost, cause);
        if (error) vec_push(&told, (typeof(*told.items)){(*channel)->id.number, error});
    }
    VEC_EACH (news, &told) {
        AUTO(error_free) Error *error = news->error;
        Channel **channel = map_get(&board->channels, KEY_OF(news->number));
        if (!channel) continue;
        Message *message = NEW(Message);
        message->from.node = lost;
        message->envelope = PB_NEW(&message->arena, envelope);
        Pb__Error proto = error_to_proto(error);
        message->envelope->error = pb_copy(&message->arena, &proto);
        deliver(*channel, message);
    }
}

void switchboard_deliver(Switchboard *board) {
    for (Message *message; (message = mailbox_take(board->mailbox));) {
        const Pb__Envelope *envelope = message->envelope;
        if (envelope->body_case == PB__ENVELOPE__BODY_PEER_LOST)
            survive_loss(board, envelope->peer_lost->node, envelope->error->message);
        Channel *channel = addressee(board, envelope);
        if (channel) {
            deliver(channel, message);
        } else {
            message_free(message);
        }
    }
}

void channel_open(Channel *channel, Switchboard *board, Task *task) {
    *channel = (Channel){.board = board, .id = PB__WORK_ID__INIT, .task = task};
    channel->id.owner = board->writer;
    channel->id.number = ++board->last_number;
    *(Channel **)map_put(&board->channels, KEY_OF(channel->id.number)) = channel;
}

void channel_close(Channel *channel) {
    if (!channel->board) return;
    Map *channels = &TAKE(channel->board)->channels;
    map_remove(channels, map_get(channels, KEY_OF(channel->id.number)));
    while (queue_length(&channel->inbox)) message_free(queue_pop(&channel->inbox));
    vec_fini(&channel->inbox);
}

void channel_send(Channel *channel, Address to, uint64_t generation, Pb__Envelope envelope) {
    envelope.generation = generation;
    rpc_send(channel->board->mailbox, to, &envelope, NULL);
}

void channel_request(Channel *channel, Address to, uint64_t generation, Pb__Envelope envelope,
                     Chunk *chunk) {
    Switchboard *board = channel->board;
    Route *route = map_get(&board->routes, KEY_OF(to.node));
    if (route && !route->is_dialled) rpc_connect(board->mailbox, to.node, route->address);
    if (route) route->is_dialled = true;
    if (to.node == NODE_META) {
        channel->asked_of_meta = envelope.body_case;
    } else {
        // One that has not dealt with a worker yet has nothing to lose under an earlier writer.
        if (!channel->has_used_workers) channel->id.owner = board->writer;
        channel->has_used_workers = true;
    }
    envelope.request = channel->id.number;
    envelope.generation = generation;
    rpc_send(channel->board->mailbox, to, &envelope, chunk);
}

static Error *receive(Channel *channel, Error *(*wait)(Task *), Message **out) {
    while (!queue_length(&channel->inbox)) TRY(wait(channel->task));
    AUTO(message_free) Message *message = queue_pop(&channel->inbox);
    TRY(error_from_proto(message->envelope->error));
    *out = TAKE(message);
    return NULL;
}

Error *channel_receive(Channel *channel, Message **out) {
    return receive(channel, task_wait, out);
}

Error *channel_receive_outcome(Channel *channel, Message **out) {
    return receive(channel, task_wait_for_outcome, out);
}
