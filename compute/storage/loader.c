#include "compute/storage/loader.h"

#include "common/files.h"

static Error *add_to_file(Loader *loader, Record record) {
    char *message = NULL;
    if (record.is_delete) {
        rocksdb_sstfilewriter_delete(loader->file, record.key.data, record.key.length, &message);
    } else {
        rocksdb_sstfilewriter_put(loader->file, record.key.data, record.key.length,
                                  record.value.data, record.value.length, &message);
    }
    return message ? error_from_rocksdb(message) : NULL;
}

static Error *start_file(Loader *loader) {
    loader->path = mem_printf("%s-%d.ingest", loader->database->folder, loader->family);
    // An ingested file is linked into the database, so it must never be written over.
    TRY(file_remove(loader->path));
    rocksdb_envoptions_t *environment = rocksdb_envoptions_create();
    loader->file =
        rocksdb_sstfilewriter_create(environment, loader->database->options[loader->family]);
    rocksdb_envoptions_destroy(environment);
    char *message = NULL;
    rocksdb_sstfilewriter_open(loader->file, loader->path, &message);
    TRY(error_from_rocksdb(message));

    Reader held = {buf_str(&loader->held)};
    for (Record record; record_next(&held, &record);) TRY(add_to_file(loader, record));
    loader->held.length = 0;
    return NULL;
}

Error *loader_add(Loader *loader, Record record) {
    if (!loader->file && loader->held.length + record.value.length > loader->batch_bytes_max)
        TRY(start_file(loader));
    if (loader->file) return add_to_file(loader, record);
    record_put(&loader->held, record);
    return NULL;
}

static Error *write_held(Loader *loader) {
    rocksdb_column_family_handle_t *family = loader->database->families[loader->family];
    AUTO(rocksdb_writebatch_destroy) rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    Reader held = {buf_str(&loader->held)};
    for (Record record; record_next(&held, &record);) {
        if (record.is_delete) {
            rocksdb_writebatch_delete_cf(batch, family, record.key.data, record.key.length);
        } else {
            rocksdb_writebatch_put_cf(batch, family, record.key.data, record.key.length,
                                      record.value.data, record.value.length);
        }
    }
    return database_write(loader->database, batch);
}

static Error *ingest_file(Loader *loader) {
    char *message = NULL;
    rocksdb_sstfilewriter_finish(loader->file, &message);
    TRY(error_from_rocksdb(TAKE(message)));
    rocksdb_ingestexternalfileoptions_t *options = rocksdb_ingestexternalfileoptions_create();
    rocksdb_ingestexternalfileoptions_set_move_files(options, true);
    rocksdb_ingest_external_file_cf(loader->database->db,
                                    loader->database->families[loader->family],
                                    (const char *[]){loader->path}, 1, options, &message);
    rocksdb_ingestexternalfileoptions_destroy(options);
    return error_from_rocksdb(message);
}

Error *loader_finish(Loader *loader) {
    Error *error = NULL;
    if (loader->file) {
        error = ingest_file(loader);
    } else if (loader->held.length) {
        error = write_held(loader);
    }
    loader_fini(loader);
    return error;
}

void loader_fini(Loader *loader) {
    if (loader->file) rocksdb_sstfilewriter_destroy(TAKE(loader->file));
    if (loader->path) error_free(file_remove(loader->path)); // the next start_file tries again
    mem_free(TAKE(loader->path));
    buf_fini(&loader->held);
}
