#include "common/table_spec.h"

void table_vnodes(const Pb__TableSpec *table, const Chunk *rows, Keys *scratch, Vnode *out) {
    if (!table->has_row_id) {
        chunk_vnodes(rows, PB_COLUMNS(table, distribution), scratch, out);
        return;
    }
    const int64_t *row_ids = COLUMN_VALUES(int64_t, rows->columns[table->key[0]]);
    for (size_t i = 0; i < rows->rows; i++) out[i] = vnode_of_row_id(row_ids[i]);
}

static const Type *rejected_rows_types[REJECTED_WIDTH] = {
    [REJECTED_SOURCE_ID] = &type_integer, [REJECTED_SOURCE] = &type_varchar,
    [REJECTED_FILE] = &type_varchar,      [REJECTED_LINE] = &type_bigint,
    [REJECTED_REASON] = &type_varchar,    [REJECTED_MESSAGE] = &type_varchar,
    [REJECTED_AT] = &type_timestamptz,
};
const Schema rejected_rows_schema = {rejected_rows_types, REJECTED_WIDTH};

static const Type *errors_types[ERRORS_WIDTH] = {
    [ERRORS_RELATION] = &type_varchar, [ERRORS_SQLSTATE] = &type_varchar,
    [ERRORS_MESSAGE] = &type_varchar,  [ERRORS_COUNT] = &type_bigint,
    [ERRORS_AT] = &type_timestamptz,
};
const Schema errors_schema = {errors_types, ERRORS_WIDTH};
