#include "frontend/wire/portal.h"

#include "frontend/wire/copy.h"

/* Removes an entry from a map of pointers, and gives the pointer or NULL. */
static void *take_named(Map *map, const char *name) {
    void **entry = map_get(map, str_of(name));
    if (!entry) return NULL;
    void *taken = *entry;
    map_remove(map, entry);
    return taken;
}

Prepared *prepared_new(Str sql) {
    Prepared *prepared = NEW(Prepared);
    prepared->refs = 1;
    prepared->sql = (Str){arena_cstring(&prepared->arena, sql), sql.length};
    return prepared;
}

void prepared_expect_parameters(Prepared *prepared, size_t count) {
    prepared->parameter_count = count;
    prepared->parameter_types = ARENA_ARRAY(&prepared->arena, const Type *, count);
    prepared->parameter_oids = ARENA_ARRAY(&prepared->arena, uint32_t, count);
}

void prepared_unref(Prepared *prepared) {
    if (--prepared->refs) return;
    arena_fini(&prepared->arena);
    mem_free(prepared);
}

Error *prepared_check_name_is_free(Connection *connection, const char *name) {
    if (!map_get(&connection->prepared, str_of(name))) return NULL;
    return error_new(SQLSTATE_DUPLICATE_PREPARED_STATEMENT,
                     "prepared statement \"%s\" already exists", name);
}

Error *prepared_find(Connection *connection, const char *name, Prepared **out) {
    Prepared **entry = map_get(&connection->prepared, str_of(name));
    if (!entry)
        return error_new(SQLSTATE_INVALID_SQL_STATEMENT_NAME,
                         "prepared statement \"%s\" does not exist", name);
    *out = *entry;
    return NULL;
}

void prepared_close(Connection *connection, const char *name) {
    Prepared *prepared = take_named(&connection->prepared, name);
    if (prepared) prepared_unref(prepared);
}

void prepared_close_all(Connection *connection) {
    MAP_EACH (Prepared *, prepared, &connection->prepared) {
        prepared_unref(*prepared);
    }
    map_fini(&connection->prepared);
}

static void send_complete(Buf *out, const Result *result, uint64_t rows) {
    size_t start = wire_begin(out, WIRE_COMMAND_COMPLETE);
    buf_append_str(out, str_of(result->tag));
    if (result->counts_rows) buf_printf(out, " %lu", rows);
    buf_append_byte(out, 0);
    wire_end(out, start);
}

static Cursor *origin_of(Cursor *cursor) {
    return cursor->source ? &cursor->source->cursor : cursor;
}

/* Gives the chunk that has the next row, which is the origin's `row`, or NULL at the end. */
static Error *peek_row(Cursor *cursor, const Chunk **out) {
    Cursor *origin = origin_of(cursor);
    *out = NULL;
    if (cursor->source && !cursor->rows_left) return NULL;
    if (!origin->chunk) TRY(result_next(&origin->result, &origin->chunk));
    *out = origin->chunk;
    return NULL;
}

static void pass_row(Cursor *cursor) {
    Cursor *origin = origin_of(cursor);
    if (cursor->source) cursor->rows_left--;
    if (++origin->row < origin->chunk->rows) return;
    chunk_unref(TAKE(origin->chunk));
    origin->row = 0;
}

static Error *send_rows(Cursor *cursor, Connection *connection, uint64_t rows_max) {
    ClientSocket *socket = &connection->socket;
    const TimeZone *zone = variables_zone(&connection->session.variables);
    CopyOut *copy = cursor->result.copy;
    if (copy) copy_out_begin(&socket->output, copy);
    for (uint64_t sent = 0; !rows_max || copy || sent < rows_max; sent++) {
        const Chunk *chunk;
        TRY(peek_row(cursor, &chunk));
        if (!chunk) {
            if (copy) copy_out_end(&socket->output, copy);
            send_complete(&socket->output, &cursor->result, sent);
            return NULL;
        }
        size_t row = origin_of(cursor)->row;
        TRY(copy ? copy_out_row(&socket->output, copy, chunk, row, zone)
                 : wire_put_row(&socket->output, chunk, row, cursor->formats, zone));
        pass_row(cursor);
        if (client_socket_is_full(socket)) {
            TRY(client_socket_flush(socket, task_wait));
            TRY(task_share(&connection->task));
        }
    }
    wire_put_signal(&socket->output, WIRE_PORTAL_SUSPENDED);
    return NULL;
}

