/* Watches a source's folder and gives out splits. It works in rounds: each takes the files that may
 * have changed, in the order of their names, and cuts each up to the size that it has when opened.
 * Progress moves only as a split is given out, so a barrier commits exactly the splits before it.
 */
#include "common/clock.h"
#include "common/files.h"
#include "common/hash.h"
#include "compute/connectors/known_files.h"
#include "compute/connectors/source_reader.h"

enum { POLL_INTERVAL_US = 100000, STEPS_PER_SLICE = 32, NOTICES_MAX = 10 };

typedef enum Phase { PHASE_IDLE, PHASE_LISTING, PHASE_READING } Phase;

typedef enum Drain {
    DRAIN_DONE,
    DRAIN_WANTED,    // needs a listing that starts after the request
    DRAIN_UNDER_WAY, // ends with a round in which no file had to be put off
} Drain;

/* Why a file has not been read to its end. */
typedef struct Wait {
    char *cause;
    int64_t retry_at_us; // 0 if only a change or a listing can end it
} Wait;

typedef struct FileSplit {
    Operator base;
    SourceOptions options;
    SourceReader reader;
    KnownFiles files;
    FileCutter cutter;

    Phase phase;
    Drain drain;
    KnownFileVec round; // the next is last
    KnownFile *current; // open in the cutter
    bool has_put_off;   // a file of this round
    bool has_retried;   // in a query, which does so once

    Map waits; // by name
    int64_t retry_at_us;
    uint64_t folder_problem_hash;
} FileSplit;

static Error *file_split_open(Operator *op) {
    FileSplit *self = (FileSplit *)op;
    const Pb__SourceSpec *spec = op->plan->file_split->source;
    self->waits = MAP_OF(Wait);
    self->retry_at_us = INT64_MAX;
    TRY(source_options_parse(spec, &self->options));
    TRY(source_reader_init(&self->reader, op, spec, &self->options.format, columns_all(0)));
    self->cutter = (FileCutter){.decoder = self->reader.decoder, .is_final = !op->flow->is_job};
    return known_files_init(&self->files, op, &self->options);
}

static void close_current(FileSplit *self) {
    if (TAKE(self->current)) file_close(self->cutter.descriptor);
}

static void end_wait(FileSplit *self, Wait *wait) {
    if (!wait) return;
    mem_free(wait->cause);
    map_remove(&self->waits, wait);
}

static void start_wait(FileSplit *self, Str name, const char *cause, int64_t retry_us) {
    Wait *wait = map_put(&self->waits, name);
    mem_free(wait->cause);
    *wait = (Wait){mem_strdup(cause), retry_us ? clock_steady_us() + retry_us : 0};
    if (retry_us) self->retry_at_us = MIN(self->retry_at_us, wait->retry_at_us);
}

/* Whether this is news, given the hash of what was last said. */
static bool is_news(Str problem, uint64_t *said) {
    uint64_t hash = hash_bytes(problem);
    bool differs = hash != *said;
    *said = hash;
    return differs;
}

static void emit_problem(FileSplit *self, Str name, Str problem) {
    operator_emit(&self->base,
                  split_to_chunk(&(Split){.file = name, .problem = problem, .offset = -1}));
}

/* A recovery would meet the same file again, so a job records the failure and tries again later. */
static Error *fail_file(FileSplit *self, KnownFile *file, Error *failure) {
    Str name = known_file_name(&self->files, file);
    close_current(self);
    if (!self->base.flow->is_job) return error_context(failure, "file \"%.*s\"", STR_ARG(name));
    if (is_news(str_of(failure->message), &file->problem_hash))
        emit_problem(self, name, str_of(failure->message));
    start_wait(self, name, failure->message, 0);
    error_free(failure);
    return NULL;
}

/* The next round finds out where the file has gone. If it cannot, a later listing will. */
static void put_off(FileSplit *self, KnownFile *file) {
    if (file->was_put_off) return;
    known_files_mark(&self->files, known_file_name(&self->files, file));
    file->was_put_off = self->has_put_off = true;
}

