/* What SQL scripts cannot see: types of parameters, positions, limits and what a statement reads.
 */
#include "common/types/time_zone.h"
#include "frontend/binder/binder.h"
#include "frontend/parser/parser.h"
#include "frontend/plan/planner.h"
#include "tests/unit/support/chunks.h"

#define SECOND INT64_C(1000000)

static Arena arena;
static VEC(Pb__Relation *) relations;
static Catalog *catalog;
static BindContext context;

static Statement *parse_one(const char *sql) {
    StatementVec statements;
    REQUIRE(parse_sql(&arena, str_of(sql), &statements));
    return statements.items[0];
}

static void publish_catalog(void) {
    Pb__Catalog *proto = PB_NEW(&arena, catalog);
    proto->n_relations = relations.count;
    proto->relations = relations.items;
    if (catalog) catalog_unref(catalog);
    context.catalog = catalog = catalog_new(proto);
}

static void create_table(const char *sql) {
    AUTO(bound_create_fini) BoundCreate bound = {0};
    REQUIRE(bind_create(&context, parse_one(sql), &bound));
    REQUIRE(plan_table(bound.plan, bound.relation, bound.key, NULL));
    bound.relation->id = RELATION_FIRST_USER + relations.count;
    bound.relation->created_epoch = (1000 + 1000 * (int64_t)relations.count) * SECOND;
    arena_push(&arena, &relations, bound.relation);
    publish_catalog();
}

static void set_up(void) {
    context = (BindContext){.arena = &arena,
                            .eval = {time_zone_utc(), 9000 * SECOND},
                            .history_horizon = 1500 * SECOND,
                            .user = "root"};
    publish_catalog();
    create_table("CREATE TABLE parts (id int PRIMARY KEY, name text, weight real)");
    create_table("CREATE TABLE orders (id bigint, part int, amount int DEFAULT 1, twice int AS "
                 "amount * 2, price numeric(5, 2))");
    create_table("CREATE TABLE clicks (n int, seen timestamptz AS proctime(), WATERMARK FOR seen "
                 "AS seen) APPEND ONLY");
}

static void tear_down(void) {
    catalog_unref(catalog);
    arena_fini(&arena);
}

TestSuite(binder, .init = set_up, .fini = tear_down);

static Error *bind_any(const Statement *statement) {
    AUTO(bound_query_fini) BoundQuery query = {0};
    AUTO(bound_write_fini) BoundWrite write = {0};
    AUTO(bound_create_fini) BoundCreate create = {0};
    if (statement->kind == STATEMENT_QUERY) return bind_query(&context, statement->query, &query);
    if (statement->kind == STATEMENT_CREATE) return bind_create(&context, statement, &create);
    return bind_write(&context, statement, &write);
}

/* `at` is the text that the error must point to, at its last occurrence; NULL for anywhere. */
static void expect_failure(const char *sql, const char *sqlstate, const char *at) {
    AUTO(error_free) Error *error = bind_any(parse_one(sql));
    cr_assert_not_null(error, "%.200s", sql);
    cr_expect_str_eq(error->sqlstate, sqlstate, "%.200s: %s", sql, error->message);
    cr_assert_gt(error->position, 0, "%.200s", sql);
    if (!at) return;
    const char *place = sql + error->position - 1;
    cr_expect(strstr(place, at) == place && !strstr(place + 1, at), "%s: at %s", sql, place);
}

static void expect_columns(const char *sql, const char *expected) {
    AUTO(bound_query_fini) BoundQuery query = {0};
    REQUIRE(bind_query(&context, parse_one(sql)->query, &query));
    AUTO(buf_fini) Buf text = {0};
    for (size_t i = 0; i < query.schema.width; i++)
        buf_printf(&text, "%s%s %s", i ? ", " : "", query.names[i], query.schema.types[i]->name);
    cr_expect_str_eq(buf_cstring(&text), expected, "%s: %s", sql, buf_cstring(&text));
}

