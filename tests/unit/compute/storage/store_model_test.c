/* One store against the model. */
#include "tests/unit/compute/storage/store_model.h"

TestSuite(store_model, .timeout = 300);

static Epoch submit(Model *model, bool is_held) {
    DeltaWriter *parts[] = {delta_writer_new(), delta_writer_new()};
    Epoch epoch = model_add_epoch(model, (DeltaWriter *[]){parts[0], parts[1], parts[0], parts[1]});
    if (is_held) store_hold_epoch(model->rig->store, epoch);
    store_submit(model->rig->store, epoch, true, parts, COUNT_OF(parts));
    return epoch;
}

/* Each call of the object store fails at most once, so the second attempt must succeed. */
static void recover(Model *model, bool is_crash) {
    StoreRig *rig = model->rig;
    model->worlds.count = rig->epoch / EPOCH_STEP + 1;
    memset(model->pins, 0, sizeof model->pins);
    Error *error = is_crash ? rig_restart(rig) : rig_recover(rig);
    if (error) {
        cr_assert_gt(rig->failing_call, 0, "%s", error->message);
        expect_error(error, SQLSTATE_IO_ERROR);
        REQUIRE(rig_recover(rig));
    }
    check_recovered(model);
}

static void commit_some(Model *model) {
    StoreRig *rig = model->rig;
    if (!draw(model, 3)) model->pins[draw(model, PINS)] = rig->epoch;
    Epoch held = draw(model, 4) ? 0 : submit(model, true);
    Pb__EpochCommitted committed = {
        .epoch = submit(model, false), .pinned_epochs = model->pins, .n_pinned_epochs = PINS};
    RelationId dropped = draw(model, 50) ? 0 : replace_relation(model);
    committed.dropped_relations = &dropped;
    committed.n_dropped_relations = dropped != 0;
    if (!draw(model, 10)) model->horizon += draw(model, (rig->epoch - model->horizon) / 2 + 1);
    committed.history_horizon = model->horizon;

    Error *error = rig_commit(rig, &committed);
    list_relations(model);
    if (error) {
        cr_assert_gt(rig->failing_call, 0, "%s", error->message);
        expect_error(error, SQLSTATE_IO_ERROR);
        recover(model, false);
        return;
    }
    check_snapshot(model, rig->epoch);
    check_row(model);
    Epoch pin = model->pins[draw(model, PINS)];
    if (pin) check_snapshot(model, pin);
    if (held) {
        check_snapshot(model, held);
        store_release_epoch(rig->store, held);
    }
}

static void start(Model *model, uint64_t seed, size_t base_floor_bytes) {
    model_init(model, seed);
    model->rig = rig_new(16 << 20, base_floor_bytes);
    list_relations(model);
    recover(model, false);
}

static void stop(Model *model) {
    rig_free(model->rig);
    model_fini(model);
}

Test(store_model, reads_and_recoveries_agree_with_the_model) {
    for (uint64_t seed = 1; seed <= 3; seed++) {
        Model model;
        start(&model, seed, 64 << 10);
        for (size_t step = 0; step < 250 || model.rig->bases < 3; step++) {
            commit_some(&model);
            if (!draw(&model, 3)) rig_commit_bases(model.rig);
            if (draw(&model, 40)) continue;
            // Meta may have dropped a relation without the node's hearing of it.
            if (!draw(&model, 4)) replace_relation(&model);
            list_relations(&model);
            if (draw(&model, 2)) submit(&model, false); // is abandoned
            recover(&model, draw(&model, 2));
        }
        recover(&model, true);
        stop(&model);
    }
}

Test(store_model, any_one_call_of_the_object_store_may_fail) {
    bool has_failed = true;
    size_t call = 1;
    for (; has_failed; call++) {
        Model model;
        start(&model, 4, 1);
        model.rig->failing_call = call;
        commit_some(&model);
        bool has_base = rig_await_base(model.rig);
        commit_some(&model);
        recover(&model, false);
        commit_some(&model);
        recover(&model, true);
        has_failed = model.rig->calls >= call;
        cr_assert(has_base || has_failed);
        stop(&model);
    }
    cr_expect_gt(call, 10);
}
