#include "frontend/frontend.h"

#include "common/net.h"
#include "common/thread.h"
#include "frontend/wire/server.h"

#include <event2/event.h>

struct Frontend {
    Cluster cluster;
    WireServer *server;
    struct event *mail;
    pthread_t thread;
    atomic_bool must_stop;
};

static void on_mail(UNUSED evutil_socket_t descriptor, UNUSED short what, void *argument) {
    Frontend *frontend = argument;
    mailbox_rearm(frontend->cluster.board.mailbox);
    switchboard_deliver(&frontend->cluster.board);
    if (frontend->must_stop) event_base_loopbreak(frontend->cluster.scheduler.events);
}

static void run(void *argument) {
    Frontend *frontend = argument;
    Scheduler *scheduler = &frontend->cluster.scheduler;
    CHECK(event_base_dispatch(scheduler->events) == 0);

    event_del(frontend->mail);
    scheduler->is_stopping = true;
    wire_server_stop(frontend->server);
    while (!wire_server_is_idle(frontend->server))
        CHECK(event_base_loop(scheduler->events, EVLOOP_ONCE) == 0);
}

Error *frontend_start(const FrontendConfig *config, Frontend **out) {
    int descriptor;
    TRY(net_listen_on_loopback(config->listen, &descriptor));
    struct event_base *events = event_base_new();
    CHECK(events);
    Mailbox *mailbox = mailbox_open(config->router, (Address){config->node, PORT_CONTROL});
    Frontend *frontend = NEW(Frontend);
    cluster_init(&frontend->cluster, events, mailbox);
    switchboard_register(&frontend->cluster.board, config->listen);
    frontend->server = wire_server_new(&frontend->cluster, descriptor);
    frontend->mail =
        event_new(events, mailbox_descriptor(mailbox), EV_READ | EV_PERSIST, on_mail, frontend);
    CHECK(frontend->mail && event_add(frontend->mail, NULL) == 0);
    frontend->thread = thread_start("frontend", run, frontend);
    *out = frontend;
    return NULL;
}

void frontend_stop(Frontend *frontend) {
    frontend->must_stop = true;
    mailbox_poke(frontend->cluster.board.mailbox);
    thread_join(frontend->thread);

    struct event_base *events = frontend->cluster.scheduler.events;
    wire_server_free(frontend->server);
    event_free(frontend->mail);
    cluster_fini(&frontend->cluster);
    event_base_free(events);
    mem_free(frontend);
}
