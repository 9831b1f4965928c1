/* A client's socket, with a buffer each way. Input is read by the event loop, also while the task
 * is busy, so that a disconnect is noticed at once: it kills the task. */
#pragma once

#include "frontend/cluster/task.h"

/* Must not move. */
typedef struct ClientSocket {
    int descriptor;
    Task *task;
    struct event *readable, *writable;
    Buf input, output;
    size_t consumed, sent; // of each
    size_t wanted;         // unread bytes that the task waits for
    bool is_reading;
} ClientSocket;

/* Takes the descriptor, which is non-blocking. */
void client_socket_init(ClientSocket *socket, int descriptor, Task *task);
/* Sends what it can without waiting, and closes. */
void client_socket_fini(ClientSocket *socket);

/* The next `bytes` of input, valid until the task next waits. NULL if they have not all arrived;
 * the task is woken when they have. */
const char *client_socket_peek(ClientSocket *socket, size_t bytes);
void client_socket_consume(ClientSocket *socket, size_t bytes);
/* Has input read in large pieces, until client_socket_trim. Ends the validity of what was peeked.
 */
void client_socket_expect_bulk(ClientSocket *socket);

/* Whether there is enough output to be worth a system call of its own. */
bool client_socket_is_full(const ClientSocket *socket);
/* Sends all output, and uses `wait` if the client is slow. What a failure leaves unsent is kept. */
MUST_USE Error *client_socket_flush(ClientSocket *socket, Error *(*wait)(Task *));
/* Gives back the memory of buffers that a large message has left empty. */
void client_socket_trim(ClientSocket *socket);
