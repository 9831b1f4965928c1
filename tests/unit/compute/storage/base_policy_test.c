#include "compute/storage/base_policy.h"

#include <criterion/criterion.h>

enum { SECOND = 1000000, MB = 1 << 20 };

Test(base_policy, deltas_may_grow_with_the_base) {
    BasePolicy policy = {0};
    base_policy_add_delta(&policy, 31 * MB);
    cr_expect_not(base_policy_is_due(&policy, 1));
    base_policy_add_delta(&policy, MB);
    cr_expect(base_policy_is_due(&policy, 2));
    base_policy_succeeded(&policy, policy.backlog, 200 * MB);
    base_policy_add_delta(&policy, 99 * MB);
    cr_expect_not(base_policy_is_due(&policy, 3));
    base_policy_add_delta(&policy, MB);
    cr_expect(base_policy_is_due(&policy, 4));
}

Test(base_policy, many_small_deltas_press_for_a_base) {
    BasePolicy policy = {0};
    while (!base_policy_is_pressing(&policy, 1)) base_policy_add_delta(&policy, 1);
    cr_expect_eq(policy.backlog.deltas, 8192);
}

Test(base_policy, a_base_follows_a_busy_spell_despite_a_trickle) {
    BasePolicy policy = {0};
    int64_t now = SECOND;
    for (; now < 10 * SECOND; now += SECOND) {
        base_policy_add_delta(&policy, MB);
        cr_expect_not(base_policy_is_due(&policy, now));
    }
    for (; !base_policy_is_due(&policy, now); now += SECOND) base_policy_add_delta(&policy, 100);
    cr_expect_leq(now, 16 * SECOND);
    base_policy_succeeded(&policy, policy.backlog, MB);
    for (; now < 100 * SECOND; now += SECOND) cr_expect_not(base_policy_is_due(&policy, now));
}

Test(base_policy, failures_are_retried_ever_later) {
    BasePolicy policy = {0};
    base_policy_add_delta(&policy, 40 * MB);
    base_policy_failed(&policy, 0);
    cr_expect(base_policy_is_due(&policy, SECOND));
    base_policy_failed(&policy, SECOND);
    cr_expect_not(base_policy_is_due(&policy, 2 * SECOND));
    cr_expect(base_policy_is_due(&policy, 3 * SECOND));
}

Test(base_policy, history_is_compacted_once_a_third_has_expired) {
    BasePolicy policy = {0};
    for (Epoch epoch = 1; epoch <= 9; epoch++) base_policy_add_history(&policy, epoch, MB);
    base_policy_set_horizon(&policy, 2);
    cr_expect_not(base_policy_history_is_stale(&policy));
    base_policy_set_horizon(&policy, 3);
    cr_expect(base_policy_history_is_stale(&policy));
    base_policy_fini(&policy);
}
