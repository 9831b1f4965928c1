/* Turns splits into rows, a chunk at a time, and makes the source's watermark.
 *
 * A worker gets its splits in the order of the source. It judges each against the watermark of the
 * splits that it has finished, and of those before the last barrier but one, which all lie earlier
 * in the source. So sharing a file out among workers makes none of its rows late. */
#include "common/files.h"
#include "common/map.h"
#include "compute/connectors/line_counter.h"
#include "compute/connectors/set_aside.h"
#include "compute/operators/barrier_report.h"
#include "compute/operators/narrow_expr.h"

#include <inttypes.h>

enum { LINE_POSITIONS_MAX = 4096 };

typedef struct FileDecode {
    Operator base;
    const Pb__SourceSpec *spec;
    SourceOptions options;
    SourceReader reader;
    ColumnList outputs; // among the reader's columns, as are the next two
    uint32_t time_column;
    Expr *watermark_value; // NULL if no row can be late
    SetAside aside;

    int64_t watermark; // what the present split is judged against
    int64_t greatest;  // the same with the present split
    int64_t shared;    // the greatest that meta knows of

    Chunk *splits; // NULL between inputs
    size_t next_split;
    Split split;
    FileText loaded;
    Str rest;         // of the loaded text
    Decoded *decoded; // waits for the line numbers of its rejections
    bool has_problem; // the split does, and waits likewise

    int descriptor;
    int64_t open_edition;
    Map line_positions; // by edition
} FileDecode;

static uint32_t position_in(Arena *arena, IndexVec *columns, uint32_t column) {
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] == column) return i;
    arena_push(arena, columns, column);
    return columns->count - 1;
}

static Error *file_decode_open(Operator *op) {
    FileDecode *self = (FileDecode *)op;
    const Pb__FileDecode *plan = op->plan->file_decode;
    const Pb__SourceSpec *spec = self->spec = plan->source;
    self->watermark = self->greatest = self->shared = WATERMARK_NONE;
    self->descriptor = -1;
    self->line_positions = MAP_OF(LinePosition);
    TRY(source_options_parse(spec, &self->options));
    TRY(set_aside_init(&self->aside, op, spec, &self->options.format));

    IndexVec needed = {0}, outputs = {0};
    if (op->flow->is_job && spec->watermark) {
        TRY(expr_from_proto(op->arena, spec->watermark, &self->watermark_value));
        NarrowExpr narrow =
            narrow_expr(op->arena, self->watermark_value, self->aside.reader.schema);
        self->watermark_value = narrow.expr;
        for (size_t i = 0; i < narrow.columns.count; i++)
            arena_push(op->arena, &needed, narrow.columns.items[i]);
        self->time_column = position_in(op->arena, &needed, spec->watermark_column);
    }
    for (size_t i = 0; i < plan->n_columns; i++)
        arena_push(op->arena, &outputs, position_in(op->arena, &needed, plan->columns[i]));
    self->outputs = (ColumnList){outputs.items, outputs.count};
    return source_reader_init(&self->reader, op, spec, &self->options.format,
                              (ColumnList){needed.items, needed.count});
}

static void close_file(FileDecode *self) {
    file_close(self->descriptor);
    self->descriptor = -1;
}

static Error *open_file(FileDecode *self) {
    if (self->descriptor >= 0 && self->open_edition == self->split.edition) return NULL;
    close_file(self);
    self->open_edition = self->split.edition;
    return source_file_open(self->options.root, self->split.file, &self->descriptor);
}

static Error *load_split(FileDecode *self) {
    const Split *split = &self->split;
    if (split->blob) {
        self->loaded = (FileText){blob_ref(split->blob), split->bytes};
    } else if (split->bytes.data) {
        file_text_copy(&self->loaded, split->bytes);
    } else {
        TRY(open_file(self));
        TRY(file_text_read(&self->loaded, self->descriptor, split->offset, split->length));
        Str text = self->loaded.text;
        if ((int64_t)text.length != split->length || check_of(text) != split->check)
            return error_new(SQLSTATE_IO_ERROR, "the file was replaced or truncated");
    }
    return NULL;
}

