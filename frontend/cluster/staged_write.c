#include "frontend/cluster/staged_write.h"

#include "common/expr/eval.h"
#include "common/table_spec.h"
#include "common/types/time_zone.h"

void staged_write_begin(StagedWrite *write, Cluster *cluster, Task *task, Directory *directory) {
    *write = (StagedWrite){.cluster = cluster, .directory = directory_ref(directory)};
    channel_open(&write->channel, &cluster->board, task);
}

void staged_write_fini(StagedWrite *write) {
    if (!write->directory) return;
    const Placement *placement = &write->directory->placement;
    Pb__AbortWrite request = PB__ABORT_WRITE__INIT;
    request.write = &write->channel.id;
    for (size_t worker = 0; worker < placement->worker_count; worker++)
        if (write->holds_rows[worker])
            channel_send(&write->channel, placement->workers[worker], placement->generation,
                         ENVELOPE(abort_write, ABORT_WRITE, &request));
    channel_close(&write->channel);
    vec_fini(&write->tables);
    vec_fini(&write->plainly_written);
    vec_fini(&write->watermarks);
    keys_fini(&write->scratch);
    directory_unref(write->directory);
    *write = (StagedWrite){0};
}

static void note_table(IndexVec *tables, RelationId table) {
    VEC_EACH (known, tables)
        if (*known == table) return;
    vec_push(tables, table);
}

static void note_watermark(StagedWrite *write, TableId table, int64_t value) {
    VEC_EACH (known, &write->watermarks) {
        if (known->id != table) continue;
        known->value = MAX(known->value, value);
        return;
    }
    Pb__SharedWatermark watermark = PB__SHARED_WATERMARK__INIT;
    watermark.id = table;
    watermark.value = value;
    vec_push(&write->watermarks, watermark);
}

static Error *raise_watermark(StagedWrite *write, const Pb__Relation *table, const Chunk *rows) {
    AUTO(arena_fini) Arena arena = {0};
    Expr *expr;
    TRY(expr_from_proto(&arena, table->watermark, &expr));
    // The table's one watermark must not depend on the zone of whoever writes.
    EvalContext context = {0};
    TRY(time_zone_find(str_of(table->time_zone), &context.zone));
    AUTO(column_unref) Column *values = NULL;
    TRY(expr_eval(expr, &context, rows, &values));
    int64_t greatest = WATERMARK_NONE;
    for (size_t row = 0; row < rows->rows; row++) {
        if (column_is_null(values, row)) continue;
        int64_t value = integer_load(values->type, column_at(values, row));
        greatest = MAX(greatest, value);
    }
    if (greatest != WATERMARK_NONE) note_watermark(write, table_id(table->id, PART_ROWS), greatest);
    return NULL;
}

static Error *await_answers(StagedWrite *write, size_t unanswered_max) {
    for (; write->unanswered > unanswered_max; write->unanswered--) {
        AUTO(message_free) Message *reply = NULL;
        TRY(channel_receive(&write->channel, &reply));
    }
    return NULL;
}

static void stage(StagedWrite *write, size_t worker, Pb__StageRequest *request, Chunk *rows) {
    const Placement *placement = &write->directory->placement;
    channel_request(&write->channel, placement->workers[worker], placement->generation,
                    ENVELOPE(stage, STAGE, request), rows);
    write->holds_rows[worker] = true;
    write->unanswered++;
}

static void stage_at_owners(StagedWrite *write, const Pb__TableSpec *table,
                            Pb__StageRequest *request, Chunk *rows) {
    const Placement *placement = &write->directory->placement;
    Vnode vnodes[CHUNK_ROWS_MAX];
    Chunk *parts[VNODE_COUNT];
    table_vnodes(table, rows, &write->scratch, vnodes);
    placement_split(placement, rows, vnodes, parts);
    for (size_t worker = 0; worker < placement->worker_count; worker++) {
        if (!parts[worker]) continue;
        stage(write, worker, request, parts[worker]);
        chunk_unref(parts[worker]);
    }
}

static Chunk *as_deletions(const Chunk *rows) {
    Chunk *deletions = chunk_project(rows, columns_all(rows->width));
    deletions->weights = column_repeat(&type_bigint, &(Weight){-1}, rows->rows);
    return deletions;
}

Error *staged_write_add(StagedWrite *write, const Pb__Relation *table, RowChange change,
                        Epoch read_epoch, Chunk *rows) {
    CHECK(!rows->weights);
    if (!rows->rows) return NULL;
    TRY(await_answers(write, STAGED_CHUNKS_IN_FLIGHT_MAX - 1));
    if (table->watermark && change != ROWS_DELETED) TRY(raise_watermark(write, table, rows));
    note_table(&write->tables, table->id);
    if (change != ROWS_ADDED && change != ROWS_REPLACED)
        note_table(&write->plainly_written, table->id);

    Pb__StageRequest request = PB__STAGE_REQUEST__INIT;
    request.write = &write->channel.id;
    request.table = table->id;
    request.read_epoch = change == ROWS_INSERTED ? 0 : read_epoch;
    request.expects_no_row = change == ROWS_ADDED;
    const Pb__TableSpec *spec = table->table;
    bool has_declared_key = spec->layout == PB__TABLE_SPEC__LAYOUT__KEYED && !spec->has_row_id;
    if (change == ROWS_INSERTED && !has_declared_key) {
        const Placement *placement = &write->directory->placement;
        request.vnode = cluster_append_vnode(write->cluster, placement, table->id, rows->rows);
        stage(write, placement->owners[request.vnode], &request, rows);
        return NULL;
    }
    AUTO(chunk_unref)
    Chunk *changes = change == ROWS_DELETED ? as_deletions(rows) : chunk_ref(rows);
    stage_at_owners(write, spec, &request, changes);
    return NULL;
}

Error *staged_write_settle(StagedWrite *write) {
    return await_answers(write, 0);
}

Error *staged_write_commit(StagedWrite *write, Pb__Casualties *out) {
    CHECK(!write->unanswered);
    pb__casualties__init(out);
    if (!write->tables.count) return NULL;
    // A link that was lost since the last statement has left its error, and the rows are gone.
    AUTO(message_free) Message *reply = NULL;
    if (queue_length(&write->channel.inbox)) return channel_receive(&write->channel, &reply);
    AUTO(vec_fini) VEC(Pb__SharedWatermark *) watermarks = {0};
    VEC_EACH (watermark, &write->watermarks) vec_push(&watermarks, watermark);
    Pb__CommitRequest request = PB__COMMIT_REQUEST__INIT;
    request.write = &write->channel.id;
    request.tables = write->tables.items;
    request.n_tables = write->tables.count;
    request.watermarks = watermarks.items;
    request.n_watermarks = watermarks.count;
    if (write->is_unconfirmed)
        request.catalog_version = catalog_contents(write->directory->catalog)->version;
    channel_request(&write->channel, ADDRESS_META, write->directory->placement.generation,
                    ENVELOPE(commit, COMMIT, &request), NULL);

    Error *error = channel_receive_outcome(&write->channel, &reply);
    // Unless meta has said no, an abort could reach some workers before the barrier and tear the
    // write in two.
    if (!error || write->cluster->scheduler.is_stopping ||
        error_is(error, SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN))
        memset(write->holds_rows, 0, sizeof write->holds_rows);
    TRY(error);
    *out = *reply->envelope->casualties;
    return NULL;
}
