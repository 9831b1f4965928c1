/* The frontend's side of each conversation. The test plays meta and one worker. */
#include "frontend/cluster/remote_query.h"
#include "frontend/cluster/staged_write.h"
#include "tests/unit/support/chunks.h"

#include <event2/event.h>

static Router *router;
static Mailbox *meta, *worker;
static Cluster cluster;

/* A task that runs its script once. */
typedef struct Actor {
    Task task;
    Error *(*script)(struct Actor *actor);
    bool is_done;
    char sqlstate[6];
    Snapshot *snapshot;
    TableTurn turn;
    Buf rows;
} Actor;

static Actor actors[4];
static size_t actor_count;

static void set_up(void) {
    router = router_new();
    meta = mailbox_open(router, ADDRESS_META);
    worker = mailbox_open(router, (Address){2, PORT_FIRST_WORKER});
    cluster_init(&cluster, event_base_new(), mailbox_open(router, (Address){3, PORT_CONTROL}));
}

static void tear_down(void) {
    for (Actor *actor = actors; actor < actors + actor_count; actor++) {
        if (actor->snapshot) snapshot_unref(actor->snapshot);
        table_turn_end(&actor->turn);
        buf_fini(&actor->rows);
        task_fini(&actor->task);
    }
    cluster_fini(&cluster);
    event_base_free(cluster.scheduler.events);
    router_free(router);
}

TestSuite(cluster, .init = set_up, .fini = tear_down);

static void settle(void) {
    switchboard_deliver(&cluster.board);
    event_base_loop(cluster.scheduler.events, EVLOOP_NONBLOCK);
}

static void act(void *owner) {
    Actor *actor = owner;
    if (actor->is_done) return;
    AUTO(error_free) Error *error = actor->script(actor);
    if (error) memcpy(actor->sqlstate, error->sqlstate, sizeof actor->sqlstate);
    actor->is_done = true;
}

static void bury(UNUSED void *owner) {
}

static Actor *start(Error *(*script)(Actor *)) {
    Actor *actor = &actors[actor_count++];
    actor->script = script;
    task_init(&actor->task, &cluster.scheduler, act, bury, actor);
    task_wake(&actor->task);
    settle();
    return actor;
}

static Message *next_message(Mailbox *mailbox, Pb__Envelope__BodyCase kind) {
    Message *message = mailbox_take(mailbox);
    cr_assert_not_null(message);
    cr_assert_eq(message->envelope->body_case, kind);
    return message;
}

/* The epoch also serves as the pin. */
static void grant_snapshot(Epoch epoch) {
    AUTO(message_free) Message *request = next_message(meta, PB__ENVELOPE__BODY_SNAPSHOT_REQUEST);
    Pb__Address address = PB__ADDRESS__INIT;
    address.node = mailbox_address(worker).node;
    address.port = PORT_FIRST_WORKER;
    Pb__Placement placement = PB__PLACEMENT__INIT;
    placement.generation = 7;
    placement.workers = (Pb__Address *[]){&address};
    placement.n_workers = 1;
    placement.owners = (uint32_t[VNODE_COUNT]){0};
    placement.n_owners = VNODE_COUNT;
    Pb__Catalog catalog = PB__CATALOG__INIT;
    catalog.version = 1;
    Pb__Snapshot snapshot = PB__SNAPSHOT__INIT;
    snapshot.pin = snapshot.epoch = epoch;
    if (!request->envelope->snapshot_request->catalog_version) {
        snapshot.catalog = &catalog;
        snapshot.placement = &placement;
    }
    rpc_reply(meta, request, ENVELOPE(snapshot, SNAPSHOT, &snapshot));
    settle();
}

static void expect_release(uint64_t pin) {
    AUTO(message_free) Message *message = next_message(meta, PB__ENVELOPE__BODY_RELEASE_SNAPSHOT);
    cr_expect_eq(message->envelope->release_snapshot->pin, pin);
}