/* Fails a query, and is logged by a job. */
static Error *reject(FileDecode *self, int64_t line, Str record, const Error *reason) {
    Str file = self->split.file;
    if (self->base.flow->is_job) {
        AUTO(mem_free)
        char *text = reason->hint ? mem_printf("%s. %s", reason->message, reason->hint) : NULL;
        set_aside_rejected(&self->aside, file, line, str_of(text ? text : reason->message), record);
        return NULL;
    }
    AUTO(buf_fini) Buf place = {0};
    buf_append_str(&place, STR("file \""));
    append_excerpt(&place, file, file.length);
    buf_printf(&place, line ? "\", line %" PRId64 : "\"", line);
    return error_context(error_copy(reason), "%s", buf_cstring(&place));
}

static Error *start_split(FileDecode *self) {
    const Split *split = &self->split;
    self->split = split_from_chunk(self->splits, self->next_split++);
    self->has_problem = split->problem.data;
    if (self->has_problem) return NULL;
    AUTO(error_free) Error *failure = load_split(self);
    if (failure) {
        failure = error_context(failure, "bytes %" PRId64 " to %" PRId64 " were not read",
                                split->offset, split->offset + split->length);
        file_text_fini(&self->loaded);
        return reject(self, 0, (Str){0}, failure);
    }
    self->rest = self->loaded.text;
    decoder_set_header(self->reader.decoder, split->header);
    return NULL;
}

static int64_t offset_of(const FileDecode *self, Str record) {
    return self->split.offset + (record.data - self->loaded.text.data);
}

/* The position at the split's start, or within the split; NULL if it takes more slices to find. */
static LinePosition *find_line_position(FileDecode *self) {
    const Split *split = &self->split;
    if (self->line_positions.count > LINE_POSITIONS_MAX) map_fini(&self->line_positions);
    LinePosition *position = map_put(&self->line_positions, KEY_OF(split->edition));
    if (position->offset >= split->offset) return position;
    error_free(open_file(self));
    return line_position_seek(position, self->descriptor, split->offset) ? position : NULL;
}

static Error *reject_problem(FileDecode *self, const LinePosition *position) {
    const Split *split = &self->split;
    self->has_problem = false;
    Str line = split->bytes;
    const char *line_end = line.length ? memchr(line.data, '\n', line.length) : NULL;
    if (line_end) line.length = line_end - line.data;
    AUTO(error_free)
    Error *reason = error_new(SQLSTATE_BAD_FILE_FORMAT, "%.*s", STR_ARG(split->problem));
    return reject(self, split->offset < 0 ? 0 : line_position_line(position), line, reason);
}

static Error *reject_records(FileDecode *self, const Decoded *decoded, LinePosition *position) {
    VEC_EACH (rejection, &decoded->rejections) {
        size_t skipped = offset_of(self, rejection->record) - position->offset;
        line_position_advance(position, (Str){rejection->record.data - skipped, skipped});
        TRY(reject(self, line_position_line(position), rejection->record, rejection->reason));
    }
    return NULL;
}

typedef struct TimeRange {
    int64_t least, greatest;
} TimeRange;

/* NULL counts as WATERMARK_NONE, which is late as soon as there is a watermark. */
static int64_t time_at(const Column *times, size_t row) {
    return column_is_null(times, row) ? WATERMARK_NONE
                                      : integer_load(times->type, column_at(times, row));
}

static TimeRange range_of(const Column *times, size_t rows) {
    TimeRange range = {INT64_MAX, WATERMARK_NONE};
    bool is_plain = !times->nulls && times->type->width == sizeof(int64_t);
    for (size_t row = 0; row < rows; row++) {
        int64_t time = is_plain ? COLUMN_VALUES(int64_t, times)[row] : time_at(times, row);
        range = (TimeRange){MIN(range.least, time), MAX(range.greatest, time)};
    }
    return range;
}

static Error *emit_on_time(FileDecode *self, const Decoded *decoded, const Column *times,
                           Chunk *outputs) {
    AUTO(mem_free) LateRecords *late = mem_alloc(sizeof *late);
    late->file = self->split.file;
    late->header = self->split.header;
    late->watermark = self->watermark;
    late->count = 0;
    RowIndex on_time[CHUNK_ROWS_MAX];
    size_t count = 0;
    for (size_t row = 0; row < outputs->rows; row++) {
        if (time_at(times, row) >= self->watermark) {
            on_time[count++] = row;
        } else {
            late->records[late->count] = decoded->records[row];
            late->offsets[late->count++] = offset_of(self, decoded->records[row]);
        }
    }
    operator_emit(&self->base, chunk_select(outputs, on_time, count));
    return set_aside_late(&self->aside, late);
}

