/* Two-way streams of bytes on gRPC's C core, and the thread that drives them.
 *
 * Everything here is guarded by the hub's lock. Events come on the hub's thread, with it held. */
#pragma once

#include "common/data/blob.h"
#include "common/error.h"
#include "common/str.h"

#include <pthread.h>

typedef struct Stream Stream;
typedef struct StreamHub StreamHub;

typedef struct StreamEvents {
    void *owner;
    pthread_mutex_t *lock;
    /* Somebody has dialled us. */
    void (*accepted)(void *owner, Stream *stream);
    /* One or more whole writes of the other side, joined. They fill the blob, which is borrowed. */
    void (*received)(void *owner, Stream *stream, Blob *bytes);
    /* It has failed, or the other side has closed it. It must still be closed. */
    void (*broken)(void *owner, Stream *stream);
    /* The time given to stream_hub_wake_at has come. */
    void (*woken)(void *owner);
} StreamEvents;

/* These two are called without the lock. `listen` is "host:port", or NULL. */
MUST_USE Error *stream_hub_start(const char *listen, StreamEvents events, StreamHub **out);
/* Every stream must have been closed. One that is accepted meanwhile is closed without an event. */
void stream_hub_stop(StreamHub *hub);

/* On the steady clock. The earliest time asked for counts. */
void stream_hub_wake_at(StreamHub *hub, int64_t deadline_us);

Stream *stream_dial(StreamHub *hub, const char *address);
/* Takes the bytes. They queue without limit, and go out together, after a flush at the latest. */
void stream_write(Stream *stream, Buf *bytes);
void stream_flush(Stream *stream);
/* No event comes afterwards. What has not been sent is lost. */
void stream_close(Stream *stream);

void stream_set_data(Stream *stream, void *data);
void *stream_data(const Stream *stream);
