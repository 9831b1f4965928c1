#include "compute/runtime/tap.h"

#include "compute/operators/inlet.h"

void tap_fini(Tap *tap) {
    CHECK(!tap->followers.count);
    vec_fini(&tap->followers);
    vec_fini(&tap->watermarks);
}

static void on_taken(void *owner, UNUSED size_t lane) {
    Follower *follower = owner;
    if (follower->waiting_chunks-- == EDGE_CREDIT_CHUNKS)
        scheduler_wake(follower->tap->scheduler, follower->tap->task);
}

void tap_attach(Tap *tap, Follower *follower) {
    follower->tap = tap;
    vec_push(&tap->followers, follower);
    inlet_connect(follower->inlet, 1, on_taken, follower);
    VEC_EACH (mark, &tap->watermarks)
        tap_send_to(follower, (Output){OUTPUT_WATERMARK, .mark = *mark});
}

void tap_detach(Follower *follower) {
    Tap *tap = TAKE(follower->tap);
    size_t at = 0;
    while (tap->followers.items[at] != follower) at++;
    vec_swap_remove(&tap->followers, at);
    scheduler_wake(tap->scheduler, tap->task);
}

bool tap_has_credit(const Tap *tap) {
    VEC_EACH (follower, &tap->followers)
        if ((*follower)->waiting_chunks >= EDGE_CREDIT_CHUNKS) return false;
    return true;
}

void tap_send_to(Follower *follower, Output item) {
    if (item.chunk) {
        chunk_ref(item.chunk);
        follower->waiting_chunks++;
    }
    inlet_push(follower->inlet, 0, item);
    scheduler_wake(follower->tap->scheduler, follower->task);
}

void tap_send(Tap *tap, Output item) {
    if (item.kind == OUTPUT_WATERMARK) watermarks_raise(&tap->watermarks, item.mark);
    VEC_EACH (follower, &tap->followers) tap_send_to(*follower, item);
}
