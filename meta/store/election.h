/* Elects one of the meta nodes in etcd. Its thread keeps this node's lease, stands for leader
 * whenever the place is free, and compacts etcd's old revisions while it leads.
 *
 * A term is the revision at which this node created the leader's key. Any thread may call. */
#pragma once

#include "common/protobuf.h"
#include "meta/store/etcd.h"
#include "proto/message.pb-c.h"

typedef struct Election Election;

/* `on_follow` is called on the election's thread when it has found another leader, or none (NULL).
 */
Election *election_start(Etcd *etcd, const char *address,
                         void (*on_follow)(void *owner, const char *leader), void *owner);
/* Ends the waits below, now and from now on. */
void election_interrupt(Election *election);
/* Gives the lease up, so that another node need not wait for it. */
void election_stop(Election *election);

/* Blocks until this node leads, and returns its term; or 0 if interrupted. */
int64_t election_await_term(Election *election);
void election_await_end(Election *election, int64_t term);
/* Whether no other node can have been elected since, by this node's clock. */
bool election_holds(Election *election, int64_t term);
/* Ends the term. A later one fences all that is still under way from it. */
void election_resign(Election *election, int64_t term);

/* A comparison that holds in etcd exactly while the term lasts. */
json_t *election_fence(int64_t term);

/* The meta nodes, as last seen. */
void election_list_nodes(Election *election, Arena *arena, Pb__Status *status);
/* Whether etcd answered the last time. */
bool election_is_connected(Election *election);