static Error *take_snapshot(Actor *actor) {
    return snapshot_take(&cluster.snapshots, &actor->task, &actor->snapshot);
}

Test(cluster, only_a_request_sent_after_arrival_is_shared) {
    Actor *first = start(take_snapshot), *second = start(take_snapshot);
    Actor *third = start(take_snapshot);
    grant_snapshot(10);
    cr_expect_eq(first->snapshot->epoch, 10);
    cr_expect_not(second->is_done);
    grant_snapshot(20);
    cr_expect_eq(second->snapshot->epoch, 20);
    cr_expect_eq(third->snapshot, second->snapshot);
    cr_expect_eq(second->snapshot->directory, first->snapshot->directory);

    snapshot_unref(TAKE(second->snapshot));
    cr_expect_null(mailbox_take(meta));
    snapshot_unref(TAKE(third->snapshot));
    expect_release(20);
}

Test(cluster, a_snapshot_that_nobody_waits_for_is_released) {
    Actor *actor = start(take_snapshot);
    task_cancel(&actor->task);
    settle();
    cr_expect_str_eq(actor->sqlstate, SQLSTATE_QUERY_CANCELED);
    grant_snapshot(10);
    expect_release(10);
}

static Error *read_all_rows(Actor *actor) {
    TRY(take_snapshot(actor));
    Pb__Fragment fragment = PB__FRAGMENT__INIT;
    Pb__Flow flow = PB__FLOW__INIT;
    flow.fragments = (Pb__Fragment *[]){&fragment};
    flow.n_fragments = 1;
    AUTO(remote_query_fini) RemoteQuery query;
    remote_query_start(&query, &cluster, &actor->task, actor->snapshot->directory, &flow, 10, 11);
    for (;;) {
        AUTO(chunk_unref) Chunk *chunk = NULL;
        TRY(remote_query_next(&query, &chunk));
        if (!chunk) return NULL;
        chunk_to_text(chunk, &actor->rows);
    }
}

/* NULL sends the end. */
static void send_rows(const Message *start_query, const char *rows) {
    AUTO(chunk_unref) Chunk *chunk = rows ? chunk_from_text(SCHEMA(&type_integer), rows) : NULL;
    Pb__FlowData data = PB__FLOW_DATA__INIT;
    data.flow = start_query->envelope->start_query->query;
    data.kind = rows ? PB__FLOW_DATA__KIND__CHUNK : PB__FLOW_DATA__KIND__END;
    rpc_send(worker, start_query->from, &ENVELOPE(flow_data, FLOW_DATA, &data), chunk);
    settle();
}

Test(cluster, weights_become_copies_and_a_finished_query_is_not_cancelled) {
    Actor *actor = start(read_all_rows);
    grant_snapshot(10);
    AUTO(message_free) Message *query = next_message(worker, PB__ENVELOPE__BODY_START_QUERY);
    cr_expect_eq(query->envelope->generation, 7);
    send_rows(query, "+2 5; +1 6");
    send_rows(query, NULL);
    cr_expect(actor->is_done);
    cr_expect_str_eq(buf_cstring(&actor->rows), "+1 5; +1 5; +1 6");
    cr_expect_null(mailbox_take(worker));
}

Test(cluster, credit_returns_and_an_abandoned_query_is_cancelled) {
    Actor *actor = start(read_all_rows);
    grant_snapshot(10);
    AUTO(message_free) Message *query = next_message(worker, PB__ENVELOPE__BODY_START_QUERY);
    for (int i = 0; i < EDGE_CREDIT_CHUNKS; i++) send_rows(query, "+1 1");
    for (uint32_t credit = 0; credit < EDGE_CREDIT_CHUNKS;) {
        AUTO(message_free) Message *message = next_message(worker, PB__ENVELOPE__BODY_FLOW_CREDIT);
        credit += message->envelope->flow_credit->chunks;
    }
    task_cancel(&actor->task);
    settle();
    message_free(next_message(worker, PB__ENVELOPE__BODY_CANCEL_QUERY));
}

