/* The shape of plans, as EXPLAIN shows it, and what the catalog is told about views. */
#include "common/data/keys.h"
#include "common/types/time_zone.h"
#include "frontend/binder/binder.h"
#include "frontend/parser/parser.h"
#include "frontend/plan/planner.h"
#include "tests/unit/support/chunks.h"

static Arena arena;
static VEC(Pb__Relation *) relations;
static const TimeZone *zone;

/* What came of the last statement. */
static Buf explained;
static Pb__Flow *flow;
static Pb__Relation *created;

static Error *plan_create(const BindContext *context, const Statement *statement) {
    AUTO(bound_create_fini) BoundCreate bound = {0};
    TRY(bind_create(context, statement, &bound));
    created = bound.relation;
    if (created->kind == PB__RELATION__KIND__TABLE) {
        TRY(plan_table(bound.plan, created, bound.key, &explained));
    } else if (created->kind == PB__RELATION__KIND__MATERIALIZED_VIEW) {
        TRY(plan_view(bound.plan, created, bound.query, bound.emit_on_window_close, &explained));
    } else if (created->kind == PB__RELATION__KIND__SINK) {
        TRY(plan_blackhole(bound.plan, created, bound.query, bound.emit_on_window_close,
                           &explained));
    }
    created = pb_copy(&arena, created); // it may point into the catalog
    flow = created->job;
    return NULL;
}

static Error *plan_sql(const char *sql) {
    Pb__Catalog *contents = PB_NEW(&arena, catalog);
    contents->n_relations = relations.count;
    contents->relations = relations.items;
    AUTO(catalog_unref) Catalog *catalog = catalog_new(contents);
    BindContext context = {&arena, catalog, .eval = {zone, 1000000}, .user = "root"};
    StatementVec statements;
    TRY(parse_sql(&arena, str_of(sql), &statements));
    explained.length = 0;
    if (statements.items[0]->kind == STATEMENT_CREATE) {
        return plan_create(&context, statements.items[0]);
    }
    AUTO(bound_query_fini) BoundQuery query = {0};
    TRY(bind_query(&context, statements.items[0]->query, &query));
    TRY(plan_query(query.plan, query.rel, context.eval.now, &explained, &flow));
    flow = pb_copy(&arena, flow);
    return NULL;
}

static void create(const char *sql) {
    REQUIRE(plan_sql(sql));
    created->id = RELATION_FIRST_USER + relations.count;
    arena_push(&arena, &relations, created);
}

static const char *view(const char *query) {
    return arena_printf(&arena, "CREATE MATERIALIZED VIEW v AS %s", query);
}

static void set_up(void) {
    zone = time_zone_utc();
    create("CREATE TABLE shops (id int PRIMARY KEY, town text, size int)");
    create("CREATE TABLE stock (shop int, item int, n int, PRIMARY KEY (shop, item))");
    create("CREATE TABLE notes (shop int, body text, due timestamptz)");
    create("CREATE TABLE sales (shop int, item int, price bigint, ts timestamptz, "
           "WATERMARK FOR ts AS ts - INTERVAL '5 seconds') APPEND ONLY");
    create("CREATE SOURCE visits (shop int, who text, page text) WITH (connector = 'posix_fs', "
           "posix_fs.root = '.') FORMAT PLAIN ENCODE JSON");
}

static void tear_down(void) {
    buf_fini(&explained);
    arena_fini(&arena);
}

TestSuite(planner, .init = set_up, .fini = tear_down);

static void expect_plan(const char *sql, const char *expected) {
    REQUIRE(plan_sql(sql));
    cr_expect_str_eq(buf_cstring(&explained), expected, "%s:\n%s", sql, buf_cstring(&explained));
}

/* The plan has so many fragments, and its text has each of the parts, in this order. */
#define EXPECT(sql, fragments, ...)                                                                \
    expect_parts(sql, fragments, (const char *[]){__VA_ARGS__, NULL})

static void expect_parts(const char *sql, size_t fragments, const char *const *parts) {
    REQUIRE(plan_sql(sql));
    const char *text = buf_cstring(&explained), *rest = text;
    cr_expect_eq(flow->n_fragments, fragments, "%s:\n%s", sql, text);
    for (; *parts && rest; parts++) {
        rest = strstr(rest, *parts);
        cr_expect_not_null(rest, "%s: no \"%s\" in\n%s", sql, *parts, text);
        if (rest) rest += strlen(*parts);
    }
}

