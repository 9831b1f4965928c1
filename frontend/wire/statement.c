#include "frontend/wire/statement.h"

#include "frontend/parser/parser.h"

/* --- Prepared statements --- */

static Error *prepare(Connection *connection, const AstNamed *ast, Prepared *prepared) {
    prepared_expect_parameters(prepared, MAX(ast->types.count, ast->inner->parameter_count));
    for (size_t i = 0; i < ast->types.count; i++)
        TRY(bind_parameter_type(ast->types.items[i], &prepared->parameter_types[i]));
    // The syntax tree must live as long as the prepared statement.
    StatementVec statements = {0};
    TRY(parse_sql(&prepared->arena, prepared->sql, &statements));
    prepared->statement = statements.items[0];
    Error *error = statement_describe(connection, prepared);
    if (error && error->position) error->position += ast->inner->position - 1;
    return error;
}

static Error *run_prepare(Connection *connection, const AstNamed *ast, UNUSED ExprVec parameters,
                          UNUSED Cursor *cursor) {
    TRY(prepared_check_name_is_free(connection, ast->name.text));
    AUTO(prepared_unref) Prepared *prepared = prepared_new(ast->inner->text);
    TRY(prepare(connection, ast, prepared));
    *(Prepared **)map_put(&connection->prepared, str_of(ast->name.text)) = TAKE(prepared);
    return NULL;
}

static Error *run_execute(Connection *connection, const AstNamed *ast, ExprVec parameters,
                          Cursor *cursor) {
    Prepared *prepared;
    TRY(prepared_find(connection, ast->name.text, &prepared));
    if (!prepared->statement || !statement_is_on_rows(prepared->statement))
        return error_at(ast->name.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "EXECUTE is supported only for queries, INSERT, UPDATE and DELETE");
    if (ast->arguments.count != prepared->parameter_count)
        return error_detail(error_at(ast->name.position, SQLSTATE_SYNTAX_ERROR,
                                     "wrong number of parameters for prepared statement \"%s\"",
                                     ast->name.text),
                            "Expected %zu parameters but got %zu.", prepared->parameter_count,
                            ast->arguments.count);
    Session *session = &connection->session;
    AUTO(arena_fini) Arena arena = {0};
    ExprVec values = {0};
    TRY(session_evaluate(session, ast->arguments, parameters, prepared->parameter_types, &arena,
                         &values));
    return error_without_position(
        session_execute(session, prepared->statement, values, &cursor->result));
}

/* --- Cursors --- */

static Error *run_declare(Connection *connection, const AstNamed *ast, ExprVec parameters,
                          UNUSED Cursor *cursor) {
    static const Statement started_query = {STATEMENT_QUERY};
    TRY(portal_check_name_is_free(connection, ast->name.text));
    AUTO(prepared_unref) Prepared *prepared = prepared_new(STR(""));
    prepared->statement = &started_query;
    AUTO(portal_unref) Portal *portal = portal_new(prepared);
    portal->has_started = true;
    portal->cursor.formats = (Formats){ARENA_NEW(&portal->arena, bool, ast->is_binary), 1};
    if (connection->session.block.state == BLOCK_NONE)
        portal->life = LIFE_OF_CONNECTION;
    else if (ast->with_hold)
        portal->life = LIFE_BEYOND_COMMIT;
    TRY(session_execute(&connection->session, ast->inner, parameters, &portal->cursor.result));
    prepared->shape = result_shape_copy(&prepared->arena, portal->cursor.result.shape);
    *(Portal **)map_put(&connection->portals, str_of(ast->name.text)) = TAKE(portal);
    return NULL;
}

static Error *find_cursor(Connection *connection, Name name, Portal **out) {
    TRY(error_locate(portal_find(connection, name.text, out), name.position));
    const Statement *statement = (*out)->prepared->statement;
    if (statement && statement_is_on_rows(statement) && (*out)->prepared->shape.has_rows)
        return NULL;
    return error_at(name.position, SQLSTATE_INVALID_CURSOR_NAME,
                    "portal \"%s\" is not that of a query", name.text);
}

