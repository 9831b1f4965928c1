/* Gives syntax trees their meaning: looks names up, works types out and builds logical plans.
 *
 * A statement is bound anew for each execution, with its parameters and now() as constants. Results
 * live in the context's arena and borrow from its catalog and from the syntax tree. They also hold
 * the chunks of VALUES, so each must be released, after planning and even if binding fails. */
#pragma once

#include "frontend/catalog/catalog.h"
#include "frontend/parser/ast.h"
#include "frontend/plan/rel.h"
#include "frontend/system/system.h"

typedef struct BindContext {
    Arena *arena;
    const Catalog *catalog;
    EvalContext eval;        // the session's zone, and the statement's now()
    int64_t history_horizon; // the earliest time that AS OF may name
    const char *user;
    SessionView session;

    /* Only finds the types of results and parameters: no value, `now` or horizon is looked at, and
     * the plan must not be run. Each NULL in `parameter_types` is replaced by the type that the
     * parameter's use suggests, or by varchar. */
    bool describes;
    size_t parameter_count;
    const Type **parameter_types; // used only to describe
    Expr **parameter_values;      // constants; used only to execute
} BindContext;

/* A place where the statement's own text names a user's relation to read it. */
typedef struct Mention {
    const Pb__Relation *relation;
    int position;
    const AstFrom *item; // the relation itself, or the function whose first argument it is
} Mention;

/* What a statement takes from its snapshot. */
typedef struct Reads {
    IndexVec relations;                 // the ids of users' relations, each once
    VEC(Mention) mentions;              // a place comes once for each time that it is bound
    int64_t oldest_as_of, newest_as_of; // the past times that it reads at, or 0
    bool uses_now;                      // its result depends on `eval.now`, or on a current catalog
} Reads;

typedef struct BoundQuery {
    Plan *plan;
    Rel *rel;
    Schema schema;
    const char **names; // one for each column
    Reads reads;
    ChunkVec held;
} BoundQuery;

MUST_USE Error *bind_query(const BindContext *context, const AstQuery *query, BoundQuery *out);
void bound_query_fini(BoundQuery *query);
DEFINE_AUTO_VALUE(BoundQuery, bound_query_fini)

/* What to give project_chunk, unless `row` is empty. */
typedef struct Projection {
    ExprVec row;
    EvalContext eval;
} Projection;

/* To be applied to the complete rows of a BoundWrite. Zero if there is no RETURNING. */
typedef struct Returning {
    Projection values;
    Schema schema;
    const char **names;
} Returning;

/* ON CONFLICT. Its expressions read the row that has the key and, behind it, the proposed row. */
typedef struct BoundConflict {
    Projection update; // the row that takes their place; `row` is empty for DO NOTHING
    Expr *condition;   // may be NULL
} BoundConflict;

/* Rows with all the table's columns, hidden ones too, each of weight +1:
 *   INSERT  the new rows, with NULL for a hidden row id
 *   UPDATE  the new rows, under the keys that they had
 *   DELETE  the old rows
 * NOT NULL is not checked. proctime() is a lower bound here, which serves the watermark; the
 * table's job replaces it by the epoch. */
typedef struct BoundWrite {
    const Pb__Relation *table;
    Plan *plan;
    Rel *rel;                // NULL for a plain INSERT ... VALUES,
    ChunkVec chunks;         // whose rows are here, unless the context only describes
    Projection generated;    // still to be applied to new rows, to fill in their generated columns
    BoundConflict *conflict; // NULL unless there is such a clause and the table has a key
    Returning returning;
    Reads reads;
    ChunkVec held;
} BoundWrite;

/* For INSERT, UPDATE and DELETE. */
MUST_USE Error *bind_write(const BindContext *context, const Statement *statement, BoundWrite *out);
void bound_write_fini(BoundWrite *write);
DEFINE_AUTO_VALUE(BoundWrite, bound_write_fini)

/* A query of the table's rows that have one of these keys, and perhaps of others with NULL in
 * theirs. The chunks hold the key's columns, at least one key and none twice, and must outlive
 * planning. */
MUST_USE Error *bind_key_lookup(const BindContext *context, const Pb__Relation *table,
                                ChunkVec keys, BoundQuery *out);

/* Replaces a chunk by one with a column for each expression. A failure leaves it as it was. */
MUST_USE Error *project_chunk(const EvalContext *context, ExprVec row, Chunk **chunk);

/* A source or a plain view is complete. The others are ready for plan_table, plan_view and
 * plan_blackhole. */
typedef struct BoundCreate {
    Pb__Relation *relation;
    Plan *plan;
    ColumnList key; // tables
    Rel *query;     // views and sinks
    bool emit_on_window_close;
    Reads reads;
    ChunkVec held;
} BoundCreate;

/* Fails with 42P07 if the name is taken, before anything else and even under IF NOT EXISTS. A view
 * that replaces another has that one's id. */
MUST_USE Error *bind_create(const BindContext *context, const Statement *statement,
                            BoundCreate *out);
void bound_create_fini(BoundCreate *create);
DEFINE_AUTO_VALUE(BoundCreate, bound_create_fini)

/* For ALTER and COMMENT: the catalog's entries that change, as they will be. */
typedef VEC(Pb__Relation *) RelationVec;
MUST_USE Error *bind_alter(const BindContext *context, const AstAlter *alter, RelationVec *out);

/* A user's relation, for statements that need nothing else bound. Fails with 42P01 if there is no
 * such relation, and with 3F000 if there is no such schema. */
MUST_USE Error *bind_relation_name(const Catalog *catalog, const QualifiedName *name,
                                   const Pb__Relation **out);

/* The same, which fails with 42809 if it is of another kind. */
MUST_USE Error *bind_relation_of_kind(const Catalog *catalog, const QualifiedName *name,
                                      Pb__Relation__Kind kind, const Pb__Relation **out);

/* The type of a parameter of PREPARE. */
MUST_USE Error *bind_parameter_type(const AstType *ast, const Type **out);
/* Works the arguments of EXECUTE out into constants of these types. */
MUST_USE Error *bind_arguments(const BindContext *context, AstVec arguments, const Type **types,
                               ExprVec *out);
