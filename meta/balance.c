/* Decides which worker owns which vnode. */
#include "meta/state.h"

typedef struct Share {
    const Member *member;
    size_t workers;
    size_t quota;      // what it still lacks of its part, rounded down
    bool may_round_up; // its part is no whole number
    VnodeSet vnodes;
} Share;

typedef struct Deal {
    VEC(Share) shares;
    VnodeSet free;
    size_t spare; // what rounding down leaves over
} Deal;

static void list_shares(const Meta *meta, MemberState also, Deal *deal) {
    MemberState first = MEMBER_DRAINING;
    VEC_EACH (member, &meta->members) first = MIN(first, member->state);
    size_t total = 0;
    VEC_EACH (member, &meta->members) {
        size_t workers = MIN(member->workers, VNODE_COUNT - total); // each needs a vnode
        if (!workers || member->state > MAX(first, also)) continue;
        vec_push(&deal->shares, (Share){member, workers});
        total += workers;
    }
    CHECK(total > 0);
    VEC_EACH (share, &deal->shares) {
        share->quota = share->workers * VNODE_COUNT / total;
        share->may_round_up = share->workers * VNODE_COUNT % total;
        deal->spare -= share->quota;
    }
}

/* Gives the share as many of these vnodes as are free and due to it. */
static void hand_out(Deal *deal, Share *share, VnodeSet wanted) {
    wanted = vnode_set_intersection(wanted, deal->free);
    for (size_t vnode = 0; vnode < VNODE_COUNT; vnode++) {
        if (!vnode_set_has(&wanted, vnode)) continue;
        if (share->quota)
            share->quota--;
        else if (deal->spare && TAKE(share->may_round_up))
            deal->spare--;
        else
            break;
        vnode_set_add(&share->vnodes, vnode);
    }
    deal->free = vnode_set_difference(deal->free, share->vnodes);
}

/* Even one vnode that a node does not hold makes it fetch a whole base. */
static void hand_out_all(const Meta *meta, Deal *deal) {
    VnodeSet held = {0}, contested = {0};
    VEC_EACH (share, &deal->shares) {
        contested = vnode_set_union(contested, vnode_set_intersection(held, share->member->held));
        held = vnode_set_union(held, share->member->held);
    }
    // The present owners choose first, and are first to give up what another node holds too.
    VEC_EACH (share, &deal->shares) {
        if (!members_is_placed(meta, share->member->id)) continue;
        hand_out(deal, share, vnode_set_difference(share->member->held, contested));
        hand_out(deal, share, share->member->held);
    }
    VEC_EACH (share, &deal->shares) hand_out(deal, share, share->member->held);
    // The newest first, since those fetch anyway.
    for (size_t i = deal->shares.count; i--;) hand_out(deal, &deal->shares.items[i], deal->free);
}

void balance_vnodes(const Meta *meta, MemberState also, Placement *out) {
    Deal deal = {.spare = VNODE_COUNT};
    memset(&deal.free, 0xff, sizeof deal.free);
    list_shares(meta, also, &deal);
    hand_out_all(meta, &deal);

    *out = (Placement){.generation = meta->generation};
    VEC_EACH (share, &deal.shares) {
        size_t count = vnode_set_count(&share->vnodes), placed = 0;
        for (size_t vnode = 0; vnode < VNODE_COUNT && placed < count; vnode++)
            if (vnode_set_has(&share->vnodes, vnode))
                out->owners[vnode] = out->worker_count + placed++ * share->workers / count;
        for (uint32_t i = 0; i < share->workers; i++)
            out->workers[out->worker_count++] = (Address){share->member->id, PORT_FIRST_WORKER + i};
    }
    vec_fini(&deal.shares);
}
