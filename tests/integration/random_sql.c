#include "tests/integration/random_sql.h"

enum { ALTERNATIVES_MAX = 20 };

/* Within `depth` expansions of itself, a rule takes only its first `plain` alternatives. */
typedef struct Rule {
    const char *name;
    int depth, plain;
    const char *alternatives[ALTERNATIVES_MAX + 1];
} Rule;

// clang-format off
static const Rule rules[] = {
    {"digit", 0, 0, {"0", "1", "2", "3", "4"}},
    {"int_value", 0, 0, {"[digit]", "[digit]", "[digit]", "-1", "NULL::int"}},
    {"text_value", 0, 0, {"'p'", "'q'", "''", "'longer than a string that is inlined'", "NULL"}},
    {"numeric_value", 0, 0, {"1", "1.0", "2.50", "-0.25", "[digit]", "NULL::numeric"}},
    {"time_value", 0, 0, {"TIMESTAMP '2027-01-31 23:50' + INTERVAL '[minute] minutes'"}},
    {"rest", 0, 0, {"[text_value], [numeric_value], [time_value]"}},
    {"row", 0, 0, {"([int_value], [int_value], [rest])"}},
    {"rows", 0, 0, {"[row]", "[row], [row]", "[row], [row], [row], [row]"}},
    {"overwrite", 0, 0, {"DO UPDATE SET b = excluded.b, s = excluded.s, n = excluded.n, t = excluded.t"}},
    {"changing", 0, 0, {"keyed", "paired", "keyless"}},
    {"write", 0, 0, {
        "INSERT INTO keyed VALUES ([digit] + [digit], [int_value], [rest]) {~ON CONFLICT (a) [overwrite]}",
        "INSERT INTO keyed SELECT a, max(b), min(s), max(n), min(t) FROM keyless WHERE a >= [digit] "
            "GROUP BY a {~ON CONFLICT (a) [overwrite]}",
        "INSERT INTO paired VALUES ([digit], [digit], [rest]), ([digit], -1, [rest]) "
            "{~ON CONFLICT (a, b) [overwrite]}",
        "INSERT INTO firsts VALUES ([digit] + [digit], [int_value], [rest]) {~ON CONFLICT DO NOTHING}",
        "INSERT INTO keyless VALUES [rows]",
        "INSERT INTO keyless SELECT v.* FROM (VALUES [row]) v, generate_series(1, 3) i",
        "INSERT INTO appended VALUES [rows]",
        "INSERT INTO events VALUES [rows]",
        "INSERT INTO events VALUES [rows]",
        "UPDATE keyed x SET b = [int], s = [text] WHERE [test]",
        "UPDATE paired x SET n = [numeric_value], t = [time_value] WHERE [test]",
        "UPDATE keyless x SET a = [int], b = [int] WHERE [test]",
        "DELETE FROM [changing] x WHERE [test] AND [test]",
        "DELETE FROM [changing] WHERE a = [digit]",
        "BEGIN; DELETE FROM keyless WHERE b = [digit]; INSERT INTO keyless VALUES [rows]; "
            "UPDATE keyed SET b = [int_value] WHERE a = [digit]; INSERT INTO events VALUES [row]; COMMIT"}},

    // Expressions over x. In a join, `[side]` is x or y.
    {"int", 2, 2, {"[side].a", "[side].b", "[side].a", "[side].b", "[side].a", "[side].b",
        "([int] + [int]) % 5", "coalesce([int], [digit])", "nullif([int], [digit])",
        "CASE WHEN [test] THEN [int] ELSE [int_value] END", "length([text]) % 5",
        "CASE WHEN x.b <> 0 THEN 4 / x.b END", "([int])::bigint", "([int])::smallint"}},
    {"text", 1, 1, {"[side].s", "[side].s", "[side].s", "coalesce([text], 'p')", "upper([text])"}},
    {"numeric", 1, 1, {"[side].n", "[side].n", "[side].n", "[numeric] + [int]"}},
    {"time", 2, 1, {"[side].t", "[side].t", "[side].t", "[time] + INTERVAL '[digit] minutes'",
        "date_bin('3 minutes', [time], TIMESTAMP '2000-01-01')", "date_trunc('hour', [time])",
        "[time] - INTERVAL '2 months'", "coalesce([time], TIMESTAMP '2027-01-01')",
        "CASE WHEN [test] THEN [time] ELSE TIMESTAMP '2027-01-01' END"}},
    {"compare", 0, 0, {"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"}},
    {"test", 2, 4, {"[side].a [compare] [digit]", "[side].b [compare] [side].a", "[side].b IS NULL",
        "[side].a IS NOT NULL", "[int] [compare] [int]", "[text] [compare] [text_value]",
        "[numeric] [compare] [int]", "[time] [compare] [time_value]", "([test] OR [test])",
        "([test] OR [test])", "([test] AND [test])", "NOT ([test])", "([test]) IS NOT TRUE",
        "[int] IN (1, [int_value], [int])", "[int] NOT BETWEEN 1 AND [int]", "[side].a = [digit]"}},
    {"where", 0, 0, {"", "", "WHERE [test]"}},
    // Centuries before or after now, so that the clock decides but its moving does not.
    {"aged", 0, 0, {"[side].t + (([int] + 1) % 2 - 0.5) * INTERVAL '900 years' [order] now()"}},
    {"order", 0, 0, {"<", ">="}},
    {"any_where", 0, 0, {"[where]", "[where]", "[where]", "[where]", "WHERE [aged]",
        "WHERE [aged] OR [test]"}},
    {"sorted", 0, 0, {"", "DESC", "NULLS FIRST", "DESC NULLS LAST"}},
    {"first_rows", 0, 0, {"ORDER BY s [sorted], b [sorted], t [sorted], n [sorted], a [sorted] "
        "LIMIT [digit] OFFSET [digit]"}},
    {"columns", 0, 0, {"[int] AS a, [int] AS b, [text] AS s, [numeric] AS n, [time] AS t",
        "[side].a, [side].b, [side].s, [side].n, [side].t", "x.*",
        "[int] AS a, [digit] AS b, 'p'::varchar AS s, [side].n, [side].t"}},

    {"filter", 0, 0, {"", "", "FILTER (WHERE [test])"}},
    {"distinct", 0, 0, {"", "", "DISTINCT"}},
    {"extreme", 0, 0, {"min", "max"}},
    {"int_call", 0, 0, {"count(*) [filter]", "count([distinct] [int]) [filter]",
        "count(DISTINCT [text])", "count(DISTINCT [numeric]) [filter]",
        "(sum([distinct] [int]) [filter])::bigint", "[extreme]([int]) [filter]"}},
    {"text_call", 0, 0, {"[extreme]([text]) [filter]"}},
    {"numeric_call", 0, 0, {"sum([distinct] [numeric]) [filter]", "[extreme]([numeric])",
        "round(avg([distinct] [int]) [filter], 3)", "round(avg([numeric]), 3)"}},
    {"time_call", 0, 0, {"[extreme]([time]) [filter]"}},
    {"having", 0, 0, {"", "", "HAVING [int_call] [compare] [digit]"}},

    {"key", 0, 0, {"x.a = y.a", "x.a = y.a", "x.b = y.a", "x.a = y.b", "x.a = y.a AND x.b = y.b",
        "y.b = x.a AND y.a = x.b", "x.s = y.s", "x.t = y.t", "x.n = y.a", "x.n = y.n",
        "x.a + 1 = y.b", "x.a = y.a AND x.a = y.b", "x.a IS NOT DISTINCT FROM y.b",
        "x.a = y.a AND x.t BETWEEN y.t AND y.t + INTERVAL '9 minutes'"}},
    {"on", 0, 0, {"ON [key]", "ON [key]", "ON [key] AND [test]"}},
    {"join", 0, 0, {"JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN"}},
    {"left", 0, 0, {"", "LEFT"}},
    {"from", 0, 0, {"[relation]", "[relation]", "([query])"}},
    {"pair", 0, 0, {"[from] x [join] [from] y [on]", "[from] x [join] [from] y [on]",
        "[from] x [join] [from] y [on]",
        "[from] x [join] [from] y [on] [left] JOIN [from] z ON z.a = [side].b",
        "[from] x [left] JOIN fixed {FOR SYSTEM_TIME AS OF PROCTIME()~} y ON y.a = x.b AND [test]"}},
    {"grouped", 0, 0, {
        "[int] AS a, [int_call] AS b, [text_call] AS s, [numeric_call] AS n, [time_call] AS t",
        "[side].a, [int_call] AS b, [text_call] AS s, [numeric_call] AS n, [time_call] AS t"}},
    {"query", 3, 1, {
        "SELECT [columns] FROM [relation] x [any_where]",
        "SELECT [distinct] [columns] FROM [from] x [any_where]",
        "[both]SELECT [distinct] [columns] FROM [pair] [any_where]",
        "[both]SELECT [columns] FROM [pair] [any_where]",
        "[both]SELECT [grouped] FROM [pair] [any_where] GROUP BY 1 [having]",
        "SELECT [grouped] FROM [from] x [any_where] GROUP BY 1 [having]",
        "SELECT [int] AS a, [int_call] AS b, [text] AS s, [numeric_call] AS n, [time] AS t "
            "FROM [from] x [any_where] GROUP BY 5, 1, 3 [having]",
        "SELECT [int_call] AS a, [int_call] AS b, [text_call] AS s, [numeric_call] AS n, "
            "[time] AS t FROM [from] x GROUP BY 5 [having]",
        "SELECT [int_call] AS a, [int_call] AS b, [text_call] AS s, [numeric_call] AS n, "
            "[time_call] AS t FROM [from] x [any_where] [having]",
        "([query]) UNION ALL ([query])", "([query]) UNION ALL ([query])", "([query]) UNION ([query])",
        "[both]WITH w AS ([query]) SELECT [columns] FROM w x [join] w y [on]",
        "WITH w AS ([query]) SELECT a, b, s, n, window_end AS t FROM "
            "{HOP(w, t, INTERVAL '2 minutes', INTERVAL '4 minutes') x~w x, generate_series("
            "date_bin('2 minutes', t, 'epoch') + '2 minutes', t + '4 minutes', '2 minutes') window_end} "
            "[any_where]"}},
};
// clang-format on

