/* Three stores on one object store against the model, while vnodes move among them. Versions are
 * kept by meta's own code, and an object is deleted as soon as the version ceases to name it. */
#include "common/thread.h"
#include "meta/shards.h"
#include "tests/unit/compute/storage/store_model.h"

TestSuite(store_shards, .timeout = 600);

enum { NODES = 3 };

DEFINE_AUTO_VALUE(MetaChanges, changes_fini)

typedef struct Cluster {
    Model model;
    StoreRig *rigs[NODES];
    Records records;
    Placement placement;
    size_t owners[PLACES]; // positions in `rigs`
    Epoch epoch;
    Map named; // the objects of the version
    size_t bases, failures;
} Cluster;

static bool is_placed(const Cluster *cluster, size_t node) {
    for (size_t place = 0; place < PLACES; place++)
        if (cluster->owners[place] == node) return true;
    return false;
}

/* A vnode without data goes with the place before it. */
static void place(const Cluster *cluster, const size_t owners[PLACES], Placement *out) {
    out->worker_count = NODES;
    for (size_t i = 0; i < NODES; i++) out->workers[i].node = cluster->rigs[i]->config.node;
    for (size_t i = 0; i < PLACES; i++)
        memset(out->owners + place_vnodes[i], (int)owners[i], VNODE_COUNT - place_vnodes[i]);
}

static void collect_garbage(Cluster *cluster) {
    AUTO(arena_fini) Arena arena = {0};
    const Pb__Version *version = records_version(&cluster->records, cluster->epoch, &arena);
    Map named = MAP_OF(bool);
    for (size_t i = 0; i < version->n_shards; i++) {
        const Pb__Shard *shard = version->shards[i];
        for (size_t j = 0; shard->checkpoint && j < shard->checkpoint->n_objects; j++)
            *(bool *)map_put(&named, str_of(shard->checkpoint->objects[j])) = true;
        for (size_t j = 0; j < shard->n_deltas; j++) {
            const Pb__DeltaRange *range = shard->deltas[j];
            for (uint64_t k = 0; k < range->count; k++) {
                ObjectName name =
                    delta_object_name(range->generation, range->node, range->first_sequence + k);
                *(bool *)map_put(&named, str_of(name.text)) = true;
            }
        }
    }
    ObjectStore *objects = cluster->rigs[0]->objects;
    MAP_EACH (bool, entry, &cluster->named) {
        Str name = map_key(&cluster->named, entry);
        if (!map_get(&named, name))
            REQUIRE(objects->kind->remove(objects, arena_cstring(&arena, name)));
    }
    map_fini(&cluster->named);
    cluster->named = named;
}

static ShardEditor begin(Cluster *cluster, MetaChanges *changes) {
    return (ShardEditor){pb_copy(&changes->arena, cluster->records.state), &cluster->placement,
                         changes};
}

static void end(Cluster *cluster, const ShardEditor *editor) {
    changes_put_state(editor->changes, editor->state);
    VEC_EACH (change, &editor->changes->list) REQUIRE(records_apply(&cluster->records, change));
    collect_garbage(cluster);
}

static void note_failure(Cluster *cluster, Error *error) {
    cr_assert_str_eq(error->sqlstate, SQLSTATE_IO_ERROR, "%s", error->message);
    cr_assert_not_null(strstr(error->message, "made to fail"), "%s", error->message);
    error_free(error);
    cluster->failures++;
}

static bool recover_node(Cluster *cluster, StoreRig *rig, const Placement *placement,
                         bool only_prefetch) {
    Model *model = &cluster->model;
    AUTO(arena_fini) Arena arena = {0};
    model->rig = rig;
    rig->epoch = cluster->epoch;
    rig->vnodes = placement_node_vnodes(placement, rig->config.node);
    list_relations(model);
    Error *error = rig_recover_to(rig, records_version(&cluster->records, cluster->epoch, &arena),
                                  cluster->placement.generation, only_prefetch);
    rig->deltas.count = rig->deltas.head = 0;
    {
        LOCK(&rig->lock);
        rig->stored_bases.count = rig->stored_bases.head = 0;
    }
    if (error) {
        note_failure(cluster, error);
        return false;
    }
    check_recovered(model);
    for (size_t i = 0; i < 6; i++) check_snapshot(model, cluster->epoch);
    return true;
}

/* A node without vnodes hears nothing of the generation, and keeps what it had. */
static bool try_generation(Cluster *cluster) {
    cluster->model.worlds.count = cluster->epoch / EPOCH_STEP + 1;
    cluster->placement.generation++;
    place(cluster, cluster->owners, &cluster->placement);
    AUTO(changes_fini) MetaChanges changes = {0};
    ShardEditor editor = begin(cluster, &changes);
    shards_split_by_node(&editor);
    end(cluster, &editor);
    for (size_t i = 0; i < NODES; i++)
        if (is_placed(cluster, i) &&
            !recover_node(cluster, cluster->rigs[i], &cluster->placement, false))
            return false;
    return true;
}

static void move_some(Cluster *cluster, size_t owners[PLACES]) {
    size_t from = draw(&cluster->model, NODES), to = draw(&cluster->model, NODES);
    for (size_t i = 0; i < PLACES; i++) {
        if (owners[i] == from && from < to) owners[i] = to;
        if (!draw(&cluster->model, 5)) owners[i] = draw(&cluster->model, NODES);
    }
}

static void next_generation(Cluster *cluster) {
    while (!try_generation(cluster))
        if (draw(&cluster->model, 2)) move_some(cluster, cluster->owners);
}

