/* What the files of the binder share. README.md has the terms and the rules. */
#pragma once

#include "common/expr/resolve.h"
#include "frontend/binder/binder.h"

typedef struct ScopeColumn {
    const char *table; // what may qualify it, or NULL
    const char *name;
    Expr *value;
    bool hidden; // no part of any *
    bool merged; // USING has put another column in its place, so it needs its qualifier
} ScopeColumn;

/* The columns that names can refer to. */
typedef struct Scope {
    VEC(ScopeColumn) columns;
    NameVec tables;
} Scope;

/* An item of FROM, bound. */
typedef struct Input {
    Rel *rel;
    Scope scope;
} Input;

/* A query, bound but for its last projection. A value may be a constant without a type, so that
 * UNION and INSERT can still give it one. */
typedef struct Output {
    Rel *rel;
    ExprVec values;
    NameVec names;
} Output;

/* The scopes around a query, innermost first. */
typedef struct OuterScope {
    const Scope *scope;
    const struct OuterScope *next;
} OuterScope;

typedef struct Binder {
    const BindContext *context;
    Arena *arena;
    const TimeZone *zone;
    Plan *plan;
    Reads *reads;
    ChunkVec *held;
    bool is_stored;  // what is bound goes into the catalog, and runs later
    bool is_in_view; // what is being bound is the text of a plain view, not the statement's
    const OuterScope *outer;
    const struct WithScope *with;
    Expr *placeholders; // when describing, what stands for each parameter of unknown type
    ClassVec classes;   // listed when first needed
    int depth;
    size_t parts;
} Binder;

typedef struct Grouping Grouping;

/* The place of an expression, and what is allowed there. */
typedef struct Clause {
    const char *name;   // for messages: "WHERE"
    const Scope *scope; // NULL if there are no columns
    Grouping *grouping; // collects the calls of aggregates; NULL where there may be none
    bool in_aggregate;
    bool allows_proctime;
    Rel **series; // takes the one generate_series() or unnest() of a select list
    Rel *from;    // what `*series` is until then: NULL without FROM
} Clause;

/* For the parts of an expression where a function may not multiply the rows. */
static inline Clause clause_without_series(const Clause *clause) {
    Clause inner = *clause;
    inner.series = NULL;
    return inner;
}

/* --- binder.c --- */

Binder binder_new(const BindContext *context, Reads *reads, ChunkVec *held);
/* Ends a statement that has been bound. */
void binder_finish(Binder *binder);
/* Around each step that can come back to itself. After a failure nothing is bound any more. */
MUST_USE Error *binder_descend(Binder *binder, int position);
static inline void binder_ascend(Binder *binder) {
    binder->depth--;
}
/* Counts towards STATEMENT_PARTS_MAX. */
MUST_USE Error *binder_grow(Binder *binder, size_t parts, int position);
void binder_note_read(Binder *binder, const Pb__Relation *relation);
/* The same for a relation that is named in FROM. */
void binder_note_mention(Binder *binder, const Pb__Relation *relation, int position);

MAKES_ERROR static inline Error *error_unsupported(int position, const char *what) {
    return error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported", what);
}

/* Fails unless the name is in the schema of users' relations. */
MUST_USE Error *check_user_schema(const QualifiedName *name);

static inline bool names_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

/* Whether it is in a list that ends in NULL. */
bool name_is_among(const char *name, const char *const *names);

/* --- scope.c --- */

/* Finds what an AST_COLUMN names. */
MUST_USE Error *scope_resolve(const Binder *binder, const Scope *scope, const Ast *column,
                              const ScopeColumn **out);
/* The column of this name, or NULL. `table` may be NULL. Fails if there are several. */
MUST_USE Error *scope_find(const Scope *scope, const char *table, Name name,
                           const ScopeColumn **out);
/* Adds the columns that an AST_STAR stands for. */
MUST_USE Error *scope_expand(Binder *binder, const Scope *scope, const Ast *star, Output *output);
/* Puts all the columns under one table name, which may be NULL, and renames the first ones. */
MUST_USE Error *scope_rename(Binder *binder, Scope *scope, const char *table, AstNameVec columns);
/* The leading columns of a scan of `relation`, under its name. */
MUST_USE Error *scope_of_relation(Binder *binder, const Pb__Relation *relation, const Rel *scan,
                                  Scope *out);
/* All columns of a Rel, by the names that the plan has for them. */
Input input_of_rel(Binder *binder, Rel *rel);

/* --- expression.c --- */

