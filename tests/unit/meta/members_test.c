/* How nodes join and leave, one story each. The judge of the fault schedules watches these too. */
#include "tests/unit/meta/world.h"
#include "tests/unit/support/chunks.h"

enum { SECOND = 1000000 };

static World *world;
static Peer *frontend, *a, *b;

static size_t vnodes_of(const Peer *node) {
    VnodeSet vnodes = placement_node_vnodes(&world->placement, node->id);
    return vnode_set_count(&vnodes);
}

static Peer *join(void) {
    Peer *node = world_start(world, 1);
    world_settle(world);
    return node;
}

static void pass(int64_t duration_us) {
    world_pass(world, duration_us);
    world_settle(world);
}

static void expect_writable(void) {
    peer_ask_snapshot(world, frontend);
    world_settle(world);
    Writes write = peer_commit(world, frontend);
    world_settle(world);
    cr_assert(world->acknowledged & write);
}

static void expect_last_answer(const char *sqlstate) {
    cr_assert(vec_last(&world->requests).is_answered);
    cr_assert_str_eq(vec_last(&world->requests).sqlstate, sqlstate);
}

static void tell_meta(Peer *peer) {
    while (world_deliver_to_meta(world, peer)) continue;
}

static void set_up(void) {
    world = world_new(1);
    frontend = world_start(world, 0);
    a = join();
    b = join();
    expect_writable();
}

static void tear_down(void) {
    world_free(world);
}

TestSuite(members, .init = set_up, .fini = tear_down);

Test(members, nobody_waits_for_a_prefetch_and_it_fetches_the_right_vnodes) {
    Peer *slow = world_start(world, 1);
    slow->is_busy = true;
    world_settle(world);
    Placement likely;
    placement_from_proto(queue_first(&slow->from_meta)->envelope->recover->placement, &likely);
    world_send(a, a->generation, sim_failure(&world->arena, SQLSTATE_IO_ERROR));
    world_settle(world);
    expect_writable();
    cr_assert_eq(vnodes_of(slow), 0);

    slow->is_busy = false;
    world_settle(world);
    cr_assert_eq(vnodes_of(slow), 85);
    cr_assert_arr_eq(world->placement.owners, likely.owners, VNODE_COUNT);
}

Test(members, a_node_that_cannot_prefetch_disturbs_nobody_and_tries_again) {
    uint64_t generation = world->generation;
    Peer *broken = world_start(world, 1);
    broken->is_broken = true;
    world_settle(world);
    pass(5 * SECOND);
    broken->is_broken = false;
    pass(9 * SECOND);
    cr_assert_eq(world->generation, generation);
    pass(SECOND);
    cr_assert_eq(vnodes_of(broken), 85);
}

Test(members, rescaling_waits_for_a_creation_under_way) {
    peer_ask_create(world, frontend, "v");
    tell_meta(frontend);
    Peer *node = join();
    expect_last_answer("");
    cr_assert(world->stored.relations.count == 1 && vnodes_of(node));
}

Test(members, a_drained_node_stays_so_over_a_new_link_and_under_a_new_leader) {
    peer_ask_drain(world, frontend, a);
    world_settle(world);
    expect_last_answer("");
    uint64_t generation = world->generation;
    world_cut(world, a);
    world_settle(world);
    cr_assert_eq(world->generation, generation);
    world_change_leader(world);
    world_settle(world);
    cr_assert(world->generation > generation && vnodes_of(b) == VNODE_COUNT);
}

Test(members, a_drain_is_refused_when_the_other_nodes_go_meanwhile) {
    peer_ask_drain(world, frontend, a);
    tell_meta(frontend);
    world_kill(world, b);
    world_settle(world);
    expect_last_answer(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE);
    expect_writable();
}

Test(members, of_two_nodes_that_cannot_reach_each_other_one_is_left_out_for_a_while) {
    world->apart[0] = a;
    world->apart[1] = b;
    peer_report_cut(world, a, b);
    world_settle(world);
    pass(SECOND);
    expect_writable();
    cr_assert_eq(MAX(vnodes_of(a), vnodes_of(b)), VNODE_COUNT);
    world->apart[0] = world->apart[1] = NULL;
    pass(10 * SECOND);
    cr_assert(vnodes_of(a) == 128 && vnodes_of(b) == 128);
}

Test(members, a_node_is_not_blamed_for_a_frozen_one) {
    Peer *witness = join();
    b->is_busy = true;
    for (int i = 0; i < 4; i++) {
        peer_report_cut(world, a, b);
        world_settle(world);
        pass(SECOND / 2);
    }
    world_kill(world, b);
    world_settle(world);
    cr_assert(vnodes_of(a) == 128 && vnodes_of(witness) == 128);
}

Test(members, ddl_that_has_not_begun_goes_with_its_frontend) {
    peer_ask_create(world, frontend, "begun");
    peer_ask_create(world, frontend, "queued");
    tell_meta(frontend);
    world_cut(world, frontend);
    world_settle(world);
    cr_assert_eq(world->stored.relations.count, 1);
    cr_assert_str_eq(world->stored.relations.items[0]->name, "begun");
}