static Error *insert_a_row(Actor *actor) {
    TRY(take_snapshot(actor));
    Pb__TableSpec spec = PB__TABLE_SPEC__INIT;
    spec.layout = PB__TABLE_SPEC__LAYOUT__BLOCKS;
    Pb__Relation table = PB__RELATION__INIT;
    table.id = RELATION_FIRST_USER;
    table.table = &spec;
    AUTO(chunk_unref) Chunk *rows = chunk_from_text(SCHEMA(&type_integer), "+1 1");
    AUTO(staged_write_fini) StagedWrite write;
    staged_write_begin(&write, &cluster, &actor->task, actor->snapshot->directory);
    TRY(staged_write_add(&write, &table, ROWS_INSERTED, 0, rows));
    TRY(staged_write_settle(&write));
    Pb__Casualties casualties;
    return staged_write_commit(&write, &casualties);
}

/* Takes a write as far as its commit request, then has its client leave. */
static Message *commit_and_leave(void) {
    Actor *actor = start(insert_a_row);
    grant_snapshot(10);
    AUTO(message_free) Message *stage = next_message(worker, PB__ENVELOPE__BODY_STAGE);
    rpc_reply_status(worker, stage, NULL);
    settle();
    task_kill(&actor->task, error_new(SQLSTATE_CONNECTION_FAILURE, "gone"));
    settle();
    cr_expect_not(actor->is_done);
    return next_message(meta, PB__ENVELOPE__BODY_COMMIT);
}

Test(cluster, a_commit_is_not_aborted_when_its_client_leaves) {
    AUTO(message_free) Message *commit = commit_and_leave();
    cr_expect_eq(commit->envelope->generation, 7);
    Pb__Casualties none = PB__CASUALTIES__INIT;
    rpc_reply(meta, commit, ENVELOPE(casualties, CASUALTIES, &none));
    settle();
    cr_expect(actors[0].is_done);
    cr_expect_null(mailbox_take(worker));
}

Test(cluster, a_refused_commit_is_aborted_although_its_client_has_left) {
    AUTO(message_free) Message *commit = commit_and_leave();
    rpc_reply_status(meta, commit, error_new(SQLSTATE_SERIALIZATION_FAILURE, "no"));
    settle();
    message_free(next_message(worker, PB__ENVELOPE__BODY_ABORT_WRITE));
}

static Error *take_shared_turn(Actor *actor) {
    return table_turn_take(&actor->turn, &cluster.turns, &actor->task, "t", false);
}

static Error *take_exclusive_turn(Actor *actor) {
    return table_turn_take(&actor->turn, &cluster.turns, &actor->task, "t", true);
}

Test(cluster, newcomers_do_not_overtake_an_exclusive_turn) {
    Actor *first = start(take_shared_turn), *refused = start(take_exclusive_turn);
    Actor *second = start(take_shared_turn), *third = start(take_shared_turn);
    cr_expect(first->is_done && !refused->is_done && !second->is_done);
    table_turn_end(&first->turn);
    settle();
    cr_expect(refused->is_done && !second->is_done);
    table_turn_end(&refused->turn);
    settle();
    cr_expect(second->is_done && third->is_done);
}

Test(cluster, keyless_rows_stay_together_and_then_move_to_the_next_worker) {
    Placement placement = {.worker_count = 2};
    for (size_t vnode = 0; vnode < VNODE_COUNT; vnode++) placement.owners[vnode] = vnode >= 128;
    Vnode first = cluster_append_vnode(&cluster, &placement, RELATION_FIRST_USER, 1);
    cr_expect_eq(cluster_append_vnode(&cluster, &placement, RELATION_FIRST_USER, 10000), first);
    Vnode next = cluster_append_vnode(&cluster, &placement, RELATION_FIRST_USER, 1);
    cr_expect_neq(placement.owners[next], placement.owners[first]);
}
