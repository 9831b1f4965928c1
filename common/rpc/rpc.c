#include "common/rpc/transport.h"

#include "common/clock.h"
#include "common/thread.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

struct Mailbox {
    Router *router;
    Mailbox *older;
    Address address;
    _Atomic(Message *) newest; // a stack that senders push on
    Message *taken;            // moved off the stack by the owner, oldest first
    atomic_bool poked;
    atomic_bool armed; // the owner may be asleep, so the next sender must signal
    int descriptor;
};

struct Router {
    _Atomic(Mailbox *) newest; // only grows, so senders search it without a lock
    Transport *transport;      // or NULL
};

Pb__Empty empty_body = PB__EMPTY__INIT;

NodeId node_id_random(void) {
    NodeId id;
    CHECK(getrandom(&id, sizeof id, 0) == sizeof id);
    return id | 1ULL << 63;
}

void message_free(Message *message) {
    if (message->chunk) chunk_unref(message->chunk);
    arena_fini(&message->arena);
    mem_free(message);
}

Router *router_new(void) {
    return NEW(Router);
}

void router_free(Router *router) {
    for (Mailbox *mailbox = router->newest, *older; mailbox; mailbox = older) {
        older = mailbox->older;
        for (Message *message; (message = mailbox_take(mailbox));) message_free(message);
        close(mailbox->descriptor);
        mem_free(mailbox);
    }
    mem_free(router);
}

static Mailbox *find_mailbox(const Router *router, Address address) {
    Mailbox *mailbox = router->newest;
    while (mailbox && !address_equal(mailbox->address, address)) mailbox = mailbox->older;
    return mailbox;
}

Mailbox *mailbox_open(Router *router, Address address) {
    Mailbox *mailbox = find_mailbox(router, address);
    if (mailbox) return mailbox;
    mailbox = NEW(Mailbox);
    *mailbox = (Mailbox){.router = router, .older = router->newest, .address = address};
    mailbox->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    CHECK(mailbox->descriptor >= 0);
    while (!atomic_compare_exchange_weak(&router->newest, &mailbox->older, mailbox)) continue;
    return mailbox;
}

Address mailbox_address(const Mailbox *mailbox) {
    return mailbox->address;
}

static void signal_owner(Mailbox *mailbox) {
    if (atomic_exchange(&mailbox->armed, false)) eventfd_write(mailbox->descriptor, 1);
}

static void push(Mailbox *mailbox, Message *message) {
    message->next = mailbox->newest;
    while (!atomic_compare_exchange_weak(&mailbox->newest, &message->next, message)) continue;
    signal_owner(mailbox);
}

void router_set_transport(Router *router, Transport *transport) {
    router->transport = transport;
}

void router_deliver(Router *router, Address to, Message *message) {
    Mailbox *mailbox = find_mailbox(router, to);
    if (mailbox) {
        push(mailbox, message);
    } else {
        message_free(message);
    }
}

void router_report_loss(Router *router, NodeId to, NodeId lost, bool was_dialled,
                        const Error *cause) {
    Pb__PeerLost body = PB__PEER_LOST__INIT;
    body.node = lost;
    body.was_dialled = was_dialled;
    Pb__Error proto = error_to_proto(cause);
    Pb__Envelope envelope = ENVELOPE(peer_lost, PEER_LOST, &body);
    envelope.error = &proto;
    Message *message = NEW(Message);
    message->from = (Address){to, PORT_CONTROL};
    message->envelope = pb_copy(&message->arena, &envelope);
    router_deliver(router, message->from, message);
}

void router_announce_loss(Router *router, NodeId node, const Error *cause) {
    for (const Mailbox *mailbox = router->newest; mailbox; mailbox = mailbox->older)
        if (mailbox->address.port == PORT_CONTROL && mailbox->address.node != node)
            router_report_loss(router, mailbox->address.node, node, true, cause);
}

void rpc_connect(Mailbox *from, NodeId node, const char *address) {
    Transport *transport = from->router->transport;
    if (transport && !find_mailbox(from->router, (Address){node, PORT_CONTROL}))
        transport->connect(transport, node, address);
}

/* Returns whether it is for the transport. */
static bool route(Mailbox *from, Address to, const Pb__Envelope *envelope, Chunk *chunk,
                  bool may_wait) {
    Mailbox *mailbox = find_mailbox(from->router, to);
    Transport *transport = from->router->transport;
    if (!mailbox) {
        if (transport) transport->send(transport, from->address, to, envelope, chunk, may_wait);
        return transport;
    }
    Message *message = NEW(Message);
    message->from = from->address;
    message->envelope = pb_copy(&message->arena, envelope);
    message->chunk = chunk ? chunk_ref(chunk) : NULL;
    push(mailbox, message);
    return false;
}

void rpc_send(Mailbox *from, Address to, const Pb__Envelope *envelope, Chunk *chunk) {
    route(from, to, envelope, chunk, false);
}

bool rpc_queue(Mailbox *from, Address to, const Pb__Envelope *envelope, Chunk *chunk) {
    return route(from, to, envelope, chunk, true);
}

void rpc_flush(Mailbox *from) {
    Transport *transport = from->router->transport;
    if (transport) transport->flush(transport);
}

void rpc_reply(Mailbox *from, const Message *request, Pb__Envelope reply) {
    reply.request = request->envelope->request;
    reply.generation = request->envelope->generation;
    reply.is_reply = true;
    rpc_send(from, request->from, &reply, NULL);
}

void rpc_reply_status(Mailbox *from, const Message *request, Error *error) {
    if (!error) {
        rpc_reply(from, request, ENVELOPE(done, DONE, &empty_body));
        return;
    }
    Pb__Error proto = error_to_proto(error);
    Pb__Envelope reply = PB__ENVELOPE__INIT;
    reply.error = &proto;
    rpc_reply(from, request, reply);
    error_free(error);
}

Message *mailbox_take(Mailbox *mailbox) {
    if (!mailbox->taken && mailbox->newest) {
        for (Message *message = atomic_exchange(&mailbox->newest, NULL), *next; message;
             message = next) {
            next = message->next;
            message->next = mailbox->taken;
            mailbox->taken = message;
        }
    }
    Message *message = mailbox->taken;
    if (message) mailbox->taken = TAKE(message->next);
    return message;
}

void mailbox_wait(Mailbox *mailbox, int64_t deadline_us) {
    mailbox->armed = true;
    if (!mailbox->taken && !mailbox->newest && !mailbox->poked) {
        int64_t wait_us = deadline_us == INT64_MAX ? 0 : deadline_us - clock_steady_us();
        wait_us = MAX(wait_us, 0);
        struct timespec timeout = {wait_us / 1000000, wait_us % 1000000 * 1000};
        struct pollfd readable = {mailbox->descriptor, POLLIN, 0};
        eventfd_t signals;
        if (ppoll(&readable, 1, deadline_us == INT64_MAX ? NULL : &timeout, NULL) > 0)
            eventfd_read(mailbox->descriptor, &signals);
    }
    mailbox->armed = false;
    mailbox->poked = false;
}

void mailbox_poke(Mailbox *mailbox) {
    mailbox->poked = true;
    signal_owner(mailbox);
}

int mailbox_descriptor(Mailbox *mailbox) {
    eventfd_write(mailbox->descriptor, 1); // for what has arrived already
    return mailbox->descriptor;
}

void mailbox_rearm(Mailbox *mailbox) {
    eventfd_t signals;
    eventfd_read(mailbox->descriptor, &signals);
    mailbox->armed = true;
}
