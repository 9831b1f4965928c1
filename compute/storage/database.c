#include "compute/storage/database.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/thread.h"
#include "compute/storage/stored_rows.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/statvfs.h>
#include <unistd.h>

const char *const database_names[DATABASE_KINDS] = {"tables", "state"};

enum {
    WRITE_BUFFER_BYTES_MIN = 2 << 20,
    /* A larger memtable is slower to write to, and makes an ingest wait longer for its flush. */
    WRITE_BUFFER_BYTES_MAX = 16 << 20,
    /* State is only ever scanned, so its cache holds little but indexes. */
    STATE_CACHE_BYTES = 2 << 20,
    /* Above RocksDB's highest level. Its errors reach us through the calls that fail. */
    INFO_LOG_SILENT = 6,
    /* Compaction pays when it frees one part in this many. */
    RECLAIM_SHARE = 4,
    /* For the small files that RocksDB writes beside a flushed one. */
    SPARE_DISK_BYTES = 1 << 20,
    WAKE_INTERVAL_US = 50000,
};

/* Indexes and filters are partitioned and cached, so that memory does not grow with the data. */
static const char options_format[] =
    "create_if_missing=true;create_missing_column_families=true;"
    "avoid_flush_during_shutdown=true;allow_fallocate=false;bytes_per_sync=1M;"
    "max_manifest_file_size=1M;max_file_opening_threads=1;max_background_jobs=3;"
    "stats_dump_period_sec=0;stats_persist_period_sec=0;keep_log_file_num=1;"
    "allow_concurrent_memtable_write=false;write_buffer_size=%zu;"
    "memtable_whole_key_filtering=true;memtable_prefix_bloom_size_ratio=0.02;"
    "compression=kLZ4Compression;compaction_style=kCompactionStyleUniversal;"
    "compaction_options_universal={max_size_amplification_percent=100};"
    "level0_file_num_compaction_trigger=%d;"
    "level0_slowdown_writes_trigger=40;level0_stop_writes_trigger=60;"
    "block_based_table_factory={block_cache=%zu;filter_policy=bloomfilter:10:false;"
    "index_type=kTwoLevelIndexSearch;partition_filters=true;cache_index_and_filter_blocks=true;"
    "pin_top_level_index_and_filter=true;block_size=%s}";

Error *error_from_rocksdb(char *message) {
    if (!message) return NULL;
    // The C interface tells the kind of an error only in words.
    const char *sqlstate = SQLSTATE_IO_ERROR;
    if (strstr(message, "No space left on device")) sqlstate = SQLSTATE_DISK_FULL;
    if (strstr(message, "Corruption:")) sqlstate = SQLSTATE_DATA_CORRUPTED;
    Error *error = error_new(sqlstate, "local storage failed: %s", message);
    rocksdb_free(message);
    return error;
}

static unsigned char has_expired(void *state, UNUSED int level, const char *key, size_t key_length,
                                 UNUSED const char *value, UNUSED size_t value_length,
                                 UNUSED char **new_value, UNUSED size_t *new_length,
                                 UNUSED unsigned char *changed) {
    Database *database = state;
    return (Epoch)key_last_number((Str){key, key_length}) <= database->horizon;
}

static const char *expiry_name(UNUSED void *state) {
    return "tidemark.history";
}

static void expiry_destroy(UNUSED void *state) {
}

static rocksdb_options_t *make_options(DatabaseKind kind, size_t memory_bytes) {
    size_t buffer = MIN(MAX(memory_bytes / 64, WRITE_BUFFER_BYTES_MIN), WRITE_BUFFER_BYTES_MAX);
    // Each base may add a copy of all hot state, so fewer of those runs are let pile up.
    AUTO(mem_free)
    char *text = kind == DATABASE_TABLES
                     ? mem_printf(options_format, buffer, 8, memory_bytes / 16, "4K")
                     : mem_printf(options_format, buffer, 4, (size_t)STATE_CACHE_BYTES, "64K");
    rocksdb_options_t *defaults = rocksdb_options_create(), *options = rocksdb_options_create();
    char *message = NULL;
    rocksdb_get_options_from_string(defaults, text, options, &message);
    CHECK(!message);
    rocksdb_options_destroy(defaults);
    rocksdb_options_set_info_log_level(options, INFO_LOG_SILENT);
    return options;
}