static Error *emit_rows(FileDecode *self, Decoded *decoded) {
    const EvalContext *context = &self->base.flow->eval;
    AUTO(chunk_unref) Chunk *fields = TAKE(decoded->rows);
    if (!fields->rows) return NULL;
    AUTO(chunk_unref) Chunk *rows = NULL;
    TRY(source_reader_complete(&self->reader, context, fields, &rows));
    AUTO(chunk_unref) Chunk *outputs = chunk_project(rows, self->outputs);
    if (self->watermark_value) {
        AUTO(column_unref) Column *values = NULL;
        TRY(expr_eval(self->watermark_value, context, rows, &values));
        int64_t greatest = range_of(values, rows->rows).greatest;
        self->greatest = MAX(self->greatest, greatest);
        const Column *times = rows->columns[self->time_column];
        if (range_of(times, rows->rows).least < self->watermark)
            return emit_on_time(self, decoded, times, outputs);
    }
    operator_emit(&self->base, TAKE(outputs));
    return NULL;
}

static void raise_watermark(FileDecode *self, int64_t value) {
    if (value <= self->watermark) return;
    self->watermark = self->greatest = value;
    operator_forward_watermark(&self->base, self->outputs, (Watermark){self->time_column, value});
}

/* Decodes one chunk, or counts a slice of the lines before it. */
static Error *work_on_split(FileDecode *self) {
    if (!self->has_problem && !self->decoded)
        self->decoded =
            decoder_decode(self->reader.decoder, self->loaded.blob, &self->rest, CHUNK_ROWS_MAX);
    if (self->has_problem || self->decoded->rejections.count) {
        LinePosition *position = find_line_position(self);
        if (!position) return NULL;
        if (self->has_problem) return reject_problem(self, position);
        TRY(reject_records(self, self->decoded, position));
    }
    TRY(emit_rows(self, TAKE(self->decoded)));
    if (self->rest.length) return NULL;
    file_text_fini(&self->loaded);
    raise_watermark(self, self->greatest);
    return NULL;
}

static bool is_in_split(const FileDecode *self) {
    return self->has_problem || self->loaded.blob;
}

static Error *file_decode_on_chunk(Operator *op, UNUSED int port, Chunk *chunk) {
    FileDecode *self = (FileDecode *)op;
    self->splits = chunk_ref(chunk);
    self->next_split = 0;
    return NULL;
}

static Error *file_decode_next_output(Operator *op, Output *out) {
    FileDecode *self = (FileDecode *)op;
    if (!self->splits) return NULL;
    if (!is_in_split(self)) TRY(start_split(self));
    if (is_in_split(self)) TRY(work_on_split(self));
    if (!is_in_split(self) && self->next_split == self->splits->rows)
        chunk_unref(TAKE(self->splits));
    else if (!queue_length(&op->emitted))
        operator_yield(op, out);
    return NULL;
}

static Error *file_decode_on_barrier(Operator *op, const Barrier *barrier) {
    FileDecode *self = (FileDecode *)op;
    int64_t brought = barrier_watermark(barrier->message, op->state_id);
    self->shared = MAX(self->shared, brought);
    if (self->watermark > self->shared) {
        report_watermark(barrier->report, op->state_id, self->watermark);
        self->shared = self->watermark;
    }
    raise_watermark(self, brought);
    set_aside_write(&self->aside, barrier);
    close_file(self); // or a deleted file would keep its space
    return NULL;
}

static void file_decode_close(Operator *op) {
    FileDecode *self = (FileDecode *)op;
    close_file(self);
    if (self->splits) chunk_unref(self->splits);
    file_text_fini(&self->loaded);
    map_fini(&self->line_positions);
    set_aside_fini(&self->aside);
    source_reader_fini(&self->reader);
}

const OperatorKind file_decode_operator = {
    .name = "FileDecode",
    .size = sizeof(FileDecode),
    .open = file_decode_open,
    .on_chunk = file_decode_on_chunk,
    .on_barrier = file_decode_on_barrier,
    .next_output = file_decode_next_output,
    .close = file_decode_close,
};
