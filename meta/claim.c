#include "meta/claim.h"

#include "common/rpc/rpc.h"
#include "common/store/cluster_store.h"
#include "meta/records.h"

#include <inttypes.h>

DEFINE_AUTO_VALUE(Records, records_fini)
DEFINE_AUTO_VALUE(MetaChanges, changes_fini)

static Error *load_record(void *records, const MetaChange *change) {
    return records_apply(records, change);
}

static Error *store_id(MetaStore *store, Pb__MetaState state, char *id) {
    AUTO(changes_fini) MetaChanges changes = {0};
    state.cluster_id = id;
    changes_put_state(&changes, &state);
    return store->kind->transact(store, changes.list.items, changes.list.count);
}

Error *claim_stores(MetaStore *store, ObjectStore *objects) {
    AUTO(records_fini) Records records;
    records_init(&records);
    TRY(store->kind->load(store, load_record, &records));
    const Pb__MetaState *state = records.state;
    if (!objects && !*state->cluster_id) return NULL;
    if (!objects)
        return error_hint(error_new(SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    "the data of this folder is in an object store"),
                          "Give its --object-store.");
    AUTO(mem_free)
    char *id = *state->cluster_id ? mem_strdup(state->cluster_id)
                                  : mem_printf("%016" PRIx64, node_id_random());
    if (state->generation) {
        TRY(object_store_require_mark(objects, id));
    } else {
        // The id comes first, so that a crash in between leaves no mark that nobody owns.
        bool is_marked;
        TRY(object_store_check_mark(objects, id, &is_marked));
        if (!*state->cluster_id) TRY(store_id(store, *state, id));
        if (!is_marked) TRY(object_store_mark(objects, id));
    }
    return NULL;
}