static void expect_parameters(const char *sql, const char *expected) {
    Statement *statement = parse_one(sql);
    context.describes = true;
    context.parameter_count = statement->parameter_count;
    context.parameter_types = ARENA_ARRAY(&arena, const Type *, statement->parameter_count);
    REQUIRE(bind_any(statement));
    AUTO(buf_fini) Buf text = {0};
    for (size_t i = 0; i < context.parameter_count; i++)
        buf_printf(&text, "%s%s", i ? ", " : "", context.parameter_types[i]->name);
    cr_expect_str_eq(buf_cstring(&text), expected, "%s: %s", sql, buf_cstring(&text));
}

static void expect_inserted(const char *sql, const char *rows) {
    AUTO(bound_write_fini) BoundWrite write = {0};
    REQUIRE(bind_write(&context, parse_one(sql), &write));
    cr_assert(!write.rel && write.chunks.count == 1);
    if (write.generated.row.count)
        REQUIRE(project_chunk(&write.generated.eval, write.generated.row, write.chunks.items));
    expect_chunk(write.chunks.items[0], rows);
}

static Reads reads_of(const char *sql) {
    AUTO(bound_query_fini) BoundQuery query = {0};
    REQUIRE(bind_query(&context, parse_one(sql)->query, &query));
    return query.reads;
}

static const char *repeat(const char *head, const char *piece, size_t count, const char *tail) {
    AUTO(buf_fini) Buf text = {0};
    buf_append_str(&text, str_of(head));
    for (size_t i = 0; i < count; i++) buf_append_str(&text, str_of(piece));
    buf_append_str(&text, str_of(tail));
    return arena_cstring(&arena, buf_str(&text));
}

Test(binder, names_and_types_of_results) {
    expect_columns(
        "SELECT -2147483648 a, 2147483648 b, 9223372036854775808 c, 1e3 d, 1e300 e, NULL",
        "a integer, b bigint, c numeric, d numeric, e double precision, ?column? character "
        "varying");
    expect_columns("SELECT id::bigint, abs(id), CASE WHEN true THEN 1 END FROM parts",
                   "id bigint, abs integer, case integer");
    expect_columns("SELECT * EXCEPT (name, twice, price) FROM parts JOIN orders USING (id)",
                   "id bigint, weight real, part integer, amount integer");
    expect_columns("SELECT NULL a, '1' b UNION ALL SELECT NULL, 2 UNION ALL SELECT 3.5, 4",
                   "a numeric, b integer");
    expect_columns("SELECT g FROM generate_series(1, 5000000000) g", "g bigint");
    expect_columns("SELECT dev.public.orders._row_id FROM dev.public.orders", "_row_id bigint");
}

Test(binder, parameters_take_their_types_from_use) {
    expect_parameters("SELECT $1, $3::date FROM parts WHERE id = $2 AND $4 LIMIT $5",
                      "character varying, integer, date, boolean, bigint");
    expect_parameters("SELECT $1 FROM parts WHERE id IN ($1, $2) OR weight BETWEEN $3 AND 2",
                      "integer, integer, real");
    expect_parameters("INSERT INTO orders (price, id) VALUES ($2, $1)", "bigint, numeric");
    expect_parameters("INSERT INTO parts SELECT $1, $2, $3", "integer, character varying, real");
    expect_parameters("UPDATE orders SET amount = amount + $1 WHERE id = $2", "integer, bigint");
    expect_parameters("SELECT * FROM parts FOR SYSTEM_TIME AS OF $1, HOP(clicks, seen, $2, $3)",
                      "timestamp with time zone, interval, interval");
    expect_parameters("WITH unused AS (SELECT $1 + 1) SELECT 1", "integer");
}

Test(binder, plain_inserts_come_as_whole_rows) {
    expect_inserted("INSERT INTO orders (price, id) VALUES (1.005, '7'), (2, 1.5)",
                    "+1 7 NULL 1 2 1.01 NULL; +1 2 NULL 1 2 2 NULL");
    expect_inserted("INSERT INTO orders VALUES (1, 2, DEFAULT, DEFAULT), (3, 4, 2 + 3, DEFAULT)",
                    "+1 1 2 1 2 NULL NULL; +1 3 4 5 10 NULL NULL");
    expect_inserted("INSERT INTO clicks DEFAULT VALUES",
                    "+1 NULL 1970-01-01_02:30:00.000001+00:00");
}

