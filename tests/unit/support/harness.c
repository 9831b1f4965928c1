#include "tests/unit/support/harness.h"

#include "common/files.h"
#include "common/map.h"
#include "common/store/folder_store.h"
#include "common/types/time_zone.h"
#include "compute/storage/table_cursor.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct HarnessInternals {
    HarnessConfig config;
    Arena arena;
    char folder[32];
    ObjectStore *objects;
    sem_t stored;
    uint64_t generation;
    VEC(Pb__DeltaRange *) deltas;
} Internals;

static void on_stored(void *owner, UNUSED uint64_t generation, const Pb__EpochStored *stored) {
    Internals *internals = owner;
    if (stored->delta)
        arena_push(&internals->arena, &internals->deltas,
                   pb_copy(&internals->arena, stored->delta));
    sem_post(&internals->stored);
}

static void on_applied(UNUSED void *owner) {
}

static void on_base(UNUSED void *owner, UNUSED uint64_t generation,
                    UNUSED const Pb__BaseStored *stored) {
}

static void on_store_failed(UNUSED void *owner, UNUSED uint64_t generation, Error *error) {
    REQUIRE(error);
}

static void on_failure(void *owner, Error *error) {
    ((Harness *)owner)->failures++;
    error_free(error);
}

static void recover_store(Harness *harness) {
    Internals *internals = harness->internals;
    Arena *arena = &internals->arena;
    Pb__Recover *recover = PB_NEW(arena, recover);
    recover->placement = PB_NEW(arena, placement);
    recover->placement->generation = ++internals->generation;
    recover->relations = &harness->flow.job;
    recover->n_relations = 1;

    Pb__Shard *shard = PB_NEW(arena, shard);
    shard->vnodes = (ProtobufCBinaryData){VNODE_COUNT, arena_alloc(arena, VNODE_COUNT)};
    for (size_t i = 0; i < VNODE_COUNT; i++) shard->vnodes.data[i] = i;
    shard->deltas = internals->deltas.items;
    shard->n_deltas = internals->deltas.count;
    recover->version = PB_NEW(arena, version);
    recover->version->epoch = harness->flow.epoch;
    recover->version->shards = &shard;
    recover->version->n_shards = 1;
    REQUIRE(store_recover(harness->flow.store, recover, &harness->flow.vnodes));
}

static void open_store(Harness *harness) {
    Internals *internals = harness->internals;
    strcpy(internals->folder, "/tmp/tidemark-test-XXXXXX"); // NOLINT(clang-analyzer-security.*)
    cr_assert_not_null(mkdtemp(internals->folder));
    REQUIRE(folder_store_open(arena_printf(&internals->arena, "%s/objects", internals->folder),
                              &internals->objects));
    sem_init(&internals->stored, 0, 0);
    harness->flow.store = store_new(&(StoreConfig){
        .folder = arena_printf(&internals->arena, "%s/cache", internals->folder),
        .objects = internals->objects,
        .node = 2,
        .memory_bytes = 128 << 20,
        .events = {internals, on_stored, on_applied, on_base, on_store_failed},
    });
}

static void open_operator(Harness *harness) {
    Internals *internals = harness->internals;
    if (harness->flow.is_job) recover_store(harness);
    Operator base = {
        .plan = internals->config.plan,
        .fragment = PB_NEW(&internals->arena, fragment),
        .flow = &harness->flow,
        .arena = &internals->arena,
        .inputs = internals->config.inputs,
        .state_id = table_id(harness->flow.job, PART_FIRST_STATE),
    };
    REQUIRE(operator_new(&base, &harness->op));
    if (harness->flow.is_job) harness_barrier(harness);
}

Harness *harness_new(HarnessConfig config) {
    Harness *harness = NEW(Harness);
    Internals *internals = harness->internals = NEW(Internals);
    internals->config = config;
    config.plan->n_types = config.output.width;
    config.plan->types = ARENA_ARRAY(&internals->arena, Pb__TypeId, config.output.width);
    for (size_t i = 0; i < config.output.width; i++)
        config.plan->types[i] = config.output.types[i]->id;
    if (!config.plan->n_inputs) {
        config.plan->inputs = (uint32_t *)columns_all(2).items;
        config.plan->n_inputs = !!config.inputs[0].types + !!config.inputs[1].types;
    }

    harness->flow = (FlowContext){.is_job = config.is_job, .eval = {.zone = time_zone_utc()}};
    memset(&harness->flow.vnodes, 0xff, sizeof harness->flow.vnodes);
    if (config.is_job) {
        harness->flow.is_new = true;
        harness->flow.job = RELATION_FIRST_USER;
        harness->flow.stage = JOB_RUNNING;
        harness->flow.eval.on_failure = on_failure;
        harness->flow.eval.owner = harness;
        open_store(harness);
    }
    open_operator(harness);
    return harness;
}

void harness_free(Harness *harness) {
    Internals *internals = harness->internals;
    operator_free(harness->op);
    chunks_fini(&harness->chunks);
    vec_fini(&harness->watermarks);
    report_fini(&harness->report);
    if (harness->flow.store) {
        store_free(harness->flow.store);
        internals->objects->kind->close(internals->objects);
        REQUIRE(folder_remove(internals->folder));
    }
    arena_fini(&internals->arena);
    mem_free(internals);
    mem_free(harness);
}

static void take_output(Harness *harness, bool only_emitted) {
    Operator *op = harness->op;
    while (!harness->has_ended && (!only_emitted || queue_length(&op->emitted))) {
        Output output;
        REQUIRE(operator_next_output(op, &output));
        if (output.kind == OUTPUT_DRAINED) return;
        if (output.kind == OUTPUT_CHUNK) vec_push(&harness->chunks, output.chunk);
        if (output.kind == OUTPUT_WATERMARK) vec_push(&harness->watermarks, output.mark);
        harness->has_ended = output.kind == OUTPUT_END;
    }
}

