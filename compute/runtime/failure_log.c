#include "compute/runtime/failure_log.h"

#include "common/table_spec.h"

enum {
    SQLSTATE_BYTES = 5,
    /* Messages quote values, so a bad column could otherwise copy itself into the log. */
    DISTINCT_FAILURES_MAX = 1000,
};
static_assert(DISTINCT_FAILURES_MAX < (int)CHUNK_ROWS_MAX, "an epoch's failures are one block");

void failure_log_init(FailureLog *log) {
    log->counts = MAP_OF(int64_t);
}

void failure_log_fini(FailureLog *log) {
    map_fini(&log->counts);
}

void failure_log_add(void *log, Error *error) {
    Map *counts = &((FailureLog *)log)->counts;
    AUTO(buf_fini) Buf key = {0};
    buf_append(&key, error->sqlstate, SQLSTATE_BYTES);
    buf_append_str(&key, str_of(error->message));
    error_free(error);
    bool fits = counts->count < DISTINCT_FAILURES_MAX || map_get(counts, buf_str(&key));
    Str overflow = STR(SQLSTATE_DATA_EXCEPTION "further failures, too varied to list");
    ++*(int64_t *)map_put(counts, fits ? buf_str(&key) : overflow);
}

uint64_t failure_log_write(FailureLog *log, const char *job_name, Vnode vnode,
                           const Barrier *barrier) {
    if (!log->counts.count) return 0;
    AUTO(chunk_unref) Chunk *rows = chunk_with_capacity(errors_schema, log->counts.count);
    Str name = str_of(job_name);
    uint64_t total = 0;
    MAP_EACH (int64_t, count, &log->counts) {
        Str key = map_key(&log->counts, count), message = str_skip(key, SQLSTATE_BYTES);
        size_t row = rows->rows++;
        column_set(rows->columns[ERRORS_RELATION], row, &name);
        column_set(rows->columns[ERRORS_SQLSTATE], row, &(Str){key.data, SQLSTATE_BYTES});
        column_set(rows->columns[ERRORS_MESSAGE], row, &message);
        column_set(rows->columns[ERRORS_COUNT], row, count);
        column_set(rows->columns[ERRORS_AT], row, &barrier->epoch);
        total += *count;
    }
    delta_append_block(barrier->delta, table_id(RELATION_ERRORS, PART_ROWS), 0, vnode, rows);
    map_fini(&log->counts);
    return total;
}
