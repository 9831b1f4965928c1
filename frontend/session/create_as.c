/* CREATE TABLE AS: a CREATE, an INSERT and, if that fails, a DROP. */
#include "common/identifier.h"
#include "frontend/parser/parser.h"
#include "frontend/session/execution.h"

/* The CREATE TABLE with the query's columns, which is also what SHOW CREATE will give. */
static Error *write_definition(Execution *execution, Buf *out) {
    const AstCreate *ast = execution->statement->create;
    AUTO(snapshot_unref) Snapshot *snapshot = NULL;
    TRY(session_snapshot(execution->session, &snapshot));
    AUTO(arena_fini) Arena arena = {0};
    BindContext context = execution_bind_context(execution, &arena, snapshot);
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_query(&context, ast->query, &query));
    if (!query.schema.width)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a table without columns is not supported");
    AstNameVec given = ast->column_names;
    if (given.count > query.schema.width)
        return error_at(given.items[query.schema.width].position, SQLSTATE_SYNTAX_ERROR,
                        "too many column names were specified");
    buf_append_str(out, STR("CREATE TABLE "));
    append_identifier(out, ast->name.name);
    for (size_t i = 0; i < query.schema.width; i++) {
        buf_append_str(out, i ? STR(", ") : STR(" ("));
        append_identifier(out, i < given.count ? given.items[i].text : query.names[i]);
        buf_printf(out, " %s", query.schema.types[i]->name);
    }
    buf_append_str(out, ast->append_only ? STR(") APPEND ONLY") : STR(")"));
    return NULL;
}

static Error *create_empty(Execution *execution) {
    AUTO(buf_fini) Buf definition = {0};
    TRY(write_definition(execution, &definition));
    AUTO(arena_fini) Arena arena = {0};
    StatementVec statements = {0};
    Error *error = parse_sql(&arena, buf_str(&definition), &statements);
    AUTO(result_fini) Result result = {0};
    if (!error) {
        statements.items[0]->create->name = execution->statement->create->name;
        error = session_execute(execution->session, statements.items[0], (ExprVec){0}, &result);
    }
    return error_without_position(error);
}

/* Asks meta itself: a cancel or a lost client would interrupt the wait for a snapshot, and then the
 * table could not be dropped. */
static Error *find_created(Session *session, const char *name, RelationId *out) {
    Pb__SnapshotRequest request = PB__SNAPSHOT_REQUEST__INIT;
    AUTO(message_free) Message *reply = NULL;
    TRY(session_tell_meta(session, ENVELOPE(snapshot_request, SNAPSHOT_REQUEST, &request), &reply));
    Pb__ReleaseSnapshot release = PB__RELEASE_SNAPSHOT__INIT;
    release.pin = reply->envelope->snapshot->pin;
    AUTO(channel_close) Channel channel;
    channel_open(&channel, &session->cluster->board, session->task);
    channel_send(&channel, ADDRESS_META, 0, ENVELOPE(release_snapshot, RELEASE_SNAPSHOT, &release));

    const Pb__Catalog *catalog = reply->envelope->snapshot->catalog;
    for (size_t i = 0; i < catalog->n_relations; i++) {
        *out = catalog->relations[i]->id;
        if (strcmp(catalog->relations[i]->name, name) == 0) return NULL;
    }
    return error_new(SQLSTATE_UNDEFINED_TABLE, "the new table \"%s\" has been dropped", name);
}

static Error *fill_or_drop(Execution *execution) {
    Session *session = execution->session;
    const AstCreate *ast = execution->statement->create;
    RelationId table;
    TRY(find_created(session, ast->name.name, &table));
    Statement insert = {STATEMENT_INSERT,
                        .write = &(AstWrite){.table = ast->name, .rows = ast->query}};
    AUTO(result_fini) Result inserted = {0};
    Error *error = session_execute(session, &insert, execution->parameters, &inserted);
    if (!error) {
        result_set_tag(execution->result, "SELECT%s", strrchr(inserted.tag, ' '));
        return NULL;
    }
    AUTO(error_free) Error *failure = drop_relations(session, (IndexVec){&table, 1, 1}, false);
    if (!failure) return error;
    return error_detail(error, "Table \"%s\" could not be dropped again: %s.", ast->name.name,
                        failure->message);
}

Error *execute_create_as(Execution *execution) {
    const AstCreate *ast = execution->statement->create;
    Error *error = create_empty(execution);
    if (ast->if_not_exists && error_is(error, SQLSTATE_DUPLICATE_TABLE))
        return session_skip(execution->session, error);
    TRY(error);
    return ast->with_no_data ? NULL : fill_or_drop(execution);
}