Database *database_new(DatabaseKind kind, const char *parent, size_t process_memory_bytes) {
    Database *database = NEW(Database);
    *database = (Database){
        .kind = kind,
        .folder = mem_printf("%s/%s", parent, database_names[kind]),
        .family_count = kind == DATABASE_TABLES ? FAMILY_COUNT : 1,
        .options = {make_options(kind, process_memory_bytes)},
        .read_latest = rocksdb_readoptions_create(),
        .write_unlogged = rocksdb_writeoptions_create(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    rocksdb_writeoptions_disable_WAL(database->write_unlogged, true);
    if (kind == DATABASE_TABLES) {
        rocksdb_options_t *history = rocksdb_options_create_copy(database->options[FAMILY_PRESENT]);
        database->expiry =
            rocksdb_compactionfilter_create(database, expiry_destroy, has_expired, expiry_name);
        rocksdb_options_set_compaction_filter(history, database->expiry);
        database->options[FAMILY_HISTORY] = history;
    }
    return database;
}

void database_free(Database *database) {
    database_close(database);
    for (size_t i = 0; i < database->family_count; i++)
        rocksdb_options_destroy(database->options[i]);
    if (database->expiry) rocksdb_compactionfilter_destroy(database->expiry);
    rocksdb_readoptions_destroy(database->read_latest);
    rocksdb_writeoptions_destroy(database->write_unlogged);
    vec_fini(&database->dropped);
    mem_free(database->folder);
    mem_free(database);
}

Error *database_open(Database *database) {
    static const char *const names[FAMILY_COUNT] = {"default", "history"};
    LOCK(&database->lock);
    CHECK(!database->db);
    char *message = NULL;
    database->db = rocksdb_open_column_families(
        database->options[FAMILY_PRESENT], database->folder, database->family_count, names,
        (const rocksdb_options_t *const *)database->options, database->families, &message);
    if (database->db && database->is_interrupted) rocksdb_disable_manual_compaction(database->db);
    return error_from_rocksdb(message);
}

void database_close(Database *database) {
    LOCK(&database->lock);
    if (!database->db) return;
    for (size_t i = 0; i < database->family_count; i++)
        rocksdb_column_family_handle_destroy(database->families[i]);
    rocksdb_close(TAKE(database->db));
}

Error *database_get(const Database *database, const rocksdb_readoptions_t *options, Str key,
                    rocksdb_pinnableslice_t **out) {
    char *message = NULL;
    *out = rocksdb_get_pinned_cf(database->db, options, database->families[FAMILY_PRESENT],
                                 key.data, key.length, &message);
    return error_from_rocksdb(message);
}

Error *database_write(Database *database, rocksdb_writebatch_t *batch) {
    char *message = NULL;
    rocksdb_write(database->db, database->write_unlogged, batch, &message);
    return error_from_rocksdb(message);
}

/* The keys of a relation lie between these two. */
typedef struct RelationRange {
    char start[sizeof(TableId)], end[sizeof(TableId)];
} RelationRange;

static RelationRange relation_range(RelationId relation) {
    RelationRange range;
    STORE(uint64_t, range.start, htobe64(table_id(relation, 0)));
    STORE(uint64_t, range.end, htobe64(table_id(relation, UINT32_MAX)));
    return range;
}

Error *database_drop(Database *database, RelationId relation) {
    RelationRange range = relation_range(relation);
    AUTO(rocksdb_writebatch_destroy) rocksdb_writebatch_t *batch = rocksdb_writebatch_create();
    for (size_t i = 0; i < database->family_count; i++)
        rocksdb_writebatch_delete_range_cf(batch, database->families[i], range.start,
                                           sizeof range.start, range.end, sizeof range.end);
    TRY(database_write(database, batch));
    LOCK(&database->lock);
    vec_push(&database->dropped, relation);
    return NULL;
}

/* Deleted keys count until they are compacted. */
static uint64_t relation_bytes(Database *database, Family family, RelationId relation) {
    RelationRange range = relation_range(relation);
    const char *start = range.start, *end = range.end;
    size_t length = sizeof range.start;
    uint64_t bytes = 0;
    char *message = NULL;
    rocksdb_approximate_sizes_cf(database->db, database->families[family], 1, &start, &length, &end,
                                 &length, &bytes, &message);
    rocksdb_free(message); // an estimate of nothing only delays a compaction
    return bytes;
}

Error *database_visit_relations(Database *database, RelationVisitor *visit, void *owner) {
    char *message = NULL;
    for (Family family = 0; family < database->family_count && !message; family++) {
        rocksdb_iterator_t *keys = rocksdb_create_iterator_cf(database->db, database->read_latest,
                                                              database->families[family]);
        for (rocksdb_iter_seek_to_first(keys); rocksdb_iter_valid(keys);) {
            Str key;
            key.data = rocksdb_iter_key(keys, &key.length);
            RelationId relation = table_relation(key_table(key));
            visit(owner, relation, relation_bytes(database, family, relation));
            RelationRange range = relation_range(relation);
            rocksdb_iter_seek(keys, range.end, sizeof range.end);
        }
        rocksdb_iter_get_error(keys, &message);
        rocksdb_iter_destroy(keys);
    }
    return error_from_rocksdb(message);
}

static uint64_t property(const Database *database, Family family, const char *name) {
    uint64_t value = 0;
    CHECK(rocksdb_property_int_cf(database->db, database->families[family], name, &value) == 0);
    return value;
}

uint64_t database_family_bytes(const Database *database, Family family) {
    return property(database, family, "rocksdb.live-sst-files-size");
}

bool database_takes_writes(Database *database) {
    AUTO(rocksdb_writebatch_destroy) rocksdb_writebatch_t *empty = rocksdb_writebatch_create();
    AUTO(error_free) Error *error = database_write(database, empty);
    return !error;
}

/* Free blocks say nothing of a quota, or of a disk that has turned read-only. */
static bool takes_a_file(const char *folder) {
    AUTO(mem_free) char *path = mem_printf("%s/probe", folder);
    AUTO(file_close) int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && unlink(path) == 0 && posix_fallocate(file, 0, SPARE_DISK_BYTES) == 0;
}

bool database_has_room(const Database *database, uint64_t more_bytes) {
    uint64_t needed = SPARE_DISK_BYTES + more_bytes;
    for (Family family = 0; family < database->family_count; family++)
        needed += property(database, family, "rocksdb.cur-size-all-mem-tables");
    struct statvfs disk;
    return statvfs(database->folder, &disk) == 0 && disk.f_bavail * disk.f_frsize >= needed &&
           takes_a_file(database->folder);
}

Error *database_flush(Database *database) {
    rocksdb_flushoptions_t *options = rocksdb_flushoptions_create();
    char *message = NULL;
    for (size_t i = 0; i < database->family_count && !message; i++)
        rocksdb_flush_cf(database->db, options, database->families[i], &message);
    rocksdb_flushoptions_destroy(options);
    return error_from_rocksdb(message);
}

void database_compact(Database *database, Family family) {
    rocksdb_compactoptions_t *options = rocksdb_compactoptions_create();
    rocksdb_compactoptions_set_exclusive_manual_compaction(options, false);
    rocksdb_compact_range_cf_opt(database->db, database->families[family], options, NULL, 0, NULL,
                                 0);
    rocksdb_compactoptions_destroy(options);
}

/* Sums up the bytes of dropped relations, and forgets those that have none left. */
static void measure_dropped(Database *database, uint64_t bytes[static FAMILY_COUNT]) {
    LOCK(&database->lock);
    for (size_t i = database->dropped.count; i-- > 0;) {
        bool is_gone = true;
        for (Family family = 0; family < database->family_count; family++) {
            uint64_t more = relation_bytes(database, family, database->dropped.items[i]);
            bytes[family] += more;
            is_gone &= !more;
        }
        if (is_gone) vec_swap_remove(&database->dropped, i);
    }
}

void database_reclaim(Database *database) {
    uint64_t dead[FAMILY_COUNT] = {0};
    measure_dropped(database, dead);
    for (Family family = 0; family < database->family_count; family++)
        if (dead[family] > database_family_bytes(database, family) / RECLAIM_SHARE)
            database_compact(database, family);
}

void database_interrupt(Database *database, bool is_interrupted) {
    LOCK(&database->lock);
    if (database->is_interrupted == is_interrupted) return;
    database->is_interrupted = is_interrupted;
    if (!database->db) return;
    if (is_interrupted) {
        rocksdb_disable_manual_compaction(database->db);
    } else {
        rocksdb_enable_manual_compaction(database->db);
    }
}

/* A checkpoint waits for any thread that is looking for obsolete files, as one that ends a scan may
 * be. If that thread finds none, RocksDB 7.8 fails to wake the checkpoint, and with the applier
 * paused nothing else would. Disabling manual compactions wakes all that wait. */
typedef struct Waker {
    rocksdb_t *db;
    sem_t is_done;
} Waker;

static void wake_until_done(void *argument) {
    Waker *waker = argument;
    for (;;) {
        int64_t until_us = clock_steady_us() + WAKE_INTERVAL_US;
        struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
        if (sem_clockwait(&waker->is_done, CLOCK_MONOTONIC, &until) == 0) return;
        rocksdb_disable_manual_compaction(waker->db); // these two count, so an interruption stays
        rocksdb_enable_manual_compaction(waker->db);
    }
}

Error *database_checkpoint(Database *database, const char *parent) {
    AUTO(mem_free) char *folder = mem_printf("%s/%s", parent, database_names[database->kind]);
    char *message = NULL;
    rocksdb_checkpoint_t *checkpoint = rocksdb_checkpoint_object_create(database->db, &message);
    TRY(error_from_rocksdb(TAKE(message)));
    Waker waker = {database->db};
    CHECK(sem_init(&waker.is_done, false, 0) == 0);
    pthread_t thread = thread_start("store-wake", wake_until_done, &waker);
    // With any other log size than 0, the memtables would be left out.
    rocksdb_checkpoint_create(checkpoint, folder, 0, &message);
    sem_post(&waker.is_done);
    thread_join(thread);
    sem_destroy(&waker.is_done);
    rocksdb_checkpoint_object_destroy(checkpoint);
    return error_from_rocksdb(message);
}
