#include "compute/connectors/source_reader.h"

Error *source_reader_init(SourceReader *reader, const Operator *op, const Pb__SourceSpec *spec,
                          const Format *format, ColumnList wanted) {
    Arena *arena = op->arena;
    TRY(schema_from_proto(arena, spec->column_types, spec->n_column_types, &reader->schema));
    size_t width = reader->schema.width;
    bool *is_generated = ARENA_ARRAY(arena, bool, width);
    for (size_t i = 0; i < spec->n_generated_columns; i++)
        is_generated[spec->generated_columns[i]] = true;

    // Each column as an expression of the record's fields.
    Expr **columns = ARENA_ARRAY(arena, Expr *, width);
    Schema fields = {ARENA_ARRAY(arena, const Type *, width), 0};
    const char **names = ARENA_ARRAY(arena, const char *, width);
    for (size_t i = 0; i < width; i++) {
        if (is_generated[i]) continue;
        columns[i] = expr_column(arena, reader->schema.types[i], fields.width);
        names[fields.width] = spec->column_names[i];
        fields.types[fields.width++] = reader->schema.types[i];
    }
    for (size_t i = 0; i < spec->n_generated_columns; i++) {
        Expr *value;
        TRY(expr_from_proto(arena, spec->generated_values[i], &value));
        columns[spec->generated_columns[i]] = expr_substitute(arena, value, columns);
    }

    IndexVec used = {0};
    for (size_t i = 0; i < wanted.count; i++)
        expr_list_columns(arena, columns[wanted.items[i]], &used);
    Expr **decoded = ARENA_ARRAY(arena, Expr *, fields.width);
    for (size_t i = 0; i < used.count; i++)
        decoded[used.items[i]] = expr_column(arena, fields.types[used.items[i]], i);
    for (size_t i = 0; i < wanted.count; i++)
        arena_push(arena, &reader->values,
                   expr_substitute(arena, columns[wanted.items[i]], decoded));
    reader->decoder = decoder_new(format, fields, names, (ColumnList){used.items, used.count},
                                  op->flow->eval.zone);
    return NULL;
}

void source_reader_fini(SourceReader *reader) {
    if (reader->decoder) decoder_free(TAKE(reader->decoder));
}

Error *source_reader_complete(const SourceReader *reader, const EvalContext *context,
                              const Chunk *decoded, Chunk **out) {
    AUTO(chunk_unref) Chunk *rows = chunk_new(reader->values.count, decoded->rows);
    for (size_t i = 0; i < rows->width; i++)
        TRY(expr_eval(reader->values.items[i], context, decoded, &rows->columns[i]));
    *out = TAKE(rows);
    return NULL;
}
