#include "common/rpc/network.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/rpc/frame.h"
#include "common/rpc/stream.h"
#include "common/rpc/transport.h"
#include "common/thread.h"

#include <sys/queue.h>

enum {
    /* A frozen process still accepts connections, so only this tells it from a slow one. */
    HELLO_TIMEOUT_US = 1500000,
    REDIAL_US = 50000,
};

typedef enum LinkState {
    LINK_GREETING, // waits for the other side's Hello
    LINK_OPEN,
    LINK_PAUSED,  // will dial the next meta address
    LINK_REFUSED, // waits for the caller to hang up
    LINK_LOST,    // a dialled one stays, so that later messages are dropped
} LinkState;

typedef struct Link {
    LIST_ENTRY(Link) siblings;
    NodeId node; // 0 while a caller is greeting
    bool is_dialled, was_refused_for_good;
    LinkState state;
    int64_t deadline_us; // in the states that wait
    Stream *stream;
    char *address;    // that was dialled
    char *redirect;   // to be dialled next
    VEC(Buf) backlog; // until it is open
} Link;

struct Network {
    Transport transport;
    NetworkConfig config;
    Arena arena;
    VEC(const char *) meta_addresses;

    pthread_mutex_t lock; // guards all below
    StreamHub *hub;
    LIST_HEAD(, Link) links;
    /* Links by node. One that we have dialled is preferred, so each sender keeps to one link. */
    Map dialled, accepted;
    size_t meta_attempts;
    bool takes_callers, is_stopping;
    char *leader;
};

static Link *find_link(const Map *links, NodeId node) {
    Link **link = map_get(links, KEY_OF(node));
    return link ? *link : NULL;
}

static Link *link_new(Network *network) {
    Link *link = NEW(Link);
    LIST_INSERT_HEAD(&network->links, link, siblings);
    return link;
}

static void hang_up(Link *link) {
    if (link->stream) stream_close(TAKE(link->stream));
}

static void drop_backlog(Link *link) {
    VEC_EACH (frame, &link->backlog) buf_fini(frame);
    vec_fini(&link->backlog);
}

static void link_free(Link *link) {
    hang_up(link);
    drop_backlog(link);
    LIST_REMOVE(link, siblings);
    mem_free(link->address);
    mem_free(link->redirect);
    mem_free(link);
}

static void wait_in(Network *network, Link *link, LinkState state, int64_t duration_us) {
    link->state = state;
    link->deadline_us = clock_steady_us() + duration_us;
    stream_hub_wake_at(network->hub, link->deadline_us);
}

static void send_hello(const Network *network, Link *link, const Error *refusal) {
    Pb__Hello hello = PB__HELLO__INIT;
    hello.protocol = network->config.protocol;
    hello.release = TIDEMARK_VERSION;
    hello.node = network->config.node;
    hello.wanted_node = link->node;
    Pb__Error proto = refusal ? error_to_proto(refusal) : (Pb__Error)PB__ERROR__INIT;
    if (refusal) hello.refusal = &proto;
    if (refusal && network->leader) hello.redirect = network->leader;
    Buf bytes = {0};
    buf_put_varint(&bytes, pb__hello__get_packed_size(&hello));
    pb_pack(&hello, &bytes);
    stream_write(link->stream, &bytes);
    stream_flush(link->stream);
}

/* Takes the address. */
static void dial(Network *network, Link *link, char *address) {
    mem_free(link->address);
    link->address = address;
    link->stream = stream_dial(network->hub, address);
    stream_set_data(link->stream, link);
    wait_in(network, link, LINK_GREETING, HELLO_TIMEOUT_US);
    send_hello(network, link, NULL);
}

static void dial_meta(Network *network, Link *link) {
    CHECK(network->meta_addresses.count > 0);
    // The list moves on even for a redirect, which may name a leader that has just died.
    const char *next =
        network->meta_addresses.items[network->meta_attempts++ % network->meta_addresses.count];
    dial(network, link, link->redirect ? TAKE(link->redirect) : mem_strdup(next));
}

static void report_loss(const Network *network, const Link *link, const Error *cause) {
    router_report_loss(network->config.router, network->config.node, link->node, link->is_dialled,
                       cause);
}

