/* The meta store in etcd, for one term of one leader.
 *
 * Every write compares the term, so a deposed leader commits nothing. After a write whose outcome
 * is unknown the leader resigns: the next term fences that write, and reads what has become of it.
 */
#pragma once

#include "meta/store/election.h"
#include "meta/store/meta_store.h"

typedef struct EtcdStore {
    MetaStore base;
    Etcd *etcd;
    Election *election;
    int64_t term;
    int64_t last_write; // the revision of this store's last write, or of the one before its first
} EtcdStore;

/* It must be loaded before it is written. */
EtcdStore etcd_store(Etcd *etcd, Election *election, int64_t term);
