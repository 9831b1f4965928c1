#include "frontend/cluster/snapshot.h"

Directory *directory_ref(Directory *directory) {
    directory->refs++;
    return directory;
}

void directory_unref(Directory *directory) {
    if (--directory->refs) return;
    catalog_unref(directory->catalog);
    mem_free(directory);
}

/* `known` is what the request said that we have, or NULL. */
static Directory *directory_from_reply(Directory *known, const Pb__Snapshot *reply) {
    CHECK(known || (reply->catalog && reply->placement));
    if (!reply->catalog && !reply->placement) return directory_ref(known);
    Directory *directory = NEW(Directory);
    directory->refs = 1;
    directory->catalog = reply->catalog ? catalog_new(reply->catalog) : catalog_ref(known->catalog);
    if (reply->placement)
        placement_from_proto(reply->placement, &directory->placement);
    else
        directory->placement = known->placement;
    return directory;
}

static uint64_t catalog_version(const Directory *directory) {
    return catalog_contents(directory->catalog)->version;
}

static void remember(SnapshotSource *source, Directory *directory) {
    AUTO(directory_unref) Directory *old = source->directory;
    bool is_older = old && (catalog_version(directory) < catalog_version(old) ||
                            directory->placement.generation < old->placement.generation);
    source->directory = directory_ref(is_older ? old : directory);
}

Snapshot *snapshot_ref(Snapshot *snapshot) {
    snapshot->refs++;
    return snapshot;
}

void snapshot_unref(Snapshot *snapshot) {
    if (--snapshot->refs) return;
    if (snapshot->is_answered && !snapshot->failure) {
        Pb__ReleaseSnapshot release = PB__RELEASE_SNAPSHOT__INIT;
        release.pin = snapshot->pin;
        channel_send(&snapshot->channel, ADDRESS_META, 0,
                     ENVELOPE(release_snapshot, RELEASE_SNAPSHOT, &release));
    }
    channel_close(&snapshot->channel);
    if (snapshot->directory) directory_unref(snapshot->directory);
    vec_fini(&snapshot->waiters);
    error_free(snapshot->failure);
    mem_free(snapshot);
}

void snapshot_source_fini(SnapshotSource *source) {
    VEC_EACH (snapshot, &source->unanswered) snapshot_unref(*snapshot);
    vec_fini(&source->unanswered);
    if (source->directory) directory_unref(source->directory);
}

static void ask(Snapshot *snapshot, int64_t oldest, int64_t newest) {
    Pb__SnapshotRequest request = PB__SNAPSHOT_REQUEST__INIT;
    request.oldest_as_of = oldest;
    request.newest_as_of = newest;
    if (snapshot->source->directory) {
        snapshot->directory = directory_ref(snapshot->source->directory);
        request.catalog_version = catalog_version(snapshot->directory);
        request.generation = snapshot->directory->placement.generation;
    }
    channel_request(&snapshot->channel, ADDRESS_META, 0,
                    ENVELOPE(snapshot_request, SNAPSHOT_REQUEST, &request), NULL);
}

static void ask_for_next(SnapshotSource *source) {
    source->asked = TAKE(source->next);
    if (source->asked) ask(source->asked, 0, 0);
}

static void accept_reply(Snapshot *snapshot, const Pb__Snapshot *reply) {
    if (reply->placement) switchboard_learn_routes(snapshot->source->board, reply->placement);
    snapshot->pin = reply->pin;
    snapshot->epoch = reply->epoch;
    snapshot->now = reply->now;
    snapshot->history_horizon = reply->history_horizon;
    AUTO(directory_unref) Directory *known = snapshot->directory;
    snapshot->directory = directory_from_reply(known, reply);
    remember(snapshot->source, snapshot->directory);
}

static void on_reply(Channel *channel, Message *message) {
    Snapshot *snapshot = CONTAINER_OF(channel, Snapshot, channel);
    SnapshotSource *source = snapshot->source;
    snapshot->is_answered = true;
    snapshot->failure = error_from_proto(message->envelope->error);
    if (!snapshot->failure) accept_reply(snapshot, message->envelope->snapshot);
    message_free(message);
    VEC_EACH (task, &snapshot->waiters)
        if (*task) task_wake(*task);
    if (snapshot == source->asked) ask_for_next(source);

    size_t place = 0;
    while (source->unanswered.items[place] != snapshot) place++;
    vec_swap_remove(&source->unanswered, place);
    snapshot_unref(snapshot);
}

/* The source holds it until the reply, so that its pin is released even if nobody waits by then. */
static Snapshot *snapshot_new(SnapshotSource *source) {
    Snapshot *snapshot = NEW(Snapshot);
    snapshot->refs = 1;
    snapshot->source = source;
    channel_open(&snapshot->channel, source->board, NULL);
    snapshot->channel.on_message = on_reply;
    vec_push(&source->unanswered, snapshot);
    return snapshot;
}

static Error *await_reply(Snapshot *wanted, Task *task, Snapshot **out) {
    AUTO(snapshot_unref) Snapshot *snapshot = snapshot_ref(wanted);
    size_t place = snapshot->waiters.count;
    vec_push(&snapshot->waiters, task);
    Error *error = NULL;
    while (!error && !snapshot->is_answered) error = task_wait(task);
    snapshot->waiters.items[place] = NULL;
    TRY(error);
    if (snapshot->failure) return error_copy(snapshot->failure);
    *out = TAKE(snapshot);
    return NULL;
}

Error *snapshot_take(SnapshotSource *source, Task *task, Snapshot **out) {
    if (!source->next) source->next = snapshot_new(source);
    Snapshot *snapshot = source->next;
    if (!source->asked) ask_for_next(source);
    return await_reply(snapshot, task, out);
}

Error *snapshot_take_with_history(SnapshotSource *source, Task *task, int64_t oldest,
                                  int64_t newest, Snapshot **out) {
    Snapshot *snapshot = snapshot_new(source);
    ask(snapshot, oldest, newest);
    return await_reply(snapshot, task, out);
}
