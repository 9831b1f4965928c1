#include "compute/storage/base_policy.h"

enum {
    /* Deltas may grow to half the base, which bounds both disk use and rewriting. The floor keeps a
     * small store from making bases all the time, and the other two keep a start short. */
    BACKLOG_BYTES_MIN = 32 << 20,
    BACKLOG_BYTES_MAX = 1 << 30,
    BACKLOG_DELTAS_MAX = 8192,

    /* A node is quiet if less than this came between two looks. Jobs with a clock never rest. */
    LOOK_INTERVAL_US = 3000000,
    QUIET_BYTES = 64 << 10,
    QUIET_DELTAS = 16,
    /* Less is not worth a base, even on a quiet node. */
    WORTHWHILE_BYTES = 1 << 20,
    WORTHWHILE_DELTAS = 512,

    HISTORY_MARK_BYTES = 256 << 10,
    RETRY_DELAY_US_MIN = 1000000,
    RETRY_DELAY_US_MAX = 60000000,
};

void base_policy_add_delta(BasePolicy *policy, uint64_t bytes) {
    policy->backlog.deltas++;
    policy->backlog.bytes += bytes;
}

void base_policy_add_history(BasePolicy *policy, Epoch end, uint64_t bytes) {
    if (!bytes) return;
    if (!queue_length(&policy->history) || vec_last(&policy->history).bytes >= HISTORY_MARK_BYTES)
        vec_push(&policy->history, (HistoryMark){0});
    vec_last(&policy->history).end = end;
    vec_last(&policy->history).bytes += bytes;
    policy->history_bytes += bytes;
}

void base_policy_set_horizon(BasePolicy *policy, Epoch horizon) {
    while (queue_length(&policy->history) && queue_first(&policy->history).end <= horizon) {
        uint64_t bytes = queue_pop(&policy->history).bytes;
        policy->history_bytes -= bytes;
        policy->backlog.expired_bytes += bytes;
    }
}

bool base_policy_is_pressing(const BasePolicy *policy, int64_t now_us) {
    uint64_t floor = policy->floor_bytes ? policy->floor_bytes : BACKLOG_BYTES_MIN;
    uint64_t limit = MIN(MAX(policy->base_bytes / 2, floor), BACKLOG_BYTES_MAX);
    return now_us >= policy->retry_at_us &&
           (policy->backlog.bytes >= limit || policy->backlog.deltas >= BACKLOG_DELTAS_MAX);
}

bool base_policy_history_is_stale(const BasePolicy *policy) {
    return policy->backlog.expired_bytes >= MAX(policy->history_bytes / 2, WORTHWHILE_BYTES);
}

bool base_policy_is_due(BasePolicy *policy, int64_t now_us) {
    bool is_pressing = base_policy_is_pressing(policy, now_us);
    if (now_us < policy->next_look_us) return is_pressing;
    Backlog now = policy->backlog, before = policy->seen;
    bool is_quiet = policy->next_look_us && now.bytes < before.bytes + QUIET_BYTES &&
                    now.deltas < before.deltas + QUIET_DELTAS;
    policy->seen = now;
    policy->next_look_us = now_us + LOOK_INTERVAL_US;
    if (now_us < policy->retry_at_us) return false;
    return is_pressing ||
           (is_quiet && (now.bytes >= WORTHWHILE_BYTES || now.deltas >= WORTHWHILE_DELTAS)) ||
           now.dropped_bytes >= MAX(policy->base_bytes / 4, WORTHWHILE_BYTES) ||
           base_policy_history_is_stale(policy);
}

void base_policy_succeeded(BasePolicy *policy, Backlog covered, uint64_t base_bytes) {
    policy->backlog.deltas -= covered.deltas;
    policy->backlog.bytes -= covered.bytes;
    policy->backlog.dropped_bytes -= covered.dropped_bytes;
    policy->backlog.expired_bytes -= covered.expired_bytes;
    policy->base_bytes = base_bytes;
    policy->seen = (Backlog){0};
    policy->retry_delay_us = 0;
}

void base_policy_failed(BasePolicy *policy, int64_t now_us) {
    policy->retry_delay_us =
        MIN(MAX(policy->retry_delay_us * 2, RETRY_DELAY_US_MIN), RETRY_DELAY_US_MAX);
    policy->retry_at_us = now_us + policy->retry_delay_us;
}

void base_policy_fini(BasePolicy *policy) {
    vec_fini(&policy->history);
    *policy = (BasePolicy){policy->floor_bytes};
}