typedef struct Expansion {
    RandomSql *sql;
    Buf text;
    int depths[COUNT_OF(rules)];
} Expansion;

static const char *choose(Expansion *expansion, size_t index) {
    const Rule *rule = &rules[index];
    int count = 0;
    while (rule->alternatives[count]) count++;
    if (rule->depth && expansion->depths[index] >= rule->depth) count = rule->plain;
    CHECK(count);
    return rule->alternatives[random_below(&expansion->sql->random, count)];
}

static void expand(Expansion *expansion, const char *pattern, bool has_y) {
    RandomSql *sql = expansion->sql;
    for (const char *next = pattern; *next; next++) {
        if (*next != '[') {
            buf_append_byte(&expansion->text, *next);
            continue;
        }
        Str name = {next + 1, strcspn(next + 1, "]")};
        next += name.length + 1;
        if (str_equal(name, STR("both"))) {
            has_y = true;
            sql->joins++;
        } else if (str_equal(name, STR("side"))) {
            buf_append_byte(&expansion->text, has_y && random_below(&sql->random, 2) ? 'y' : 'x');
        } else if (str_equal(name, STR("minute"))) {
            buf_printf(&expansion->text, "%d", sql->minute + (int)random_below(&sql->random, 5));
        } else if (str_equal(name, STR("relation"))) {
            CHECK(sql->relations.count);
            RandomRelation *relation =
                &sql->relations.items[random_below(&sql->random, sql->relations.count)];
            buf_append_str(&expansion->text, str_of(relation->name));
            sql->joins += relation->joins;
        } else {
            size_t index = 0;
            while (!str_equal(name, str_of(rules[index].name))) CHECK(++index < COUNT_OF(rules));
            const char *alternative = choose(expansion, index);
            expansion->depths[index]++;
            expand(expansion, alternative, has_y && !str_equal(name, STR("query")));
            expansion->depths[index]--;
        }
    }
}

const char *random_sql_expand(RandomSql *sql, const char *pattern) {
    Expansion expansion = {sql};
    expand(&expansion, pattern, false);
    const char *text = arena_cstring(sql->arena, buf_str(&expansion.text));
    buf_fini(&expansion.text);
    return text;
}

const char *in_dialect(Arena *arena, const char *text, Dialect dialect) {
    char *out = arena_alloc(arena, strlen(text) + 1), *end = out;
    for (bool keeps = true; *text; text++) {
        if (*text == '{' || *text == '~' || *text == '}') {
            keeps = *text == '}' || (*text == '{') == (dialect == DIALECT_TIDEMARK);
        } else if (keeps) {
            *end++ = *text;
        }
    }
    return out;
}
