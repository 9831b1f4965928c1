#include "common/map.h"
#include "common/vec.h"
#include "tests/unit/support/random.h"

#include <criterion/criterion.h>

Test(map, agrees_with_an_array_through_growth_and_shrinking) {
    enum { KEYS = 20000 };
    AUTO(map_fini) Map map = MAP_OF(int);
    AUTO(mem_free) int *model = NEW_ARRAY(int, KEYS);
    Random random = {1};
    for (int step = 1; step <= 300000; step++) {
        uint64_t number = random_below(&random, KEYS);
        AUTO(mem_free) char *key = mem_printf("%0*lu", (int)(number % 40), number);
        int *value = map_get(&map, str_of(key));
        CHECK((value ? *value : 0) == model[number]);
        bool adds = step < 100000 && random_below(&random, 4);
        if (adds) *(int *)map_put(&map, str_of(key)) = step;
        if (!adds && value) map_remove(&map, value);
        model[number] = adds ? step : 0;
    }
    size_t visited = 0, expected = 0;
    MAP_EACH (int, value, &map) visited += *value != 0;
    for (size_t i = 0; i < KEYS; i++) expected += model[i] != 0;
    cr_expect_eq(visited, expected);
    cr_expect_lt(map.capacity, KEYS);
}

Test(map, a_batch_gives_equal_keys_one_value) {
    AUTO(map_fini) Map map = MAP_OF(int);
    Str keys[] = {STR("a"), STR(""), STR("a")};
    uint64_t hashes[] = {hash_bytes(keys[0]), hash_bytes(keys[1]), hash_bytes(keys[2])};
    void *made[3], *found[3];
    map_upsert_all(&map, 3, keys, hashes, made);
    map_find_all(&map, 3, keys, hashes, found);
    cr_expect(made[0] == made[2] && made[0] != made[1]);
    cr_expect_arr_eq(found, made, sizeof made);
    cr_expect_eq(map_value_of_key(map_key(&map, made[0]).data, sizeof(int)), made[0]);
}

Test(queue, keeps_order_and_reuses_its_room) {
    AUTO(vec_fini) QUEUE(int) queue = {0};
    int pushed = 0, popped = 0;
    for (int round = 0; round < 1000; round++) {
        while (queue_length(&queue) < 10) vec_push(&queue, pushed++);
        for (int i = 0; i < 3; i++) CHECK(queue_pop(&queue) == popped++);
    }
    cr_expect_leq(queue.capacity, 32);
}

Test(bytes, a_reader_stops_at_the_end) {
    AUTO(buf_fini) Buf buf = {0};
    buf_put_varint(&buf, UINT64_MAX);
    buf_put_sized(&buf, STR("tide"));
    Reader whole = {buf_str(&buf)}, cut = {{buf.data, buf.length - 1}};
    cr_expect_eq(read_varint(&whole), UINT64_MAX);
    cr_expect(str_equal(read_sized(&whole), STR("tide")) && !whole.overrun);
    read_varint(&cut);
    cr_expect(!read_sized(&cut).length && cut.overrun);
}

Test(str, text_is_utf8_without_nul) {
    cr_expect(str_is_text(STR("gr\xc3\xbc\xc3\x9f")));
    cr_expect_not(str_is_text(STR("gr\xfc")));
    cr_expect_not(str_is_text(STR("\xed\xa0\x80")));
    cr_expect_not(str_is_text(STR("a\0b")));
}
