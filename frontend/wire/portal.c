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

void prepared_unref(Prepared *prepared) {
    if (--prepared->refs) return;
    arena_fini(&prepared->arena);
    mem_free(prepared);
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

Error *cursor_send(Cursor *cursor, Connection *connection, uint64_t rows_max) {
    ClientSocket *socket = &connection->socket;
    const TimeZone *zone = variables_zone(&connection->session.variables);
    CopyOut *copy = cursor->result.copy;
    if (copy) copy_out_begin(&socket->output, copy);
    for (uint64_t sent = 0; !rows_max || copy || sent < rows_max; sent++) {
        if (!cursor->chunk) TRY(result_next(&cursor->result, &cursor->chunk));
        if (!cursor->chunk) {
            if (copy) copy_out_end(&socket->output, copy);
            send_complete(&socket->output, &cursor->result, sent);
            return NULL;
        }
        TRY(copy
                ? copy_out_row(&socket->output, copy, cursor->chunk, cursor->row, zone)
                : wire_put_row(&socket->output, cursor->chunk, cursor->row, cursor->formats, zone));
        if (++cursor->row == cursor->chunk->rows) {
            chunk_unref(TAKE(cursor->chunk));
            cursor->row = 0;
        }
        if (client_socket_is_full(socket)) {
            TRY(client_socket_flush(socket, task_wait));
            TRY(task_share(&connection->task));
        }
    }
    wire_put_signal(&socket->output, WIRE_PORTAL_SUSPENDED);
    return NULL;
}

void cursor_fini(Cursor *cursor) {
    if (cursor->chunk) chunk_unref(TAKE(cursor->chunk));
    result_fini(&cursor->result);
}

void portal_free(Portal *portal) {
    cursor_fini(&portal->cursor);
    arena_fini(&portal->arena);
    prepared_unref(portal->prepared);
    mem_free(portal);
}

Error *portal_find(Connection *connection, const char *name, Portal **out) {
    Portal **entry = map_get(&connection->portals, str_of(name));
    if (!entry)
        return error_new(SQLSTATE_INVALID_CURSOR_NAME, "portal \"%s\" does not exist", name);
    *out = *entry;
    return NULL;
}

void portal_close(Connection *connection, const char *name) {
    Portal *portal = take_named(&connection->portals, name);
    if (portal) portal_free(portal);
}

void portals_close_all(Connection *connection) {
    MAP_EACH (Portal *, portal, &connection->portals) {
        portal_free(*portal);
    }
    map_fini(&connection->portals);
}

void portals_close_after(Connection *connection, StatementKind kind) {
    if (kind == STATEMENT_COMMIT || kind == STATEMENT_ROLLBACK || kind == STATEMENT_DISCARD_ALL)
        portals_close_all(connection);
}