static Error *skip_rows(Cursor *cursor, Task *task, uint64_t *rows) {
    for (*rows = 0;; ++*rows) {
        if (!origin_of(cursor)->chunk) TRY(task_share(task));
        const Chunk *chunk;
        TRY(peek_row(cursor, &chunk));
        if (!chunk) return NULL;
        pass_row(cursor);
    }
}

/* The client has lost rows with the error, so it must not read on as if nothing had happened. */
static Error *stop_on_error(Cursor *cursor, Error *error) {
    if (!error) return NULL;
    if (cursor->source) cursor_fini(&cursor->source->cursor);
    cursor_fini(cursor);
    return error;
}

Error *cursor_send(Cursor *cursor, Connection *connection, uint64_t rows_max) {
    return stop_on_error(cursor, send_rows(cursor, connection, rows_max));
}

Error *cursor_skip(Cursor *cursor, Connection *connection, uint64_t *rows) {
    return stop_on_error(cursor, skip_rows(cursor, &connection->task, rows));
}

void cursor_fini(Cursor *cursor) {
    if (cursor->chunk) chunk_unref(TAKE(cursor->chunk));
    if (cursor->source) portal_unref(TAKE(cursor->source));
    result_fini(&cursor->result);
}

Portal *portal_new(Prepared *prepared) {
    Portal *portal = NEW(Portal);
    portal->prepared = prepared;
    prepared->refs++;
    return portal_ref(portal);
}

Portal *portal_ref(Portal *portal) {
    portal->refs++;
    return portal;
}

void portal_unref(Portal *portal) {
    if (--portal->refs) return;
    cursor_fini(&portal->cursor);
    arena_fini(&portal->arena);
    prepared_unref(portal->prepared);
    mem_free(portal);
}

Error *portal_check_name_is_free(Connection *connection, const char *name) {
    if (!map_get(&connection->portals, str_of(name))) return NULL;
    return error_new(SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name);
}

Error *portal_find(Connection *connection, const char *name, Portal **out) {
    Portal **entry = map_get(&connection->portals, str_of(name));
    if (!entry)
        return error_new(SQLSTATE_INVALID_CURSOR_NAME, "cursor \"%s\" does not exist", name);
    *out = *entry;
    return NULL;
}

void portal_close(Connection *connection, const char *name) {
    Portal *portal = take_named(&connection->portals, name);
    if (portal) portal_unref(portal);
}

void portals_close_all(Connection *connection) {
    MAP_EACH (Portal *, portal, &connection->portals) {
        portal_unref(*portal);
    }
    map_fini(&connection->portals);
}

void portals_end_transaction(Connection *connection, bool has_committed) {
    Map kept = MAP_OF(Portal *);
    MAP_EACH (Portal *, entry, &connection->portals) {
        Portal *portal = *entry;
        if (has_committed && portal->life == LIFE_BEYOND_COMMIT) portal->life = LIFE_OF_CONNECTION;
        if (portal->life == LIFE_OF_CONNECTION)
            *(Portal **)map_put(&kept, map_key(&connection->portals, entry)) = portal_ref(portal);
    }
    portals_close_all(connection);
    connection->portals = kept;
}

void portals_close_after(Connection *connection, StatementKind kind, const Result *result) {
    if (kind == STATEMENT_DISCARD_ALL) portals_close_all(connection);
    if (kind == STATEMENT_COMMIT || kind == STATEMENT_ROLLBACK)
        portals_end_transaction(connection, strcmp(result->tag, "COMMIT") == 0);
}
