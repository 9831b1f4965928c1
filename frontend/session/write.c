/* INSERT, UPDATE and DELETE. */
#include "common/clock.h"
#include "frontend/session/execution.h"

/* One statement's rows on their way into a staged write. */
typedef struct Staging {
    StagedWrite *write;
    const BoundWrite *bound;
    RowChange change;
    Epoch read_epoch;
    uint64_t rows;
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

static Error *stage_rows(Session *session, Staging *staging, Chunk *given) {
    TRY(task_share(session->task));
    const Pb__Relation *table = staging->bound->table;
    AUTO(chunk_unref) Chunk *rows = chunk_ref(given);
    const Projection *generated = &staging->bound->generated;
    if (generated->row.count) TRY(project_chunk(&generated->eval, generated->row, &rows));
    if (staging->change != ROWS_DELETED) TRY(check_not_null(table, rows));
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

/* Stages all the statement's rows and sets its tag. Only a query needs the snapshot. */
static Error *stage(Execution *execution, Snapshot *snapshot, const BoundWrite *bound,
                    StagedWrite *write) {
    static const struct {
        RowChange change;
        const char *tag;
    } kinds[] = {[STATEMENT_INSERT] = {ROWS_INSERTED, "INSERT 0"},
                 [STATEMENT_UPDATE] = {ROWS_UPDATED, "UPDATE"},
                 [STATEMENT_DELETE] = {ROWS_DELETED, "DELETE"}};
    Session *session = execution->session;
    StatementKind kind = execution->statement->kind;
    Staging staging = {.write = write, .bound = bound, .change = kinds[kind].change};
    if (bound->rel) {
        TRY(stage_query(session, &staging, snapshot, bound));
    } else {
        VEC_EACH (rows, &bound->chunks) TRY(stage_rows(session, &staging, *rows));
        TRY(staged_write_settle(write));
    }
    result_set_tag(execution->result, "%s %lu", kinds[kind].tag, staging.rows);
    return NULL;
}

static Error *stage_at_snapshot(Execution *execution, StagedWrite *write) {
    Session *session = execution->session;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(bound_write_fini) BoundWrite bound = {0};
    TRY(bind_write(&context, execution->statement, &bound));
    if (!write->directory)
        staged_write_begin(write, session->cluster, session->task, snapshot->directory);
    return stage(execution, snapshot, &bound, write);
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
        TRY(stage_at_snapshot(execution, &write));
    }
    return session_commit(session, &write);
}
