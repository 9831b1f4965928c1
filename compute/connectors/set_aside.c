#include "compute/connectors/set_aside.h"

#include "common/table_spec.h"
#include "compute/connectors/split.h"
#include "compute/operators/barrier_report.h"

#include <limits.h>

enum { REJECTED_PER_CHUNK = 256, REASON_BYTES_MAX = 1000, RECORD_EXCERPT_BYTES = 256 };

Error *set_aside_init(SetAside *aside, const Operator *op, const Pb__SourceSpec *spec,
                      const Format *format) {
    aside->op = op;
    aside->spec = spec;
    return source_reader_init(&aside->reader, op, spec, format, columns_all(spec->n_column_types));
}

void set_aside_fini(SetAside *aside) {
    source_reader_fini(&aside->reader);
    if (aside->delta) delta_writer_free(aside->delta);
    if (aside->rejected) chunk_unref(aside->rejected);
}

static void append_to_log(SetAside *aside, TableId table, Chunk *rows) {
    if (!aside->delta) aside->delta = delta_writer_new();
    delta_append_block(aside->delta, table, 0, aside->op->flow->home, rows);
}

static void log_rejected(SetAside *aside) {
    AUTO(chunk_unref) Chunk *rows = TAKE(aside->rejected);
    if (rows) append_to_log(aside, table_id(RELATION_REJECTED_ROWS, PART_ROWS), rows);
}

/* It has been logged already if the job uses that column. */
static void drop_failure(UNUSED void *owner, Error *error) {
    error_free(error);
}

static Error *decode_again(SetAside *aside, const LateRecords *late, Chunk **out) {
    AUTO(buf_fini) Buf lines = {0};
    for (size_t i = 0; i < late->count; i++) {
        buf_append_str(&lines, late->records[i]);
        buf_append_byte(&lines, '\n');
    }
    AUTO(file_text_fini) FileText copy = {0};
    file_text_copy(&copy, buf_str(&lines));
    decoder_set_header(aside->reader.decoder, late->header);
    Decoded *decoded = decoder_decode(aside->reader.decoder, copy.blob, &copy.text, late->count);
    AUTO(chunk_unref) Chunk *fields = TAKE(decoded->rows);
    CHECK(fields->rows == late->count);
    EvalContext context = aside->op->flow->eval;
    context.on_failure = drop_failure;
    return source_reader_complete(&aside->reader, &context, fields, out);
}

Error *set_aside_late(SetAside *aside, const LateRecords *late) {
    AUTO(chunk_unref) Chunk *rows = NULL;
    TRY(decode_again(aside, late, &rows));
    AUTO(chunk_unref) Chunk *logged = chunk_new(rows->width + LATE_EXTRA_WIDTH, late->count);
    for (size_t i = 0; i < rows->width; i++) logged->columns[i] = column_ref(rows->columns[i]);
    Column **extra = logged->columns + rows->width;
    // A narrower integer is the first bytes of a wider one.
    extra[LATE_WATERMARK] = column_repeat(aside->reader.schema.types[aside->spec->watermark_column],
                                          &late->watermark, late->count);
    AUTO(buf_fini) Buf name = {0};
    append_excerpt(&name, late->file, PATH_MAX);
    extra[LATE_FILE] = column_repeat(&type_varchar, &(Str){name.data, name.length}, late->count);
    extra[LATE_OFFSET] = column_new(&type_bigint, late->count);
    memcpy(extra[LATE_OFFSET]->values, late->offsets, late->count * sizeof *late->offsets);
    append_to_log(aside, table_id(aside->spec->relation, PART_LATE_ROWS), logged);
    aside->late_rows += late->count;
    return NULL;
}

static void set_excerpt(Column *column, size_t row, Str bytes, size_t bytes_max) {
    AUTO(buf_fini) Buf text = {0};
    append_excerpt(&text, bytes, bytes_max);
    column_set(column, row, bytes.data ? &(Str){text.data, text.length} : NULL);
}

void set_aside_rejected(SetAside *aside, Str file, int64_t line, Str reason, Str record) {
    if (!aside->rejected)
        aside->rejected = chunk_with_capacity(rejected_rows_schema, REJECTED_PER_CHUNK);
    Column **columns = aside->rejected->columns;
    size_t row = aside->rejected->rows++;
    if (record.length && record.data[record.length - 1] == '\r') record.length--;
    column_set(columns[REJECTED_SOURCE_ID], row, &aside->spec->relation);
    set_excerpt(columns[REJECTED_SOURCE], row, str_of(aside->spec->name), PATH_MAX);
    set_excerpt(columns[REJECTED_FILE], row, file, PATH_MAX);
    column_set(columns[REJECTED_LINE], row, line ? &line : NULL);
    set_excerpt(columns[REJECTED_REASON], row, reason, REASON_BYTES_MAX);
    set_excerpt(columns[REJECTED_MESSAGE], row, record, RECORD_EXCERPT_BYTES);
    column_set(columns[REJECTED_AT], row, &aside->op->flow->eval.now);
    aside->rejected_rows++;
    if (aside->rejected->rows == REJECTED_PER_CHUNK) log_rejected(aside);
}

void set_aside_write(SetAside *aside, const Barrier *barrier) {
    log_rejected(aside);
    if (aside->delta) vec_push(barrier->parts, TAKE(aside->delta));
    barrier->report->of_sources.late_rows += TAKE(aside->late_rows);
    barrier->report->of_sources.rejected_rows += TAKE(aside->rejected_rows);
}
