#include "frontend/wire/client_socket.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    READ_BYTES_MIN = 4 << 10,
    BULK_READ_BYTES = 256 << 10,
    /* Beyond this, a client that sends faster than its statements run has to wait. */
    READ_AHEAD_BYTES = 1 << 20,
    WRITE_BYTES = 64 << 10,
    IDLE_BUFFER_BYTES_MAX = 32 << 10,
};

static size_t unread(const ClientSocket *socket) {
    return socket->input.length - socket->consumed;
}

static void set_reading(ClientSocket *socket, bool is_reading) {
    if (socket->is_reading == is_reading) return;
    socket->is_reading = is_reading;
    if (is_reading)
        event_add(socket->readable, NULL);
    else
        event_del(socket->readable);
}

static bool would_block(void) {
    return errno == EAGAIN || errno == EINTR;
}

static void lose(ClientSocket *socket) {
    set_reading(socket, false);
    task_kill(socket->task, error_new(SQLSTATE_CONNECTION_FAILURE, "connection to client lost"));
}

static void on_readable(evutil_socket_t descriptor, UNUSED short what, void *argument) {
    ClientSocket *socket = argument;
    Buf *input = &socket->input;
    if (socket->consumed && socket->consumed >= unread(socket)) {
        memmove(input->data, input->data + socket->consumed, unread(socket));
        input->length -= TAKE(socket->consumed);
    }
    // The buffer grows with what arrives, never with what a length field claims.
    if (input->capacity - input->length < READ_BYTES_MIN) buf_grow(input, READ_BYTES_MIN);
    ssize_t got = recv(descriptor, input->data + input->length, input->capacity - input->length, 0);
    if (got <= 0) {
        if (!got || !would_block()) lose(socket);
        return;
    }
    input->length += got;
    if (unread(socket) < socket->wanted) return;
    task_wake(socket->task);
    if (unread(socket) >= READ_AHEAD_BYTES) set_reading(socket, false);
}

static void on_writable(UNUSED evutil_socket_t descriptor, UNUSED short what, void *task) {
    task_wake(task);
}

void client_socket_init(ClientSocket *socket, int descriptor, Task *task) {
    *socket = (ClientSocket){.descriptor = descriptor, .task = task};
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    struct event_base *events = task->scheduler->events;
    socket->readable = event_new(events, descriptor, EV_READ | EV_PERSIST, on_readable, socket);
    socket->writable = event_new(events, descriptor, EV_WRITE, on_writable, task);
    CHECK(socket->readable && socket->writable);
    set_reading(socket, true);
}

static ssize_t send_some(ClientSocket *socket) {
    Str rest = str_skip(buf_str(&socket->output), socket->sent);
    return send(socket->descriptor, rest.data, rest.length, MSG_NOSIGNAL);
}

void client_socket_fini(ClientSocket *socket) {
    if (socket->output.length) send_some(socket);
    event_free(socket->readable);
    event_free(socket->writable);
    close(socket->descriptor);
    buf_fini(&socket->input);
    buf_fini(&socket->output);
}

const char *client_socket_peek(ClientSocket *socket, size_t bytes) {
    if (unread(socket) >= bytes) return socket->input.data + socket->consumed;
    socket->wanted = bytes;
    set_reading(socket, true);
    return NULL;
}

void client_socket_consume(ClientSocket *socket, size_t bytes) {
    socket->consumed += bytes;
    socket->wanted = 0;
    if (unread(socket) < READ_AHEAD_BYTES / 2) set_reading(socket, true);
}

void client_socket_expect_bulk(ClientSocket *socket) {
    if (socket->input.capacity < BULK_READ_BYTES) buf_grow(&socket->input, BULK_READ_BYTES);
}

bool client_socket_is_full(const ClientSocket *socket) {
    return socket->output.length >= WRITE_BYTES;
}

Error *client_socket_flush(ClientSocket *socket, Error *(*wait)(Task *)) {
    while (socket->sent < socket->output.length) {
        ssize_t sent = send_some(socket);
        if (sent >= 0) {
            socket->sent += sent;
            continue;
        }
        if (would_block())
            event_add(socket->writable, NULL);
        else
            lose(socket);
        TRY(wait(socket->task));
    }
    socket->output.length = socket->sent = 0;
    return NULL;
}

void client_socket_trim(ClientSocket *socket) {
    if (!socket->output.length && socket->output.capacity > IDLE_BUFFER_BYTES_MAX)
        buf_fini(&socket->output);
    if (!unread(socket) && socket->input.capacity > IDLE_BUFFER_BYTES_MAX) {
        buf_fini(&socket->input);
        socket->consumed = 0;
    }
}
