#include "compute/storage/tables.h"

#include "compute/storage/change_set.h"
#include "compute/storage/stored_rows.h"

/* Some tens of thousands of rows: from there on, ingesting is worth its syncs. */
enum { BATCH_BYTES_MAX = 2 << 20 };

typedef struct Application {
    const Delta *delta;
    Loader present, history;
    uint64_t history_bytes;
    Buf key, value;
} Application;

static void application_fini(Application *application) {
    loader_fini(&application->present);
    loader_fini(&application->history);
    buf_fini(&application->key);
    buf_fini(&application->value);
}
DEFINE_AUTO_VALUE(Application, application_fini)

/* Moves the row under `application->key`, if there is one, to the history. Changes that key. */
static Error *retire_row(Application *application) {
    Database *database = application->history.database;
    AUTO(rocksdb_pinnableslice_destroy) rocksdb_pinnableslice_t *old = NULL;
    TRY(database_get(database, database->read_latest, buf_str(&application->key), &old));
    if (!old) return NULL;
    Record record = {key_append_number(&application->key, application->delta->epoch),
                     pinned_str(old)};
    application->history_bytes += record.key.length + record.value.length;
    return loader_add(&application->history, record);
}

static Error *apply_row(Application *application, BlockPlace place, const Record *change) {
    if (change->is_absent && change->is_delete) return NULL;
    Record record = {stored_key(&application->key, place.table, place.vnode, change->key),
                     .is_delete = change->is_delete};
    if (!change->is_delete)
        record.value =
            stored_row_encode(&application->value, application->delta->epoch, change->value);
    TRY(loader_add(&application->present, record));
    return application->delta->keeps_history && !change->is_absent ? retire_row(application) : NULL;
}

static Error *apply_rows(Application *application, const DeltaBlock *blocks, size_t count) {
    AUTO(change_set_fini) ChangeSet set = CHANGE_SET_EMPTY;
    for (size_t i = 0; i < count; i++) change_set_add(&set, buf_str(&blocks[i].records));
    change_set_sort(&set);
    VEC_EACH (change, &set.ordered) TRY(apply_row(application, blocks[0].place, *change));
    return NULL;
}

Error *tables_apply(Tables *tables, const Delta *delta, uint64_t *history_bytes) {
    AUTO(application_fini)
    Application application = {
        .delta = delta,
        .present = {tables->database, FAMILY_PRESENT, BATCH_BYTES_MAX},
        .history = {tables->database, FAMILY_HISTORY, BATCH_BYTES_MAX},
    };
    for (size_t first = 0, count; first < delta->blocks.count; first += count) {
        const DeltaBlock *blocks = &delta->blocks.items[first];
        for (count = 1; first + count < delta->blocks.count; count++)
            if (block_place_compare(blocks[count].place, blocks[0].place) != 0) break;
        TRY(blocks[0].place.kind == BLOCK_ROWS
                ? apply_rows(&application, blocks, count)
                : block_appender_add(&tables->appender, &application.present, delta->epoch, blocks,
                                     count));
    }
    *history_bytes = application.history_bytes;
    TRY(loader_finish(&application.history));
    return loader_finish(&application.present);
}

Error *tables_drop(Tables *tables, RelationId relation) {
    block_appender_forget(&tables->appender, relation);
    return database_drop(tables->database, relation);
}
