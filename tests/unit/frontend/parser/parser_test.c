#include "common/limits.h"
#include "frontend/parser/parser.h"
#include "tests/unit/support/chunks.h"
#include "tests/unit/support/random.h"

static Arena arena;

static void release(void) {
    arena_fini(&arena);
}

TestSuite(parser, .fini = release);

static Statement *parse_one(const char *sql) {
    StatementVec statements;
    AUTO(error_free) Error *error = parse_sql(&arena, str_of(sql), &statements);
    cr_assert_null(error, "%.200s: %s", sql, error ? error->message : "");
    cr_assert_eq(statements.count, 1);
    return statements.items[0];
}

static void expect_failure(const char *sql, const char *sqlstate, int position) {
    StatementVec statements;
    AUTO(error_free) Error *error = parse_sql(&arena, str_of(sql), &statements);
    cr_assert_not_null(error, "%.200s", sql);
    cr_expect_str_eq(error->sqlstate, sqlstate, "%.200s: %s", sql, error->message);
    if (position) cr_expect_eq(error->position, position, "%s: at %d", sql, error->position);
}

/* As `name(argument argument)`. */
static void print(const Ast *ast, Buf *out) {
    static const char *const names[] = {
        [AST_NULL] = "null",
        [AST_AND] = "and",
        [AST_OR] = "or",
        [AST_CASE] = "case",
        [AST_SIMPLE_CASE] = "case_of",
        [AST_BETWEEN] = "between",
        [AST_IN] = "in",
        [AST_SUBQUERY] = "query",
        [AST_ARRAY] = "array",
        [AST_ROW] = "row",
        [AST_SUBSCRIPT] = "at",
        [AST_LAMBDA] = "lambda",
        [AST_GROUPING_SETS] = "sets",
    };
    if (ast->kind == AST_COLUMN)
        buf_printf(out, "%s", vec_last(ast->path).text);
    else if (ast->kind == AST_STRING)
        buf_printf(out, "'%s'", ast->text);
    else if (ast->kind == AST_CAST)
        buf_printf(out, "%s", ast->type->unit ? ast->type->unit : ast->type->name);
    else if (ast->kind == AST_ANY || ast->kind == AST_ALL)
        buf_printf(out, "%s_%s", ast->text, ast->kind == AST_ANY ? "any" : "all");
    else
        buf_printf(out, "%s", ast->text ? ast->text : names[ast->kind]);
    for (size_t i = 0; i < ast->arguments.count; i++) {
        buf_append_byte(out, i ? ' ' : '(');
        print(ast->arguments.items[i], out);
    }
    if (ast->arguments.count) buf_append_byte(out, ')');
}

static void expect_ast(const Ast *ast, const char *expected) {
    AUTO(buf_fini) Buf text = {0};
    print(ast, &text);
    cr_expect_str_eq(buf_cstring(&text), expected, "%s instead of %s", buf_cstring(&text),
                     expected);
}

static Ast *parse_value(const char *expression) {
    return parse_one(arena_printf(&arena, "SELECT %s", expression))
        ->query->select->items.items[0]
        .value;
}

static void expect_tree(const char *expression, const char *expected) {
    expect_ast(parse_value(expression), expected);
}

static const char *repeat(const char *head, const char *piece, size_t count, const char *tail) {
    AUTO(buf_fini) Buf text = {0};
    buf_append_str(&text, str_of(head));
    for (size_t i = 0; i < count; i++) buf_append_str(&text, str_of(piece));
    buf_append_str(&text, str_of(tail));
    return arena_cstring(&arena, buf_str(&text));
}

Test(parser, operators_bind_as_in_postgresql) {
    expect_tree("a + b * c ^ d", "+(a *(b ^(c d)))");
    expect_tree("a - b - c", "-(-(a b) c)");
    expect_tree("-3 ^ 2", "^(-3 2)");
    expect_tree("-1::int", "-(int(1))");
    expect_tree("2 | 3 & 4", "&(|(2 3) 4)");
    expect_tree("a<-1", "<(a -1)");
    expect_tree("a != b", "<>(a b)");
    expect_tree("NOT a = b AND c OR d", "or(and(not(=(a b)) c) d)");
    expect_tree("a = b IS NOT NULL", "is_not_null(=(a b))");
    expect_tree("a NOT BETWEEN 1 AND b + 2 AND c", "and(not(between(a 1 +(b 2))) c)");
    expect_tree("a || b NOT LIKE c ESCAPE '!'", "not(like(||(a b) c '!'))");
    expect_tree("a AT TIME ZONE 'UTC' + b", "+(timezone('UTC' a) b)");
    expect_tree("a OPERATOR(pg_catalog.~) b", "~(a b)");
    expect_failure("SELECT a < b < c", SQLSTATE_SYNTAX_ERROR, 14);
}