/* Takes the cause. A link that was accepted is freed. */
static void fail(Network *network, Link *link, Error *cause) {
    hang_up(link);
    bool is_hopeless = error_is(cause, SQLSTATE_FEATURE_NOT_SUPPORTED);
    if (link->is_dialled && link->node == NODE_META && link->state == LINK_GREETING &&
        !is_hopeless) {
        wait_in(network, link, LINK_PAUSED, link->redirect ? 0 : REDIAL_US);
    } else if (link->is_dialled) {
        cause = error_context(cause, "node %s", link->address);
        report_loss(network, link, cause);
        drop_backlog(link);
        link->state = LINK_LOST;
        link->was_refused_for_good = is_hopeless;
    } else {
        if (link->state == LINK_OPEN) {
            report_loss(network, link, cause);
            map_remove(&network->accepted, map_get(&network->accepted, KEY_OF(link->node)));
        }
        link_free(link);
    }
    error_free(cause);
}

static Error *disconnected(const char *what) {
    return error_new(SQLSTATE_CONNECTION_FAILURE, "%s", what);
}

static Error *check_caller(const Network *network, const Pb__Hello *hello) {
    if (hello->protocol != network->config.protocol)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "Tidemark %s (protocol %u) cannot work with Tidemark %s (protocol %u)",
                         TIDEMARK_VERSION, network->config.protocol, hello->release,
                         hello->protocol);
    if (hello->wanted_node != network->config.node)
        return disconnected("another node listens there");
    return network->takes_callers ? NULL : disconnected("it is not the leader");
}

static void greet_caller(Network *network, Link *link, const Pb__Hello *hello) {
    AUTO(error_free) Error *refusal = check_caller(network, hello);
    link->node = hello->node;
    send_hello(network, link, refusal);
    if (refusal) {
        wait_in(network, link, LINK_REFUSED, HELLO_TIMEOUT_US);
        return;
    }
    Link *earlier = find_link(&network->accepted, link->node);
    if (earlier) fail(network, earlier, disconnected("it has connected again"));
    *(Link **)map_put(&network->accepted, KEY_OF(link->node)) = link;
    link->state = LINK_OPEN;
}

static Error *take_hello(Network *network, Link *link, Reader *reader) {
    AUTO(arena_fini) Arena arena = {0};
    const Pb__Hello *hello = PB_UNPACK(&arena, hello, read_sized(reader));
    if (!hello || reader->overrun)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION, "it is not a Tidemark node");
    if (!link->is_dialled) {
        greet_caller(network, link, hello);
        return NULL;
    }
    if (*hello->redirect && strcmp(hello->redirect, link->address) != 0)
        link->redirect = mem_strdup(hello->redirect);
    TRY(error_from_proto(hello->refusal));
    link->state = LINK_OPEN;
    VEC_EACH (frame, &link->backlog) stream_write(link->stream, frame);
    stream_flush(link->stream);
    drop_backlog(link);
    return NULL;
}

static Error *take_bytes(Network *network, Link *link, Blob *bytes) {
    Reader reader = {{bytes->data, bytes->capacity}};
    if (link->state == LINK_GREETING) TRY(take_hello(network, link, &reader));
    while (link->state == LINK_OPEN && reader.rest.length) {
        Address to;
        Message *message;
        TRY(frame_decode(&reader, bytes, &to, &message));
        router_deliver(network->config.router, to, message);
    }
    return NULL;
}

static void on_received(void *owner, Stream *stream, Blob *bytes) {
    Error *error = take_bytes(owner, stream_data(stream), bytes);
    if (error) fail(owner, stream_data(stream), error);
}

static void on_accepted(void *owner, Stream *stream) {
    Network *network = owner;
    if (network->is_stopping) {
        stream_close(stream);
        return;
    }
    Link *link = link_new(network);
    link->stream = stream;
    stream_set_data(stream, link);
    wait_in(network, link, LINK_GREETING, HELLO_TIMEOUT_US);
}

static void on_broken(void *owner, Stream *stream) {
    Link *link = stream_data(stream);
    fail(owner, link,
         disconnected(link->state == LINK_OPEN ? "the connection was lost" : "could not connect"));
}

