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

static Error *stage_rows(Session *session, Staging *staging, Chunk *given) {
    TRY(task_share(session->task));
    const Pb__Relation *table = staging->bound->table;
    AUTO(chunk_unref) Chunk *rows = chunk_ref(given);
    const Projection *generated = &staging->bound->generated;
    if (generated->row.count) TRY(project_chunk(&generated->eval, generated->row, &rows));
    if (staging->change != ROWS_DELETED) TRY(check_not_null(table, rows));
    TRY(return_rows(staging, rows));
    staging->rows += rows->rows;
    return staged_write_add(staging->write, table, staging->change, staging->read_epoch, rows);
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

/* Stages all the statement's rows and sets its result. Only a query needs the snapshot. */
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
    if (bound->rel) {
        TRY(stage_query(session, &staging, snapshot, bound));
    } else {
        VEC_EACH (rows, &bound->chunks) TRY(stage_rows(session, &staging, *rows));
        TRY(staged_write_settle(write));
    }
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
    AUTO(arena_fini) Arena arena = {0};
    Snapshot guess = {.directory = cached, .now = clock_wall_us()};
    BindContext context = execution_bind_context(execution, &arena, &guess);
    AUTO(bound_write_fini) BoundWrite bound = {0};
    AUTO(error_free) Error *error = bind_write(&context, execution->statement, &bound);
    if (error || bound.rel || bound.reads.uses_now) return false;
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