Test(parser, special_syntax_becomes_plain_calls) {
    expect_tree("extract(HOUR FROM a)", "extract('hour' a)");
    expect_tree("position('x' IN a)", "position('x' a)");
    expect_tree("substring(a FOR 2)", "substring(a 1 2)");
    expect_tree("trim(LEADING 'x' FROM a)", "ltrim(a 'x')");
    expect_tree("trim(TRAILING FROM a)", "rtrim(a)");
    expect_tree("overlay(a PLACING b FROM 2 FOR 3)", "overlay(a b 2 3)");
    expect_tree("left(a, 1)", "left(a 1)");
    expect_tree("CASE a WHEN 1 THEN 2 END", "case_of(a 1 2 null)");
    expect_tree("TIMESTAMP WITH TIME ZONE '2026-01-01'", "timestamp with time zone('2026-01-01')");
    expect_tree("INTERVAL '5' MINUTES", "minute('5')");
    expect_tree("INTERVAL '1:30' MINUTE TO SECOND", "minute to second('1:30')");
}

Test(parser, lists_rows_and_subqueries_are_told_apart) {
    expect_tree("a IN (1, 2)", "in(a 1 2)");
    expect_tree("(a, b) IN ((1, 2))", "in(row(a b) row(1 2))");
    expect_tree("a IN (SELECT 1)", "=_any(a query)");
    expect_tree("a IN ((SELECT 1), 2)", "in(a query 2)");
    expect_tree("((SELECT 1) UNION SELECT 2) + ((SELECT 1) + 2)", "+(query +(query 2))");
    expect_tree("a NOT LIKE ALL (b)", "not(like_any(a b))");
    expect_tree("(ARRAY[[1], [2]])[1].f", "f(at(array(array(1) array(2)) 1))");
    expect_tree("f(a, |x| x * 2)", "f(a lambda(*(x 2)))");
}

Test(parser, quoting) {
    expect_tree("'it''s'", "'it's'");
    expect_tree("'a'\n 'b'", "'ab'");
    expect_tree("E'\\t\\x41\\101\\u00e9\\ud83d\\ude00\\''", "'\tAA\xC3\xA9\xF0\x9F\x98\x80''");
    expect_tree("$a$ $b$'$b$ $a$", "' $b$'$b$ '");
    expect_tree("\"Select\"\"\" /* a /* nested */ one */ + Mixed -- rest", "+(Select\" mixed)");
    expect_failure("SELECT 'open", SQLSTATE_SYNTAX_ERROR, 8);
    expect_failure("SELECT E'open\\", SQLSTATE_SYNTAX_ERROR, 8);
    expect_failure("SELECT E'\\x80'", SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE, 8);
    expect_failure("SELECT E'\\0'", SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE, 8);
    expect_failure("SELECT E'\\ud83d'", SQLSTATE_INVALID_ESCAPE_SEQUENCE, 8);
    expect_failure("SELECT 1x", SQLSTATE_SYNTAX_ERROR, 8);
}

Test(parser, nested_types) {
    const AstType *type =
        parse_value("a::struct<x map(int, text[]), y struct<z numeric(5, 2)>>[]")->type;
    cr_assert_eq(type->kind, AST_TYPE_ARRAY);
    const AstType *outer = type->members.items[0];
    cr_expect_eq(outer->members.items[0]->kind, AST_TYPE_MAP);
    cr_expect_str_eq(outer->fields.items[1].text, "y");
    cr_expect_eq(outer->members.items[1]->members.items[0]->modifiers.items[1], 2);
}

Test(parser, windows) {
    const AstWindow *window =
        parse_value("sum(a) FILTER (WHERE b) OVER (w PARTITION BY c ORDER BY d DESC "
                    "ROWS BETWEEN 2 PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES)")
            ->call->window;
    cr_expect_str_eq(window->base.text, "w");
    cr_expect(window->order.items[0].descending && window->order.items[0].nulls_first);
    cr_expect(window->unit == FRAME_ROWS && window->exclusion == EXCLUDE_TIES);
    expect_ast(window->start.distance, "2");
    cr_expect(window->end.edge == EDGE_FOLLOWING && !window->end.distance);
    expect_ast(
        parse_value("f(a) OVER (ORDER BY t SESSION WITH GAP INTERVAL '1' HOUR)")->call->window->gap,
        "hour('1')");
}