static Error *open_file(FileSplit *self, KnownFile *file) {
    FileCutter *cutter = &self->cutter;
    Str name = known_file_name(&self->files, file);
    end_wait(self, map_get(&self->waits, name));
    AUTO(file_close) int descriptor = -1;
    AUTO(error_free) Error *failure = source_file_open(self->options.root, name, &descriptor);
    if (error_is(failure, SQLSTATE_UNDEFINED_FILE)) {
        put_off(self, file);
        return NULL;
    }
    if (failure) return TAKE(failure);
    if (!file_status(descriptor, "", &cutter->status))
        return error_from_errno("could not examine the file");
    if (!cutter->status.is_regular) return NULL;
    uint64_t inode = file->progress.identity.inode;
    if (inode && inode != cutter->status.identity.inode) {
        put_off(self, file);
        return NULL;
    }
    file->was_put_off = false;
    self->current = file;
    cutter->descriptor = descriptor;
    descriptor = -1;
    cutter->progress = &file->progress;
    cutter->edition = &file->edition;
    cutter->was_moved_in = file->was_moved_in;
    state_table_touch(&self->files.table, &file->entry);
    return file_cutter_begin(cutter);
}

static Error *cut_current(FileSplit *self) {
    KnownFile *file = self->current;
    Str name = known_file_name(&self->files, file);
    Cut cut;
    state_table_touch(&self->files.table, &file->entry);
    TRY(file_cutter_next(&self->cutter, &cut));
    if (cut.kind == CUT_SPLIT) {
        // A file that is refused as a whole is refused again each time that it grows.
        if (file->progress.offset) file->problem_hash = 0;
        cut.split.file = name;
        if (file->progress.offset || is_news(cut.split.problem, &file->problem_hash))
            operator_emit(&self->base, split_to_chunk(&cut.split));
    } else if (cut.kind != CUT_AGAIN) {
        if (cut.kind == CUT_WAITS) start_wait(self, name, cut.cause, cut.retry_us);
        close_current(self);
    }
    return NULL;
}

static Error *read_step(FileSplit *self) {
    if (!self->current && !self->round.count) {
        if (self->drain == DRAIN_UNDER_WAY && !self->has_put_off) self->drain = DRAIN_DONE;
        self->phase = PHASE_IDLE;
        return NULL;
    }
    KnownFile *file = self->current ? self->current : vec_pop(&self->round);
    Error *failure = self->current ? cut_current(self) : open_file(self, file);
    return failure ? fail_file(self, file, failure) : NULL;
}

static void start_round(FileSplit *self) {
    AUTO(vec_fini) NameVec lost = {0};
    known_files_take_marked(&self->files, &self->round, &lost);
    VEC_EACH (name, &lost) {
        emit_problem(self, str_of(*name), STR("the file was removed before all of it was read"));
        end_wait(self, map_get(&self->waits, str_of(*name)));
        mem_free(*name);
    }
    self->has_put_off = false;
    self->phase = PHASE_READING;
}

static Error *list_step(FileSplit *self) {
    if (!known_files_list_some(&self->files)) return NULL;
    const Error *fault = folder_watch_fault(self->files.watch);
    if (fault && !self->base.flow->is_job) return error_copy(fault);
    Str problem = str_of(fault ? fault->message : "");
    if (is_news(problem, &self->folder_problem_hash) && fault)
        emit_problem(self, STR("."), problem);
    start_round(self);
    return NULL;
}

static void mark_retries(FileSplit *self) {
    int64_t now_us = clock_steady_us();
    if (now_us < self->retry_at_us) return;
    self->retry_at_us = INT64_MAX;
    MAP_EACH (Wait, wait, &self->waits) {
        if (wait->retry_at_us > now_us) {
            self->retry_at_us = MIN(self->retry_at_us, wait->retry_at_us);
        } else if (TAKE(wait->retry_at_us)) {
            known_files_mark(&self->files, map_key(&self->waits, wait));
        }
    }
}

static void start_listing(FileSplit *self) {
    if (self->drain == DRAIN_WANTED) self->drain = DRAIN_UNDER_WAY;
    known_files_start_listing(&self->files);
    self->phase = PHASE_LISTING;
}