void harness_poll(Harness *harness) {
    take_output(harness, false);
}

void harness_push_chunk(Harness *harness, int port, Chunk *chunk) {
    REQUIRE(harness->op->kind->on_chunk(harness->op, port, chunk));
    harness_poll(harness);
}

void harness_push(Harness *harness, int port, const char *rows) {
    AUTO(chunk_unref) Chunk *chunk = chunk_from_text(harness->op->inputs[port], rows);
    harness_push_chunk(harness, port, chunk);
}

void harness_watermark(Harness *harness, int port, uint32_t column, int64_t value) {
    Operator *op = harness->op;
    if (op->kind->on_watermark)
        REQUIRE(op->kind->on_watermark(op, port, (Watermark){column, value}));
    harness_poll(harness);
}

void harness_end(Harness *harness, int port) {
    if (harness->op->kind->on_end) REQUIRE(harness->op->kind->on_end(harness->op, port));
    harness_poll(harness);
}

static void commit(Harness *harness, DeltaParts *parts) {
    Store *store = harness->flow.store;
    Pb__EpochCommitted committed = PB__EPOCH_COMMITTED__INIT;
    committed.epoch = harness->flow.epoch;
    store_submit(store, committed.epoch, false, parts->items, parts->count);
    sem_wait(&harness->internals->stored);
    store_commit(store, &committed);
    while (store_applied_epoch(store) < committed.epoch) usleep(50);
}

void harness_barrier_with(Harness *harness, const Pb__Barrier *message) {
    Operator *op = harness->op;
    cr_assert_gt(message->epoch, harness->flow.epoch);
    harness->flow.epoch = harness->flow.eval.now = message->epoch;
    report_fini(&harness->report);
    AUTO(vec_fini) DeltaParts parts = {0};
    vec_push(&parts, delta_writer_new());
    Barrier barrier = {message->epoch, message, parts.items[0], &parts, &harness->report};
    if (op->kind->on_barrier) REQUIRE(op->kind->on_barrier(op, &barrier));
    take_output(harness, op->kind->is_source);
    if (op->kind->checkpoint) REQUIRE(op->kind->checkpoint(op, &barrier));
    commit(harness, &parts);
}

void harness_barrier_at(Harness *harness, Epoch epoch) {
    Pb__Barrier message = PB__BARRIER__INIT;
    message.epoch = epoch;
    harness_barrier_with(harness, &message);
}

void harness_barrier(Harness *harness) {
    harness_barrier_at(harness, harness->flow.epoch + 1);
}

void harness_restart(Harness *harness) {
    operator_free(harness->op);
    harness->flow.is_new = false;
    open_operator(harness);
}

void expect_output_in_order(Harness *harness, const char *rows) {
    AUTO(buf_fini) Buf text = {0};
    VEC_EACH (chunk, &harness->chunks) chunk_to_text(*chunk, &text);
    chunks_fini(&harness->chunks);
    cr_expect_str_eq(buf_cstring(&text), rows);
}

static int compare_texts(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static void expect_net(ChunkVec *chunks, const char *rows) {
    AUTO(map_fini) Map weights = MAP_OF(Weight);
    VEC_EACH (chunk, chunks) {
        for (size_t row = 0; row < (*chunk)->rows; row++) {
            AUTO(chunk_unref) Chunk *one = chunk_slice(*chunk, row, 1);
            AUTO(buf_fini) Buf line = {0};
            chunk_to_text(one, &line);
            *(Weight *)map_put(&weights, str_of(strchrnul(buf_cstring(&line), ' '))) +=
                chunk_weight(one, 0);
        }
    }
    chunks_fini(chunks);

    AUTO(vec_fini) VEC(Str) lines = {0};
    MAP_EACH (Weight, weight, &weights)
        if (*weight) vec_push(&lines, map_key(&weights, weight));
    if (lines.count) qsort(lines.items, lines.count, sizeof(Str), compare_texts);
    AUTO(buf_fini) Buf text = {0};
    VEC_EACH (line, &lines) {
        buf_printf(&text, "%s%+" PRId64 "%.*s", text.length ? "; " : "",
                   *(Weight *)map_get(&weights, *line), STR_ARG(*line));
    }
    cr_expect_str_eq(buf_cstring(&text), rows);
}

void expect_output(Harness *harness, const char *rows) {
    expect_net(&harness->chunks, rows);
}

void expect_watermarks(Harness *harness, const char *marks) {
    AUTO(buf_fini) Buf text = {0};
    VEC_EACH (mark, &harness->watermarks)
        buf_printf(&text, "%s%u=%" PRId64, text.length ? " " : "", mark->column, mark->value);
    harness->watermarks.count = 0;
    cr_expect_str_eq(buf_cstring(&text), marks);
}

void expect_table(Harness *harness, const Pb__TableSpec *table, const char *rows) {
    Pb__TableSpec spec = *table;
    if (!spec.relation) spec.relation = harness->flow.job;
    AUTO(store_snapshot_unref) Snapshot *snapshot = NULL;
    REQUIRE(store_snapshot(harness->flow.store, harness->flow.epoch, &snapshot));
    TableRead read = {&spec, columns_all(spec.n_types), harness->flow.vnodes};
    AUTO(table_cursor_free) TableCursor *cursor = NULL;
    REQUIRE(table_cursor_open(snapshot, &read, &cursor));
    ChunkVec chunks = {0};
    for (;;) {
        Chunk *chunk = NULL;
        REQUIRE(table_cursor_next(cursor, &chunk));
        if (!chunk) break;
        vec_push(&chunks, chunk);
    }
    expect_net(&chunks, rows);
}
