#include "frontend/cluster/channel.h"

void switchboard_init(Switchboard *board, Mailbox *mailbox) {
    *board = (Switchboard){.mailbox = mailbox, .channels = MAP_OF(Channel *)};
}

void switchboard_fini(Switchboard *board) {
    CHECK(!board->channels.count);
    map_fini(&board->channels);
}

static Channel *addressee(const Switchboard *board, const Pb__Envelope *envelope) {
    bool is_result = envelope->body_case == PB__ENVELOPE__BODY_FLOW_DATA;
    uint64_t number = is_result ? envelope->flow_data->flow->number : envelope->request;
    Channel **channel = map_get(&board->channels, KEY_OF(number));
    return channel ? *channel : NULL;
}

void switchboard_deliver(Switchboard *board) {
    for (Message *message; (message = mailbox_take(board->mailbox));) {
        Channel *channel = addressee(board, message->envelope);
        if (!channel) {
            message_free(message);
        } else if (channel->on_message) {
            channel->on_message(channel, message);
        } else {
            vec_push(&channel->inbox, message);
            task_wake(channel->task);
        }
    }
}

void channel_open(Channel *channel, Switchboard *board, Task *task) {
    *channel = (Channel){.board = board, .id = PB__WORK_ID__INIT, .task = task};
    channel->id.owner = mailbox_address(board->mailbox).node;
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
