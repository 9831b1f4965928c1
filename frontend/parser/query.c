/* Queries: WITH, SELECT, VALUES, set operations, and the clauses behind them. */
#include "frontend/parser/grammar.h"

static AstQuery *query_new(Parser *parser, AstQueryKind kind, int position) {
    return ARENA_NEW(parser->arena, AstQuery, .kind = kind, .position = position);
}

static Ast *star_new(Parser *parser, int position) {
    Ast *star = ast_new(parser, AST_STAR, position, NULL);
    star->path = ARENA_NEW(parser->arena, AstNameVec, 0);
    return star;
}

static AstItem parse_item(Parser *parser) {
    int position = here(parser);
    Ast *value = match(parser, "*") ? star_new(parser, position) : parse_expression(parser);
    if (value->kind != AST_STAR) return (AstItem){value, parse_alias(parser)};
    if (match(parser, "except (")) {
        parse_expressions(parser, &value->arguments);
        expect(parser, ")");
    }
    return (AstItem){value};
}

AstItemVec parse_items(Parser *parser) {
    AstItemVec items = {0};
    do {
        arena_push(parser->arena, &items, parse_item(parser));
    } while (match(parser, ","));
    return items;
}

static void parse_group_items(Parser *parser, AstVec *items);

static Ast *parse_group_item(Parser *parser) {
    int position = here(parser);
    AstKind kind;
    if (match(parser, "( )")) return ast_new(parser, AST_ROW, position, NULL);
    if (match(parser, "rollup ("))
        kind = AST_ROLLUP;
    else if (match(parser, "cube ("))
        kind = AST_CUBE;
    else if (match(parser, "grouping sets ("))
        kind = AST_GROUPING_SETS;
    else
        return parse_expression(parser);
    Ast *sets = ast_new(parser, kind, position, NULL);
    parse_group_items(parser, &sets->arguments);
    expect(parser, ")");
    return sets;
}

static void parse_group_items(Parser *parser, AstVec *items) {
    descend(parser);
    do {
        arena_push(parser->arena, items, parse_group_item(parser));
    } while (match(parser, ","));
    ascend(parser);
}

static void parse_named_windows(Parser *parser, AstSelect *select) {
    do {
        Name name = parse_name(parser);
        expect(parser, "as");
        arena_push(parser->arena, &select->windows, parse_window(parser));
        vec_last(&select->windows)->name = name;
    } while (match(parser, ","));
}

static AstSelect *parse_select(Parser *parser) {
    AstSelect *select = ARENA_NEW(parser->arena, AstSelect, 0);
    if (match(parser, "distinct on (")) {
        parse_expressions(parser, &select->distinct_on);
        expect(parser, ")");
    } else if (!match(parser, "all")) {
        select->distinct = match(parser, "distinct");
    }
    bool may_be_empty = !select->distinct && !select->distinct_on.count;
    if (!may_be_empty || !sees(parser, "from")) select->items = parse_items(parser);
    REFUSE(parser, "SELECT ", "into");
    if (match(parser, "from")) select->from = parse_from(parser);
    if (match(parser, "where")) select->where = parse_expression(parser);
    if (match(parser, "group by")) {
        REFUSE(parser, "GROUP BY ", "distinct");
        match(parser, "all");
        parse_group_items(parser, &select->group);
    }
    if (match(parser, "having")) select->having = parse_expression(parser);
    if (match(parser, "window")) parse_named_windows(parser, select);
    return select;
}

static void parse_rows(Parser *parser, AstQuery *values) {
    do {
        AstVec row = {0};
        expect(parser, "(");
        parse_expressions(parser, &row);
        expect(parser, ")");
        arena_push(parser->arena, &values->rows, row);
    } while (match(parser, ","));
}

AstQuery *parse_relation_as_query(Parser *parser) {
    int position = here(parser);
    AstQuery *query = query_new(parser, QUERY_SELECT, position);
    query->select = ARENA_NEW(parser->arena, AstSelect, 0);
    arena_push(parser->arena, &query->select->items, (AstItem){star_new(parser, position)});
    query->select->from = ARENA_NEW(parser->arena, AstFrom, .kind = FROM_RELATION,
                                    .position = position, .name = parse_qualified_name(parser));
    return query;
}

static AstQuery *parse_simple_query(Parser *parser) {
    if (match(parser, "table")) return parse_relation_as_query(parser);
    if (match(parser, "(")) {
        AstQuery *inner = parse_query(parser);
        expect(parser, ")");
        return inner;
    }
    AstQuery *query = query_new(parser, QUERY_VALUES, here(parser));
    if (match(parser, "values")) {
        parse_rows(parser, query);
    } else {
        expect(parser, "select");
        query->kind = QUERY_SELECT;
        query->select = parse_select(parser);
    }
    return query;
}

/* From the operator on, up to its right operand. `chain` is the operation before it, or NULL, and
 * is given back if this one just lengthens it. */
static AstQuery *parse_set_operator(Parser *parser, AstQueryKind kind, AstQuery *chain,
                                    AstQuery *left) {
    AstQuery operation = {.kind = kind, .position = here(parser)};
    take(parser);
    operation.all = match(parser, "all");
    if (!operation.all) match(parser, "distinct");
    operation.corresponding = match(parser, "corresponding");
    if (operation.corresponding && match(parser, "by"))
        operation.corresponding_by = parse_name_list(parser);
    if (chain && chain->kind == kind && chain->all == operation.all && !chain->corresponding &&
        !operation.corresponding)
        return chain;
    arena_push(parser->arena, &operation.operands, left);
    return arena_copy(parser->arena, &operation, sizeof operation);
}

