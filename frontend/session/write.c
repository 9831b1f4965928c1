/* INSERT, UPDATE, DELETE and TRUNCATE. */
#include "common/clock.h"
#include "frontend/session/execution.h"

/* One statement's rows on their way into a staged write. */
typedef struct Staging {
    StagedWrite *write;
    const BoundWrite *bound;
    RowChange change;
    Epoch read_epoch;
    uint64_t rows;
    Result *result;
    size_t returned_bytes;
    Upsert *upsert; // if it is set, the rows wait there until all have come
    size_t upsert_bytes;
} Staging;

Error *check_not_null(const Pb__Relation *table, const Chunk *rows) {
    for (size_t i = 0; i < table->n_columns; i++) {
        const Pb__ColumnDef *column = table->columns[i];
        const bool *nulls = rows->columns[i]->nulls;
        if (column->not_null && !column->hidden && nulls && memchr(nulls, true, rows->rows))
            return error_new(SQLSTATE_NOT_NULL_VIOLATION,
                             "null value in column \"%s\" of relation \"%s\" violates not-null "
                             "constraint",
                             column->name, table->name);
    }
    return NULL;
}

ResultShape returning_shape(Arena *arena, const Returning *returning) {
    if (!returning->values.row.count) return (ResultShape){0};
    return result_shape_copy(arena, (ResultShape){true, returning->schema, returning->names});
}

static size_t value_bytes(const Chunk *chunk) {
    size_t bytes = 0;
    for (size_t i = 0; i < chunk->width; i++) {
        const Column *column = chunk->columns[i];
        bytes += chunk->rows * column->type->width;
        if (column->type->representation != REPRESENT_BYTES) continue;
        for (size_t row = 0; row < chunk->rows; row++)
            if (!column_is_null(column, row)) bytes += COLUMN_VALUES(Str, column)[row].length;
    }
    return bytes;
}

static Error *return_rows(Staging *staging, Chunk *rows) {
    const Projection *values = &staging->bound->returning.values;
    if (!values->row.count || !rows->rows) return NULL;
    AUTO(chunk_unref) Chunk *returned = chunk_ref(rows);
    TRY(project_chunk(&values->eval, values->row, &returned));
    staging->returned_bytes += value_bytes(returned);
    if (staging->returned_bytes > RETURNING_BYTES_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "the rows of RETURNING are over the limit of %d MB",
                         RETURNING_BYTES_MAX >> 20);
    vec_push(&staging->result->ready, TAKE(returned));
    return NULL;
}

/* Replaces the chunk by one that has its generated columns, and checks that. */
static Error *complete_rows(const Staging *staging, Chunk **rows) {
    const Projection *generated = &staging->bound->generated;
    if (generated->row.count) TRY(project_chunk(&generated->eval, generated->row, rows));
    return staging->change == ROWS_DELETED ? NULL : check_not_null(staging->bound->table, *rows);
}

static Error *hold_for_upsert(size_t *bytes, const Chunk *rows) {
    enum { SLOT_BYTES = 64 };
    *bytes += value_bytes(rows) + rows->rows * SLOT_BYTES + rows->width * sizeof(Column);
    if (*bytes <= UPSERT_BYTES_MAX) return NULL;
    return error_hint(error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                                "the rows of ON CONFLICT are over the limit of %d MB",
                                UPSERT_BYTES_MAX >> 20),
                      "Insert them in several statements, and commit between them.");
}

static Error *stage_rows(Session *session, Staging *staging, Chunk *given) {
    TRY(task_share(session->task));
    AUTO(chunk_unref) Chunk *rows = chunk_ref(given);
    TRY(complete_rows(staging, &rows));
    if (staging->upsert) {
        if (rows->rows) upsert_propose(staging->upsert, rows);
        return hold_for_upsert(&staging->upsert_bytes, rows);
    }
    TRY(return_rows(staging, rows));
    staging->rows += rows->rows;
    return staged_write_add(staging->write, staging->bound->table, staging->change,
                            staging->read_epoch, rows);
}

