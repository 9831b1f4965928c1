/* COPY. The protocol carries its data, and spells that of COPY TO. */
#include "frontend/session/copy_reader.h"
#include "frontend/session/execution.h"

Error *execute_copy_to(Execution *execution) {
    Result *result = execution->result;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(execution->session, &snapshot));
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_copy_to(&context, execution->statement->copy, &query));
    ResultShape shape =
        result_shape_copy(&result->arena, (ResultShape){true, query.schema, query.names});
    if (!shape.schema.width)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "COPY without columns is not supported");
    CopyOut *copy = result->copy = ARENA_NEW(&result->arena, CopyOut, .width = shape.schema.width);
    TRY(bind_copy_format(&result->arena, execution->statement, shape.names, copy->width,
                         &copy->format));
    result->counts_rows = true;
    TRY(start_query(execution->session, snapshot, query.plan, query.rel, &query.reads, result));
    return result_await_first(result);
}

typedef struct Load {
    Session *session;
    const BoundCopyFrom *copy;
    CopyReader *reader;
    StagedWrite *write;
    uint64_t rows;
} Load;

/* The column whose expression fails on the row, or NULL. */
static const char *failing_column(const Load *load, const Projection *step, Chunk *input) {
    for (size_t i = 0; i < step->row.count; i++) {
        AUTO(chunk_unref) Chunk *value = chunk_ref(input);
        AUTO(error_free)
        Error *error = project_chunk(&step->eval, (ExprVec){&step->row.items[i], 1}, &value);
        if (error) return load->copy->table->columns[i]->name;
    }
    return NULL;
}

/* Makes rows of the table from those that were read. `culprit` may be NULL. */
static Error *complete_rows(const Load *load, Chunk **rows, const char **culprit) {
    const Projection *steps[] = {&load->copy->plain, &load->copy->generated};
    for (size_t i = 0; i < COUNT_OF(steps) && steps[i]->row.count; i++) {
        Error *error = project_chunk(&steps[i]->eval, steps[i]->row, rows);
        if (error && culprit) *culprit = failing_column(load, steps[i], *rows);
        TRY(error);
    }
    return check_not_null(load->copy->table, *rows);
}

/* An error does not tell which row of a chunk caused it, so each is tried by itself. */
static Error *find_bad_row(const Load *load, const Chunk *read) {
    for (size_t i = 0; i < read->rows; i++) {
        AUTO(chunk_unref) Chunk *row = chunk_slice(read, i, 1);
        const char *culprit = NULL;
        Error *error = complete_rows(load, &row, &culprit);
        if (error) return copy_error_at(load->reader, load->reader->lines[i], culprit, error);
    }
    return NULL;
}

static Error *stage_what_has_come(Load *load) {
    for (;;) {
        TRY(task_share(load->session->task));
        AUTO(chunk_unref) Chunk *read = NULL;
        TRY(copy_reader_next(load->reader, &read));
        if (!read) return NULL;
        AUTO(chunk_unref) Chunk *rows = chunk_ref(read);
        AUTO(error_free) Error *error = complete_rows(load, &rows, NULL);
        if (error) TRY(find_bad_row(load, read));
        TRY(TAKE(error));
        load->rows += rows->rows;
        TRY(staged_write_add(load->write, load->copy->table, ROWS_INSERTED, 0, rows));
    }
}

static Error *stage_all(Load *load) {
    const SessionClient *client = &load->session->client;
    TRY(client->begin_copy(client->owner, &load->copy->format, load->copy->schema.width));
    for (bool is_done = false; !is_done;) {
        Str data = {0};
        TRY(client->read_copy(client->owner, &data, &is_done));
        copy_reader_feed(load->reader, data);
        if (is_done) copy_reader_feed_end(load->reader);
        TRY(stage_what_has_come(load));
    }
    return staged_write_settle(load->write);
}

/* Takes no turn at the table: a slow client would hold up every other writer. */
Error *execute_copy_from(Execution *execution) {
    Session *session = execution->session;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(session, &snapshot));
    AUTO(directory_unref) Directory *directory = directory_ref(snapshot->directory);
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    snapshot_unref(TAKE(snapshot));
    BoundCopyFrom copy;
    TRY(bind_copy_from(&context, execution->statement, &copy));

    bool is_in_block = session->block.state != BLOCK_NONE;
    AUTO(staged_write_fini) StagedWrite own_write = {0};
    StagedWrite *write = is_in_block ? &session->block.write : &own_write;
    if (!write->directory) staged_write_begin(write, session->cluster, session->task, directory);
    AUTO(copy_reader_fini) CopyReader reader;
    copy_reader_init(&reader, &copy, context.eval.zone);
    Load load = {session, &copy, &reader, write};
    TRY(stage_all(&load));
    result_set_tag(execution->result, "COPY %lu", load.rows);
    return is_in_block ? NULL : session_commit(session, write);
}
