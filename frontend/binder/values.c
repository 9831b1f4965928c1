/* VALUES, which is worked out into chunks while it is bound. */
#include "frontend/binder/binding.h"

Error *check_rows(const AstQuery *values) {
    size_t width = values->rows.items[0].count;
    if (width > COLUMNS_MAX)
        return error_at(values->position, SQLSTATE_TOO_MANY_COLUMNS,
                        "VALUES lists can have at most %d entries", COLUMNS_MAX);
    VEC_EACH (row, &values->rows) {
        if (row->count == width) continue;
        return error_at(row->items[0]->position, SQLSTATE_SYNTAX_ERROR,
                        "VALUES lists must all be the same length");
    }
    return NULL;
}

Error *append_row(Binder *binder, AstVec asts, Expr **values, Schema schema, size_t rows_left,
                  ChunkVec *chunks) {
    if (!chunks->count || vec_last(chunks)->rows == CHUNK_ROWS_MAX)
        vec_push(chunks, chunk_with_capacity(schema, MIN(rows_left, CHUNK_ROWS_MAX)));
    Chunk *chunk = vec_last(chunks);
    for (size_t i = 0; i < schema.width; i++) {
        TRY(evaluate(binder, "VALUES", asts.items[i]->position, &values[i]));
        column_set(chunk->columns[i], chunk->rows, values[i]->is_null ? NULL : &values[i]->value);
    }
    chunk->rows++;
    return NULL;
}

/* Binds one column of all rows, and casts it to one type. */
static Error *bind_values_column(Binder *binder, const AstQuery *query, size_t column,
                                 ExprVec *out) {
    size_t count = query->rows.count;
    *out = (ExprVec){ARENA_ARRAY(binder->arena, Expr *, count), count, count};
    for (size_t row = 0; row < count; row++)
        TRY(bind_expr(binder, &(Clause){"VALUES"}, query->rows.items[row].items[column],
                      &out->items[row]));
    return coerce_alike(binder, query->rows.items[0].items[column]->position, "VALUES", *out);
}

Error *bind_values(Binder *binder, const AstQuery *query, Output *out) {
    TRY(check_rows(query));
    size_t width = query->rows.items[0].count;
    ExprVec *columns = ARENA_ARRAY(binder->arena, ExprVec, width);
    Schema schema = {ARENA_ARRAY(binder->arena, const Type *, width), width};
    const char **names = ARENA_ARRAY(binder->arena, const char *, width);
    for (size_t i = 0; i < width; i++) {
        TRY(bind_values_column(binder, query, i, &columns[i]));
        schema.types[i] = columns[i].items[0]->type;
        names[i] = arena_printf(binder->arena, "column%zu", i + 1);
    }

    AUTO(chunks_fini) ChunkVec chunks = {0};
    Expr **values = ARENA_ARRAY(binder->arena, Expr *, width);
    for (size_t row = 0; row < query->rows.count; row++) {
        for (size_t i = 0; i < width; i++) values[i] = columns[i].items[row];
        TRY(append_row(binder, query->rows.items[row], values, schema, query->rows.count - row,
                       &chunks));
    }
    ChunkVec borrowed = {0};
    VEC_EACH (chunk, &chunks) {
        vec_push(binder->held, chunk_ref(*chunk));
        arena_push(binder->arena, &borrowed, *chunk);
    }
    *out = output_of_rel(binder, rel_values(binder->plan, schema, names, borrowed));
    return NULL;
}
