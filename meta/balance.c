/* Decides which worker owns which vnode. */
#include "meta/state.h"

typedef struct Share {
    const Member *member;
    size_t workers, quota;
    VnodeSet vnodes;
} Share;

typedef VEC(Share) ShareVec;

/* Returns the number of workers, which cannot exceed that of the vnodes. */
static size_t list_shares(const Meta *meta, bool with_draining, ShareVec *shares) {
    size_t total = 0;
    VEC_EACH (member, &meta->members) {
        size_t workers = MIN(member->workers, VNODE_COUNT - total);
        if (!workers || (member->state == MEMBER_DRAINING && !with_draining)) continue;
        vec_push(shares, (Share){member, workers});
        total += workers;
    }
    return total;
}

/* Gives each share free vnodes up to its quota: any, or only those that its node holds. */
static void hand_out(ShareVec *shares, VnodeSet *taken, bool only_held) {
    VEC_EACH (share, shares) {
        for (size_t vnode = 0; vnode < VNODE_COUNT && share->quota; vnode++) {
            if (vnode_set_has(taken, vnode) ||
                (only_held && !vnode_set_has(&share->member->held, vnode)))
                continue;
            vnode_set_add(taken, vnode);
            vnode_set_add(&share->vnodes, vnode);
            share->quota--;
        }
    }
}

void balance_vnodes(const Meta *meta, Placement *out) {
    AUTO(vec_fini) ShareVec shares = {0};
    size_t total = list_shares(meta, false, &shares), before = 0;
    if (!total) total = list_shares(meta, true, &shares);
    CHECK(total > 0);
    VEC_EACH (share, &shares) {
        share->quota =
            (before + share->workers) * VNODE_COUNT / total - before * VNODE_COUNT / total;
        before += share->workers;
    }
    VnodeSet taken = {0};
    hand_out(&shares, &taken, true);
    hand_out(&shares, &taken, false);

    *out = (Placement){.generation = meta->generation};
    VEC_EACH (share, &shares) {
        size_t count = vnode_set_count(&share->vnodes), placed = 0;
        for (size_t vnode = 0; vnode < VNODE_COUNT && placed < count; vnode++)
            if (vnode_set_has(&share->vnodes, vnode))
                out->owners[vnode] = out->worker_count + placed++ * share->workers / count;
        for (uint32_t i = 0; i < share->workers; i++)
            out->workers[out->worker_count++] = (Address){share->member->id, PORT_FIRST_WORKER + i};
    }
}
