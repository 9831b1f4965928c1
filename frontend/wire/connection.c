#include "frontend/wire/connection.h"

#include "common/log.h"
#include "frontend/wire/copy.h"
#include "frontend/wire/portal.h"

enum { HEADER_BYTES = 5 }; // the type, and a length that counts itself

void connection_hang_up(Connection *connection) {
    task_kill(&connection->task, error_new(SQLSTATE_CONNECTION_FAILURE, "the client has left"));
}

void connection_send_error(Connection *connection, Error *error, Str sql) {
    if (strncmp(error->sqlstate, "XX", 2) == 0) log_error("a statement failed: %s", error->message);
    // A connection that is ending says why, once, as it closes.
    if (!connection->task.fate)
        wire_put_report(&connection->socket.output, WIRE_ERROR, "ERROR", error, sql);
    error_free(error);
    session_note_error(&connection->session);
    connection->skips_to_sync = true;
}

void connection_report_variables(Connection *connection, bool all) {
    const Variables *variables = &connection->session.variables;
    Buf *out = &connection->socket.output;
    for (VariableId id = 0; variable_registry[id].name; id++) {
        if (!variable_registry[id].is_reported) continue;
        const char *value = variables_get(variables, id);
        if (!all && strcmp(value, variables_get(&connection->reported, id)) == 0) continue;
        size_t start = wire_begin(out, WIRE_PARAMETER_STATUS);
        wire_put_text(out, variable_registry[id].name);
        wire_put_text(out, value);
        wire_end(out, start);
        variables_copy_one(&connection->reported, variables, id);
    }
}

void connection_send_ready(Connection *connection) {
    static const char statuses[] = {[BLOCK_NONE] = 'I', [BLOCK_OPEN] = 'T', [BLOCK_FAILED] = 'E'};
    BlockState state = connection->session.block.state;
    if (state == BLOCK_NONE) portals_end_transaction(connection, false);
    connection->skips_to_sync = false;
    connection_report_variables(connection, false);
    Buf *out = &connection->socket.output;
    size_t start = wire_begin(out, WIRE_READY_FOR_QUERY);
    buf_append_byte(out, statuses[state]);
    wire_end(out, start);
}

static Error *handle_empty(UNUSED Connection *connection, Reader *body) {
    return wire_read_end(body);
}

static Error *handle_terminate(Connection *connection, UNUSED Reader *body) {
    connection_hang_up(connection);
    return NULL;
}

static Error *handle_function_call(UNUSED Connection *connection, UNUSED Reader *body) {
    return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "fast-path function calls are not supported");
}

/* The protocol has the rest of a failed COPY ignored. */
static Error *handle_stray_copy(UNUSED Connection *connection, UNUSED Reader *body) {
    return NULL;
}

typedef struct MessageKind {
    MessageHandler *handle;
    bool ends_with_ready, flushes, is_never_skipped;
} MessageKind;

static const MessageKind message_kinds[UINT8_MAX + 1] = {
    ['Q'] = {handle_query, .ends_with_ready = true, .flushes = true},
    ['F'] = {handle_function_call, .ends_with_ready = true, .flushes = true},
    ['P'] = {handle_parse},
    ['B'] = {handle_bind},
    ['D'] = {handle_describe},
    ['E'] = {handle_execute},
    ['C'] = {handle_close},
    ['H'] = {handle_empty, .flushes = true},
    ['S'] = {handle_empty, .ends_with_ready = true, .flushes = true, .is_never_skipped = true},
    ['X'] = {handle_terminate, .is_never_skipped = true},
    ['d'] = {handle_stray_copy},
    ['c'] = {handle_stray_copy},
    ['f'] = {handle_stray_copy},
};

