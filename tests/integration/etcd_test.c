/* Elections and the meta store, on a real etcd. */
#include "common/clock.h"
#include "common/files.h"
#include "common/map.h"
#include "meta/store/etcd_store.h"
#include "tests/integration/services.h"
#include "tests/unit/support/errors.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATIENCE_US = 60000000, REQUEST_BYTES_MAX = 1536 << 10 };

#define AWAIT(condition)                                                                           \
    for (int64_t deadline_us = clock_steady_us() + PATIENCE_US; !(condition); usleep(20000))       \
    cr_assert_lt(clock_steady_us(), deadline_us, "never: %s", #condition)

typedef struct Node {
    Election *election;
    atomic_char followed; // the first letter of the leader's address
    EtcdStore store;
} Node;

static char folder[] = "/tmp/tidemark-test-XXXXXX";
static Service server = {.folder = folder};
static Arena arena;
static Etcd *etcd;
static Node a, b;

static Error *call(const char *method, json_t *request) {
    AUTO(json_decref) json_t *answer = NULL;
    return etcd_call(etcd, method, request, 5000, &answer);
}

static void set_up(void) {
    cr_assert_not_null(mkdtemp(folder));
    etcd_service_start(&server);
    etcd = etcd_new(server.url);
    // An etcd that is killed before it has ever answered does not come up again.
    REQUIRE(call("kv/range", etcd_folder("record/")));
}

static void tear_down(void) {
    if (a.election) election_stop(a.election);
    if (b.election) election_stop(b.election);
    etcd_free(etcd);
    service_end(&server);
    arena_fini(&arena);
    CHECK(!folder_remove(folder));
}

TestSuite(etcd, .init = set_up, .fini = tear_down, .timeout = 120);

static void on_follow(void *node, const char *leader) {
    ((Node *)node)->followed = *(leader ?: "");
}

static void stand(Node *node) {
    node->election = election_start(etcd, node == &a ? "a:1" : "b:1", on_follow, node);
}

static Error *note_record(void *records, const MetaChange *change) {
    *(Str *)map_put(records, change->key) =
        (Str){arena_cstring(&arena, change->value), change->value.length};
    return NULL;
}

/* Loads the store, which must hold exactly those of the changes that are puts. */
static void expect_records(Node *node, const MetaChange *changes, size_t count) {
    AUTO(map_fini) Map records = MAP_OF(Str);
    REQUIRE(node->store.base.kind->load(&node->store.base, note_record, &records));
    size_t puts = 0;
    for (size_t i = 0; i < count; i++) {
        if (changes[i].deletes) continue;
        const Str *value = map_get(&records, changes[i].key);
        cr_assert(value && str_equal(*value, changes[i].value), "record %zu", i);
        puts++;
    }
    cr_assert_eq(records.count, puts);
}

/* Waits for the node's next term, in which it must find these records. */
static void lead(Node *node, const MetaChange *changes, size_t count) {
    if (!node->election) stand(node);
    int64_t term = election_await_term(node->election);
    cr_assert_gt(term, node->store.term);
    node->store = etcd_store(etcd, node->election, term);
    expect_records(node, changes, count);
}

static bool still_leads(const Node *node) {
    return election_holds(node->election, node->store.term);
}

static Error *transact(Node *node, const MetaChange *changes, size_t count) {
    return node->store.base.kind->transact(&node->store.base, changes, count);
}

static Str filler(size_t bytes, size_t salt) {
    char *data = arena_alloc(&arena, bytes + 1);
    for (size_t i = 0; i < bytes; i++) data[i] = (char)(i * salt);
    return (Str){data, bytes};
}

static MetaChange *numbered(size_t count, size_t value_bytes) {
    MetaChange *changes = ARENA_ARRAY(&arena, MetaChange, count);
    for (size_t i = 0; i < count; i++)
        changes[i] = (MetaChange){str_of(arena_printf(&arena, "%zu", i)), filler(value_bytes, i)};
    return changes;
}

Test(etcd, one_of_two_leads_and_hands_over_when_it_stops) {
    MetaChange changes[] = {{STR("\0\xff/"), STR("\0")}, {STR("empty")}, {STR("k"), STR("a\0")}};
    lead(&a, NULL, 0);
    stand(&b);
    AWAIT(b.followed == 'a');
    REQUIRE(transact(&a, changes, COUNT_OF(changes)));
    usleep(3000000); // more than a lease
    cr_assert(still_leads(&a) && !election_holds(b.election, a.store.term) && !a.followed);
    Pb__Status status = PB__STATUS__INIT;
    election_list_nodes(a.election, &arena, &status);
    cr_assert_eq(status.n_nodes, 2);
    cr_assert(status.nodes[0]->leader && !status.nodes[1]->leader);
    cr_assert_str_eq(status.nodes[1]->address, "b:1");

    election_stop(TAKE(a.election));
    lead(&b, changes, COUNT_OF(changes));
    cr_assert_gt(b.store.term, a.store.term);
}

Test(etcd, a_leader_that_resigns_lets_the_other_in) {
    lead(&a, NULL, 0);
    stand(&b);
    AWAIT(b.followed == 'a');
    election_resign(a.election, a.store.term);
    expect_error(transact(&a, numbered(1, 1), 1), SQLSTATE_SERIALIZATION_FAILURE);
    AWAIT(a.followed == 'b');
    lead(&b, NULL, 0);
}

Test(etcd, a_deposed_leader_writes_nothing) {
    lead(&a, NULL, 0);
    // As when its lease has run out, but its own clock says otherwise.
    REQUIRE(call("kv/deleterange", json_pack("{s:o}", "key", etcd_key("", STR("leader")))));
    AUTO(error_free) Error *error = transact(&a, numbered(1, 1), 1);
    cr_assert_not_null(error);
    cr_assert_str_eq(error->message, "this meta node no longer leads");
    cr_assert_not(still_leads(&a));
    lead(&a, NULL, 0);
}

Test(etcd, a_request_that_arrives_twice_takes_effect_once) {
    const MetaChange *changes = numbered(2, 5);
    lead(&a, NULL, 0);
    EtcdStore before = a.store;
    REQUIRE(transact(&a, changes, 1));
    int64_t revision = a.store.last_write;
    a.store = before;
    REQUIRE(transact(&a, changes, 1));
    cr_assert_eq(a.store.last_write, revision);
    REQUIRE(transact(&a, changes + 1, 1));

    // A copy that is later still must not undo what came after it.
    a.store = before;
    expect_error(transact(&a, &(MetaChange){changes[0].key, STR("old")}, 1),
                 SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN);
    lead(&a, changes, 2);
}

Test(etcd, a_transaction_may_have_any_number_of_changes) {
    lead(&a, NULL, 0);
    static const size_t counts[] = {0, 100, 101, 128, 129, 1000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        MetaChange *changes = numbered(counts[i], i);
        for (size_t j = i; j < counts[i]; j += 7) changes[j].deletes = true;
        REQUIRE(transact(&a, changes, counts[i]));
        expect_records(&a, changes, counts[i]);
    }
}

Test(etcd, the_next_leader_finishes_a_large_transaction) {
    // This etcd takes the intent and the batches of large values, but not that of many small ones.
    service_end(&server);
    setenv("ETCD_MAX_TXN_OPS", "20", true); // NOLINT(concurrency-mt-unsafe)
    etcd_service_start(&server);
    unsetenv("ETCD_MAX_TXN_OPS"); // NOLINT(concurrency-mt-unsafe)
    MetaChange *changes = numbered(300, 10);
    for (size_t i = 0; i < 3; i++) changes[i].value = filler(400 << 10, i);
    lead(&a, NULL, 0);
    expect_error(transact(&a, changes, 300), SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN);
    cr_assert_not(still_leads(&a));
    election_stop(TAKE(a.election));

    service_end(&server);
    etcd_service_start(&server);
    lead(&b, changes, 300);
    changes[0].deletes = true;
    REQUIRE(transact(&b, changes, 1));
    expect_records(&b, changes, 300); // it is not carried out again
}

Test(etcd, what_is_too_large_fails_for_certain_and_leaves_the_term_alone) {
    lead(&a, NULL, 0);
    expect_error(transact(&a, numbered(1, REQUEST_BYTES_MAX), 1), SQLSTATE_PROGRAM_LIMIT_EXCEEDED);
    expect_error(transact(&a, numbered(1, 5 << 20), 1), SQLSTATE_PROGRAM_LIMIT_EXCEEDED);
    expect_error(transact(&a, numbered(200, 10 << 10), 200), SQLSTATE_PROGRAM_LIMIT_EXCEEDED);
    cr_assert(still_leads(&a));
    expect_records(&a, NULL, 0);

    // Its intent just fits, though its first hundred changes would not as one request.
    MetaChange *changes = numbered(101, 0);
    changes[0].value = filler(REQUEST_BYTES_MAX - 1000, 1);
    REQUIRE(transact(&a, changes, 101));
    expect_records(&a, changes, 101);
}

Test(etcd, loads_more_than_a_request_can_hold) {
    const MetaChange *changes = numbered(12, 512 << 10);
    lead(&a, NULL, 0);
    for (size_t i = 0; i < 12; i++) REQUIRE(transact(&a, &changes[i], 1));
    expect_records(&a, changes, 12);
}

Test(etcd, dead_and_frozen_endpoints_are_passed_over) {
    Service frozen = {.folder = arena_printf(&arena, "%s/frozen", folder)};
    REQUIRE(folder_make(frozen.folder));
    etcd_service_start(&frozen);
    kill(frozen.child.pid, SIGSTOP);
    etcd_free(etcd);
    etcd = etcd_new(
        arena_printf(&arena, "http://127.0.0.1:%d, %s,%s/", free_port(), frozen.url, server.url));
    const MetaChange *changes = numbered(1, 1);
    lead(&a, NULL, 0);
    REQUIRE(transact(&a, changes, 1));
    expect_records(&a, changes, 1);
    service_end(&frozen);
}

Test(etcd, a_proxy_for_the_outside_world_is_not_used) {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    setenv("http_proxy", arena_printf(&arena, "http://127.0.0.1:%d", free_port()), true);
    setenv("no_proxy", "example.invalid", true);
    // NOLINTEND(concurrency-mt-unsafe)
    REQUIRE(call("kv/range", etcd_folder("record/")));
}

Test(etcd, a_new_term_follows_an_outage) {
    const MetaChange *changes = numbered(2, 3);
    lead(&a, NULL, 0);
    REQUIRE(transact(&a, changes, 1));
    service_end(&server);
    election_await_end(a.election, a.store.term);
    cr_assert_not(election_is_connected(a.election));
    expect_error(transact(&a, changes + 1, 1), SQLSTATE_SERIALIZATION_FAILURE);
    etcd_service_start(&server);
    lead(&a, changes, 1);

    // A write into the outage ends the term at once.
    service_end(&server);
    expect_error(transact(&a, changes + 1, 1), SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN);
    cr_assert_not(still_leads(&a));
    etcd_service_start(&server);
    lead(&a, changes, 1);
    REQUIRE(transact(&a, changes + 1, 1));
}

static bool is_compacted(int64_t revision) {
    json_t *request = etcd_folder("record/");
    json_object_set_new(request, "revision", etcd_number(revision));
    AUTO(error_free) Error *error = call("kv/range", request);
    return error && strstr(error->message, "compacted");
}

Test(etcd, the_leader_compacts_old_revisions) {
    // This is before its first look at the revision.
    for (size_t i = 0; i < 3; i++)
        REQUIRE(call("kv/put", json_pack("{s:o}", "key", etcd_key("", STR("other")))));
    const MetaChange *changes = numbered(1, 1);
    cr_assert_not(is_compacted(2));
    lead(&a, NULL, 0);
    REQUIRE(transact(&a, changes, 1));
    AWAIT(is_compacted(2));
    expect_records(&a, changes, 1);
}
