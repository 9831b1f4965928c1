#include "compute/storage/range_scan.h"

#include "compute/storage/stored_rows.h"

/* The first wanted vnode from this one on, or VNODE_COUNT. */
static size_t next_vnode(const VnodeSet *vnodes, size_t vnode) {
    while (vnode < VNODE_COUNT && !vnode_set_has(vnodes, vnode)) vnode++;
    return vnode;
}

static void seek_vnode(RangeScan *scan, Vnode vnode) {
    Str target = stored_key(&scan->target, scan->range.table, vnode, scan->range.prefix);
    rocksdb_iter_seek(scan->iterator, target.data, target.length);
}

/* Moves the iterator on, if need be, to a key that is in the range. */
static void settle(RangeScan *scan) {
    Str prefix = scan->range.prefix;
    scan->is_valid = false;
    while (rocksdb_iter_valid(scan->iterator)) {
        scan->key.data = rocksdb_iter_key(scan->iterator, &scan->key.length);
        Vnode vnode = scan->key.data[KEY_VNODE_AT];
        Str start = str_skip(scan->key, KEY_PREFIX_BYTES);
        start.length = MIN(start.length, prefix.length);
        int order = str_compare(start, prefix);
        if (order == 0 && vnode_set_has(scan->range.vnodes, vnode)) {
            scan->value.data = rocksdb_iter_value(scan->iterator, &scan->value.length);
            scan->is_valid = true;
            return;
        }
        size_t next = next_vnode(scan->range.vnodes, vnode + (order >= 0));
        if (next == VNODE_COUNT) return;
        seek_vnode(scan, next);
    }
}

/* The bound keeps RocksDB from wading through deleted keys beyond the range. */
static void set_bound(RangeScan *scan) {
    Vnode last = VNODE_COUNT - 1;
    while (!vnode_set_has(scan->range.vnodes, last)) last--;
    Buf *bound = &scan->bound;
    stored_key(bound, scan->range.table, last, scan->range.prefix);
    while ((uint8_t)bound->data[bound->length - 1] == UINT8_MAX) bound->length--;
    ((uint8_t *)bound->data)[bound->length - 1]++;
    rocksdb_readoptions_set_iterate_upper_bound(scan->options, bound->data, bound->length);
}

void range_scan_init(RangeScan *scan, const Database *database, Family family,
                     const rocksdb_snapshot_t *snapshot, KeyRange range) {
    *scan = (RangeScan){.range = range};
    size_t first = next_vnode(range.vnodes, 0);
    if (first == VNODE_COUNT) return;
    scan->options = rocksdb_readoptions_create();
    rocksdb_readoptions_set_snapshot(scan->options, snapshot);
    set_bound(scan);
    scan->iterator =
        rocksdb_create_iterator_cf(database->db, scan->options, database->families[family]);
    seek_vnode(scan, first);
    settle(scan);
}

void range_scan_next(RangeScan *scan) {
    rocksdb_iter_next(scan->iterator);
    settle(scan);
}

void range_scan_seek(RangeScan *scan, Str key) {
    rocksdb_iter_seek(scan->iterator, key.data, key.length);
    settle(scan);
}

Error *range_scan_error(const RangeScan *scan) {
    char *message = NULL;
    if (scan->iterator) rocksdb_iter_get_error(scan->iterator, &message);
    return error_from_rocksdb(message);
}

void range_scan_fini(RangeScan *scan) {
    if (scan->iterator) rocksdb_iter_destroy(scan->iterator);
    if (scan->options) rocksdb_readoptions_destroy(scan->options);
    buf_fini(&scan->target);
    buf_fini(&scan->bound);
}
