#include "cli/meta_client.h"

#include "common/clock.h"
#include "common/rpc/network.h"

Error *meta_ask(const char *meta, Pb__Envelope request, int timeout_sec, Message **out) {
    AUTO(router_free) Router *router = router_new();
    NodeId node = node_id_random();
    Mailbox *mailbox = mailbox_open(router, (Address){node, PORT_CONTROL});
    AUTO(network_stop) Network *network = NULL;
    TRY(network_start(&(NetworkConfig){router, node, .meta = meta}, &network));
    rpc_connect(mailbox, NODE_META, NULL);
    rpc_send(mailbox, ADDRESS_META, &request, NULL);
    for (int64_t deadline_us = clock_steady_us() + timeout_sec * 1000000L;
         clock_steady_us() < deadline_us;) {
        mailbox_wait(mailbox, deadline_us);
        AUTO(message_free) Message *reply = mailbox_take(mailbox);
        if (!reply) continue;
        TRY(error_from_proto(reply->envelope->error));
        *out = TAKE(reply);
        return NULL;
    }
    return error_hint(
        error_new(SQLSTATE_CONNECTION_FAILURE, "no leading meta node has answered at %s", meta),
        "Check --meta, and that the meta nodes reach etcd.");
}

Error *meta_ask_status(const char *meta, int timeout_sec, Message **out) {
    return meta_ask(meta, ENVELOPE(status_request, STATUS_REQUEST, &empty_body), timeout_sec, out);
}

Error *meta_ask_to_drain(const char *meta, const char *address, int timeout_sec) {
    Pb__DrainNode drain = PB__DRAIN_NODE__INIT;
    drain.address = (char *)address;
    AUTO(message_free) Message *reply = NULL;
    return meta_ask(meta, ENVELOPE(drain_node, DRAIN_NODE, &drain), timeout_sec, &reply);
}