static Error *find_existing(Execution *execution, Staging *staging, Snapshot *snapshot) {
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_key_lookup(&context, staging->bound->table, staging->upsert->keys, &query));
    // The block may read a table that it has written if it remembers all those rows.
    bool is_remembered = true;
    VEC_EACH (table, &staging->write->plainly_written)
        is_remembered &= *table != staging->bound->table->id;
    const Reads *reads = is_remembered ? &(Reads){0} : &query.reads;
    AUTO(result_fini) Result found = {0};
    TRY(start_query(execution->session, snapshot, query.plan, query.rel, reads, &found));
    staging->read_epoch = snapshot->epoch;
    for (;;) {
        AUTO(chunk_unref) Chunk *rows = NULL;
        TRY(result_next(&found, &rows));
        if (!rows) return NULL;
        TRY(hold_for_upsert(&staging->upsert_bytes, rows));
        upsert_note_existing(staging->upsert, rows);
    }
}

static Error *stage_part(Staging *staging, RowChange change, Chunk *rows, const RowIndex *part,
                         size_t count) {
    if (!count) return NULL;
    AUTO(chunk_unref) Chunk *selected = chunk_select(rows, part, count);
    staging->rows += count;
    return staged_write_add(staging->write, staging->bound->table, change, staging->read_epoch,
                            selected);
}

static Error *stage_upsert(Execution *execution, Staging *staging, Snapshot *snapshot) {
    CHECK(snapshot);
    if (!staging->upsert->proposed.count) return NULL;
    TRY(find_existing(execution, staging, snapshot));
    Block *block = &execution->session->block;
    upsert_recall(staging->upsert, &block->upserted);
    VEC_EACH (proposed, &staging->upsert->proposed) {
        TRY(task_share(execution->session->task));
        Resolution outcome;
        TRY(upsert_resolve(staging->upsert, *proposed, &outcome));
        AUTO(chunk_unref) Chunk *rows = outcome.rows;
        if (!rows->rows) continue;
        TRY(complete_rows(staging, &rows));
        TRY(return_rows(staging, rows));
        if (block->state != BLOCK_NONE) {
            TRY(hold_for_upsert(&block->upserted.bytes, rows));
            upsert_remember(staging->upsert, rows, &block->upserted);
        }
        TRY(stage_part(staging, ROWS_ADDED, rows, outcome.added, outcome.added_count));
        TRY(stage_part(staging, ROWS_REPLACED, rows, outcome.updated, outcome.updated_count));
    }
    return staged_write_settle(staging->write);
}

static Error *stage_query(Session *session, Staging *staging, Snapshot *snapshot,
                          const BoundWrite *bound) {
    AUTO(result_fini) Result source = {0};
    TRY(start_query(session, snapshot, bound->plan, bound->rel, &bound->reads, &source));
    staging->read_epoch = started_query_epoch(session, &source);
    for (;;) {
        AUTO(chunk_unref) Chunk *rows = NULL;
        // Not result_next, which unpins the epoch before the workers have judged the last rows.
        TRY(remote_query_next(&source.query, &rows));
        if (!rows) return staged_write_settle(staging->write);
        TRY(stage_rows(session, staging, rows));
    }
}

/* Stages all the statement's rows and sets its result. Only reading needs the snapshot. */
static Error *stage(Execution *execution, Snapshot *snapshot, const BoundWrite *bound,
                    StagedWrite *write) {
    static const struct {
        RowChange change;
        const char *tag;
    } kinds[] = {[STATEMENT_INSERT] = {ROWS_INSERTED, "INSERT 0"},
                 [STATEMENT_UPDATE] = {ROWS_UPDATED, "UPDATE"},
                 [STATEMENT_DELETE] = {ROWS_DELETED, "DELETE"}};
    Session *session = execution->session;
    Result *result = execution->result;
    result->shape = returning_shape(&result->arena, &bound->returning);
    StatementKind kind = execution->statement->kind;
    Staging staging = {
        .write = write, .bound = bound, .change = kinds[kind].change, .result = result};
    AUTO(upsert_fini) Upsert upsert = upsert_new(bound);
    if (bound->conflict) staging.upsert = &upsert;
    if (bound->rel) {
        TRY(stage_query(session, &staging, snapshot, bound));
    } else {
        VEC_EACH (rows, &bound->chunks) TRY(stage_rows(session, &staging, *rows));
        TRY(staged_write_settle(write));
    }
    if (staging.upsert) TRY(stage_upsert(execution, &staging, snapshot));
    result_set_tag(result, "%s %lu", kinds[kind].tag, staging.rows);
    return NULL;
}