static void expect_refusal(const char *query, const char *words) {
    AUTO(error_free) Error *error = plan_sql(view(query));
    cr_assert_not_null(error, "%s", query);
    cr_expect_str_eq(error->sqlstate, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s", query);
    cr_expect_not_null(error->hint, "%s", query);
    cr_expect(strstr(error->message, words) || (error->detail && strstr(error->detail, words)),
              "%s: %s", query, error->message);
}

Test(planner, a_point_read_is_one_scan_on_one_worker) {
    const char *plan = "Fragment 0 on one worker\n"
                       "  Scan shops by key -> (town)\n";
    expect_plan("SELECT town FROM shops WHERE id = 3 + 4", plan);
    uint32_t vnode = flow->fragments[0]->vnode;
    expect_plan("SELECT t FROM (SELECT town t, id i FROM shops) s WHERE 7::bigint = i", plan);

    AUTO(chunk_unref) Chunk *key = chunk_from_text(SCHEMA(&type_integer), "+1 7");
    AUTO(keys_fini) Keys keys = {0};
    keys_encode(&keys, key, COLUMNS(0));
    cr_expect(str_equal(pb_str(flow->fragments[0]->nodes[0]->scan->key_prefix), keys.items[0]));
    cr_expect_eq(vnode, vnode_of_hash(keys.hashes[0]));
}

Test(planner, only_leading_key_columns_narrow_a_scan) {
    EXPECT("SELECT n FROM stock WHERE item = 2 AND shop = 1", 1, "one worker", "by key -> (n)");
    EXPECT("SELECT n FROM stock WHERE shop = 1", 1, "every worker", "by key");
    EXPECT("SELECT n FROM stock WHERE item = 1", 1, "Filter", "Scan stock -> (item, n)");
    EXPECT("SELECT town FROM shops WHERE id = 5000000000", 1, "Filter", "Scan shops ->");
}

Test(planner, constants_are_folded_unless_they_fail) {
    EXPECT("SELECT size + 2 * 3 AS a, CASE WHEN size > 0 THEN 1 / 0 END AS b FROM shops", 1,
           "(size + 6)", "(1 / 0)");
    expect_plan("SELECT town FROM shops WHERE size > 1 AND 1 = 2", "Fragment 0 on one worker\n"
                                                                   "  Values -> (town)\n");
    EXPECT("SELECT shop FROM notes WHERE due < now()", 1, "(due < '1970-01-01 00:00:01");
    EXPECT("SELECT random() AS r FROM shops", 1, "random()");
}

Test(planner, projections_merge_unless_that_repeats_work) {
    EXPECT("SELECT s * 2 AS d FROM (SELECT size + 1 AS s FROM shops) q", 1,
           "Project ((size + 1) * 2) AS d -> (d)\n    Scan");
    EXPECT("SELECT s * s AS d FROM (SELECT size + 1 AS s FROM shops) q", 1, "(s * s)",
           "(size + 1) AS s");
}

Test(planner, a_source_decodes_only_what_is_used) {
    expect_plan(
        "CREATE SINK s AS SELECT upper(who) AS name FROM (SELECT *, lower(page) FROM visits)"
        " q WHERE shop = 1 WITH (connector = 'blackhole')",
        "Fragment 0 on one worker, exchange to any worker\n"
        "  FileSplit visits\n"
        "Fragment 1 on every worker\n"
        "  Blackhole\n"
        "    Project upper(who) AS name -> (name)\n"
        "      Filter (shop = 1) -> (who)\n"
        "        FileDecode visits -> (shop, who)\n"
        "          Receive from fragment 0\n");
}

Test(planner, each_worker_keeps_only_the_rows_that_a_limit_wants) {
    expect_plan("SELECT town FROM shops ORDER BY size DESC LIMIT 3 OFFSET 2",
                "Fragment 0 on every worker, exchange to one worker\n"
                "  Sort by size DESC, first 5\n"
                "    Scan shops -> (town, size)\n"
                "Fragment 1 on one worker\n"
                "  Project -> (town)\n"
                "    Limit 3 offset 2\n"
                "      Sort by size DESC, first 5\n"
                "        Receive from fragment 0\n");
    EXPECT("SELECT * FROM (SELECT id FROM shops LIMIT 2) q WHERE id = 1", 2, "Limit 2",
           "Scan shops ->", "Filter", "Limit 2");
}

Test(planner, conditions_sink_into_both_sides_of_a_join) {
    EXPECT("SELECT body FROM notes, shops WHERE shop = id AND id < 9 AND length(body) < size", 2,
           "hash of (notes.shop)", "Filter (notes.shop < 9)",
           "HashJoin inner on notes.shop = shops.id if (length(notes.body) < shops.size)",
           "Filter (shops.id < 9)");
}

Test(planner, a_condition_that_can_fail_stays_behind_its_guard) {
    EXPECT("SELECT 1 FROM notes JOIN shops ON shop = id WHERE town = 'x' AND body::int > 0", 2,
           "HashJoin", " if (notes.body::integer > 0)");
    EXPECT("SELECT 1 FROM (SELECT size, size + id AS s FROM shops) q WHERE s > 0 AND 9 / size > 1",
           1, "Filter ((s > 0) AND ((9 / size) > 1))");
}

Test(planner, a_left_join_turns_inner_only_if_padded_rows_cannot_pass) {
    const char *join = "SELECT body FROM notes LEFT JOIN shops ON shop = id AND shop > 1 WHERE ";
    EXPECT(arena_printf(&arena, "%s size > 1 OR town IS NOT NULL", join), 2, "HashJoin inner");
    EXPECT(arena_printf(&arena, "%s size > 1 OR town IS NULL", join), 2, "Filter",
           "HashJoin left on notes.shop = shops.id if (notes.shop > 1)");
}

Test(planner, joins_are_ordered_to_avoid_cross_products) {
    EXPECT(view("SELECT 1 AS one FROM notes, sales, stock "
                "WHERE notes.shop = stock.shop AND stock.item = sales.item"),
           6, "on notes.shop = stock.shop", "on stock.item = sales.item");
    EXPECT("SELECT price FROM shops JOIN sales ON id = shop", 2, "on sales.shop = shops.id");
}

Test(planner, join_inputs_stay_put_only_if_hashed_on_their_keys) {
    EXPECT("SELECT 1 FROM stock a JOIN stock b ON a.item = b.item AND a.shop = b.shop", 1,
           "on left.stock.shop = right.stock.shop AND");
    EXPECT("SELECT 1 FROM stock a JOIN stock b ON a.item = b.shop AND a.shop = b.item", 2,
           "hash of (stock.item, stock.shop)");
    EXPECT("SELECT 1 FROM sales JOIN shops ON price = id", 3, "shops.id::bigint");
}

Test(planner, an_aggregate_exchanges_as_little_as_it_can) {
    EXPECT("SELECT id, town, count(*) FROM notes JOIN shops ON shop = id GROUP BY id, town", 2,
           "Aggregate count(*) by");
    EXPECT("SELECT id, count(*) FROM notes LEFT JOIN shops ON shop = id GROUP BY id", 3, "partial");
    EXPECT("SELECT town, max(size) FROM shops GROUP BY town HAVING town > 'a'", 2,
           "partial max(size)", "Filter", "final");
    EXPECT(view("SELECT town, max(size) FROM shops GROUP BY town"), 2, "Aggregate max(size) by");
    EXPECT("SELECT count(DISTINCT size) FROM shops", 2, "to one worker", "count(DISTINCT size)");
    EXPECT("SELECT n FROM (SELECT count(*) n, sum(size) FROM shops) q", 2, "Scan shops -> ()");
}

Test(planner, a_view_is_stored_by_a_key_that_is_truly_unique) {
    EXPECT(view("SELECT shop FROM sales"), 1, "append-only");
    EXPECT(view("SELECT town FROM shops"), 1, "key (_id) -> (town, _id)");
    cr_expect(created->columns[1]->hidden);
    cr_expect_neq(created->columns[1]->id, created->columns[0]->id);
    EXPECT(view("SELECT count(*) AS _town FROM shops GROUP BY town"), 2, "key (__town)");
    EXPECT(view("SELECT n, town FROM stock JOIN shops ON shop = id"), 2, "key (_shop, _item)");
    cr_expect_eq(created->n_dependencies, 2);
    EXPECT(view("SELECT shop FROM HOP(notes, due, INTERVAL '1 hour', INTERVAL '2 hours')"), 2,
           "key (__row_id, _window_start)");
    EXPECT(view("SELECT id FROM shops UNION ALL SELECT id FROM shops"), 2, "no key");
    EXPECT(view("SELECT id FROM shops JOIN sales ON shop = id"), 2, "no key");
    EXPECT(view("SELECT count(*) FROM shops"), 2, "Fragment 1 on every worker", "key ()");
}

Test(planner, windows_close_by_their_watermark) {
    const char *counts =
        "SELECT window_start, window_end, count(*) FROM TUMBLE(sales, ts, INTERVAL "
        "'1 hour') GROUP BY window_start, window_end";
    EXPECT(view(counts), 2, "key (window_start)", "by (window_start), window window_start ->");
    EXPECT(view(arena_printf(&arena, "%s EMIT ON WINDOW CLOSE", counts)), 2, "append-only",
           "emit on close");
    cr_expect(created->append_only);
    cr_expect_eq(created->n_watermark_columns, 2);
    EXPECT(view("SELECT item FROM sales EMIT ON WINDOW CLOSE"), 1, "append-only -> (item)",
           "TimeGate hold until ts < watermark -> (item)");
    expect_refusal("SELECT item, count(*) FROM sales GROUP BY item EMIT ON WINDOW CLOSE",
                   "\"item\"");
    expect_refusal("SELECT ts FROM sales JOIN shops ON shop = id EMIT ON WINDOW CLOSE",
                   "watermark");
    expect_refusal("SELECT ts FROM sales UNION ALL SELECT due FROM notes EMIT ON WINDOW CLOSE",
                   "watermark");
}

static bool keeps_watermark(const char *value) {
    REQUIRE(plan_sql(view(arena_printf(&arena, "SELECT %s AS t FROM sales", value))));
    return created->n_watermark_columns;
}

Test(planner, only_values_that_never_fall_have_a_watermark) {
    cr_expect(keeps_watermark("date_trunc('hour', ts::timestamp) + INTERVAL '1 day'"));
    cr_expect(keeps_watermark("ts AT TIME ZONE 'UTC'"));
    cr_expect_not(keeps_watermark("ts AT TIME ZONE 'Europe/Berlin'"));
    cr_expect_not(keeps_watermark("ts + INTERVAL '1 month'"));
    cr_expect_not(keeps_watermark("ts + item * INTERVAL '1 second'"));
    REQUIRE(time_zone_find(STR("Europe/Berlin"), &zone));
    cr_expect(keeps_watermark("date_trunc('day', ts + INTERVAL '24 hours')"));
    cr_expect_not(keeps_watermark("ts::timestamp"));
    cr_expect_not(keeps_watermark("ts - INTERVAL '1 day'"));
}

Test(planner, conditions_on_now_become_gates) {
    EXPECT(view("SELECT item FROM sales WHERE now() >= ts + INTERVAL '1 hour' AND shop = 1"), 1,
           "append-only", "hold until $1 <= now()", "AS $1", "Filter (shop = 1)");
    EXPECT(view("SELECT ts FROM sales WHERE ts > now()"), 2, "keep while ts > now()", "no key");
    cr_expect_eq(created->n_watermark_columns, 0);
    EXPECT(view("SELECT item FROM sales WHERE ts::date = now()::date"), 2, "keep while $1 >= now()",
           "hold until $1 <= now()");
    EXPECT(view("SELECT item FROM sales WHERE shop = 1 OR ts BETWEEN now() AND now() + INTERVAL "
                "'1 hour'"),
           2, "hold until ts <= ", " OR $2", "keep while ts >= now() OR $1");
    EXPECT(view("SELECT shop FROM sales GROUP BY shop HAVING max(ts) < now()"), 2, "TimeGate",
           "Aggregate final");
}

Test(planner, a_view_refuses_what_it_could_not_keep_right) {
    expect_refusal("SELECT now() AS t FROM shops", "now()");
    expect_refusal("SELECT shop FROM notes WHERE due <> now()", "now()");
    expect_refusal("SELECT shop FROM notes WHERE now() - due < INTERVAL '1 hour'", "now()");
    expect_refusal("SELECT shop FROM notes WHERE due < now() OR due > now()", "now()");
    expect_refusal("SELECT id FROM notes LEFT JOIN shops ON shop = id AND due < now()", "now()");
    expect_refusal("SELECT random() AS r FROM shops", "volatile");
    expect_refusal("SELECT id FROM shops ORDER BY id LIMIT 1", "LIMIT");
    EXPECT(view("SELECT random() AS r FROM sales ORDER BY item"), 1, "append-only");
}

Test(planner, a_temporal_join_looks_up_by_key) {
    EXPECT(view("SELECT ts, town FROM sales LEFT JOIN shops FOR SYSTEM_TIME AS OF PROCTIME() "
                "ON shop = id"),
           2, "append-only", "TemporalJoin left", "Backfill shops, early");
    cr_expect_eq(created->n_watermark_columns, 1);
    EXPECT(
        view("SELECT sum(size) FROM stock JOIN shops FOR SYSTEM_TIME AS OF PROCTIME() ON n = id"),
        3, "Backfill stock -> (stock.shop, stock.item, stock.n)");
    EXPECT(view("SELECT town FROM sales JOIN shops FOR SYSTEM_TIME AS OF PROCTIME() ON item = size "
                "WHERE ts < now()"),
           3, "TimeGate", "TemporalJoin inner");
    expect_refusal(
        "SELECT n FROM notes JOIN stock FOR SYSTEM_TIME AS OF PROCTIME() ON notes.shop = item",
        "key");
}

Test(planner, tables_get_their_layout_and_late_bound_columns) {
    EXPECT("CREATE TABLE t (a int)", 1, "TableWrite t, key (_row_id)");
    cr_expect(created->table->has_row_id);
    EXPECT("CREATE TABLE t (a int PRIMARY KEY, b int AS a + 1, c timestamptz AS proctime()) "
           "APPEND ONLY",
           1, "key (a)");
    const Pb__TableWrite *write = flow->fragments[0]->nodes[0]->table_write;
    cr_expect(write->keeps_first);
    cr_assert_eq(write->n_late_bound_columns, 1);
    cr_expect_eq(write->late_bound_columns[0], 2);
}