static Error *run_fetch(Connection *connection, const AstNamed *ast, UNUSED ExprVec parameters,
                        Cursor *cursor) {
    Portal *portal;
    TRY(find_cursor(connection, ast->name, &portal));
    cursor->source = portal_ref(portal);
    cursor->rows_left = ast->rows;
    if (!portal->has_started)
        TRY(error_without_position(statement_start_portal(connection, portal)));
    if (!portal->cursor.result.shape.has_rows)
        return error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                         "cursor \"%s\" has failed, and can only be closed", ast->name.text);
    cursor->result.shape = result_shape_copy(&cursor->result.arena, portal->prepared->shape);
    cursor->result.counts_rows = true;
    return NULL;
}

static Error *run_move(Connection *connection, const AstNamed *ast, ExprVec parameters,
                       Cursor *cursor) {
    AUTO(cursor_fini) Cursor fetch = {0};
    TRY(run_fetch(connection, ast, parameters, &fetch));
    uint64_t rows;
    TRY(cursor_skip(&fetch, connection, &rows));
    result_set_tag(&cursor->result, "MOVE %lu", rows);
    return NULL;
}

static Error *run_close(Connection *connection, const AstNamed *ast, UNUSED ExprVec parameters,
                        Cursor *cursor) {
    if (!ast->name.text) {
        result_set_tag(&cursor->result, "CLOSE CURSOR ALL");
        portals_close_all(connection);
        return NULL;
    }
    Portal *portal;
    TRY(error_locate(portal_find(connection, ast->name.text, &portal), ast->name.position));
    portal_close(connection, ast->name.text);
    return NULL;
}

/* --- Any statement --- */

Error *statement_start(Connection *connection, const Statement *statement, ExprVec parameters,
                       Cursor *cursor) {
    static Error *(*const runners[STATEMENT_KIND_COUNT])(Connection *, const AstNamed *, ExprVec,
                                                         Cursor *) = {
        [STATEMENT_PREPARE] = run_prepare, [STATEMENT_EXECUTE] = run_execute,
        [STATEMENT_DECLARE] = run_declare, [STATEMENT_FETCH] = run_fetch,
        [STATEMENT_MOVE] = run_move,       [STATEMENT_CLOSE] = run_close,
    };
    TRY(session_execute(&connection->session, statement, parameters, &cursor->result));
    if (!runners[statement->kind]) return NULL;
    return runners[statement->kind](connection, statement->named, parameters, cursor);
}

static bool have_same_types(Schema a, Schema b) {
    for (size_t i = 0; a.width == b.width && i < a.width; i++)
        if (a.types[i] != b.types[i]) return false;
    return a.width == b.width;
}

Error *statement_start_portal(Connection *connection, Portal *portal) {
    const Prepared *prepared = portal->prepared;
    Cursor *cursor = &portal->cursor;
    portal->has_started = true;
    Error *error = statement_start(connection, prepared->statement, portal->parameters, cursor);
    // Drivers know these words, and prepare the statement anew.
    if (!error && !have_same_types(cursor->result.shape.schema, prepared->shape.schema))
        error =
            error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
    if (error) cursor_fini(cursor);
    return error;
}

/* The statement whose rows an EXECUTE or a FETCH gives. */
static Error *find_origin(Connection *connection, const Statement *statement, Prepared **out) {
    Name name = statement->named->name;
    if (statement->kind == STATEMENT_EXECUTE) return prepared_find(connection, name.text, out);
    Portal *portal;
    TRY(find_cursor(connection, name, &portal));
    *out = portal->prepared;
    return NULL;
}

Error *statement_describe(Connection *connection, Prepared *prepared) {
    const Statement *statement = prepared->statement;
    TRY(session_describe(&connection->session, statement, prepared->parameter_count,
                         prepared->parameter_types, &prepared->arena, &prepared->shape));
    for (size_t i = 0; i < prepared->parameter_count; i++)
        if (!prepared->parameter_oids[i])
            prepared->parameter_oids[i] = prepared->parameter_types[i]->oid;
    if (statement->kind != STATEMENT_EXECUTE && statement->kind != STATEMENT_FETCH) return NULL;
    Prepared *origin;
    TRY(find_origin(connection, statement, &origin));
    prepared->shape = result_shape_copy(&prepared->arena, origin->shape);
    return NULL;
}
