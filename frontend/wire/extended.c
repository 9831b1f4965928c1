/* The extended query protocol: Parse, Bind, Describe, Execute and Close. */
#include "frontend/parser/parser.h"
#include "frontend/wire/statement.h"

enum { OID_NAME = 19, OID_TEXT = 25, OID_UNKNOWN = 705, OID_BPCHAR = 1042 };

/* Gives NULL for a type that is left to the server. */
static Error *declared_type(uint32_t oid, const Type **out) {
    bool is_string = oid == OID_NAME || oid == OID_TEXT || oid == OID_BPCHAR;
    *out = is_string ? &type_varchar : type_by_oid(oid);
    if (*out || !oid || oid == OID_UNKNOWN) return NULL;
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "a parameter of the type with OID %u is not supported", oid);
}

static Error *parse_one(Prepared *prepared) {
    StatementVec statements = {0};
    TRY(parse_sql(&prepared->arena, prepared->sql, &statements));
    if (statements.count > 1)
        return error_at(statements.items[1]->position, SQLSTATE_SYNTAX_ERROR,
                        "cannot insert multiple commands into a prepared statement");
    if (statements.count) prepared->statement = statements.items[0];
    return NULL;
}

static Error *read_parameter_types(Prepared *prepared, Reader *body) {
    size_t declared = wire_read_u16(body);
    size_t used = prepared->statement ? prepared->statement->parameter_count : 0;
    if (used > UINT16_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a statement can have %d parameters",
                         UINT16_MAX);
    size_t count = prepared->statement ? MAX(declared, used) : 0;
    prepared_expect_parameters(prepared, count);
    for (size_t i = 0; i < declared; i++) {
        uint32_t oid = wire_read_u32(body);
        if (i >= count) continue;
        TRY(declared_type(oid, &prepared->parameter_types[i]));
        if (prepared->parameter_types[i]) prepared->parameter_oids[i] = oid;
    }
    return wire_read_end(body);
}

/* An INSERT that is run once, with all its types given, has nothing to learn from the catalog yet,
 * and so saves a trip to meta. */
static bool needs_describing(const Prepared *prepared, const char *name) {
    const Statement *statement = prepared->statement;
    if (*name || statement->kind != STATEMENT_INSERT || statement->write->returning.count)
        return true;
    for (size_t i = 0; i < prepared->parameter_count; i++)
        if (!prepared->parameter_types[i]) return true;
    return false;
}

static Error *prepare(Connection *connection, Prepared *prepared, const char *name, Reader *body) {
    TRY(parse_one(prepared));
    TRY(read_parameter_types(prepared, body));
    if (!prepared->statement || !needs_describing(prepared, name)) return NULL;
    return statement_describe(connection, prepared);
}

Error *handle_parse(Connection *connection, Reader *body) {
    const char *name, *text;
    TRY(wire_read_text(body, &name));
    if (!*name) prepared_close(connection, name);
    TRY(wire_read_text(body, &text));
    TRY(prepared_check_name_is_free(connection, name));
    AUTO(prepared_unref) Prepared *prepared = prepared_new(str_of(text));
    name = arena_cstring(&prepared->arena, str_of(name));
    Error *error = prepare(connection, prepared, name, body);
    if (error) {
        connection_send_error(connection, error, prepared->sql);
        return NULL;
    }
    *(Prepared **)map_put(&connection->prepared, str_of(name)) = TAKE(prepared);
    wire_put_signal(&connection->socket.output, WIRE_PARSE_COMPLETE);
    return NULL;
}

static Error *read_value(Arena *arena, Reader *body, const Type *type, bool is_binary,
                         const TimeZone *zone, Expr **out) {
    uint32_t length = wire_read_u32(body);
    if (length == UINT32_MAX) {
        *out = expr_constant(arena, type, NULL);
        return NULL;
    }
    Str bytes = read_bytes(body, length);
    if (body->overrun) return wire_read_end(body);
    if (!is_binary || type == &type_varchar) TRY(wire_check_text(bytes));
    Datum value;
    TRY(is_binary ? type->receive(bytes, &value) : type->parse(bytes, zone, &value));
    *out = expr_constant(arena, type, &value);
    return NULL;
}

static Error *read_parameters(Portal *portal, Reader *body, const TimeZone *zone) {
    const Prepared *prepared = portal->prepared;
    Formats formats;
    TRY(wire_read_formats(body, &portal->arena, &formats));
    size_t count = wire_read_u16(body);
    if (count != prepared->parameter_count)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message supplies %zu parameters, but the statement requires %zu",
                         count, prepared->parameter_count);
    if (formats.count > 1 && formats.count != count)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message has %zu parameter formats but %zu parameters", formats.count,
                         count);
    for (size_t i = 0; i < count; i++) {
        Expr *value = NULL;
        Error *error = read_value(&portal->arena, body, prepared->parameter_types[i],
                                  formats_is_binary(formats, i), zone, &value);
        if (error) return error_context(error, "parameter $%zu", i + 1);
        arena_push(&portal->arena, &portal->parameters, value);
    }
    return NULL;
}

