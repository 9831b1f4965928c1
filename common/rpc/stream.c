#include "common/rpc/stream.h"

#include "common/clock.h"
#include "common/thread.h"
#include "common/vec.h"

#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpc/support/log.h>

#define METHOD "/pb.Node/Link"

enum {
    /* The completion queue cannot be woken from outside, so a new timer is seen this late at worst.
     */
    POLL_US_MAX = 200000,
    /* Larger batches only delay the first message in them. */
    BATCH_BYTES = 1 << 20,
};

/* The tag of an operation in the completion queue. */
typedef struct Operation {
    Stream *stream;
    void (*complete)(Stream *stream, bool succeeded);
} Operation;

struct Stream {
    StreamHub *hub;
    void *data;
    grpc_channel *channel; // if we have dialled
    grpc_call *call;
    grpc_call_details details;
    grpc_metadata_array metadata;
    Operation accept, read, write;
    size_t holds; // operations under way, and one until it is closed
    bool is_closed, is_broken, has_read, has_written;
    grpc_byte_buffer *incoming, *outgoing;
    QUEUE(grpc_slice) outbox;
};

struct StreamHub {
    StreamEvents events;
    grpc_completion_queue *queue;
    grpc_server *server; // or NULL
    Operation shutdown;
    pthread_t thread;
    int64_t wake_at_us;
    size_t streams;
    bool is_stopping, server_is_down;
};

#define INTEGER_ARGUMENT(name, number)                                                             \
    {                                                                                              \
        GRPC_ARG_INTEGER, (char *)(name), {                                                        \
            .integer = (number)                                                                    \
        }                                                                                          \
    }