/* Leaves `*kind` NULL if no whole message has arrived. */
static Error *take_message(ClientSocket *socket, const MessageKind **kind, Reader *body) {
    const char *header = client_socket_peek(socket, HEADER_BYTES);
    if (!header) return NULL;
    uint8_t type = header[0];
    size_t length = be32toh(LOAD(uint32_t, header + 1));
    if (!message_kinds[type].handle)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION, "invalid frontend message type %d", type);
    if (length < HEADER_BYTES - 1)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION, "invalid message length");
    if (length > CLIENT_MESSAGE_BYTES_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "a message of %zu bytes is over the limit of %d MB", length,
                         CLIENT_MESSAGE_BYTES_MAX >> 20);
    if (!client_socket_peek(socket, 1 + length)) return NULL;
    client_socket_consume(socket, 1 + length);
    *kind = &message_kinds[type];
    *body = (Reader){str_skip((Str){header, 1 + length}, HEADER_BYTES)};
    return NULL;
}

Error *connection_await_message(Connection *connection, char *type, Reader *body) {
    for (const MessageKind *kind = NULL;;) {
        Error *error = take_message(&connection->socket, &kind, body);
        if (error) task_kill(&connection->task, error);
        if (kind) {
            *type = (char)(kind - message_kinds);
            return NULL;
        }
        TRY(task_wait(&connection->task));
    }
}

static Error *dispatch(Connection *connection, const MessageKind *kind, Reader *body) {
    if (connection->skips_to_sync && !kind->is_never_skipped) return NULL;
    task_forget_cancel(&connection->task);
    Error *error = kind->handle(connection, body);
    if (error) connection_send_error(connection, error, (Str){0});
    if (connection->task.fate) return NULL;
    if (kind->ends_with_ready) connection_send_ready(connection);
    if (!kind->flushes && !client_socket_is_full(&connection->socket)) return NULL;
    return client_socket_flush(&connection->socket, task_wait_uncancellable);
}

/* Serves all messages that have arrived. An error ends the connection. */
static Error *serve(Connection *connection) {
    ClientSocket *socket = &connection->socket;
    if (!connection->has_started) TRY(connection_start(connection));
    for (;;) {
        TRY(task_share_uncancellable(&connection->task));
        const MessageKind *kind = NULL;
        Reader body;
        TRY(take_message(socket, &kind, &body));
        if (kind) {
            TRY(dispatch(connection, kind, &body));
        } else if (socket->output.length) {
            // More may arrive while this waits, so look again afterwards.
            TRY(client_socket_flush(socket, task_wait_uncancellable));
        } else {
            client_socket_trim(socket);
            return NULL;
        }
    }
}

static void run(void *owner) {
    Connection *connection = owner;
    Error *error = connection->task.fate ? NULL : serve(connection);
    if (error) task_kill(&connection->task, error);
}

static void bury(void *owner) {
    Connection *connection = owner;
    const Error *fate = connection->task.fate;
    if (!error_is(fate, SQLSTATE_CONNECTION_FAILURE))
        wire_put_report(&connection->socket.output, WIRE_ERROR, "FATAL", fate, (Str){0});
    portals_close_all(connection);
    prepared_close_all(connection);
    session_fini(&connection->session);
    variables_fini(&connection->reported);
    client_socket_fini(&connection->socket);
    task_fini(&connection->task);
    wire_server_forget(connection->server, connection->key);
    mem_free(connection);
}

static void notify(void *owner, Severity severity, const Error *notice) {
    Connection *connection = owner;
    wire_put_report(&connection->socket.output, WIRE_NOTICE,
                    severity == SEVERITY_WARNING ? "WARNING" : "NOTICE", notice, (Str){0});
}

static Error *deallocate(void *owner, const char *name) {
    if (!name) {
        prepared_close_all(owner);
        return NULL;
    }
    Prepared *prepared;
    TRY(prepared_find(owner, name, &prepared));
    prepared_close(owner, name);
    return NULL;
}

Connection *connection_open(WireServer *server, Cluster *cluster, int descriptor, CancelKey key) {
    Connection *connection = NEW(Connection);
    connection->server = server;
    connection->key = key;
    connection->prepared = MAP_OF(Prepared *);
    connection->portals = MAP_OF(Portal *);
    task_init(&connection->task, &cluster->scheduler, run, bury, connection);
    client_socket_init(&connection->socket, descriptor, &connection->task);
    session_init(
        &connection->session, cluster, &connection->task,
        (SessionClient){connection, notify, deallocate, copy_in_begin, copy_in_read, key.number});
    task_wake(&connection->task);
    return connection;
}
