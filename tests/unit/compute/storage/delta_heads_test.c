#include "compute/storage/delta_heads.h"

#include "tests/unit/compute/storage/store_rig.h"
#include "tests/unit/support/errors.h"

#include <criterion/criterion.h>

enum { DELTAS = 100, STEP_BYTES = 512 };

DEFINE_AUTO_VALUE(DeltaHeads, delta_heads_fini)

/* Their sizes lie below, at and above that of a head. */
static StoreRig *rig_with_deltas(void) {
    StoreRig *rig = rig_new(128 << 20, 0);
    AUTO(buf_fini) Buf bytes = {0};
    for (size_t i = 0; i < DELTAS; i++) {
        while (bytes.length < (i + 1) * STEP_BYTES) buf_printf(&bytes, "%08zu", bytes.length);
        REQUIRE(rig->objects->kind->put(rig->objects, delta_object_name(1, 2, i).text,
                                        (Str[]){buf_str(&bytes)}, 1));
    }
    return rig;
}

static void fetch_all(DeltaHeads *heads) {
    AUTO(vec_fini) DeltaIdVec deltas = {0};
    for (size_t i = 0; i < DELTAS; i++) vec_push(&deltas, (DeltaId){1, 2, i});
    delta_heads_fetch(heads, &deltas);
}

/* Returns how many of the reads have reached the object store. */
static size_t read_all(StoreRig *rig, DeltaHeads *heads, uint64_t offset, uint64_t length) {
    size_t calls = rig->calls;
    for (size_t i = 0; i < DELTAS; i++) {
        ObjectName name = delta_object_name(1, 2, i);
        AUTO(buf_fini) Buf found = {0};
        AUTO(buf_fini) Buf wanted = {0};
        REQUIRE(heads->base.kind->get(&heads->base, name.text, offset, length, &found));
        REQUIRE(rig->objects->kind->get(rig->objects, name.text, offset, length, &wanted));
        cr_assert(str_equal(buf_str(&found), buf_str(&wanted)), "delta %zu", i);
    }
    return rig->calls - calls;
}

Test(delta_heads, small_deltas_need_no_further_request) {
    AUTO(rig_free) StoreRig *rig = rig_with_deltas();
    AUTO(delta_heads_fini) DeltaHeads heads = delta_heads_new(&rig->faulty, SIZE_MAX);
    fetch_all(&heads);
    cr_assert_eq(read_all(rig, &heads, 0, 4096), 0);
    cr_assert_eq(read_all(rig, &heads, 100, 1 << 20), DELTAS - 63);
}

Test(delta_heads, what_a_failure_or_a_lack_of_room_leaves_out_is_read_later) {
    AUTO(rig_free) StoreRig *rig = rig_with_deltas();
    AUTO(delta_heads_fini) DeltaHeads cramped = delta_heads_new(&rig->faulty, 1);
    fetch_all(&cramped);
    cr_assert_gt(read_all(rig, &cramped, 0, 4096), DELTAS / 2);

    AUTO(delta_heads_fini) DeltaHeads failed = delta_heads_new(&rig->faulty, SIZE_MAX);
    rig->failing_call = rig->calls + 5;
    fetch_all(&failed);
    cr_assert_gt(read_all(rig, &failed, 0, 4096), 0);
}
