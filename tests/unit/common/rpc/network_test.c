/* Several networks in one process, linked over loopback. */
#include "common/clock.h"
#include "common/net.h"
#include "common/rpc/network.h"
#include "tests/unit/support/chunks.h"

#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Node {
    char address[32];
    Router *router;
    Mailbox *mailbox;
    Network *network;
} Node;

static Node start(NodeId id, const char *meta, uint32_t protocol) {
    Node node = {.router = router_new()};
    int probe;
    REQUIRE(net_listen("127.0.0.1:0", &probe));
    struct sockaddr_in bound = {0};
    CHECK(getsockname(probe, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0);
    close(probe);
    snprintf(node.address, sizeof node.address, "127.0.0.1:%d", ntohs(bound.sin_port));
    node.mailbox = mailbox_open(node.router, (Address){id, PORT_CONTROL});
    REQUIRE(network_start(&(NetworkConfig){node.router, id, node.address, meta, protocol},
                          &node.network));
    return node;
}

static void stop(Node *node) {
    if (!node->router) return;
    network_stop(node->network);
    router_free(TAKE(node->router));
}
DEFINE_AUTO_VALUE(Node, stop)

static Message *receive(const Node *node) {
    int64_t deadline_us = clock_steady_us() + 30000000;
    for (; clock_steady_us() < deadline_us; mailbox_wait(node->mailbox, deadline_us)) {
        Message *message = mailbox_take(node->mailbox);
        if (message) return message;
    }
    UNREACHABLE();
}

static void send_number(const Node *from, NodeId to, uint64_t number, Chunk *chunk) {
    Pb__Envelope envelope = ENVELOPE(done, DONE, &empty_body);
    envelope.request = number;
    rpc_send(from->mailbox, (Address){to, PORT_CONTROL}, &envelope, chunk);
}

static void expect_number(const Node *node, uint64_t number) {
    AUTO(message_free) Message *message = receive(node);
    cr_assert_eq(message->envelope->request, number);
}

static void expect_loss(const Node *node, NodeId peer, const char *cause) {
    AUTO(message_free) Message *message = receive(node);
    cr_assert_eq(message->envelope->body_case, PB__ENVELOPE__BODY_PEER_LOST);
    cr_expect_eq(message->envelope->peer_lost->node, peer);
    cr_expect_not_null(strstr(message->envelope->error->message, cause), "%s",
                       message->envelope->error->message);
}

Test(network, carries_messages_and_chunks_both_ways_in_order) {
    AUTO(stop) Node caller = start(10, NULL, 0);
    AUTO(stop) Node callee = start(11, NULL, 0);
    AUTO(chunk_unref)
    Chunk *chunk = chunk_from_text(SCHEMA(&type_integer, &type_varchar), "-1 5 five; +1 NULL x");
    rpc_connect(caller.mailbox, 11, callee.address);
    for (uint64_t number = 1; number <= 500; number++) send_number(&caller, 11, number, chunk);
    for (uint64_t number = 1; number < 500; number++) expect_number(&callee, number);
    AUTO(message_free) Message *last = receive(&callee);
    expect_chunk(last->chunk, "-1 5 five; +1 NULL x");
    rpc_reply_status(callee.mailbox, last, NULL);
    expect_number(&caller, 500);
    stop(&caller);
    expect_loss(&callee, 10, "lost");
}

Test(network, drops_messages_after_a_loss_until_asked_to_connect_again) {
    AUTO(stop) Node meta = start(NODE_META, NULL, 0);
    AUTO(stop) Node caller = start(10, meta.address, 0);
    network_lead(meta.network);
    rpc_connect(caller.mailbox, NODE_META, NULL);
    send_number(&caller, NODE_META, 1, NULL);
    expect_number(&meta, 1);
    network_follow(meta.network, NULL);
    expect_loss(&meta, 10, "no longer leads");
    expect_loss(&caller, NODE_META, meta.address);

    send_number(&caller, NODE_META, 2, NULL);
    rpc_connect(caller.mailbox, NODE_META, NULL);
    send_number(&caller, NODE_META, 3, NULL);
    network_lead(meta.network);
    expect_number(&meta, 3);
}

Test(network, finds_the_leader_through_a_follower) {
    AUTO(stop) Node leader = start(NODE_META, NULL, 0);
    AUTO(stop) Node follower = start(NODE_META, NULL, 0);
    AUTO(stop) Node caller = start(10, follower.address, 0);
    network_lead(leader.network);
    network_follow(follower.network, leader.address);
    rpc_connect(caller.mailbox, NODE_META, NULL);
    send_number(&caller, NODE_META, 1, NULL);
    expect_number(&leader, 1);
}

Test(network, refuses_another_protocol_or_node_by_name) {
    AUTO(stop) Node meta = start(NODE_META, NULL, 99);
    AUTO(stop) Node caller = start(10, meta.address, 0);
    AUTO(stop) Node other = start(11, NULL, 0);
    rpc_connect(caller.mailbox, NODE_META, NULL);
    expect_loss(&caller, NODE_META, "(protocol 99) cannot work with Tidemark");
    rpc_connect(caller.mailbox, 12, other.address);
    expect_loss(&caller, 12, "another node listens there");

    Network *second;
    expect_error(network_start(&(NetworkConfig){other.router, 13, other.address}, &second),
                 SQLSTATE_CONNECTION_FAILURE);
}
