/* SELECT and EXPLAIN. */
#include "frontend/plan/planner.h"
#include "frontend/session/execution.h"

Epoch started_query_epoch(const Session *session, const Result *result) {
    // The second snapshot is late enough for every past time, but a block must keep its own.
    bool takes_second = result->history && session->block.state == BLOCK_NONE;
    return takes_second ? result->history->epoch : result->snapshot->epoch;
}

Error *start_query(Session *session, Snapshot *snapshot, Plan *plan, Rel *rel, const Reads *reads,
                   Result *out) {
    VEC_EACH (relation, &reads->relations) TRY(block_check_readable(&session->block, *relation));
    out->snapshot = snapshot_ref(snapshot);
    // Only binding tells which past times a query reads, so they take a second snapshot.
    if (reads->oldest_as_of)
        TRY(snapshot_take_with_history(&session->cluster->snapshots, session->task,
                                       reads->oldest_as_of, reads->newest_as_of, &out->history));
    Pb__Flow *flow;
    TRY(plan_query(plan, rel, snapshot->now, NULL, &flow));
    remote_query_start(&out->query, session->cluster, session->task, snapshot->directory, flow,
                       started_query_epoch(session, out), snapshot->now);
    return NULL;
}

static Error *bind_and_start(Execution *execution) {
    Result *result = execution->result;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(execution->session, &snapshot));
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_query(&context, execution->statement->query, &query));
    result->shape =
        result_shape_copy(&result->arena, (ResultShape){true, query.schema, query.names});
    result->counts_rows = true;
    return start_query(execution->session, snapshot, query.plan, query.rel, &query.reads, result);
}

Error *execute_query(Execution *execution) {
    TRY(bind_and_start(execution));
    return result_await_first(execution->result);
}

ResultShape explain_shape(Arena *arena) {
    return result_text_shape(arena, (const char *[]){"QUERY PLAN"}, 1);
}

static Error *explain_write(const BindContext *context, const Statement *statement, Buf *out) {
    AUTO(bound_write_fini) BoundWrite write = {0};
    TRY(bind_write(context, statement, &write));
    const char *verb = statement->kind == STATEMENT_INSERT   ? "Insert into"
                       : statement->kind == STATEMENT_UPDATE ? "Update"
                                                             : "Delete from";
    buf_printf(out, "%s %s%s\n", verb, write.table->name, write.rel ? "" : ", from VALUES");
    Pb__Flow *flow;
    return write.rel ? plan_query(write.plan, write.rel, context->eval.now, out, &flow) : NULL;
}

static Error *explain(const BindContext *context, const Statement *statement, Buf *out) {
    if (statement->kind == STATEMENT_CREATE) {
        Pb__Relation *relation;
        return plan_create(context, statement, out, &relation);
    }
    if (statement->kind != STATEMENT_QUERY) return explain_write(context, statement, out);
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_query(context, statement->query, &query));
    Pb__Flow *flow;
    return plan_query(query.plan, query.rel, context->eval.now, out, &flow);
}

Error *execute_explain(Execution *execution) {
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(execution->session, &snapshot));
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(buf_fini) Buf text = {0};
    TRY(explain(&context, execution->statement->explained, &text));

    Result *result = execution->result;
    result->shape = explain_shape(&result->arena);
    for (char *rest = arena_cstring(&arena, buf_str(&text)); rest && *rest;)
        result_add_text_row(result, (const char *[]){strsep(&rest, "\n")});
    return NULL;
}