static void on_woken(void *owner) {
    Network *network = owner;
    int64_t now_us = clock_steady_us();
    for (Link *link = LIST_FIRST(&network->links), *next; link; link = next) {
        next = LIST_NEXT(link, siblings);
        if (link->state == LINK_OPEN || link->state == LINK_LOST) continue;
        if (link->deadline_us > now_us) {
            stream_hub_wake_at(network->hub, link->deadline_us);
        } else if (link->state == LINK_PAUSED) {
            dial_meta(network, link);
        } else {
            fail(network, link, disconnected("it did not answer in time"));
        }
    }
}

static void network_connect(Transport *transport, NodeId node, const char *address) {
    Network *network = CONTAINER_OF(transport, Network, transport);
    LOCK(&network->lock);
    Link **slot = map_put(&network->dialled, KEY_OF(node));
    if (*slot && (*slot)->state != LINK_LOST) return;
    Link *link = *slot = *slot ? *slot : link_new(network);
    link->node = node;
    link->is_dialled = true;
    if (node == NODE_META && TAKE(link->was_refused_for_good)) {
        wait_in(network, link, LINK_PAUSED, HELLO_TIMEOUT_US);
    } else if (node == NODE_META) {
        dial_meta(network, link);
    } else {
        dial(network, link, mem_strdup(address));
    }
}

static void network_send(Transport *transport, Address from, Address to,
                         const Pb__Envelope *envelope, Chunk *chunk, bool may_wait) {
    Network *network = CONTAINER_OF(transport, Network, transport);
    AUTO(buf_fini) Buf frame = {0};
    frame_encode(from, to, envelope, chunk, &frame);
    LOCK(&network->lock);
    Link *link = find_link(&network->dialled, to.node);
    if (!link) link = find_link(&network->accepted, to.node);
    if (!link || link->state == LINK_LOST) return;
    if (link->state == LINK_OPEN) {
        stream_write(link->stream, &frame);
        if (!may_wait) stream_flush(link->stream);
    } else {
        vec_push(&link->backlog, TAKE(frame));
    }
}

static void network_flush(Transport *transport) {
    Network *network = CONTAINER_OF(transport, Network, transport);
    LOCK(&network->lock);
    Link *link;
    LIST_FOREACH(link, &network->links, siblings)
    if (link->state == LINK_OPEN) stream_flush(link->stream);
}

static void network_free(Network *network) {
    map_fini(&network->dialled);
    map_fini(&network->accepted);
    arena_fini(&network->arena);
    mem_free(network->leader);
    mem_free(network);
}
DEFINE_AUTO(Network, network_free)

Error *network_start(const NetworkConfig *config, Network **out) {
    AUTO(network_free) Network *network = NEW(Network);
    *network = (Network){
        .transport = {network_connect, network_send, network_flush},
        .config = *config,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .dialled = MAP_OF(Link *),
        .accepted = MAP_OF(Link *),
        .takes_callers = config->node != NODE_META,
    };
    if (!config->protocol) network->config.protocol = PROTOCOL_VERSION;
    char *rest = config->meta ? arena_cstring(&network->arena, str_of(config->meta)) : NULL;
    while (rest) arena_push(&network->arena, &network->meta_addresses, strsep(&rest, ","));
    StreamEvents events = {network, &network->lock, on_accepted, on_received, on_broken, on_woken};
    TRY(stream_hub_start(config->listen, events, &network->hub));
    router_set_transport(config->router, &network->transport);
    *out = TAKE(network);
    return NULL;
}

void network_stop(Network *network) {
    router_set_transport(network->config.router, NULL);
    {
        LOCK(&network->lock);
        network->is_stopping = true;
        while (!LIST_EMPTY(&network->links)) link_free(LIST_FIRST(&network->links));
    }
    stream_hub_stop(network->hub);
    network_free(network);
}

void network_lead(Network *network) {
    LOCK(&network->lock);
    network->takes_callers = true;
    mem_free(TAKE(network->leader));
}

void network_follow(Network *network, const char *leader) {
    LOCK(&network->lock);
    network->takes_callers = false;
    mem_free(network->leader);
    network->leader = leader ? mem_strdup(leader) : NULL;
    for (Link *link = LIST_FIRST(&network->links), *next; link; link = next) {
        next = LIST_NEXT(link, siblings);
        if (!link->is_dialled && link->state == LINK_OPEN)
            fail(network, link, disconnected("this node no longer leads"));
    }
}
