/* The messages that open a connection. They have a length and a code, but no type. */
#include "frontend/wire/connection.h"

#include <ctype.h>

enum {
    PROTOCOL_MAJOR = 3,
    CODE_CANCEL = 1234 << 16 | 5678,
    CODE_SSL = 1234 << 16 | 5679,
    CODE_GSS = 1234 << 16 | 5680,
};

typedef struct Setting {
    const char *name, *value;
} Setting;

typedef struct Greeting {
    const char *user, *database;
    VEC(Setting) settings;
    VEC(const char *) extensions; // of the protocol, none of which is known
} Greeting;

static Error *await_bytes(Connection *connection, size_t bytes, const char **out) {
    while (!(*out = client_socket_peek(&connection->socket, bytes))) {
        AUTO(error_free) Error *error = task_wait(&connection->task);
        if (error) return error_new(SQLSTATE_PROTOCOL_VIOLATION, "incomplete startup packet");
    }
    return NULL;
}

static Error *await_packet(Connection *connection, Reader *out) {
    const char *bytes;
    TRY(await_bytes(connection, sizeof(uint32_t), &bytes));
    size_t length = be32toh(LOAD(uint32_t, bytes));
    if (length < 2 * sizeof(uint32_t) || length > STARTUP_MESSAGE_BYTES_MAX)
        return error_new(SQLSTATE_PROTOCOL_VIOLATION, "invalid length of startup packet");
    TRY(await_bytes(connection, length, &bytes));
    client_socket_consume(&connection->socket, length);
    *out = (Reader){str_skip((Str){bytes, length}, sizeof(uint32_t))};
    return NULL;
}

/* The next word of a command line, in which a backslash escapes. Empty at the end. */
static char *take_word(Arena *arena, const char **line) {
    const char *at = *line;
    while (isspace((uint8_t)*at)) at++;
    AUTO(buf_fini) Buf word = {0};
    for (; *at && !isspace((uint8_t)*at); at++) {
        if (*at == '\\' && at[1]) at++;
        buf_append_byte(&word, *at);
    }
    *line = at;
    return arena_cstring(arena, buf_str(&word));
}

/* "-c name=value", "-cname=value" and "--name=value", as in PGOPTIONS. */
static Error *read_options(Arena *arena, const char *line, Greeting *greeting) {
    for (char *word; *(word = take_word(arena, &line));) {
        bool is_setting = word[0] == '-' && (word[1] == 'c' || word[1] == '-');
        char *name = !is_setting ? word : word[2] ? word + 2 : take_word(arena, &line);
        char *equals = strchr(name, '=');
        if (!is_setting || !equals)
            return error_hint(error_new(SQLSTATE_SYNTAX_ERROR, "invalid option \"%s\"", name),
                              "Options have the form -c name=value.");
        *equals = 0;
        for (char *dash = name; (dash = strchr(dash, '-'));) *dash = '_';
        arena_push(arena, &greeting->settings, (Setting){name, equals + 1});
    }
    return NULL;
}

static Error *read_pair(Arena *arena, Setting pair, Greeting *greeting) {
    if (strcmp(pair.name, "options") == 0) return read_options(arena, pair.value, greeting);
    if (strcmp(pair.name, "replication") == 0) {
        bool is_on;
        AUTO(error_free) Error *error = type_boolean.parse(str_of(pair.value), NULL, &is_on);
        if (!error && !is_on) return NULL;
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "replication is not supported");
    }
    if (strcmp(pair.name, "user") == 0)
        greeting->user = pair.value;
    else if (strcmp(pair.name, "database") == 0)
        greeting->database = *pair.value ? pair.value : NULL;
    else if (strncmp(pair.name, "_pq_.", strlen("_pq_.")) == 0)
        arena_push(arena, &greeting->extensions, pair.name);
    else
        arena_push(arena, &greeting->settings, pair);
    return NULL;
}

static Error *read_greeting(Arena *arena, Reader *body, Greeting *greeting) {
    for (;;) {
        Setting pair;
        TRY(wire_read_text(body, &pair.name));
        if (!*pair.name) break;
        TRY(wire_read_text(body, &pair.value));
        TRY(read_pair(arena, pair, greeting));
    }
    TRY(wire_read_end(body));
    if (greeting->user) return NULL;
    return error_new(SQLSTATE_INVALID_AUTHORIZATION, "no user name specified in startup packet");
}

static void negotiate_version(Buf *out, const Greeting *greeting) {
    size_t start = wire_begin(out, WIRE_NEGOTIATE_VERSION);
    wire_put_u32(out, PROTOCOL_MAJOR << 16);
    wire_put_u32(out, greeting->extensions.count);
    VEC_EACH (name, &greeting->extensions) wire_put_text(out, *name);
    wire_end(out, start);
}

static Error *welcome(Connection *connection, uint32_t version, Reader *body) {
    uint16_t major = version >> 16, minor = version;
    if (major != PROTOCOL_MAJOR)
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "unsupported frontend protocol %u.%u: server supports 3.0", major, minor);
    AUTO(arena_fini) Arena arena = {0};
    Greeting greeting = {0};
    TRY(read_greeting(&arena, body, &greeting));
    Buf *out = &connection->socket.output;
    if (minor || greeting.extensions.count) negotiate_version(out, &greeting);
    TRY(wire_server_admit(connection->server));
    TRY(session_log_in(greeting.user, greeting.database));
    VEC_EACH (setting, &greeting.settings)
        TRY(session_configure(&connection->session, setting->name, setting->value));

    size_t start = wire_begin(out, WIRE_AUTHENTICATION);
    wire_put_u32(out, 0); // AuthenticationOk
    wire_end(out, start);
    connection_report_variables(connection, true);
    start = wire_begin(out, WIRE_BACKEND_KEY_DATA);
    wire_put_u32(out, connection->key.number);
    wire_put_u32(out, connection->key.secret);
    wire_end(out, start);
    connection_send_ready(connection);
    connection->has_started = true;
    return NULL;
}

static void cancel(Connection *connection, Reader *body) {
    CancelKey key;
    key.number = wire_read_u32(body);
    key.secret = wire_read_u32(body);
    if (!body->overrun && !body->rest.length) wire_server_cancel(connection->server, key);
    connection_hang_up(connection);
}

Error *connection_start(Connection *connection) {
    task_set_timeout(&connection->task, STARTUP_SEC_MAX * 1000);
    for (;;) {
        Reader body;
        TRY(await_packet(connection, &body));
        uint32_t code = wire_read_u32(&body);
        if (code == CODE_CANCEL) {
            cancel(connection, &body);
            return NULL;
        }
        if (code != CODE_SSL && code != CODE_GSS) return welcome(connection, code, &body);
        buf_append_byte(&connection->socket.output, 'N');
        TRY(client_socket_flush(&connection->socket, task_wait));
    }
}