static grpc_arg argument_list[] = {
    // A frozen or cut-off peer is noticed within 3 s.
    INTEGER_ARGUMENT(GRPC_ARG_KEEPALIVE_TIME_MS, 1000),
    INTEGER_ARGUMENT(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2000),
    INTEGER_ARGUMENT(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
    INTEGER_ARGUMENT(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 500),
    INTEGER_ARGUMENT(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0),
    // Each dial is a new connection, which inherits no back-off from an earlier one.
    INTEGER_ARGUMENT(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
    INTEGER_ARGUMENT(GRPC_ARG_ENABLE_RETRIES, 0),
    INTEGER_ARGUMENT(GRPC_ARG_ALLOW_REUSEPORT, 0),
    INTEGER_ARGUMENT(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
    INTEGER_ARGUMENT(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1),
    INTEGER_ARGUMENT(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1),
};
static const grpc_channel_args arguments = {COUNT_OF(argument_list), argument_list};

static void finish_if_idle(StreamHub *hub) {
    if (hub->is_stopping && !hub->streams && (!hub->server || hub->server_is_down))
        grpc_completion_queue_shutdown(hub->queue);
}

static void release(Stream *stream) {
    if (--stream->holds) return;
    StreamHub *hub = stream->hub;
    while (queue_length(&stream->outbox)) grpc_slice_unref(queue_pop(&stream->outbox));
    vec_fini(&stream->outbox);
    grpc_metadata_array_destroy(&stream->metadata);
    grpc_call_details_destroy(&stream->details);
    if (stream->call) grpc_call_unref(stream->call);
    if (stream->channel) grpc_channel_destroy(stream->channel);
    mem_free(stream);
    hub->streams--;
}

static void start(Operation *operation, const grpc_op *ops, size_t count) {
    operation->stream->holds++;
    CHECK(grpc_call_start_batch(operation->stream->call, ops, count, operation, NULL) ==
          GRPC_CALL_OK);
}

static void report_broken(Stream *stream) {
    if (stream->is_closed || stream->is_broken) return;
    stream->is_broken = true;
    stream->hub->events.broken(stream->hub->events.owner, stream);
}

/* A read is always under way: only then does gRPC tell of a peer that has gone. */
static void start_read(Stream *stream) {
    grpc_op ops[] = {
        {GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &stream->incoming},
        {GRPC_OP_RECV_INITIAL_METADATA,
         .data.recv_initial_metadata.recv_initial_metadata = &stream->metadata},
    };
    start(&stream->read, ops, stream->channel && !stream->has_read ? 2 : 1);
    stream->has_read = true;
}

static Blob *join_slices(grpc_byte_buffer *buffer) {
    grpc_byte_buffer_reader reader;
    CHECK(grpc_byte_buffer_reader_init(&reader, buffer));
    Blob *blob = blob_new(grpc_byte_buffer_length(reader.buffer_out));
    char *end = blob->data;
    for (grpc_slice *slice; grpc_byte_buffer_reader_peek(&reader, &slice);)
        end = mempcpy(end, GRPC_SLICE_START_PTR(*slice), GRPC_SLICE_LENGTH(*slice));
    grpc_byte_buffer_reader_destroy(&reader);
    return blob;
}

static void complete_read(Stream *stream, bool succeeded) {
    AUTO(blob_unref) Blob *bytes = stream->incoming ? join_slices(stream->incoming) : NULL;
    if (bytes) grpc_byte_buffer_destroy(TAKE(stream->incoming));
    if (!succeeded || !bytes) report_broken(stream);
    if (stream->is_closed || stream->is_broken) return;
    start_read(stream);
    stream->hub->events.received(stream->hub->events.owner, stream, bytes);
}

void stream_flush(Stream *stream) {
    if (stream->outgoing || !queue_length(&stream->outbox) || stream->is_closed ||
        stream->is_broken)
        return;
    grpc_slice *slices = &queue_first(&stream->outbox);
    size_t count = 0;
    for (size_t bytes = 0; count < queue_length(&stream->outbox) && bytes < BATCH_BYTES; count++)
        bytes += GRPC_SLICE_LENGTH(slices[count]);
    stream->outgoing = grpc_raw_byte_buffer_create(slices, count);
    while (count--) grpc_slice_unref(queue_pop(&stream->outbox));
    grpc_op ops[] = {
        {GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = stream->outgoing},
        {GRPC_OP_SEND_INITIAL_METADATA},
    };
    start(&stream->write, ops, stream->has_written ? 1 : 2);
    stream->has_written = true;
}

static void complete_write(Stream *stream, bool succeeded) {
    grpc_byte_buffer_destroy(TAKE(stream->outgoing));
    if (!succeeded) report_broken(stream);
    stream_flush(stream);
}

static void complete_accept(Stream *stream, bool succeeded);

static Stream *stream_new(StreamHub *hub) {
    Stream *stream = NEW(Stream);
    stream->hub = hub;
    stream->holds = 1;
    stream->accept = (Operation){stream, complete_accept};
    stream->read = (Operation){stream, complete_read};
    stream->write = (Operation){stream, complete_write};
    grpc_call_details_init(&stream->details);
    grpc_metadata_array_init(&stream->metadata);
    hub->streams++;
    return stream;
}

static void start_accept(StreamHub *hub) {
    Stream *stream = stream_new(hub);
    stream->holds++;
    CHECK(grpc_server_request_call(hub->server, &stream->call, &stream->details, &stream->metadata,
                                   hub->queue, hub->queue, &stream->accept) == GRPC_CALL_OK);
}

static void complete_accept(Stream *stream, bool succeeded) {
    StreamHub *hub = stream->hub;
    if (!hub->is_stopping) start_accept(hub);
    if (!succeeded || hub->is_stopping || grpc_slice_str_cmp(stream->details.method, METHOD)) {
        stream_close(stream);
        return;
    }
    start_read(stream);
    hub->events.accepted(hub->events.owner, stream);
}

Stream *stream_dial(StreamHub *hub, const char *address) {
    Stream *stream = stream_new(hub);
    // With its scheme given, an address cannot choose another one.
    AUTO(mem_free) char *target = mem_printf("dns:///%s", address);
    grpc_channel_credentials *credentials = grpc_insecure_credentials_create();
    stream->channel = grpc_channel_create(target, credentials, &arguments);
    grpc_channel_credentials_release(credentials);
    stream->call = grpc_channel_create_call(stream->channel, NULL, GRPC_PROPAGATE_DEFAULTS,
                                            hub->queue, grpc_slice_from_static_string(METHOD), NULL,
                                            gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
    start_read(stream);
    return stream;
}

void stream_write(Stream *stream, Buf *bytes) {
    Buf taken = TAKE(*bytes);
    vec_push(&stream->outbox, grpc_slice_new(taken.data, taken.length, mem_free));
}

void stream_close(Stream *stream) {
    stream->is_closed = true;
    if (stream->call) grpc_call_cancel(stream->call, NULL);
    release(stream);
}

void stream_set_data(Stream *stream, void *data) {
    stream->data = data;
}

void *stream_data(const Stream *stream) {
    return stream->data;
}

void stream_hub_wake_at(StreamHub *hub, int64_t deadline_us) {
    hub->wake_at_us = MIN(hub->wake_at_us, deadline_us);
}

/* Returns how long to wait for the next event. */
static int64_t dispatch(StreamHub *hub, grpc_event event) {
    LOCK(hub->events.lock);
    Operation *operation = event.type == GRPC_OP_COMPLETE ? event.tag : NULL;
    if (operation == &hub->shutdown) {
        hub->server_is_down = true;
    } else if (operation) {
        operation->complete(operation->stream, event.success);
        release(operation->stream);
    }
    int64_t now_us = clock_steady_us();
    if (now_us >= hub->wake_at_us && !hub->is_stopping) {
        hub->wake_at_us = INT64_MAX;
        hub->events.woken(hub->events.owner);
    }
    if (operation) finish_if_idle(hub);
    return hub->is_stopping ? POLL_US_MAX : MIN(hub->wake_at_us - now_us, POLL_US_MAX);
}

static void hub_main(void *argument) {
    StreamHub *hub = argument;
    for (int64_t wait_us = 0;;) {
        gpr_timespec deadline =
            gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC), gpr_time_from_micros(wait_us, GPR_TIMESPAN));
        grpc_event event = grpc_completion_queue_next(hub->queue, deadline, NULL);
        if (event.type == GRPC_QUEUE_SHUTDOWN) return;
        wait_us = dispatch(hub, event);
    }
}

/* Every failure that gRPC would log also reaches us as a broken stream or an error. */
static void ignore_log(UNUSED gpr_log_func_args *line) {
}

static bool open_server(StreamHub *hub, const char *listen) {
    hub->server = grpc_server_create(&arguments, NULL);
    grpc_server_register_completion_queue(hub->server, hub->queue, NULL);
    grpc_server_credentials *credentials = grpc_insecure_server_credentials_create();
    bool is_bound = grpc_server_add_http2_port(hub->server, listen, credentials);
    grpc_server_credentials_release(credentials);
    if (!is_bound) {
        grpc_server_destroy(TAKE(hub->server));
        return false;
    }
    grpc_server_start(hub->server);
    start_accept(hub);
    return true;
}

Error *stream_hub_start(const char *listen, StreamEvents events, StreamHub **out) {
    gpr_set_log_function(ignore_log);
    grpc_init();
    StreamHub *hub = NEW(StreamHub);
    *hub =
        (StreamHub){events, grpc_completion_queue_create_for_next(NULL), .wake_at_us = INT64_MAX};
    bool is_up = !listen || open_server(hub, listen);
    if (is_up) *out = hub;
    hub->thread = thread_start("network", hub_main, hub);
    if (is_up) return NULL;
    stream_hub_stop(hub);
    return error_hint(error_new(SQLSTATE_CONNECTION_FAILURE, "could not listen on %s", listen),
                      "The address must be host:port, belong to this machine, and be free.");
}

void stream_hub_stop(StreamHub *hub) {
    {
        LOCK(hub->events.lock);
        hub->is_stopping = true;
        if (hub->server) {
            grpc_server_shutdown_and_notify(hub->server, hub->queue, &hub->shutdown);
            grpc_server_cancel_all_calls(hub->server);
        }
        finish_if_idle(hub);
    }
    thread_join(hub->thread);
    if (hub->server) grpc_server_destroy(hub->server);
    grpc_completion_queue_destroy(hub->queue);
    mem_free(hub);
    grpc_shutdown_blocking();
}
