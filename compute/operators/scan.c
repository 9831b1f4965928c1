/* Reads the worker's share of a table for a query. */
#include "compute/operators/snapshot_read.h"

typedef struct Scan {
    Operator base;
    SnapshotRead read;
} Scan;

static Error *scan_open(Operator *op) {
    const Pb__Scan *plan = op->plan->scan;
    SnapshotRead *read = &((Scan *)op)->read;
    read->epoch = op->flow->epoch;
    read->what = (TableRead){
        .table = plan->table,
        .columns = PB_COLUMNS(plan, columns),
        .key_prefix = pb_str(plan->key_prefix),
        .as_of = plan->as_of,
    };
    if (op->fragment->single) {
        vnode_set_add(&read->what.vnodes, op->fragment->vnode);
    } else {
        read->what.vnodes = op->flow->vnodes;
    }
    return NULL;
}

static Error *scan_next_output(Operator *op, Output *out) {
    return snapshot_read_next(&((Scan *)op)->read, op->flow->store, out);
}

static void scan_close(Operator *op) {
    snapshot_read_fini(&((Scan *)op)->read);
}

const OperatorKind scan_operator = {
    .name = "Scan",
    .size = sizeof(Scan),
    .open = scan_open,
    .next_output = scan_next_output,
    .close = scan_close,
};
