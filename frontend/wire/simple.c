/* The simple query protocol: any number of statements in one text, with results as text. */
#include "frontend/parser/parser.h"
#include "frontend/wire/statement.h"

static Error *run_statement(Connection *connection, const Statement *statement) {
    AUTO(cursor_fini) Cursor cursor = {0};
    TRY(statement_start(connection, statement, (ExprVec){0}, &cursor));
    portals_close_after(connection, statement->kind, &cursor.result);
    if (cursor.source) cursor.formats = cursor.source->cursor.formats; // a BINARY cursor
    if (cursor.result.shape.has_rows)
        wire_put_shape(&connection->socket.output, &cursor.result.shape, cursor.formats);
    return cursor_send(&cursor, connection, 0);
}

static Error *run_all(Connection *connection, Arena *arena, Str sql) {
    StatementVec statements = {0};
    TRY(parse_sql(arena, sql, &statements));
    if (!statements.count) wire_put_signal(&connection->socket.output, WIRE_EMPTY_QUERY);
    VEC_EACH (statement, &statements) TRY(run_statement(connection, *statement));
    return NULL;
}

Error *handle_query(Connection *connection, Reader *body) {
    const char *text;
    TRY(wire_read_text(body, &text));
    TRY(wire_read_end(body));
    portal_close(connection, "");
    prepared_close(connection, "");
    AUTO(arena_fini) Arena arena = {0};
    Str sql = str_of(arena_cstring(&arena, str_of(text)));
    Error *error = run_all(connection, &arena, sql);
    if (error) connection_send_error(connection, error, sql);
    return NULL;
}
