/* Besides the records, there are two keys. Each write sets `write` to a value of its own, and
 * demands that nobody has set it since the last; so a request that is sent twice takes effect once,
 * and can tell that it has. `intent` holds a transaction with more changes than etcd takes at once:
 * it is committed by that one put, and then carried out in batches, by the next leader if need be.
 */
#include "meta/store/etcd_store.h"

#include "common/bytes.h"

#include <inttypes.h>

#define FOLDER_RECORDS "record/"

enum {
    BATCH_CHANGES_MAX = 100, // etcd's default limit is 128 operations
    /* Far below etcd's 1.5 MB: an intent that it has taken must never make a batch that it refuses.
     * A larger change goes alone, which takes less room than the intent did. */
    BATCH_BYTES_MAX = 512 << 10,
    CALL_TIMEOUT_MS = 5000,
};

static json_t *own_key(const char *name) {
    return etcd_key("", str_of(name));
}

static json_t *put_operation(json_t *key, Str value) {
    return json_pack("{s:{s:o, s:o}}", "request_put", "key", key, "value", etcd_bytes(value));
}

static json_t *key_operation(const char *operation, json_t *key) {
    return json_pack("{s:{s:o}}", operation, "key", key);
}

/* Takes the operations. */
static Error *write_fenced(EtcdStore *store, json_t *operations) {
    AUTO(arena_fini) Arena arena = {0};
    Str stamp =
        str_of(arena_printf(&arena, "%" PRId64 ":%" PRId64, store->term, store->last_write));
    json_array_append_new(operations, put_operation(own_key("write"), stamp));
    json_t *is_next = json_pack("{s:o, s:s, s:s, s:o}", "key", own_key("write"), "target", "MOD",
                                "result", "EQUAL", "mod_revision", etcd_number(store->last_write));
    json_t *request = json_pack("{s:[o, o], s:o, s:[o]}", "compare", election_fence(store->term),
                                is_next, "success", operations, "failure",
                                key_operation("request_range", own_key("write")));
    AUTO(json_decref) json_t *answer = NULL;
    TRY(etcd_call(store->etcd, "kv/txn", request, CALL_TIMEOUT_MS, &answer));
    if (json_is_true(json_object_get(answer, "succeeded"))) {
        store->last_write = etcd_get_number(json_object_get(answer, "header"), "revision");
        return NULL;
    }
    const json_t *found = json_array_get(etcd_get_pairs(answer, 0), 0);
    if (!str_equal(etcd_get_bytes(&arena, found, "value"), stamp))
        return error_new(SQLSTATE_CONNECTION_FAILURE, "this meta node no longer leads");
    store->last_write = etcd_get_number(found, "mod_revision");
    return NULL;
}

static json_t *operations_of(const MetaChange *changes, size_t count) {
    json_t *operations = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *key = etcd_key(FOLDER_RECORDS, changes[i].key);
        json_array_append_new(operations, changes[i].deletes
                                              ? key_operation("request_delete_range", key)
                                              : put_operation(key, changes[i].value));
    }
    return operations;
}

static size_t read_batch(Reader *intent, MetaChange batch[static BATCH_CHANGES_MAX]) {
    size_t count = 0;
    for (size_t bytes = 0; count < BATCH_CHANGES_MAX && intent->rest.length && !intent->overrun;
         count++) {
        Reader next = *intent;
        batch[count].key = read_sized(&next);
        batch[count].value = read_sized(&next);
        batch[count].deletes = READ(uint8_t, &next);
        bytes += intent->rest.length - next.rest.length;
        if (count && bytes > BATCH_BYTES_MAX) break;
        *intent = next;
    }
    return count;
}

static Error *carry_out(EtcdStore *store, Str intent) {
    for (Reader reader = {intent}; reader.rest.length;) {
        MetaChange batch[BATCH_CHANGES_MAX];
        size_t count = read_batch(&reader, batch);
        if (reader.overrun)
            return error_new(SQLSTATE_DATA_CORRUPTED, "the pending transaction in etcd is damaged");
        TRY(write_fenced(store, operations_of(batch, count)));
    }
    return write_fenced(store,
                        json_pack("[o]", key_operation("request_delete_range", own_key("intent"))));
}

static Error *write_changes(EtcdStore *store, const MetaChange *changes, size_t count) {
    if (count <= BATCH_CHANGES_MAX) return write_fenced(store, operations_of(changes, count));
    AUTO(buf_fini) Buf intent = {0};
    for (size_t i = 0; i < count; i++) {
        buf_put_sized(&intent, changes[i].key);
        buf_put_sized(&intent, changes[i].value);
        BUF_PUT(uint8_t, &intent, changes[i].deletes);
    }
    TRY(write_fenced(store, json_pack("[o]", put_operation(own_key("intent"), buf_str(&intent)))));
    Error *error = carry_out(store, buf_str(&intent));
    // It has been committed, so no failure is a certain one any more.
    if (error) memcpy(error->sqlstate, SQLSTATE_CONNECTION_FAILURE, sizeof error->sqlstate);
    return error;
}

static Error *etcd_transact(MetaStore *base, const MetaChange *changes, size_t count) {
    EtcdStore *store = (EtcdStore *)base;
    if (!election_holds(store->election, store->term))
        return error_new(SQLSTATE_SERIALIZATION_FAILURE, "this meta node no longer leads");
    AUTO(error_free) Error *error = write_changes(store, changes, count);
    if (!error_is(error, SQLSTATE_CONNECTION_FAILURE)) return TAKE(error);
    election_resign(store->election, store->term);
    return error_new(SQLSTATE_TRANSACTION_RESOLUTION_UNKNOWN, "%s", error->message);
}

static Error *read_keys(EtcdStore *store, json_t *operations, json_t **out) {
    return etcd_call(store->etcd, "kv/txn", json_pack("{s:o}", "success", operations),
                     CALL_TIMEOUT_MS, out);
}

static Error *etcd_load(MetaStore *base, MetaVisitor *visit, void *owner) {
    EtcdStore *store = (EtcdStore *)base;
    AUTO(arena_fini) Arena arena = {0};
    AUTO(json_decref) json_t *own = NULL;
    TRY(read_keys(store,
                  json_pack("[o, o]", key_operation("request_range", own_key("write")),
                            key_operation("request_range", own_key("intent"))),
                  &own));
    store->last_write = etcd_get_number(json_array_get(etcd_get_pairs(own, 0), 0), "mod_revision");
    const json_t *intent = json_array_get(etcd_get_pairs(own, 1), 0);
    if (intent) TRY(carry_out(store, etcd_get_bytes(&arena, intent, "value")));

    AUTO(json_decref) json_t *records = NULL;
    TRY(read_keys(store, json_pack("[{s:o}]", "request_range", etcd_folder(FOLDER_RECORDS)),
                  &records));
    const json_t *pairs = etcd_get_pairs(records, 0);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        TRY(visit(owner, &(MetaChange){etcd_get_name(&arena, pair, FOLDER_RECORDS),
                                       etcd_get_bytes(&arena, pair, "value")}));
    }
    return NULL;
}

EtcdStore etcd_store(Etcd *etcd, Election *election, int64_t term) {
    static const MetaStoreKind kind = {etcd_load, etcd_transact};
    return (EtcdStore){{&kind}, etcd, election, term};
}
