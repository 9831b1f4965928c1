/* What evaluation does across the rows of a chunk. The values of functions are tested in SQL. */
#include "common/expr/eval.h"
#include "common/expr/resolve.h"
#include "common/types/time_zone.h"
#include "tests/unit/support/chunks.h"

static Arena arena;
static int failures;

static void release(void) {
    arena_fini(&arena);
}
TestSuite(eval, .fini = release);

#define LIST(...) list_of((Expr *[]){__VA_ARGS__}, COUNT_OF(((Expr *[]){__VA_ARGS__})))
#define CALL(name, ...) call_of(name, LIST(__VA_ARGS__))
#define LAZY(kind, type, ...) expr_lazy(&arena, kind, type, LIST(__VA_ARGS__))

static ExprVec list_of(Expr **items, size_t count) {
    return (ExprVec){arena_copy(&arena, items, count * sizeof *items), count, count};
}

static Expr *call_of(const char *name, ExprVec arguments) {
    Expr *call;
    REQUIRE(resolve_call(&arena, time_zone_utc(), name, arguments, &call));
    return call;
}

static Expr *integer(int32_t value) {
    return expr_constant(&arena, &type_integer, &value);
}

static Expr *column(const Type *type, uint32_t number) {
    return expr_column(&arena, type, number);
}

static void count_failure(UNUSED void *owner, Error *error) {
    failures++;
    error_free(error);
}

/* The expression goes through its stored form first. */
static void expect_values(Expr *expr, Schema schema, const char *rows, const char *expected) {
    Expr *stored;
    REQUIRE(expr_from_proto(&arena, expr_to_proto(&arena, expr), &stored));
    cr_assert(expr_equal(expr, stored));
    AUTO(chunk_unref) Chunk *in = chunk_from_text(schema, rows);
    AUTO(chunk_unref) Chunk *out = chunk_new(1, in->rows);
    EvalContext context = {time_zone_utc(), .on_failure = count_failure};
    REQUIRE(expr_eval(stored, &context, in, &out->columns[0]));
    expect_chunk(out, expected);
}

Test(eval, a_failing_row_is_null_or_fails_the_call) {
    Expr *quotient = CALL("/", integer(6), column(&type_integer, 0));
    expect_values(quotient, SCHEMA(&type_integer), "1 2; 1 0; 1 NULL; 1 3",
                  "+1 3; +1 NULL; +1 NULL; +1 2");
    cr_expect_eq(failures, 1);
    AUTO(chunk_unref) Chunk *zero = chunk_from_text(SCHEMA(&type_integer), "1 0");
    Column *result;
    expect_error(expr_eval(quotient, &(EvalContext){time_zone_utc()}, zero, &result), "22012");
}

Test(eval, overflow_beside_a_constant_spares_the_other_rows) {
    expect_values(CALL("+", column(&type_integer, 0), integer(1)), SCHEMA(&type_integer),
                  "1 1; 1 2147483647; 1 -1", "+1 2; +1 NULL; +1 0");
    cr_expect_eq(failures, 1);
}

Test(eval, lazy_kinds_leave_decided_rows_alone) {
    Schema schema = SCHEMA(&type_integer);
    const char *rows = "1 0; 1 2; 1 NULL; 1 6";
    Expr *x = column(&type_integer, 0), *quotient = CALL("/", integer(6), x);
    Expr *is_zero = CALL("=", x, integer(0)), *is_large = CALL(">", quotient, integer(1));
    Expr *both = LAZY(EXPR_AND, &type_boolean, CALL("not", is_zero), is_large);
    expect_values(both, schema, rows, "+1 f; +1 t; +1 NULL; +1 f");
    expect_values(LAZY(EXPR_OR, &type_boolean, is_zero, is_large), schema, rows,
                  "+1 t; +1 t; +1 NULL; +1 f");
    expect_values(LAZY(EXPR_CASE, &type_integer, is_zero, integer(-1), quotient), schema, rows,
                  "+1 -1; +1 3; +1 NULL; +1 1");
    expect_values(LAZY(EXPR_COALESCE, &type_integer, x, integer(9), quotient), schema, rows,
                  "+1 0; +1 2; +1 9; +1 6");
    cr_expect_eq(failures, 0);

    AUTO(chunk_unref) Chunk *chunk = chunk_from_text(schema, rows);
    RowIndex passed[4];
    size_t count;
    REQUIRE(expr_select(both, &(EvalContext){time_zone_utc()}, chunk, passed, &count));
    cr_expect(count == 1 && passed[0] == 1);
}

Test(eval, an_unknown_zone_fails_every_row_that_names_it) {
    expect_values(CALL("timezone", column(&type_varchar, 0), column(&type_timestamptz, 1)),
                  SCHEMA(&type_varchar, &type_timestamptz),
                  "1 Atlantis 2024-01-01; 1 Atlantis 2024-01-01; 1 Asia/Tokyo 2024-01-01",
                  "+1 NULL; +1 NULL; +1 2024-01-01_09:00:00");
    cr_expect_eq(failures, 2);
}

Test(eval, patterns_and_fields_may_change_from_row_to_row) {
    Schema schema = SCHEMA(&type_timestamp, &type_varchar);
    Expr *time = column(&type_timestamp, 0), *text = column(&type_varchar, 1);
    expect_values(CALL("to_char", time, text), schema, "1 2024-03-05 MM; 1 2024-03-05 DD",
                  "+1 03; +1 05");
    expect_values(CALL("extract", text, time), schema,
                  "1 2024-03-05 day; 1 2024-03-05 x; 1 2024-03-05 year", "+1 5; +1 NULL; +1 2024");
    expect_values(CALL("to_char", time, expr_constant(&arena, NULL, &STR("DD/HH24"))), schema,
                  "1 2024-03-05_23:59:59 x; 1 2024-03-06 x; 1 2024-03-05_22:00 x",
                  "+1 05/23; +1 06/00; +1 05/22");
}

Test(eval, in_follows_three_valued_logic) {
    Expr *x = column(&type_integer, 0), *y = column(&type_integer, 1);
    expect_values(CALL("in", x, integer(1), y), SCHEMA(&type_integer, &type_integer),
                  "1 1 NULL; 1 2 NULL; 1 2 2; 1 2 3; 1 NULL 1",
                  "+1 t; +1 NULL; +1 t; +1 f; +1 NULL");
}