static AstQuery *parse_intersections(Parser *parser, AstQuery *left) {
    for (AstQuery *chain = NULL; sees(parser, "intersect"); left = chain) {
        chain = parse_set_operator(parser, QUERY_INTERSECT, chain, left);
        arena_push(parser->arena, &chain->operands, parse_simple_query(parser));
    }
    return left;
}

static AstQuery *parse_set_operations(Parser *parser, AstQuery *first) {
    AstQuery *left = parse_intersections(parser, first);
    for (AstQuery *chain = NULL; sees(parser, "union") || sees(parser, "except"); left = chain) {
        chain = parse_set_operator(parser, sees(parser, "union") ? QUERY_UNION : QUERY_EXCEPT,
                                   chain, left);
        arena_push(parser->arena, &chain->operands,
                   parse_intersections(parser, parse_simple_query(parser)));
    }
    return left;
}

AstOrderVec parse_order(Parser *parser) {
    AstOrderVec order = {0};
    if (!match(parser, "order by")) return order;
    do {
        AstOrder item = {.value = parse_expression(parser)};
        REFUSE(parser, "ORDER BY with ", "using");
        item.descending = !match(parser, "asc") && match(parser, "desc");
        item.nulls_first =
            match(parser, "nulls first") || (!match(parser, "nulls last") && item.descending);
        arena_push(parser->arena, &order, item);
    } while (match(parser, ","));
    return order;
}

/* Behind FETCH FIRST. */
static void parse_fetch(Parser *parser, AstQuery *query) {
    bool has_count = !sees(parser, "row") && !sees(parser, "rows");
    query->limit =
        has_count ? parse_expression(parser) : ast_new(parser, AST_NUMBER, here(parser), "1");
    if (!match(parser, "row")) expect(parser, "rows");
    query->with_ties = match(parser, "with ties");
    if (!query->with_ties) expect(parser, "only");
}

static void parse_limits(Parser *parser, AstQuery *query) {
    for (;;) {
        int position = here(parser);
        if (!query->limit && match(parser, "limit")) {
            query->limit = match(parser, "all") ? ast_new(parser, AST_NULL, position, NULL)
                                                : parse_expression(parser);
        } else if (!query->limit && MATCH_ANY(parser, "fetch first", "fetch next")) {
            parse_fetch(parser, query);
        } else if (!query->offset && match(parser, "offset")) {
            query->offset = parse_expression(parser);
            MATCH_ANY(parser, "row", "rows");
        } else {
            return;
        }
    }
}

static bool sees_limits(const Parser *parser) {
    return sees(parser, "limit") || sees(parser, "offset") || sees(parser, "fetch");
}

/* A query around one that came in parentheses, for clauses that the inner one has already. */
static AstQuery *wrap(Parser *parser, AstQuery *inner) {
    AstQuery *outer = query_new(parser, QUERY_NESTED, inner->position);
    arena_push(parser->arena, &outer->operands, inner);
    return outer;
}

AstQuery *parse_query_after(Parser *parser, AstQuery *first) {
    AstQuery *query = parse_set_operations(parser, first);
    if (sees(parser, "order by")) {
        if (query->order.count || query->limit || query->offset) query = wrap(parser, query);
        query->order = parse_order(parser);
    }
    if (sees_limits(parser)) {
        if (query->limit || query->offset) query = wrap(parser, query);
        parse_limits(parser, query);
    }
    REFUSE(parser, "", "for update", "for no key update", "for share", "for key share",
           "emit changes");
    return query;
}

bool sees_more_query(const Parser *parser) {
    return sees(parser, "union") || sees(parser, "intersect") || sees(parser, "except") ||
           sees(parser, "order by") || sees_limits(parser);
}

bool sees_query(const Parser *parser) {
    return sees(parser, "select") || sees(parser, "with") || sees(parser, "values (") ||
           sees(parser, "table");
}

static AstCte parse_cte(Parser *parser) {
    AstCte cte = {.name = parse_name(parser)};
    if (sees(parser, "(")) cte.columns = parse_name_list(parser);
    expect(parser, "as");
    if (match(parser, "changelog from")) {
        cte.changelog_of = parse_qualified_name(parser);
        return cte;
    }
    MATCH_ANY(parser, "materialized", "not materialized");
    expect(parser, "(");
    REFUSE(parser, "WITH of ", "insert", "update", "delete");
    cte.query = parse_query(parser);
    expect(parser, ")");
    return cte;
}

AstWith parse_with(Parser *parser) {
    AstWith with = {0};
    if (!match(parser, "with")) return with;
    with.recursive = match(parser, "recursive");
    do {
        arena_push(parser->arena, &with.ctes, parse_cte(parser));
    } while (match(parser, ","));
    return with;
}

AstQuery *parse_query_under(Parser *parser, AstWith with) {
    AstQuery *query = parse_query_after(parser, parse_simple_query(parser));
    if (!with.ctes.count) return query;
    if (query->with.ctes.count) query = wrap(parser, query);
    query->with = with;
    return query;
}

AstQuery *parse_query(Parser *parser) {
    descend(parser);
    AstQuery *query = parse_query_under(parser, parse_with(parser));
    ascend(parser);
    return query;
}
