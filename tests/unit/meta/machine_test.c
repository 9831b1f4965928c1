/* Meta's rules, one scripted exchange each. */
#include "common/ids.h"
#include "tests/unit/meta/meta_sim.h"
#include "tests/unit/support/chunks.h"

enum { SECOND = 1000000, TABLE = RELATION_FIRST_USER };

static MetaSim *sim;
static Arena arena;
static uint64_t generation, sequence;

/* --- Playing the other roles --- */

static Pb__Envelope *next_sent(void) {
    cr_assert(queue_length(&sim->sent), "meta has sent nothing");
    AUTO(message_free) Message *message = queue_pop(&sim->sent);
    return pb_copy(&arena, message->envelope);
}

static Pb__Envelope *next_of(Pb__Envelope__BodyCase body) {
    Pb__Envelope *envelope = next_sent();
    cr_assert_eq(envelope->body_case, body, "got %d instead of %d %s", envelope->body_case, body,
                 envelope->error ? envelope->error->message : "");
    return envelope;
}

#define NEXT(field, FIELD) ({ next_of(PB__ENVELOPE__BODY_##FIELD)->field; })
#define next_barrier() NEXT(barrier, BARRIER)
#define next_committed() NEXT(epoch_committed, EPOCH_COMMITTED)
#define expect_silence() cr_assert_eq(queue_length(&sim->sent), 0)
/* A message with these fields set. */
#define MAKE(Type, name, ...)                                                                      \
    ARENA_NEW(&arena, Pb__##Type, PROTOBUF_C_MESSAGE_INIT(&pb__##name##__descriptor), __VA_ARGS__)
#define ONE(item) arena_copy(&arena, &(void *){item}, sizeof(void *))

static Pb__Error *next_error(const char *sqlstate) {
    Pb__Error *error = next_of(PB__ENVELOPE__BODY__NOT_SET)->error;
    cr_assert_str_eq(error->sqlstate, sqlstate);
    return error;
}

static void from_compute(Pb__Envelope envelope) {
    sim_deliver(sim, SIM_COMPUTE, generation, envelope);
}

static void collect_with(Pb__BarrierCollected *collected) {
    from_compute(ENVELOPE(barrier_collected, BARRIER_COLLECTED, collected));
}

static void collect(Epoch epoch) {
    collect_with(MAKE(BarrierCollected, barrier_collected, .epoch = epoch));
}

static Pb__DeltaRange *delta_of(NodeId node, uint64_t number) {
    return MAKE(DeltaRange, delta_range, .generation = generation, .node = node,
                .first_sequence = number, .count = 1);
}

static void store(Epoch epoch, bool changes) {
    Pb__DeltaRange *delta = changes ? delta_of(SIM_COMPUTE, sequence++) : NULL;
    from_compute(ENVELOPE(epoch_stored, EPOCH_STORED,
                          MAKE(EpochStored, epoch_stored, .epoch = epoch, .delta = delta)));
}

static void drain_store(void) {
    while (sim->is_transacting) sim_transact(sim, NULL);
}

/* Takes the next barrier through to its commit. */
static Pb__Barrier *run_barrier(bool changes) {
    Pb__Barrier *barrier = next_barrier();
    store(barrier->epoch, changes);
    collect(barrier->epoch);
    drain_store();
    cr_assert_eq(next_committed()->epoch, barrier->epoch);
    return barrier;
}

static Pb__Recover *restore(void) {
    Pb__Recover *recover = NEXT(recover, RECOVER);
    cr_assert_gt(recover->placement->generation, generation);
    generation = recover->placement->generation;
    sequence = 0;
    from_compute(sim_restored());
    return recover;
}

static Pb__Recover *restart(void) {
    sim_restart(sim);
    sim_register(sim, SIM_COMPUTE, 3);
    expect_silence();
    sim_transact(sim, NULL);
    return restore();
}

static Pb__SharedWatermark **watermark(RelationId relation, int64_t value) {
    return ONE(
        MAKE(SharedWatermark, shared_watermark, .id = table_id(relation, 0), .value = value));
}

static void ask_commit(uint64_t number, int64_t mark) {
    Pb__CommitRequest *commit =
        MAKE(CommitRequest, commit_request, .write = MAKE(WorkId, work_id, .number = number),
             .n_tables = 1, .tables = ARENA_NEW(&arena, uint32_t, TABLE), .n_watermarks = mark != 0,
             .watermarks = watermark(TABLE, mark));
    sim_ask(sim, generation, ENVELOPE(commit, COMMIT, commit));
}

static void ask_snapshot(int64_t as_of) {
    sim_ask(sim, 0,
            ENVELOPE(snapshot_request, SNAPSHOT_REQUEST,
                     MAKE(SnapshotRequest, snapshot_request, .oldest_as_of = as_of,
                          .newest_as_of = as_of)));
}

static Pb__Snapshot *snapshot(int64_t as_of) {
    ask_snapshot(as_of);
    drain_store();
    return NEXT(snapshot, SNAPSHOT);
}

static Pb__Snapshot *release(Pb__Snapshot *pinned) {
    sim_ask(sim, 0,
            ENVELOPE(release_snapshot, RELEASE_SNAPSHOT,
                     MAKE(ReleaseSnapshot, release_snapshot, .pin = pinned->pin)));
    return pinned;
}

static void ask_flush(bool sources) {
    sim_ask(sim, 0, ENVELOPE(flush, FLUSH, MAKE(FlushRequest, flush_request, .sources = sources)));
}

/* A view of the input or, if that is 0, a table. */
static void ask_create(char *name, RelationId input) {
    Pb__Relation *relation =
        MAKE(Relation, relation, .name = name, .definition = "",
             .kind = input ? PB__RELATION__KIND__MATERIALIZED_VIEW : PB__RELATION__KIND__TABLE,
             .table = PB_NEW(&arena, table_spec), .job = PB_NEW(&arena, flow),
             .n_dependencies = input != 0, .dependencies = ARENA_NEW(&arena, uint32_t, input));
    sim_ask(sim, 0,
            ENVELOPE(create_relation, CREATE_RELATION,
                     MAKE(CreateRelation, create_relation, .relation = relation)));
}

/* Returns the epoch of the third barrier. */
static Epoch create(char *name, RelationId input) {
    ask_create(name, input);
    Epoch epoch = 0;
    for (int i = 0; i < 3; i++) {
        Pb__Barrier *barrier = next_barrier();
        cr_assert_eq(barrier->add_job != NULL, i == 0);
        store(epoch = barrier->epoch, false);
        collect(epoch);
        drain_store();
        cr_assert_eq(next_committed()->epoch, epoch);
    }
    NEXT(casualties, CASUALTIES);
    return epoch;
}

static void ask_drop(RelationId id, bool cascade) {
    sim_ask(sim, 0,
            ENVELOPE(drop_relation, DROP_RELATION,
                     MAKE(DropRelation, drop_relation, .n_relations = 1, .relations = &id,
                          .cascade = cascade)));
}

static void ask_set(char *name, char *value) {
    sim_ask(sim, 0,
            ENVELOPE(set_parameter, SET_PARAMETER,
                     MAKE(SetParameter, set_parameter, .name = name, .value = value)));
}

static Pb__Barrier *set(char *name, char *value) {
    ask_set(name, value);
    Pb__Barrier *barrier = run_barrier(false);
    NEXT(done, DONE);
    return barrier;
}

/* Lets time pass, and has the barrier that is then due committed without changes. */
static Pb__EpochCommitted *idle(int64_t duration_us) {
    sim_pass(sim, duration_us);
    drain_store();
    Epoch epoch = next_barrier()->epoch;
    collect(epoch);
    store(epoch, false);
    return next_committed();
}

static void write_one(int64_t mark) {
    ask_commit(1, mark);
    run_barrier(true);
    NEXT(casualties, CASUALTIES);
}

static void set_up(void) {
    sim = sim_new();
    restart();
    cr_assert(run_barrier(false)->starts_generation);
    create("t", 0);
}

static void tear_down(void) {
    sim_free(sim);
    arena_fini(&arena);
}

TestSuite(meta, .init = set_up, .fini = tear_down);

/* --- Epochs --- */

Test(meta, an_idle_server_writes_nothing_and_wakes_once_per_interval) {
    size_t before = sim->transactions;
    for (int i = 0; i < 200; i++) {
        cr_assert_eq(sim->due_us, sim->steady_us + SECOND);
        idle(SECOND);
    }
    cr_assert_eq(sim->transactions, before);
}

Test(meta, a_write_is_one_barrier_and_one_transaction_of_constant_size) {
    size_t bytes = 0;
    for (int i = 0; i < 100; i++) {
        size_t before = sim->transactions;
        write_one(0);
        cr_assert_eq(sim->transactions, before + 1);
        cr_assert_eq(sim->changes.list.count, 1);
        if (i == 1) bytes = sim->changes.list.items[0].value.length;
    }
    cr_assert_eq(sim->changes.list.items[0].value.length, bytes);
}

Test(meta, writers_share_barriers_and_epochs_share_transactions) {
    ask_commit(1, 0);
    Epoch epochs[EPOCHS_UNCOMMITTED_MAX] = {next_barrier()->epoch};
    for (size_t i = 1; i < EPOCHS_UNCOMMITTED_MAX; i++) {
        ask_commit(2 * i, 0);
        ask_commit(2 * i + 1, 0);
        expect_silence();
        collect(epochs[i - 1]);
        store(epochs[i - 1], true);
        Pb__Barrier *barrier = next_barrier();
        cr_assert(barrier->n_commits == 2 && barrier->commits[0]->write->number == 2 * i);
        epochs[i] = barrier->epoch;
    }
    collect(epochs[3]);
    store(epochs[3], true);
    ask_commit(9, 0);
    expect_silence(); // too many are uncommitted

    sim_transact(sim, NULL);
    cr_assert_eq(next_committed()->epoch, epochs[0]);
    NEXT(casualties, CASUALTIES);
    next_barrier();
    sim_transact(sim, NULL);
    cr_assert_eq(next_committed()->epoch, epochs[3]);
    cr_assert_eq(queue_length(&sim->sent), 6);
}

Test(meta, a_tables_watermark_goes_with_its_commit_and_never_falls) {
    ask_commit(1, 50);
    Pb__Barrier *barrier = run_barrier(false);
    cr_assert(barrier->n_watermarks == 1 && barrier->watermarks[0]->value == 50);
    cr_assert_eq(barrier->commits[0]->n_watermarks, 0);
    NEXT(casualties, CASUALTIES);
    ask_commit(2, 40);
    cr_assert_eq(run_barrier(true)->n_watermarks, 0);
    NEXT(casualties, CASUALTIES);
    ask_commit(3, 60); // never committed

    cr_assert_eq(restart()->version->watermarks[0]->value, 50);
    cr_assert_eq(run_barrier(false)->watermarks[0]->value, 50);
    ask_drop(TABLE, false);
    run_barrier(false);
    cr_assert_eq(restart()->version->n_watermarks, 0);
}

Test(meta, a_write_hears_of_its_own_late_rows_and_a_flush_of_those_of_sources) {
    ask_flush(false);
    Epoch first = next_barrier()->epoch;
    ask_commit(1, 0);
    ask_commit(2, 0);
    store(first, false);
    Pb__Casualties *rejected = MAKE(Casualties, casualties, .rejected_rows = 3);
    collect_with(MAKE(BarrierCollected, barrier_collected, .epoch = first, .of_sources = rejected));
    next_committed();
    cr_assert_eq(NEXT(casualties, CASUALTIES)->rejected_rows, 0);

    Epoch second = next_barrier()->epoch;
    Pb__WriteReport *late =
        MAKE(WriteReport, write_report, .write = MAKE(WorkId, work_id, .number = 2),
             .casualties = MAKE(Casualties, casualties, .late_rows = 5));
    collect_with(MAKE(BarrierCollected, barrier_collected, .epoch = second, .n_writes = 1,
                      .writes = ONE(late), .of_sources = rejected,
                      .of_tables = MAKE(Casualties, casualties, .failed_expressions = 1)));
    store(second, false);
    next_committed();
    for (uint64_t late_rows = 0; late_rows <= 5; late_rows += 5) {
        Pb__Casualties *told = NEXT(casualties, CASUALTIES);
        cr_assert(told->late_rows == late_rows && told->failed_expressions == 1 &&
                  !told->rejected_rows);
    }
    for (int i = 0; i < 2; i++) {
        ask_flush(true);
        run_barrier(false);
        cr_assert_eq(NEXT(casualties, CASUALTIES)->rejected_rows, i ? 0 : 6);
    }
}

Test(meta, a_flush_of_sources_waits_one_more_barrier_for_their_watermarks) {
    ask_flush(true);
    for (int64_t mark = 1; mark <= 2; mark++) {
        Pb__Barrier *barrier = next_barrier();
        cr_assert_eq(barrier->n_watermarks, mark - 1);
        collect_with(MAKE(BarrierCollected, barrier_collected, .epoch = barrier->epoch,
                          .n_watermarks = 1, .watermarks = watermark(TABLE, mark)));
        store(barrier->epoch, false);
    }
    drain_store();
    next_committed();
    next_committed();
    NEXT(casualties, CASUALTIES); // although the source goes on rising
}

/* --- Time --- */

Test(meta, time_never_goes_back_with_the_wall_clock) {
    idle(SECOND);
    ask_snapshot(0);
    expect_silence(); // until the ceiling is stored
    sim_transact(sim, NULL);
    int64_t now = NEXT(snapshot, SNAPSHOT)->now;
    cr_assert_eq(now, sim->wall_us);
    sim->wall_us -= 3600LL * SECOND;
    cr_assert_eq(snapshot(0)->now, now);
    restart();
    cr_assert_gt(run_barrier(false)->epoch, now);
}

Test(meta, quick_restarts_do_not_run_the_clock_ahead) {
    for (int i = 0; i < 50; i++) {
        sim_pass(sim, 20000);
        restart();
        cr_assert_leq(run_barrier(false)->epoch, sim->wall_us + SECOND / 4);
    }
}

Test(meta, a_time_after_the_last_commit_forces_one_barrier) {
    sim_pass(sim, 1000);
    ask_snapshot(sim->wall_us + 3600LL * SECOND);
    Epoch epoch = run_barrier(false)->epoch;
    cr_assert_eq(NEXT(snapshot, SNAPSHOT)->epoch, epoch);
    expect_silence();
}

static void expect_too_old(int64_t as_of, const char *range) {
    ask_snapshot(as_of);
    drain_store();
    const char *message = next_error(SQLSTATE_SNAPSHOT_TOO_OLD)->message;
    cr_assert(strstr(message, "time travel: version not found for epoch") && strstr(message, range),
              "%s", message);
}

Test(meta, history_starts_when_it_is_turned_on_and_never_comes_back) {
    idle(SECOND);
    expect_too_old(sim->wall_us - 1, "");
    idle(SECOND);
    sim_pass(sim, 5);
    Pb__Barrier *on = set("time_travel_retention_ms", "10000");
    cr_assert(on->keeps_history);
    idle(5 * SECOND);
    cr_assert_eq(release(snapshot(on->epoch))->history_horizon, on->epoch);
    expect_too_old(on->epoch - 1,
                   "2027-01-15 08:00:02.000005+00:00 to 2027-01-15 08:00:07.000005+00:00");

    idle(20 * SECOND);
    int64_t horizon = sim->wall_us - 10 * SECOND;
    set("time_travel_retention_ms", "86400000");
    restart();
    run_barrier(false);
    cr_assert_leq(release(snapshot(horizon + 1))->history_horizon, horizon + 1);
    expect_too_old(horizon - 1, "");

    cr_assert(set("time_travel_retention_ms", "0")->keeps_history);
    sim_pass(sim, SECOND);
    cr_assert_not(run_barrier(false)->keeps_history);
}

Test(meta, a_pin_holds_back_its_epoch_its_history_and_what_was_dropped) {
    Epoch on = set("time_travel_retention_ms", "1000")->epoch;
    write_one(0);
    Pb__Snapshot *pinned = snapshot(on), *twin = snapshot(0);
    ask_drop(TABLE, false);
    run_barrier(false);
    NEXT(dropped, DROPPED);
    Pb__EpochCommitted *held = idle(40 * SECOND);
    cr_assert(held->n_pinned_epochs == 1 && held->pinned_epochs[0] == pinned->epoch);
    cr_assert(held->history_horizon == on && !held->n_dropped_relations);

    release(pinned);
    release(twin);
    Pb__EpochCommitted *freed = idle(SECOND);
    cr_assert(!freed->n_pinned_epochs && freed->n_dropped_relations == 1);
    cr_assert_eq(freed->history_horizon, held->epoch - SECOND); // as the vacuum stored it
}

/* --- The catalog --- */

Test(meta, a_relation_appears_with_its_third_epoch) {
    Epoch epoch = create("v", TABLE);
    Pb__Relation *view = snapshot(0)->catalog->relations[1];
    cr_assert(view->id == TABLE + 1 && view->table->relation == view->id);
    cr_assert(view->created_epoch == epoch && !view->job);
    ask_create("v", TABLE);
    next_error(SQLSTATE_DUPLICATE_TABLE);
    ask_create("w", TABLE + 50);
    next_error(SQLSTATE_SERIALIZATION_FAILURE);
    cr_assert_eq(restart()->n_jobs, 2);
}

Test(meta, a_failed_creation_leaves_nothing_but_uses_up_its_id) {
    ask_create("v", TABLE);
    Epoch epoch = next_barrier()->epoch;
    store(epoch, true);
    collect_with(MAKE(BarrierCollected, barrier_collected, .epoch = epoch, .n_watermarks = 1,
                      .watermarks = watermark(TABLE + 1, 9)));
    drain_store();
    next_barrier();
    next_committed();
    from_compute(sim_failure(&arena, SQLSTATE_OUT_OF_MEMORY));
    next_error(SQLSTATE_OUT_OF_MEMORY);
    drain_store();
    Pb__Recover *recover = restart();
    cr_assert(recover->n_relations == 1 && !recover->version->n_watermarks);
    run_barrier(false);
    create("v", TABLE);
    cr_assert_eq(snapshot(0)->catalog->relations[1]->id, TABLE + 2);
}

Test(meta, a_drop_takes_dependants_only_with_cascade_and_refuses_queued_commits) {
    create("v", TABLE);
    create("w", TABLE + 1);
    ask_drop(TABLE, false);
    cr_assert_str_eq(next_error(SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST)->detail,
                     "materialized view v depends on table t\n"
                     "materialized view w depends on materialized view v");
    sim_pass(sim, SECOND);
    ask_commit(1, 5);
    ask_drop(TABLE, true);
    run_barrier(false);
    next_error(SQLSTATE_SERIALIZATION_FAILURE);
    Pb__Barrier *barrier = run_barrier(false);
    cr_assert(!barrier->n_commits && !barrier->n_watermarks);
    cr_assert(barrier->n_drop_relations == 3 && barrier->drop_relations[0] == TABLE + 2);
    cr_assert_str_eq(NEXT(dropped, DROPPED)->dependants[1], "materialized view w");
    cr_assert_eq(restart()->n_relations, 0);
}

Test(meta, a_parameter_is_checked_stored_and_in_force_at_once) {
    ask_set("barrier_intervall_ms", "5");
    next_error(SQLSTATE_UNDEFINED_OBJECT);
    static char *const wrong[] = {"0", "", "5x", "1.5", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        ask_set("barrier_interval_ms", wrong[i]);
        next_error(SQLSTATE_INVALID_PARAMETER_VALUE);
    }
    set("Barrier_Interval_MS", "50");
    cr_assert_eq(sim->due_us, sim->steady_us + 50000);
    restart();
    run_barrier(false);
    cr_assert_eq(sim->due_us, sim->steady_us + 50000);
}

/* --- Failures --- */

Test(meta, a_full_disk_fails_writes_at_once_while_reads_go_on) {
    Epoch committed = release(snapshot(0))->epoch;
    ask_commit(1, 0);
    Epoch lost = next_barrier()->epoch;
    collect(lost);
    store(lost, true);
    sim_transact(sim, SQLSTATE_DISK_FULL);
    next_error(SQLSTATE_DISK_FULL);
    sim_transact(sim, SQLSTATE_DISK_FULL);
    cr_assert_eq(restore()->version->epoch, committed);

    for (int i = 0; i < 3; i++) {
        ask_commit(2, 0);
        sim_transact(sim, SQLSTATE_DISK_FULL);
        next_error(SQLSTATE_DISK_FULL);
        sim_pass(sim, 10 * SECOND);
        sim_transact(sim, SQLSTATE_DISK_FULL);
        Pb__Snapshot *read = snapshot(0);
        cr_assert(read->epoch == committed && read->now == sim->wall_us);
        expect_silence(); // no barrier in a generation that is not stored
    }
    ask_commit(3, 0);
    sim_transact(sim, NULL);
    cr_assert(run_barrier(false)->starts_generation);
    cr_assert_eq(run_barrier(true)->n_commits, 1);
    NEXT(casualties, CASUALTIES);
}

Test(meta, only_writers_in_the_transaction_are_left_in_doubt) {
    ask_commit(1, 0);
    Epoch epoch = next_barrier()->epoch;
    ask_commit(2, 0);
    store(epoch, true);
    collect(epoch);
    next_barrier();
    sim_transact(sim, SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN);
    next_error(SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN);
    next_error(SQLSTATE_IO_ERROR);
    ask_commit(3, 0); // staged in the old generation
    next_error(SQLSTATE_SERIALIZATION_FAILURE);
}

Test(meta, a_commit_under_way_outlives_the_failure_of_a_node) {
    ask_commit(1, 0);
    Epoch epoch = next_barrier()->epoch;
    collect(epoch);
    store(epoch, true);
    from_compute(sim_failure(&arena, SQLSTATE_IO_ERROR));
    expect_silence();
    drain_store();
    next_committed();
    NEXT(casualties, CASUALTIES);
    cr_assert_eq(restore()->version->epoch, epoch);
}

Test(meta, a_recovery_that_keeps_failing_backs_off_and_tells_clients_why) {
    from_compute(sim_failure(&arena, SQLSTATE_IO_ERROR));
    int64_t waited_us = 0;
    for (int i = 0; i < 4; i++) {
        ask_snapshot(0);
        sim_transact(sim, NULL);
        generation = NEXT(recover, RECOVER)->placement->generation;
        from_compute(sim_failure(&arena, SQLSTATE_DATA_CORRUPTED));
        next_error(SQLSTATE_DATA_CORRUPTED);
        cr_assert(!meta_is_ready(sim->meta) && !sim->is_transacting);
        cr_assert_gt(sim->due_us - sim->steady_us, waited_us);
        waited_us = sim->due_us - sim->steady_us;
    }
    sim_pass(sim, waited_us);
    sim_transact(sim, NULL);
    restore();
    cr_assert(meta_is_ready(sim->meta));
}

Test(meta, a_job_that_fails_every_barrier_can_be_dropped) {
    ask_drop(TABLE, false);
    next_barrier();
    from_compute(sim_failure(&arena, SQLSTATE_INTERNAL_ERROR));
    sim_transact(sim, NULL);
    NEXT(dropped, DROPPED);
    cr_assert_eq(restore()->n_jobs, 0);
}

/* --- Versions --- */

static void report_base(uint64_t in_generation, char *manifest, uint64_t last) {
    Pb__Base *base =
        MAKE(Base, base, .manifest = manifest, .n_objects = 1, .objects = ONE(manifest));
    Pb__BaseStored *stored = MAKE(BaseStored, base_stored, .checkpoint = base,
                                  .last_delta = delta_of(SIM_COMPUTE, last));
    sim_deliver(sim, SIM_COMPUTE, in_generation, ENVELOPE(base_stored, BASE_STORED, stored));
}

Test(meta, a_base_replaces_its_deltas_which_are_swept_only_after_its_commit) {
    for (int i = 0; i < 5; i++) write_one(0);
    report_base(generation - 1, "stale", 4);
    cr_assert_not(sim->is_transacting);
    size_t sweeps = queue_length(&sim->sweeps);
    report_base(generation, "first", 2);
    cr_assert_eq(queue_length(&sim->sweeps), sweeps);
    sim_transact(sim, NULL);
    cr_assert_eq(vec_last(&sim->sweeps)->superseded->shards[0]->deltas[0]->count, 5);
    size_t records = sim->records.count;
    report_base(generation, "second", 3);
    sim_transact(sim, NULL);
    cr_assert_eq(sim->records.count, records);

    Pb__Shard *shard = restart()->version->shards[0];
    cr_assert_str_eq(shard->checkpoint->objects[0], "second");
    cr_assert(shard->n_deltas == 1 && shard->deltas[0]->first_sequence == 4 &&
              shard->deltas[0]->count == 1);
}

Test(meta, with_two_nodes_each_has_a_shard_and_an_epoch_waits_for_both) {
    enum { OTHER = SIM_COMPUTE + 1 };
    sim_register(sim, OTHER, 1);
    Pb__Envelope *order = next_of(PB__ENVELOPE__BODY_RECOVER), prefetched = sim_restored();
    cr_assert(order->recover->only_prefetch && !sim->is_transacting);
    prefetched.request = order->request;
    sim_deliver(sim, OTHER, generation, prefetched);
    sim_transact(sim, NULL);
    NEXT(recover, RECOVER);
    Pb__Recover *recover = restore();
    cr_assert(recover->placement->owners[191] == 2 && recover->placement->owners[192] == 3);
    cr_assert(recover->version->n_shards == 2 && recover->version->shards[1]->vnodes.len == 64);
    expect_silence();
    sim_deliver(sim, OTHER, generation, sim_restored());

    next_barrier();
    Epoch epoch = next_barrier()->epoch;
    collect(epoch);
    store(epoch, false);
    sim_deliver(sim, OTHER, generation,
                ENVELOPE(barrier_collected, BARRIER_COLLECTED,
                         MAKE(BarrierCollected, barrier_collected, .epoch = epoch)));
    expect_silence();
    sim_deliver(
        sim, OTHER, generation,
        ENVELOPE(epoch_stored, EPOCH_STORED,
                 MAKE(EpochStored, epoch_stored, .epoch = epoch, .delta = delta_of(OTHER, 0))));
    sim_transact(sim, NULL);
    Pb__Shard **shards = restart()->version->shards;
    cr_assert(shards[0]->n_deltas == 0 && shards[1]->n_deltas == 1);
}