static Error *read_result_formats(Portal *portal, Reader *body) {
    const ResultShape *shape = &portal->prepared->shape;
    Formats *formats = &portal->cursor.formats;
    TRY(wire_read_formats(body, &portal->arena, formats));
    if (!shape->has_rows || formats->count <= 1 || formats->count == shape->schema.width)
        return NULL;
    return error_new(SQLSTATE_PROTOCOL_VIOLATION,
                     "bind message has %zu result formats but query has %zu columns",
                     formats->count, shape->schema.width);
}

Error *handle_bind(Connection *connection, Reader *body) {
    const char *name, *statement_name;
    TRY(wire_read_text(body, &name));
    TRY(wire_read_text(body, &statement_name));
    Prepared *prepared;
    TRY(prepared_find(connection, statement_name, &prepared));
    if (prepared->statement) TRY(session_admit(&connection->session, prepared->statement));
    if (!*name) portal_close(connection, name);
    TRY(portal_check_name_is_free(connection, name));

    AUTO(portal_unref) Portal *portal = portal_new(prepared);
    TRY(read_parameters(portal, body, variables_zone(&connection->session.variables)));
    TRY(read_result_formats(portal, body));
    TRY(wire_read_end(body));
    *(Portal **)map_put(&connection->portals, str_of(name)) = TAKE(portal);
    wire_put_signal(&connection->socket.output, WIRE_BIND_COMPLETE);
    return NULL;
}

/* The body of Describe and Close. */
static Error *read_target(Reader *body, bool *is_portal, const char **name) {
    char kind = READ(char, body);
    TRY(wire_read_text(body, name));
    if (kind != 'S' && kind != 'P')
        return error_new(SQLSTATE_PROTOCOL_VIOLATION, "invalid message subtype %d", kind);
    *is_portal = kind == 'P';
    return wire_read_end(body);
}

Error *handle_describe(Connection *connection, Reader *body) {
    bool is_portal = false;
    const char *name;
    TRY(read_target(body, &is_portal, &name));
    Buf *out = &connection->socket.output;
    if (is_portal) {
        Portal *portal;
        TRY(portal_find(connection, name, &portal));
        wire_put_shape(out, &portal->prepared->shape, portal->cursor.formats);
        return NULL;
    }
    Prepared *prepared;
    TRY(prepared_find(connection, name, &prepared));
    size_t start = wire_begin(out, WIRE_PARAMETER_DESCRIPTION);
    wire_put_u16(out, prepared->parameter_count);
    for (size_t i = 0; i < prepared->parameter_count; i++)
        wire_put_u32(out, prepared->parameter_oids[i]);
    wire_end(out, start);
    wire_put_shape(out, &prepared->shape, (Formats){0});
    return NULL;
}

Error *handle_close(Connection *connection, Reader *body) {
    bool is_portal = false;
    const char *name;
    TRY(read_target(body, &is_portal, &name));
    if (is_portal)
        portal_close(connection, name);
    else
        prepared_close(connection, name);
    wire_put_signal(&connection->socket.output, WIRE_CLOSE_COMPLETE);
    return NULL;
}

static Error *run_portal(Connection *connection, Portal *portal, uint64_t rows_max) {
    Session *session = &connection->session;
    if (!portal->has_started)
        TRY(statement_start_portal(connection, portal));
    else if (portal->cursor.result.shape.has_rows)
        TRY(session_begin_step(session, portal->prepared->statement));
    else
        return error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                         "the portal cannot be run again");
    return cursor_send(&portal->cursor, connection, rows_max);
}

Error *handle_execute(Connection *connection, Reader *body) {
    const char *name;
    TRY(wire_read_text(body, &name));
    int32_t rows_max = (int32_t)wire_read_u32(body);
    TRY(wire_read_end(body));
    Portal *found;
    TRY(portal_find(connection, name, &found));
    AUTO(portal_unref) Portal *portal = portal_ref(found); // its statement may close it
    const Statement *statement = portal->prepared->statement;
    if (!statement) {
        wire_put_signal(&connection->socket.output, WIRE_EMPTY_QUERY);
        return NULL;
    }
    Error *error = run_portal(connection, portal, MAX(rows_max, 0));
    if (error) {
        connection_send_error(connection, error, portal->prepared->sql);
        cursor_fini(&portal->cursor);
    } else {
        portals_close_after(connection, statement->kind, &portal->cursor.result);
    }
    return NULL;
}
