/* Typed expressions over the columns of a chunk. They live in an arena, are never changed once
 * built, and may share subtrees. */
#pragma once

#include "common/functions/function.h"
#include "common/protobuf.h"

typedef enum ExprKind {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_CALL,
    /* These work out an argument only for the rows that the earlier ones leave undecided. */
    EXPR_AND,
    EXPR_OR,
    EXPR_CASE, // condition, result, condition, result, ..., and always a last result
    EXPR_COALESCE,
} ExprKind;

typedef struct Expr Expr;
typedef VEC(Expr *) ExprVec;

struct Expr {
    ExprKind kind;
    /* NULL only for a constant that has no type yet: a quoted literal, whose text is in
     * `value.str`, or a bare NULL. Such a constant must be cast before it is used. */
    const Type *type;
    ExprVec arguments;
    const Function *function; // EXPR_CALL
    uint32_t column;          // EXPR_COLUMN
    bool is_null;             // EXPR_CONSTANT
    Datum value;              // EXPR_CONSTANT
};

/* `value` is NULL for NULL. A string is copied. */
Expr *expr_constant(Arena *arena, const Type *type, const void *value);
Expr *expr_column(Arena *arena, const Type *type, uint32_t column);
/* One of the four lazy kinds, on arguments that have the right types already. */
Expr *expr_lazy(Arena *arena, ExprKind kind, const Type *type, ExprVec arguments);

/* A constant as it lies in a column; for a string, its bytes. */
Str expr_constant_bytes(const Expr *constant);

bool expr_equal(const Expr *a, const Expr *b);
/* Whether any call in it has one of these FunctionFlags. */
bool expr_has_flag(const Expr *expr, unsigned flags);
/* Adds the columns that it reads to the list, if they are not there yet. */
void expr_list_columns(Arena *arena, const Expr *expr, IndexVec *columns);
/* The expression with each column i replaced by `replacements[i]`. */
Expr *expr_substitute(Arena *arena, Expr *expr, Expr *const *replacements);

/* As SQL, for EXPLAIN. `names` has a name for each column. */
void expr_print(const Expr *expr, const char *const *names, const TimeZone *zone, Buf *out);

Pb__Expr *expr_to_proto(Arena *arena, const Expr *expr);
/* Gives NULL for NULL. */
MUST_USE Error *expr_from_proto(Arena *arena, const Pb__Expr *proto, Expr **out);