Test(binder, a_long_insert_fills_chunks) {
    AUTO(bound_write_fini) BoundWrite write = {0};
    const char *sql = repeat("INSERT INTO parts VALUES ", "(1, 'a', 0.5), ", 2 * CHUNK_ROWS_MAX,
                             "(2, 'last', -0.0)");
    REQUIRE(bind_write(&context, parse_one(sql), &write));
    cr_assert_eq(write.chunks.count, 3);
    cr_expect_eq(write.chunks.items[1]->rows, CHUNK_ROWS_MAX);
    expect_chunk(write.chunks.items[2], "+1 2 last 0");
}

Test(binder, past_times_are_reported) {
    Reads reads = reads_of("SELECT 1 FROM parts FOR SYSTEM_TIME AS OF 1500 a, parts FOR "
                           "SYSTEM_TIME AS OF NOW() - '10' SECOND b, "
                           "orders FOR SYSTEM_TIME AS OF '2100-01-01'");
    cr_expect_eq(reads.oldest_as_of, 1500 * SECOND);
    cr_expect_eq(reads.newest_as_of, 8990 * SECOND);
    cr_expect_eq(reads.relations.count, 2);
    cr_expect_eq(reads_of("SELECT 1 FROM parts FOR SYSTEM_TIME AS OF now()").newest_as_of, 0);
    cr_expect(reads_of("SELECT current_date").uses_now);
    cr_expect_not(reads_of("SELECT 1 FROM clicks").uses_now);
}

Test(binder, history_begins_at_the_horizon_or_the_creation) {
    expect_failure("SELECT * FROM parts FOR SYSTEM_TIME AS OF 1499.5", SQLSTATE_SNAPSHOT_TOO_OLD,
                   "1499");
    AUTO(error_free)
    Error *error = bind_any(parse_one("SELECT * FROM orders FOR SYSTEM_TIME AS OF 1999"));
    cr_assert_not_null(error);
    cr_expect_str_eq(
        error->message,
        "time travel: version not found for epoch 1999000000; \"orders\" can be read from "
        "1970-01-01 00:33:20+00:00 to 1970-01-01 02:30:00+00:00");
}

