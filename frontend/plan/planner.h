/* Turns logical plans into the flows that compute nodes run. README.md has the stages.
 *
 * Planning uses its Rel up. Results live in the plan's arena and may point into the catalog. Each
 * call takes `explain`, which is NULL or gets the text of EXPLAIN: lines that each end in '\n'. */
#pragma once

#include "frontend/plan/rel.h"

/* A query that answers once. Its last fragment gives the columns of `query`, in order, and runs on
 * one worker if the rows are sorted. A row may come with a weight above 1.
 *
 * `now` is the snapshot's, and is worked into the plan. With 0, now() is left for run time, and the
 * flow can be run again for as long as the catalog stays the same. */
MUST_USE Error *plan_query(Plan *plan, Rel *query, int64_t now, Buf *explain, Pb__Flow **out);

/* Completes a table. The caller has set:
 *   name, kind and definition;
 *   columns, with ids and with `generated`, in which Expr.column is a position in the table. A
 *     generated column reads only plain columns and generated ones before it;
 *   append_only, and `watermark` with its column as the one entry of watermark_columns.
 * `key` has the positions of the PRIMARY KEY. This sets `table` and `job`. Without a key, an
 * append-only table is BLOCKS, and any other gets a last, hidden column "_row_id" as its key.
 *
 * A writer computes the generated columns, except those that depend on proctime(), directly or
 * not: it leaves them NULL, and the job fills them in. The key cannot depend on those. */
MUST_USE Error *plan_table(Plan *plan, Pb__Relation *table, ColumnList key, Buf *explain);

/* Completes a materialized view. The caller has set name, kind, definition, and `columns`: one for
 * each column of `query`, with id, name and type. This may add hidden columns behind them, and sets
 * table, job, append_only and watermark_columns. */
MUST_USE Error *plan_view(Plan *plan, Pb__Relation *view, Rel *query, bool emit_on_window_close,
                          Buf *explain);

/* Completes a sink that computes every column of `query` and discards it. The caller has set name,
 * kind and definition. This sets job and append_only (whether the query never retracts a row). */
MUST_USE Error *plan_blackhole(Plan *plan, Pb__Relation *sink, Rel *query,
                               bool emit_on_window_close, Buf *explain);