static Error *bind_and_stage(Execution *execution, Snapshot *snapshot, StagedWrite *write) {
    Session *session = execution->session;
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(bound_write_fini) BoundWrite bound = {0};
    TRY(bind_write(&context, execution->statement, &bound));
    if (!write->directory)
        staged_write_begin(write, session->cluster, session->task, snapshot->directory);
    return stage(execution, snapshot, &bound, write);
}

static Error *stage_at_snapshot(Execution *execution, StagedWrite *write) {
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(execution->session, &snapshot));
    return bind_and_stage(execution, snapshot, write);
}

/* INSERT ... VALUES reads nothing, so it can save the trip to meta and trust the cached directory:
 * if that is out of date, a worker or the commit says so. Gives false if the statement needs a
 * snapshot, or has failed in any way, since the cache may be to blame. */
static bool stage_without_snapshot(Execution *execution, StagedWrite *write) {
    Session *session = execution->session;
    Directory *cached = session->cluster->snapshots.directory;
    if (!cached || execution->refusals || execution->statement->kind != STATEMENT_INSERT)
        return false;
    staged_write_begin(write, session->cluster, session->task, cached);
    write->is_unconfirmed = true;
    AUTO(arena_fini) Arena arena = {0};
    Snapshot guess = {.directory = cached, .now = clock_wall_us()};
    BindContext context = execution_bind_context(execution, &arena, &guess);
    AUTO(bound_write_fini) BoundWrite bound = {0};
    AUTO(error_free) Error *error = bind_write(&context, execution->statement, &bound);
    if (error || bound.rel || bound.conflict || bound.reads.uses_now) return false;
    error = stage(execution, NULL, &bound, write);
    return !error;
}

Error *execute_write(Execution *execution) {
    Session *session = execution->session;
    if (session->block.state != BLOCK_NONE)
        return stage_at_snapshot(execution, &session->block.write);

    AUTO(table_turn_end) TableTurn turn = {0};
    TRY(table_turn_take(&turn, &session->cluster->turns, session->task,
                        execution->statement->write->table.name, execution->refusals > 0));
    AUTO(staged_write_fini) StagedWrite write = {0};
    if (!stage_without_snapshot(execution, &write)) {
        staged_write_fini(&write);
        result_fini(execution->result);
        TRY(stage_at_snapshot(execution, &write));
    }
    return session_commit(session, &write);
}

static Error *stage_truncation(Execution *execution, StagedWrite *write) {
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(execution->session, &snapshot));
    AUTO(map_fini) Map emptied = MAP_OF(bool);
    VEC_EACH (delete, &execution->statement->deletes) {
        const Pb__Relation *table;
        TRY(bind_relation_name(snapshot->directory->catalog, &(*delete)->write->table, &table));
        if (map_get(&emptied, KEY_OF(table->id))) continue;
        *(bool *)map_put(&emptied, KEY_OF(table->id)) = true;
        AUTO(result_fini) Result result = {0};
        TRY(bind_and_stage(&(Execution){execution->session, *delete, .result = &result}, snapshot,
                           write));
    }
    return NULL;
}

/* Views must hear of each row that goes, so this is a DELETE from each table, all in one write. */
Error *execute_truncate(Execution *execution) {
    Session *session = execution->session;
    if (session->block.state != BLOCK_NONE)
        return stage_truncation(execution, &session->block.write);

    // Holding turns at several tables could deadlock, so attempts take one after the other.
    AUTO(table_turn_end) TableTurn turn = {0};
    StatementVec deletes = execution->statement->deletes;
    const AstWrite *contested = deletes.items[execution->refusals % deletes.count]->write;
    TRY(table_turn_take(&turn, &session->cluster->turns, session->task, contested->table.name,
                        execution->refusals > 0));
    AUTO(staged_write_fini) StagedWrite write = {0};
    TRY(stage_truncation(execution, &write));
    return session_commit(session, &write);
}