static void find_work_for_job(FileSplit *self) {
    folder_watch_poll(self->files.watch);
    mark_retries(self);
    if (self->drain == DRAIN_WANTED || folder_watch_listing_is_due(self->files.watch)) {
        start_listing(self);
    } else if (self->files.marked.count) {
        start_round(self);
    } else {
        // On the clock's own beat, so that all sources of a worker share one wake-up.
        operator_wake_at(&self->base,
                         (clock_steady_us() / POLL_INTERVAL_US + 1) * POLL_INTERVAL_US);
    }
}

/* A query waits for files that have just been written to come to rest, rather than miss a row. */
static void find_work_for_query(FileSplit *self, Output *out) {
    if (!self->files.listing) {
        start_listing(self);
        return;
    }
    int64_t last_us = 0;
    MAP_EACH (Wait, wait, &self->waits) last_us = MAX(last_us, wait->retry_at_us);
    if (!last_us || self->has_retried) {
        out->kind = OUTPUT_END;
    } else if (clock_steady_us() < last_us) {
        operator_wake_at(&self->base, last_us);
    } else {
        self->has_retried = true;
        mark_retries(self);
        start_round(self);
    }
}

static Error *file_split_next_output(Operator *op, Output *out) {
    FileSplit *self = (FileSplit *)op;
    for (int step = 0; step < STEPS_PER_SLICE && !queue_length(&op->emitted); step++) {
        if (self->phase == PHASE_READING) {
            TRY(read_step(self));
        } else if (self->phase == PHASE_LISTING) {
            TRY(list_step(self));
            step += STEPS_PER_SLICE / 4;
        } else {
            if (op->flow->is_job)
                find_work_for_job(self);
            else
                find_work_for_query(self, out);
            if (self->phase == PHASE_IDLE) return NULL;
        }
    }
    // Not OUTPUT_WAITING, which would hold a barrier back.
    if (!queue_length(&op->emitted)) operator_wake_at(op, 1);
    return NULL;
}

static Error *file_split_checkpoint(Operator *op, const Barrier *barrier) {
    state_table_checkpoint(&((FileSplit *)op)->files.table, barrier);
    return NULL;
}

static Error *file_split_begin_drain(Operator *op) {
    ((FileSplit *)op)->drain = DRAIN_WANTED;
    return NULL;
}

static bool file_split_has_drained(Operator *op, void (*notice)(void *owner, char *text),
                                   void *owner) {
    FileSplit *self = (FileSplit *)op;
    if (self->drain != DRAIN_DONE || queue_length(&op->emitted)) return false;
    const char *source = op->plan->file_split->source->name;
    const Error *fault = folder_watch_fault(self->files.watch);
    if (fault) notice(owner, mem_printf("source \"%s\": %s", source, fault->message));
    size_t count = 0;
    MAP_EACH (Wait, wait, &self->waits) {
        Str name = map_key(&self->waits, wait);
        if (!known_files_has(&self->files, name) || ++count > NOTICES_MAX) continue;
        AUTO(mem_free)
        char *text = mem_printf("source \"%s\" is waiting to finish file \"%.*s\": %s", source,
                                STR_ARG(name), wait->cause);
        Buf valid = {0};
        append_excerpt(&valid, str_of(text), strlen(text));
        buf_cstring(&valid);
        notice(owner, valid.data);
    }
    if (count > NOTICES_MAX)
        notice(owner, mem_printf("source \"%s\" is waiting to finish %zu more files", source,
                                 count - NOTICES_MAX));
    return true;
}

static void file_split_close(Operator *op) {
    FileSplit *self = (FileSplit *)op;
    close_current(self);
    MAP_EACH (Wait, wait, &self->waits) mem_free(wait->cause);
    map_fini(&self->waits);
    vec_fini(&self->round);
    file_cutter_fini(&self->cutter);
    known_files_fini(&self->files);
    source_reader_fini(&self->reader);
}

const OperatorKind file_split_operator = {
    .name = "FileSplit",
    .size = sizeof(FileSplit),
    .is_source = true,
    .open = file_split_open,
    .checkpoint = file_split_checkpoint,
    .next_output = file_split_next_output,
    .begin_drain = file_split_begin_drain,
    .has_drained = file_split_has_drained,
    .close = file_split_close,
};
