/* When a base is due. It only counts, and is handed the time. Its owner locks it. */
#pragma once

#include "common/ids.h"
#include "common/vec.h"

typedef struct Backlog {
    uint64_t deltas, bytes;
    uint64_t dropped_bytes; // of relations, roughly
    uint64_t expired_bytes; // of history, roughly
} Backlog;

typedef struct HistoryMark {
    Epoch end; // of the last row that it counts
    uint64_t bytes;
} HistoryMark;

/* Zero is that of an empty store. */
typedef struct BasePolicy {
    uint64_t floor_bytes; // as in StoreConfig
    Backlog backlog;      // what a base would now get rid of
    uint64_t base_bytes;

    QUEUE(HistoryMark) history; // what has not expired
    uint64_t history_bytes;

    Backlog seen; // at the last look
    int64_t next_look_us, retry_at_us, retry_delay_us;
} BasePolicy;

void base_policy_add_delta(BasePolicy *policy, uint64_t bytes);
void base_policy_add_history(BasePolicy *policy, Epoch end, uint64_t bytes);
void base_policy_set_horizon(BasePolicy *policy, Epoch horizon);

/* Whether the deltas have grown so much that a base is due however busy the node is. */
bool base_policy_is_pressing(const BasePolicy *policy, int64_t now_us);
/* To be asked when that turns true, and at `next_look_us`. */
bool base_policy_is_due(BasePolicy *policy, int64_t now_us);
/* Whether compacting the history would free much. */
bool base_policy_history_is_stale(const BasePolicy *policy);

/* A base of this size has got rid of that much of the backlog. */
void base_policy_succeeded(BasePolicy *policy, Backlog covered, uint64_t base_bytes);
void base_policy_failed(BasePolicy *policy, int64_t now_us);
/* Forgets all but the floor. */
void base_policy_fini(BasePolicy *policy);
