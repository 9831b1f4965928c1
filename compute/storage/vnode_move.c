#include "compute/storage/vnode_move.h"

#include "compute/storage/loader.h"
#include "compute/storage/stored_rows.h"

enum { BATCH_BYTES_MAX = 1 << 20 };

DEFINE_AUTO(rocksdb_iterator_t, rocksdb_iter_destroy)

static Str key_of(const rocksdb_iterator_t *keys) {
    Str key;
    key.data = rocksdb_iter_key(keys, &key.length);
    return key;
}

static Error *iteration_error(const rocksdb_iterator_t *keys) {
    char *message = NULL;
    rocksdb_iter_get_error(keys, &message);
    return error_from_rocksdb(message);
}

/* Where the run of vnodes ends that starts at the key's, and is all in the set or all outside it.
 */
static Str end_of_run(Buf *out, Str key, const VnodeSet *vnodes) {
    size_t vnode = (Vnode)key.data[KEY_VNODE_AT];
    bool is_in = vnode_set_has(vnodes, vnode);
    while (vnode < VNODE_COUNT && vnode_set_has(vnodes, vnode) == is_in) vnode++;
    return stored_key(out, key_table(key) + vnode / VNODE_COUNT, (Vnode)vnode, STR(""));
}

Error *database_keep_vnodes(Database *database, const VnodeSet *vnodes) {
    if (vnode_set_count(vnodes) == VNODE_COUNT) return NULL;
    AUTO(rocksdb_writebatch_destroy) rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    AUTO(buf_fini) Buf scratch = {0};
    for (Family family = 0; family < database->family_count; family++) {
        AUTO(rocksdb_iter_destroy)
        rocksdb_iterator_t *keys = rocksdb_create_iterator_cf(database->db, database->read_latest,
                                                              database->families[family]);
        for (rocksdb_iter_seek_to_first(keys); rocksdb_iter_valid(keys);) {
            Str key = key_of(keys), end = end_of_run(&scratch, key, vnodes);
            if (!vnode_set_has(vnodes, key.data[KEY_VNODE_AT]))
                rocksdb_writebatch_delete_range_cf(batch, database->families[family], key.data,
                                                   KEY_PREFIX_BYTES, end.data, end.length);
            rocksdb_iter_seek(keys, end.data, end.length);
        }
        TRY(iteration_error(keys));
    }
    return database_write(database, batch);
}

Error *database_copy_vnodes(const Database *from, Database *to, const VnodeSet *vnodes) {
    AUTO(buf_fini) Buf scratch = {0};
    for (Family family = 0; family < from->family_count; family++) {
        AUTO(loader_fini) Loader loader = {to, family, BATCH_BYTES_MAX};
        AUTO(rocksdb_iter_destroy)
        rocksdb_iterator_t *keys =
            rocksdb_create_iterator_cf(from->db, from->read_latest, from->families[family]);
        for (rocksdb_iter_seek_to_first(keys); rocksdb_iter_valid(keys);) {
            Record record = {key_of(keys)};
            if (!vnode_set_has(vnodes, record.key.data[KEY_VNODE_AT])) {
                Str end = end_of_run(&scratch, record.key, vnodes);
                rocksdb_iter_seek(keys, end.data, end.length);
                continue;
            }
            record.value.data = rocksdb_iter_value(keys, &record.value.length);
            TRY(loader_add(&loader, record));
            rocksdb_iter_next(keys);
        }
        TRY(iteration_error(keys));
        TRY(loader_finish(&loader));
    }
    return NULL;
}