Test(parser, set_operations_and_their_clauses) {
    const AstQuery *query =
        parse_one("SELECT 1 UNION ALL SELECT 2 INTERSECT SELECT 3 UNION ALL SELECT 4 "
                  "EXCEPT SELECT 5 ORDER BY 1 OFFSET 2 ROWS FETCH FIRST ROW ONLY")
            ->query;
    cr_expect(query->kind == QUERY_EXCEPT && query->order.count == 1);
    expect_ast(query->limit, "1");
    const AstQuery *chain = query->operands.items[0];
    cr_assert(chain->kind == QUERY_UNION && chain->all && chain->operands.count == 3);
    cr_expect_eq(chain->operands.items[1]->kind, QUERY_INTERSECT);
    cr_expect_eq(parse_one("(SELECT 1 LIMIT 5) ORDER BY 1")->query->kind, QUERY_NESTED);
    cr_expect_eq(parse_one("(SELECT 1 ORDER BY 1) LIMIT 5")->query->kind, QUERY_SELECT);
}

Test(parser, joins) {
    const AstFrom *comma =
        parse_one("SELECT * FROM a, b ASOF LEFT JOIN c FOR SYSTEM_TIME AS OF PROCTIME() x "
                  "USING (k) JOIN d FOR SYSTEM_TIME AS OF NOW() - '5' SECOND y ON p")
            ->query->select->from;
    cr_expect_str_eq(comma->left->name.name, "a");
    const AstFrom *last = comma->right, *first = last->left;
    cr_expect(first->asof && first->join == AST_JOIN_LEFT && !first->left->alias.text);
    cr_expect(first->right->as_of_proctime && first->using.count == 1);
    expect_ast(last->right->as_of, "-(now second('5'))");
    cr_expect_str_eq(last->right->alias.text, "y");
    cr_expect_eq(
        parse_one("SELECT * FROM ((SELECT 1) UNION (SELECT 2))")->query->select->from->query->kind,
        QUERY_UNION);
    cr_expect_eq(parse_one("SELECT * FROM ((SELECT 1) a CROSS JOIN b)")->query->select->from->kind,
                 FROM_JOIN);
}

Test(parser, scripts) {
    StatementVec statements;
    REQUIRE(parse_sql(&arena, STR("\xEF\xBB\xBF; SELECT $3, ';' ;; -- c\n FLUSH SOURCES"),
                      &statements));
    cr_assert_eq(statements.count, 2);
    cr_expect(str_equal(statements.items[0]->text, STR("SELECT $3, ';'")));
    cr_expect_eq(statements.items[0]->parameter_count, 3);
    cr_expect_eq(statements.items[1]->kind, STATEMENT_FLUSH_SOURCES);
    cr_expect_eq(statements.items[1]->parameter_count, 0);
    expect_failure("SELECT 1; SELEC 2", SQLSTATE_SYNTAX_ERROR, 11);
    expect_failure("SELECT $0", SQLSTATE_UNDEFINED_PARAMETER, 8);
}

Test(parser, definitions) {
    const AstCreate *source =
        parse_one("CREATE SOURCE IF NOT EXISTS s (t TIMESTAMP, d AS t::date, WATERMARK FOR t AS t) "
                  "WITH (Posix_FS.Root = '/Data') FORMAT PLAIN ENCODE CSV (delimiter = ';')")
            ->create;
    cr_expect(source->if_not_exists && source->watermarks.count == 1 &&
              !source->columns.items[1].type);
    cr_expect_str_eq(source->options.items[0].name, "posix_fs.root");
    cr_expect_str_eq(source->options.items[0].value, "/Data");
    cr_expect_str_eq(source->encoding_options.items[0].value, ";");
    cr_expect(parse_one("CREATE SINK s AS SELECT a FROM t EMIT ON WINDOW CLOSE WITH (c = 1)")
                  ->create->emit_on_window_close);
    cr_expect(parse_one("CREATE SINK s FROM t WITH (c = 1) EMIT ON WINDOW CLOSE")
                  ->create->emit_on_window_close);
    expect_failure("CREATE TABLE t (a int PRIMARY KEY, PRIMARY KEY (a))",
                   SQLSTATE_INVALID_TABLE_DEFINITION, 36);
}

Test(parser, settings) {
    cr_expect_str_eq(parse_one("SET search_path TO \"$user\", Public")->set.value, "$user, public");
    cr_expect_str_eq(parse_one("SET TIME ZONE -7")->set.value, "-7");
    cr_expect_null(parse_one("SET TIME ZONE LOCAL")->set.value);
    cr_expect_str_eq(parse_one("SHOW TIME ZONE")->show->variable.text, "timezone");
    cr_expect_str_eq(parse_one("SHOW TABLES FROM public LIKE 't%'")->show->like, "t%");
}

