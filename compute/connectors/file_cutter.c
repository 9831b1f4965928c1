#include "compute/connectors/file_cutter.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

enum { PROBE_BYTES = 4096, WRITER_RETRY_US = 1000000 };

static int64_t micros_of(struct statx_timestamp time) {
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

bool file_status(int descriptor, const char *path, FileStatus *out) {
    struct statx status;
    if (statx(descriptor, path, AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
        return false;
    *out = (FileStatus){
        .identity = {status.stx_ino,
                     status.stx_mask & STATX_BTIME ? micros_of(status.stx_btime) : 0},
        .size = (int64_t)status.stx_size,
        .modified_us = micros_of(status.stx_mtime),
        .changed_us = micros_of(status.stx_ctime),
        .is_regular = S_ISREG(status.stx_mode),
        .has_other_names = status.stx_nlink > 1,
    };
    return true;
}

static Error *read_check(const FileCutter *cutter, int64_t end, int64_t *out) {
    AUTO(file_text_fini) FileText bytes = {0};
    int64_t length = MIN(end, CHECKED_BYTES);
    TRY(file_text_read(&bytes, cutter->descriptor, end - length, length));
    *out = check_of(bytes.text);
    return NULL;
}

static Error *advance(FileCutter *cutter, size_t bytes) {
    FileProgress *progress = cutter->progress;
    int64_t offset = progress->offset + (int64_t)bytes, head = progress->head_check, tail = 0;
    if (progress->offset < CHECKED_BYTES)
        TRY(read_check(cutter, MIN(offset, CHECKED_BYTES), &head));
    TRY(read_check(cutter, offset, &tail));
    progress->offset = offset;
    progress->head_check = head;
    progress->tail_check = tail;
    return NULL;
}

static void use_header(FileCutter *cutter, Str header) {
    cutter->header.length = 0;
    buf_append_str(&cutter->header, header);
    decoder_set_header(cutter->decoder, header);
}

Error *file_cutter_begin(FileCutter *cutter) {
    FileProgress *progress = cutter->progress;
    cutter->has_grown = progress->size && progress->size != cutter->status.size &&
                        progress->identity.inode == cutter->status.identity.inode;
    if (progress->offset) {
        int64_t head = 0, tail = 0;
        TRY(read_check(cutter, MIN(progress->offset, CHECKED_BYTES), &head));
        TRY(read_check(cutter, progress->offset, &tail));
        if (head != progress->head_check || tail != progress->tail_check)
            *progress = (FileProgress){0};
    }
    if (!progress->offset || !*cutter->edition) *cutter->edition = ++cutter->editions;
    progress->identity = cutter->status.identity;
    progress->size = cutter->status.size;
    progress->changed_us = cutter->status.changed_us;
    progress->flags &= ~(uint64_t)PROGRESS_IS_SETTLED;
    TRY(file_text_read(&cutter->window, cutter->descriptor, progress->header_offset,
                       progress->header_length));
    use_header(cutter, cutter->window.text);
    return NULL;
}

/* Starts a split at the present offset. The bytes, if there are any, are in the window. */
static void start_split(const FileCutter *cutter, Str bytes, Cut *out) {
    out->kind = CUT_SPLIT;
    out->split = (Split){
        .header = cutter->header.length ? buf_str(&cutter->header) : (Str){0},
        .bytes = bytes,
        .blob = bytes.data ? cutter->window.blob : NULL,
        .offset = cutter->progress->offset,
        .length = (int64_t)bytes.length,
        .edition = *cutter->edition,
    };
}

static Error *give_records(FileCutter *cutter, Str text, size_t length, Cut *out) {
    start_split(cutter, (Str){text.data, length}, out);
    return advance(cutter, length);
}

static void give_problem(FileCutter *cutter, Str text, const char *reason, Cut *out) {
    start_split(cutter, (Str){text.data, MIN(text.length, CHECKED_BYTES)}, out);
    out->split.blob = NULL;
    cutter->problem.length = 0;
    buf_append_str(&cutter->problem, str_of(reason));
    out->split.problem = buf_str(&cutter->problem);
}

/* Where each line is a record, a look at the end of the split is enough. */
static Error *cut_unread(FileCutter *cutter, Cut *out) {
    size_t unread = SPLIT_BYTES_USUAL - PROBE_BYTES;
    TRY(file_text_read(&cutter->window, cutter->descriptor,
                       cutter->progress->offset + (int64_t)unread, PROBE_BYTES));
    size_t whole = decoder_whole_records(cutter->decoder, cutter->window.text);
    if (!whole) return NULL;
    start_split(cutter, (Str){0}, out);
    TRY(advance(cutter, unread + whole));
    out->split.length = (int64_t)(unread + whole);
    out->split.check = cutter->progress->tail_check;
    return NULL;
}

/* The kernel grants a read lease only if nobody has the file open for writing. It will not say to
 * those who do not own the file. */
static bool is_open_for_writing(int descriptor) {
    // Should a writer come just now, the lease's signal must be one that is ignored.
    fcntl(descriptor, F_SETSIG, SIGURG);
    if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return false;
}

/* Whether the file is evidently finished. If not, sets when to ask again. */
static bool is_finished(const FileCutter *cutter, int64_t *retry_us) {
    const FileStatus *status = &cutter->status;
    FileStatus now;
    *retry_us = cutter->is_final ? 0 : WRITER_RETRY_US;
    if (is_open_for_writing(cutter->descriptor) || !file_status(cutter->descriptor, "", &now) ||
        now.size != status->size)
        return false;
    // Renaming and linking change a file's status, and not its contents.
    if (!cutter->has_grown && (cutter->was_moved_in || status->has_other_names ||
                               status->changed_us > status->modified_us))
        return true;
    *retry_us = MIN(status->modified_us + FILE_REST_US - clock_wall_us(), FILE_REST_US);
    return *retry_us <= 0;
}

/* The rest of the file, which has no whole record at its start. */
static Error *cut_tail(FileCutter *cutter, Str text, Cut *out) {
    Tail tail = decoder_judge_tail(cutter->decoder, text);
    int64_t retry_us = 0;
    switch (tail) {
    case TAIL_BLANK:
        out->kind = CUT_END;
        return NULL;
    case TAIL_COMPLETE:
        return give_records(cutter, text, text.length, out);
    case TAIL_PLAUSIBLE:
        *out = (Cut){CUT_WAITS, .cause = "the last line has no line break, and the file may still "
                                         "be being written"};
        if (!is_finished(cutter, &out->retry_us)) return NULL;
        TRY(give_records(cutter, text, text.length, out));
        cutter->progress->flags |= PROGRESS_LACKS_BREAK;
        return NULL;
    case TAIL_OPEN_QUOTE:
        *out = (Cut){CUT_WAITS, .cause = "a quote is not closed, and the file may still be being "
                                         "written"};
        if (!is_finished(cutter, &out->retry_us)) return NULL;
        return give_records(cutter, text, decoder_first_line(cutter->decoder, text), out);
    case TAIL_PARTIAL:
        *out = (Cut){CUT_WAITS, .cause = memchr(text.data, '\r', text.length - 1)
                                             ? "lines end with CR alone, but need a line feed"
                                             : "the last line is incomplete and has no line break"};
        if (!cutter->is_final || !is_finished(cutter, &retry_us)) return NULL;
        give_problem(cutter, text, out->cause, out);
        return advance(cutter, text.length);
    }
    UNREACHABLE();
}

static Error *cut_oversized(FileCutter *cutter, Str text, Cut *out) {
    // A line break that does not end the record is behind a stray quote.
    size_t line = decoder_first_line(cutter->decoder, text);
    if (line) return give_records(cutter, text, line, out);
    AUTO(mem_free)
    char *reason = mem_printf("the line is longer than the limit of %d MB", RECORD_BYTES_MAX >> 20);
    give_problem(cutter, text, reason, out);
    TRY(advance(cutter, text.length));
    cutter->progress->flags |= PROGRESS_IS_SKIPPING;
    return NULL;
}

/* Passes the rest of a line whose start has been dealt with. */
static Error *finish_line(FileCutter *cutter, Str text, Cut *out) {
    FileProgress *progress = cutter->progress;
    size_t line = decoder_first_line(cutter->decoder, text);
    if (progress->flags & PROGRESS_LACKS_BREAK && line != 1)
        give_problem(cutter, text,
                     "this continues a line that was taken as complete when the file seemed "
                     "finished",
                     out);
    TRY(advance(cutter, line ? line : text.length));
    progress->flags = line ? 0 : PROGRESS_IS_SKIPPING;
    return NULL;
}

/* Leaves `out` as CUT_AGAIN if the records follow, and takes the preamble off the text. */
static Error *pass_preamble(FileCutter *cutter, Str *text, bool is_all, Cut *out) {
    FileProgress *progress = cutter->progress;
    Preamble preamble;
    AUTO(error_free) Error *refusal = decoder_read_preamble(cutter->decoder, *text, &preamble);
    if (!refusal && !preamble.is_complete && !is_all)
        refusal = error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "no header ends in the first %d kB",
                            SPLIT_BYTES_USUAL >> 10);
    if (refusal) {
        AUTO(mem_free) char *reason = mem_printf("the file is not read: %s", refusal->message);
        give_problem(cutter, *text, reason, out);
        cutter->status.size = 0;
        return NULL;
    }
    if (!preamble.is_complete) {
        bool has_no_rows = preamble.header.length || !str_trim(*text).length;
        *out = (Cut){has_no_rows ? CUT_END : CUT_WAITS, .cause = "it has no complete header"};
        return NULL;
    }
    if (!preamble.length) return NULL;
    TRY(advance(cutter, preamble.length));
    if (preamble.header.length) {
        progress->header_offset = preamble.header.data - text->data;
        progress->header_length = (int64_t)preamble.header.length;
        use_header(cutter, preamble.header);
    }
    *text = str_skip(*text, preamble.length);
    return NULL;
}

/* Reads on until a record ends. */
static Error *cut_by_reading(FileCutter *cutter, Cut *out) {
    FileProgress *progress = cutter->progress;
    for (size_t wanted = SPLIT_BYTES_USUAL;; wanted = MIN(wanted * 4, RECORD_BYTES_MAX)) {
        size_t left = cutter->status.size - progress->offset;
        TRY(file_text_read(&cutter->window, cutter->descriptor, progress->offset,
                           MIN(wanted, left)));
        Str text = cutter->window.text;
        if (text.length < MIN(wanted, left)) {
            out->kind = CUT_END; // it has just been truncated, and will be opened again
            return NULL;
        }
        if (progress->flags) return finish_line(cutter, text, out);
        if (!progress->offset) TRY(pass_preamble(cutter, &text, left <= wanted, out));
        if (out->kind != CUT_AGAIN) return NULL;
        size_t whole = decoder_whole_records(cutter->decoder, text);
        if (whole) return give_records(cutter, text, whole, out);
        if (left <= wanted) return cut_tail(cutter, text, out);
        if (wanted == RECORD_BYTES_MAX) return cut_oversized(cutter, text, out);
    }
}

Error *file_cutter_next(FileCutter *cutter, Cut *out) {
    FileProgress *progress = cutter->progress;
    int64_t left = cutter->status.size - progress->offset, tail = progress->tail_check;
    if (left > 0 && progress->offset) TRY(read_check(cutter, progress->offset, &tail));
    // If it has been rewritten meanwhile, the next opening starts from the top.
    *out = (Cut){left > 0 && tail == progress->tail_check ? CUT_AGAIN : CUT_END};
    if (out->kind == CUT_AGAIN && progress->offset && !progress->flags &&
        left >= SPLIT_BYTES_USUAL && decoder_cuts_anywhere(cutter->decoder))
        TRY(cut_unread(cutter, out));
    if (out->kind == CUT_AGAIN) TRY(cut_by_reading(cutter, out));
    if (out->kind == CUT_END) progress->flags |= PROGRESS_IS_SETTLED;
    if (out->kind != CUT_SPLIT) file_text_fini(&cutter->window);
    return NULL;
}

void file_cutter_fini(FileCutter *cutter) {
    buf_fini(&cutter->header);
    buf_fini(&cutter->problem);
    file_text_fini(&cutter->window);
}