/* The result may be a constant without a type. */
MUST_USE Error *bind_expr(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
MUST_USE Error *bind_exprs(Binder *binder, const Clause *clause, AstVec asts, ExprVec *out);
MUST_USE Error *bind_condition(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* The same for an operand that the result holds `uses` times. */
MUST_USE Error *bind_shared(Binder *binder, const Clause *clause, const Ast *ast, size_t uses,
                            Expr **out);
/* Its second half, for a value that was bound from when `parts` was `parts_before`. */
MUST_USE Error *binder_repeat(Binder *binder, const Expr *value, size_t parts_before, size_t uses,
                              int position);
/* resolve_call, which here also infers the types of parameters. */
MUST_USE Error *build_call(Binder *binder, int position, const char *name, ExprVec arguments,
                           Expr **out);
/* `EXPRS(binder, a, b)` */
#define EXPRS(binder, ...)                                                                         \
    exprs_of(binder, (Expr *[]){__VA_ARGS__}, COUNT_OF(((Expr *[]){__VA_ARGS__})))
static inline ExprVec exprs_of(Binder *binder, Expr *const *exprs, size_t count) {
    return (ExprVec){arena_copy(binder->arena, exprs, count * sizeof *exprs), count, count};
}
/* The AND or OR of one or more conditions. */
Expr *build_junction(Binder *binder, ExprKind kind, ExprVec conditions);
/* Replaces an expression without columns by its value; when describing, perhaps by NULL. */
MUST_USE Error *evaluate(Binder *binder, const char *clause, int position, Expr **value);
/* The same for an argument of `function`, which may turn out to read columns. That is refused. */
MUST_USE Error *evaluate_without_columns(Binder *binder, const char *function, int position,
                                         Expr **value);

/* --- coercion.c --- */

/* A type with the limits of numeric(precision, scale). A precision of 0 sets none. */
typedef struct DeclaredType {
    const Type *type;
    int precision, scale;
} DeclaredType;

MUST_USE Error *bind_type(const AstType *ast, DeclaredType *out);
DeclaredType column_type(const Pb__ColumnDef *column);
/* Rounds a numeric to its declared scale, and has it fail if it is too large. */
MUST_USE Error *fit_to_type(Binder *binder, DeclaredType type, Expr **value);
/* Casts in place. */
MUST_USE Error *coerce(Binder *binder, int position, const Type *to, CastContext context,
                       Expr **value);
/* Makes a constant without a type a varchar. */
MUST_USE Error *coerce_untyped(Binder *binder, Expr **value);
/* Casts all the values to their common type. `what` names the construct. */
MUST_USE Error *coerce_alike(Binder *binder, int position, const char *what, ExprVec values);
/* Casts a value that is to be stored in a column. */
MUST_USE Error *coerce_to_column(Binder *binder, int position, const Pb__ColumnDef *column,
                                 Expr **value);
MUST_USE Error *bind_for_column(Binder *binder, const Clause *clause, const Ast *ast,
                                const Pb__ColumnDef *column, Expr **out);
MUST_USE Error *bind_cast(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
MUST_USE Error *bind_number(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
MUST_USE Error *bind_parameter(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* Notes that `value`, if it is a parameter of unknown type, is used as a `type`. */
void infer_parameter(Binder *binder, const Expr *value, const Type *type);

/* --- array.c --- */

MUST_USE Error *bind_array(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* An ARRAY[...] under a cast to `type`, which goes to each of its elements. */
MUST_USE Error *bind_array_as(Binder *binder, const Clause *clause, const Ast *ast,
                              const Type *type, Expr **out);
/* Also a slice. */
MUST_USE Error *bind_subscript(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* ANY and ALL. */
MUST_USE Error *bind_quantified(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* The call of array_agg, but for its FILTER. */
MUST_USE Error *bind_array_agg(Binder *binder, const Clause *clause, const Ast *ast, RelCall *out);

/* --- unnest.c --- */

bool is_unnest(const AstFrom *from);
/* Goes on top of `left`, which may be NULL, but has only its own columns in scope. */
MUST_USE Error *bind_unnest(Binder *binder, const AstFrom *from, const Input *left,
                            bool keeps_empty, Input *out);
/* Sets `*clause->series`. */
MUST_USE Error *bind_unnest_in_select(Binder *binder, const Clause *clause, const Ast *call,
                                      Expr **out);

/* --- call.c --- */

MUST_USE Error *bind_call(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* Fails if a call of something that is no aggregate has DISTINCT, FILTER or the like. */
MUST_USE Error *check_plain_call(const Ast *ast);
MAKES_ERROR Error *error_argument_count(const Ast *call);
Expr *text_constant(Binder *binder, const char *text);

/* --- system_functions.c --- */

/* Leaves `out` NULL if the call is of no such function. */
MUST_USE Error *bind_system_function(Binder *binder, const Clause *clause, const Ast *ast,
                                     Expr **out);
/* regclass is no type of its own. A cast to it, or to_regclass(), gives the relation's name, but
 * its oid where it is compared, cast to a number or given to a system function. */
bool is_regclass(const Ast *ast);
MUST_USE Error *bind_regclass(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
/* bind_expr for the places where a regclass is an oid. */
MUST_USE Error *bind_compared(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);

/* --- grouping.c --- */

typedef struct ColumnUse {
    const ScopeColumn *column;
    int position;
} ColumnUse;

/* The aggregation of one SELECT. */
struct Grouping {
    ExprVec keys;
    RelCallVec calls;
    IndexVec stand_ins;  // for each call, the column that expressions read until grouping_apply
    VEC(ColumnUse) uses; // outside of any call, for messages
};

MUST_USE Error *bind_aggregate(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
MUST_USE Error *grouping_add_key(Binder *binder, Grouping *grouping, int position, Expr *key);
/* Also groups by those of the `used` columns whose table's primary key is grouped by. */
MUST_USE Error *grouping_add_dependent_keys(Binder *binder, Grouping *grouping, const Rel *input,
                                            IndexVec used);
/* Makes an expression of the input's columns one of the columns of `aggregate`. */
MUST_USE Error *grouping_apply(Binder *binder, const Grouping *grouping, const Rel *aggregate,
                               Expr **value);
/* A call that the binder makes by itself. */
MUST_USE Error *build_aggregate_call(Binder *binder, const char *name, ExprVec arguments,
                                     RelCall *out);

/* --- query.c --- */

MUST_USE Error *bind_output(Binder *binder, const AstQuery *query, Output *out);
/* Gives all values a type and a column. */
MUST_USE Error *output_project(Binder *binder, Output *output, Rel **out);
/* Removes duplicate rows. */
MUST_USE Error *output_distinct(Binder *binder, Output *output);
Output output_of_rel(Binder *binder, Rel *rel);
/* The WITH queries that are bound between these two can be named. */
MUST_USE Error *with_open(Binder *binder, const AstWith *with);
MUST_USE Error *with_close(Binder *binder, const AstWith *with);
/* Binds the WITH query of this name. Leaves `out->rel` NULL if there is none. */
MUST_USE Error *with_bind(Binder *binder, const char *name, Input *out);

/* --- order.c --- */

/* ORDER BY, bound. Its keys are values of the Output, some of them added behind the named ones. */
typedef struct SortKey {
    size_t value;
    bool descending, nulls_first;
} SortKey;
typedef VEC(SortKey) SortKeyVec;

/* The place in the select list that an item of GROUP BY or ORDER BY names by a number or, if
 * `by_name`, by an alias. SIZE_MAX if it does neither. */
MUST_USE Error *find_output(const Output *output, const char *clause, const Ast *ast, bool by_name,
                            size_t *out);
MUST_USE Error *bind_order(Binder *binder, const Clause *clause, AstOrderVec order, Output *output,
                           SortKeyVec *keys);
/* Sorts, and drops the values that bind_order added. */
void output_sort(Binder *binder, Output *output, SortKeyVec keys);
MUST_USE Error *bind_limits(Binder *binder, const AstQuery *query, Output *output);

/* --- select.c and values.c --- */

/* With its ORDER BY. */
MUST_USE Error *bind_select(Binder *binder, const AstQuery *query, Output *out);
/* Adds a select list, or that of RETURNING, to the output. */
MUST_USE Error *bind_item_list(Binder *binder, const Clause *clause, AstItemVec items,
                               bool has_from, Output *output);
/* Puts a filter on the input, if there is a condition. */
MUST_USE Error *bind_where(Binder *binder, const Ast *where, Input *input);
MUST_USE Error *bind_values(Binder *binder, const AstQuery *query, Output *out);
/* Fails if the rows differ in length. */
MUST_USE Error *check_rows(const AstQuery *values);
/* Adds a row of values without columns, which have the schema's types, to the last chunk or a new
 * one. `rows_left` counts this one. */
MUST_USE Error *append_row(Binder *binder, AstVec asts, Expr **values, Schema schema,
                           size_t rows_left, ChunkVec *chunks);

/* --- from.c, time_travel.c, table_function.c, windowing.c and system_relations.c --- */

MUST_USE Error *bind_from(Binder *binder, const AstFrom *from, Input *out);
/* A WITH query, a system relation or a user's relation. `as_of` may be NULL. */
MUST_USE Error *bind_named_input(Binder *binder, const QualifiedName *name, const Ast *as_of,
                                 Input *out);
/* The time to read at, or 0 for the present. */
MUST_USE Error *bind_as_of(Binder *binder, const Pb__Relation *relation, const Ast *ast,
                           int64_t *out);
MUST_USE Error *bind_table_function(Binder *binder, const AstFrom *from, Input *out);
/* generate_series() or range(). */
MUST_USE Error *bind_series(Binder *binder, const Ast *call, Input *out);
/* The name of a relation that is given as an argument. */
MUST_USE Error *bind_relation_argument(const Ast *call, QualifiedName *out);
MUST_USE Error *bind_tumble(Binder *binder, const Ast *call, Input *out);
MUST_USE Error *bind_hop(Binder *binder, const Ast *call, Input *out);
MUST_USE Error *bind_late_rows(Binder *binder, const Ast *call, Input *out);
/* Leaves `out->rel` NULL if the name is for a user's relation. */
MUST_USE Error *bind_system_relation(Binder *binder, const QualifiedName *name, Input *out);

/* --- view.c and definitions.c --- */

MUST_USE Error *parse_definition(Arena *arena, const Pb__Relation *relation, const AstCreate **out);
/* Binds the query of a plain view that is read at `position`. */
MUST_USE Error *expand_view(Binder *binder, const Pb__Relation *view, int position, Input *out);
/* Lets `view`, whose query has been bound, take the place of `old`. */
MUST_USE Error *replace_view(Binder *binder, const Pb__Relation *old, Pb__Relation *view);

/* New names for one or two relations, or for one column of one. */
typedef struct Renaming {
    size_t count;
    const Pb__Relation *relations[2];
    const char *names[2];
    const char *old_column, *new_column; // NULL unless it is a column's
    uint32_t column;
} Renaming;

/* The definition of a relation that is renamed or reads one that is, as it must be afterwards. */
MUST_USE Error *rewrite_definition(const BindContext *context, const Renaming *renaming,
                                   const Pb__Relation *relation, char **out);

/* --- columns.c --- */

/* Sets the columns and the watermark of a table or source, and gives its key. */
MUST_USE Error *bind_columns(Binder *binder, const AstCreate *create, Pb__Relation *relation,
                             ColumnList *key);
/* Appends a column to a relation that has room for it. */
MUST_USE Error *add_column_def(Binder *binder, Pb__Relation *relation, Name name,
                               Pb__ColumnDef **out);
/* The position of a column that is not hidden. */
MUST_USE Error *find_column_def(const Pb__Relation *relation, Name name, uint32_t *out);
/* The same for a list, in which none may come twice. */
MUST_USE Error *find_column_defs(Arena *arena, const Pb__Relation *relation, AstNameVec names,
                                 IndexVec *out);

/* --- write.c, conflict.c and returning.c --- */

/* Fails unless the name is a table's. */
MUST_USE Error *bind_written_table(const Catalog *catalog, const QualifiedName *name,
                                   const Pb__Relation **out);
/* One entry for each of the table's columns, all NULL. */
ExprVec empty_row(Arena *arena, const Pb__Relation *table);
/* Sets the entries that are still NULL. */
MUST_USE Error *fill_defaults(Binder *binder, const Pb__Relation *table, ExprVec row);
/* The projection that adds the generated columns to rows of the table. It goes by the table's time
 * zone, so that they do not depend on who writes. Leaves `out` alone if there is no such column. */
MUST_USE Error *load_generated(Binder *binder, const Pb__Relation *table, Projection *out);
/* Adds a table's columns, as those of a chunk from `first` on. */
void scope_add_row(Binder *binder, const Pb__Relation *table, const char *qualifier, size_t first,
                   Scope *scope);
/* Sets the entries of `row` that SET names. */
MUST_USE Error *bind_assignments(Binder *binder, const AstWrite *ast, const Pb__Relation *table,
                                 const Scope *scope, ExprVec row);
/* Sets `out->conflict`, if the statement has the clause. */
MUST_USE Error *bind_conflict(Binder *binder, const AstWrite *ast, BoundWrite *out);
/* Sets `out->returning`, if the statement has the clause. */
MUST_USE Error *bind_returning(Binder *binder, const Statement *statement, BoundWrite *out);