static Epoch submit(Cluster *cluster) {
    DeltaWriter *of_node[NODES] = {0}, *of_place[PLACES];
    for (size_t i = 0; i < PLACES; i++) {
        DeltaWriter **writer = &of_node[cluster->owners[i]];
        of_place[i] = *writer = *writer ?: delta_writer_new();
    }
    Epoch epoch = model_add_epoch(&cluster->model, of_place);
    for (size_t i = 0; i < NODES; i++)
        if (of_node[i]) store_submit(cluster->rigs[i]->store, epoch, true, &of_node[i], 1);
    return epoch;
}

static bool store_epoch(Cluster *cluster, Epoch epoch) {
    AUTO(changes_fini) MetaChanges changes = {0};
    ShardEditor editor = begin(cluster, &changes);
    for (size_t i = 0; i < NODES; i++) {
        if (!is_placed(cluster, i)) continue;
        StoreRig *rig = cluster->rigs[i];
        Error *error = rig_await_stored(rig, epoch);
        if (error) {
            note_failure(cluster, error);
            return false;
        }
        while (queue_length(&rig->deltas)) shards_add_delta(&editor, queue_pop(&rig->deltas));
    }
    cluster->epoch = epoch;
    end(cluster, &editor);
    return true;
}

/* With `is_cut_short`, some nodes never hear of the commit, and a generation must follow. */
static void commit(Cluster *cluster, bool is_cut_short) {
    Model *model = &cluster->model;
    Pb__EpochCommitted committed = {.epoch = submit(cluster)};
    if (!store_epoch(cluster, committed.epoch)) {
        next_generation(cluster);
        return;
    }
    RelationId dropped = draw(model, 60) ? 0 : replace_relation(model);
    committed.dropped_relations = &dropped;
    committed.n_dropped_relations = dropped != 0;
    if (!draw(model, 10)) model->horizon += draw(model, (cluster->epoch - model->horizon) / 2 + 1);
    committed.history_horizon = model->horizon;
    for (size_t i = 0; i < NODES; i++) {
        if (!is_placed(cluster, i) || (is_cut_short && draw(model, 2))) continue;
        model->rig = cluster->rigs[i];
        REQUIRE(rig_apply(model->rig, &committed));
        check_snapshot(model, cluster->epoch);
        check_row(model);
    }
}

static void commit_bases(Cluster *cluster, size_t node) {
    StoreRig *rig = cluster->rigs[node];
    LOCK(&rig->lock);
    for (; is_placed(cluster, node) && queue_length(&rig->stored_bases); cluster->bases++) {
        AUTO(changes_fini) MetaChanges changes = {0};
        ShardEditor editor = begin(cluster, &changes);
        shards_set_base(&editor, rig->config.node, queue_pop(&rig->stored_bases));
        end(cluster, &editor);
    }
}

static void work(Cluster *cluster, size_t epochs) {
    while (epochs--) {
        commit(cluster, false);
        commit_bases(cluster, draw(&cluster->model, NODES));
    }
}

/* The node fetches a share while the others go on, and mostly gets just that. */
static void join(Cluster *cluster, size_t node) {
    Model *model = &cluster->model;
    size_t owners[PLACES];
    memcpy(owners, cluster->owners, sizeof owners);
    do {
        if (is_placed(cluster, node)) return;
        for (size_t i = 0; i < 2; i++) owners[draw(model, PLACES)] = node;
        Placement likely = {0};
        place(cluster, owners, &likely);
        recover_node(cluster, cluster->rigs[node], &likely, true);
        work(cluster, draw(model, 6));
    } while (!draw(model, 4));
    if (!draw(model, 4)) move_some(cluster, owners);
    memcpy(cluster->owners, owners, sizeof owners);
}

static void disturb(Cluster *cluster) {
    Model *model = &cluster->model;
    size_t node = draw(model, NODES);
    if (!draw(model, 3)) commit(cluster, true);
    if (!draw(model, 3)) submit(cluster); // is abandoned
    if (!draw(model, 8)) rig_crash(cluster->rigs[node]);
    move_some(cluster, cluster->owners);
}

static void run(uint64_t seed, size_t base_floor_bytes, bool has_failures) {
    Cluster cluster = {.rigs = {rig_new(16 << 20, base_floor_bytes)}, .named = MAP_OF(bool)};
    Model *model = &cluster.model;
    model_init(model, seed);
    records_init(&cluster.records);
    for (size_t i = 1; i < NODES; i++) cluster.rigs[i] = rig_new_beside(cluster.rigs[0], i);
    next_generation(&cluster);
    for (size_t round = 0;
         round < 30 || cluster.bases < 3 || (has_failures && cluster.failures < 3); round++) {
        StoreRig *failing = cluster.rigs[draw(model, NODES)];
        if (has_failures) failing->failing_call = failing->calls + 1 + draw(model, 30);
        work(&cluster, draw(model, 12));
        size_t node = draw(model, NODES);
        if (!is_placed(&cluster, node) && draw(model, 3)) {
            join(&cluster, node);
        } else {
            disturb(&cluster);
        }
        next_generation(&cluster);
    }
    for (size_t i = 0; i < NODES; i++) rig_crash(cluster.rigs[i]);
    next_generation(&cluster);
    for (size_t i = NODES; i--;) rig_free(cluster.rigs[i]);
    map_fini(&cluster.named);
    records_fini(&cluster.records);
    model_fini(model);
}

Test(store_shards, moved_vnodes_agree_with_the_model) {
    for (uint64_t seed = 1; seed <= 4; seed++) run(seed, seed % 2 ? 8 << 10 : 64 << 10, false);
}

Test(store_shards, calls_of_the_object_store_may_fail_meanwhile) {
    for (uint64_t seed = 11; seed <= 14; seed++) run(seed, seed % 2 ? 8 << 10 : 64 << 10, true);
}