Test(binder, errors_point_at_their_cause) {
    static const char *const cases[][3] = {
        {"SELECT id FROM parts, orders", SQLSTATE_AMBIGUOUS_COLUMN, "id"},
        {"SELECT parts.id FROM parts p", SQLSTATE_UNDEFINED_TABLE, "parts."},
        {"SELECT 1 FROM parts, parts", SQLSTATE_DUPLICATE_ALIAS, "parts"},
        {"SELECT 1 FROM other.parts", SQLSTATE_INVALID_SCHEMA_NAME, "other"},
        {"SELECT count(name), weight + 1 FROM parts GROUP BY name", SQLSTATE_GROUPING_ERROR,
         "weight"},
        {"SELECT sum(max(id)) FROM parts", SQLSTATE_GROUPING_ERROR, "max"},
        {"SELECT count(*) n FROM parts GROUP BY 1", SQLSTATE_GROUPING_ERROR, "1"},
        {"SELECT 1 FROM parts WHERE count(*) > 1", SQLSTATE_GROUPING_ERROR, "count"},
        {"SELECT 1 FROM parts WHERE id", SQLSTATE_DATATYPE_MISMATCH, "id"},
        {"SELECT DISTINCT id FROM parts ORDER BY name", SQLSTATE_INVALID_COLUMN_REFERENCE, "name"},
        {"SELECT 1 x UNION SELECT 2 ORDER BY -x", SQLSTATE_INVALID_COLUMN_REFERENCE, "-x"},
        {"SELECT 'soon'::date", SQLSTATE_INVALID_DATETIME_FORMAT, "'soon"},
        {"SELECT 1 FROM parts p, (SELECT p.id) q", SQLSTATE_UNDEFINED_TABLE, "p.id"},
        {"SELECT 1 FROM parts p, generate_series(1, p.id)", SQLSTATE_FEATURE_NOT_SUPPORTED, "p.id"},
        {"SELECT rank() OVER () FROM parts", SQLSTATE_FEATURE_NOT_SUPPORTED, "rank"},
        {"SELECT 1 FROM parts WHERE EXISTS (SELECT 1)", SQLSTATE_FEATURE_NOT_SUPPORTED, "EXISTS"},
        {"WITH unused AS (SELECT missing) SELECT 1", SQLSTATE_UNDEFINED_COLUMN, "missing"},
        {"INSERT INTO parts VALUES (true)", SQLSTATE_DATATYPE_MISMATCH, "true"},
        {"INSERT INTO parts VALUES (3000000000)", SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "3"},
        {"INSERT INTO orders (price) VALUES (999.995)", SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE,
         "999."},
        {"INSERT INTO orders (twice) VALUES (4)", SQLSTATE_GENERATED_ALWAYS, "4"},
        {"UPDATE parts SET id = 1", SQLSTATE_INVALID_COLUMN_REFERENCE, "id"},
        {"DELETE FROM clicks", SQLSTATE_WRONG_OBJECT_TYPE, "clicks"},
        {"CREATE TABLE t (a timestamptz AS now())", SQLSTATE_INVALID_OBJECT_DEFINITION, "now"},
        {"CREATE TABLE t (x int, WATERMARK FOR x AS 1)", SQLSTATE_INVALID_TABLE_DEFINITION, "x"},
        {"CREATE TABLE t (a int) WITH (retention_seconds = 5)", SQLSTATE_FEATURE_NOT_SUPPORTED,
         "retention"},
        {"CREATE MATERIALIZED VIEW v AS SELECT * FROM parts FOR SYSTEM_TIME AS OF 2000",
         SQLSTATE_FEATURE_NOT_SUPPORTED, "2000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_failure(cases[i][0], cases[i][1], cases[i][2]);
}

Test(binder, a_misspelt_column_gets_a_hint) {
    AUTO(error_free) Error *error = bind_any(parse_one("SELECT wieght FROM parts p"));
    cr_assert(error && error->hint);
    cr_expect_str_eq(error->hint, "Perhaps you meant to reference the column \"p.weight\".");
}

Test(binder, long_chains_are_not_deep) {
    enum { LENGTH = 5 * NESTING_DEPTH_MAX };
    REQUIRE(
        bind_any(parse_one(repeat("SELECT 1 FROM parts WHERE id = 0", " OR id = 1", LENGTH, ""))));
    REQUIRE(bind_any(parse_one(repeat("SELECT 1", " UNION ALL SELECT 2", LENGTH, ""))));
    expect_failure(repeat("SELECT 1", " + 1", LENGTH, ""), SQLSTATE_STATEMENT_TOO_COMPLEX, NULL);
    expect_failure(repeat("SELECT 1 FROM (SELECT 1)", ", (SELECT 1)", LENGTH, ""),
                   SQLSTATE_STATEMENT_TOO_COMPLEX, NULL);
}

Test(binder, reuse_cannot_blow_a_plan_up) {
    expect_failure(repeat(repeat("SELECT ", "nullif(", 60, "1"), ", 2)", 60, ""),
                   SQLSTATE_STATEMENT_TOO_COMPLEX, NULL);
    AUTO(buf_fini) Buf sql = {0};
    buf_printf(&sql, "WITH c0 AS (SELECT 1 x)");
    for (int i = 0; i < 60; i++)
        buf_printf(&sql, ", c%d AS (SELECT a.x FROM c%d a, c%d b)", i + 1, i, i);
    buf_printf(&sql, " SELECT * FROM c60");
    expect_failure(buf_cstring(&sql), SQLSTATE_STATEMENT_TOO_COMPLEX, NULL);
}