Test(parser, what_others_run_is_unsupported_and_no_syntax_error) {
    static const char *const statements[] = {
        "CREATE INDEX i ON t (a)",
        "CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT 1",
        "EXPLAIN CREATE TABLE t AS SELECT 1",
        "CREATE TABLE t (a int) AS SELECT 1",
        "CREATE TABLE t (a int UNIQUE)",
        "CREATE TABLE t (a int, CHECK (a > 0))",
        "CREATE SINK s INTO t FROM u",
        "ALTER TABLE t ADD COLUMN a int",
        "DROP SCHEMA s",
        "COPY t FROM 'file'",
        "ROLLBACK TO SAVEPOINT s",
        "SHOW DATABASES",
        "EXPLAIN ANALYZE SELECT 1",
        "SELECT * FROM t FOR UPDATE",
        "SELECT * FROM t EMIT CHANGES",
        "INSERT INTO t VALUES (1) ON CONFLICT (a) WHERE a > 0 DO NOTHING",
        "UPDATE t SET a = 1 FROM u",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        expect_failure(statements[i], SQLSTATE_FEATURE_NOT_SUPPORTED, 0);
}

Test(parser, chains_are_flat) {
    enum { LENGTH = 20 * NESTING_DEPTH_MAX };
    cr_expect_eq(parse_value(repeat("a", " OR a", LENGTH, ""))->arguments.count, LENGTH + 1);
    cr_expect_eq(parse_value(repeat("a IN (0", ", 1", LENGTH, ")"))->arguments.count, LENGTH + 2);
    cr_expect_eq(parse_one(repeat("VALUES (0)", ", (1)", LENGTH, ""))->query->rows.count,
                 LENGTH + 1);
    cr_expect_eq(
        parse_one(repeat("SELECT 0", " UNION ALL SELECT 1", LENGTH, ""))->query->operands.count,
        LENGTH + 1);
}

Test(parser, nesting_is_bounded) {
    static const char *const nests[][2] = {
        {"SELECT ", "("},
        {"SELECT ", "NOT "},
        {"SELECT ", "- "},
        {"SELECT ", "f("},
        {"SELECT ARRAY", "["},
        {"", "("},
        {"SELECT * FROM ", "("},
        {"SELECT * FROM a", " JOIN a"},
        {"", "WITH a AS ("},
        {"SELECT a::", "struct<a "},
        {"SELECT 1 GROUP BY ", "ROLLUP("},
        {"SELECT ", "CASE WHEN "},
    };
    for (size_t i = 0; i < COUNT_OF(nests); i++)
        expect_failure(repeat(nests[i][0], nests[i][1], 50 * NESTING_DEPTH_MAX, ""),
                       SQLSTATE_STATEMENT_TOO_COMPLEX, 0);
}

Test(parser, damaged_statements_fail_at_a_place_in_them) {
    static const char *const statements[] = {
        "WITH c(x) AS (VALUES (1.5e3), ($1)) SELECT DISTINCT ON (x) t.* EXCEPT (a), E'\\u00e9', "
        "$q$x$q$, m[1:2], MAP {'a': 1} FROM c NATURAL JOIN LATERAL f(x => 1) t GROUP BY CUBE (a, "
        "()) WINDOW w AS (ORDER BY 1) LIMIT ALL",
        "CREATE TABLE t (a int NOT NULL DEFAULT -1, b struct<c struct<d int>>, PRIMARY KEY (a)) "
        "APPEND ONLY WITH (x.y = 'z')",
        "EXPLAIN (VERBOSE true) UPDATE t u SET (a, b) = (CAST(c AS time(6) without time zone), "
        "DEFAULT) WHERE a IS NOT DISTINCT FROM b",
    };
    Random random = {.seed = 1};
    for (int round = 0; round < 20000; round++) {
        const char *whole = statements[round % COUNT_OF(statements)];
        size_t length = strlen(whole), cut = random_below(&random, length),
               resume = random_below(&random, length + 1);
        AUTO(arena_fini) Arena scratch = {0};
        Str text = str_of(arena_printf(&scratch, "%.*s%s", (int)cut, whole, whole + resume));
        StatementVec parsed;
        AUTO(error_free) Error *error = parse_sql(&scratch, text, &parsed);
        if (cut == resume) cr_assert_null(error, "%s", text.data);
        if (error && (error->position < 1 || (size_t)error->position > text.length + 1))
            cr_assert_fail("%s", text.data);
    }
}
