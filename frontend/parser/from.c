/* The FROM clause. */
#include "frontend/parser/grammar.h"

static AstFrom *parse_joins(Parser *parser);

static AstFrom *from_new(Parser *parser, AstFromKind kind, int position) {
    return ARENA_NEW(parser->arena, AstFrom, .kind = kind, .position = position);
}

static void parse_as_of(Parser *parser, AstFrom *from) {
    if (from->as_of || from->as_of_proctime || !match(parser, "for system_time")) return;
    expect(parser, "as of");
    from->as_of_proctime = match(parser, "proctime ( )");
    if (from->as_of_proctime) return;
    bool was_in_as_of = parser->in_as_of;
    parser->in_as_of = true;
    from->as_of = parse_expression_above(parser, PRECEDENCE_PATTERN);
    parser->in_as_of = was_in_as_of;
}

static AstFrom *parse_relation_or_function(Parser *parser) {
    AstFrom *from = from_new(parser, FROM_RELATION, here(parser));
    if (sees(parser, "table (")) fail_unsupported(parser, from->position, "table()");
    REFUSE(parser, "", "rows from");
    match(parser, "only"); // there is no inheritance
    from->name = parse_qualified_name(parser);
    if (sees(parser, "(")) {
        from->kind = FROM_FUNCTION;
        from->function = parse_call(parser, from->position, from->name.schema, from->name.name);
        from->with_ordinality = match(parser, "with ordinality");
    } else {
        parse_as_of(parser, from);
    }
    return from;
}

/* A subquery or a join, behind the opening parenthesis. */
static AstFrom *parse_enclosed(Parser *parser, int position) {
    AstFrom *from;
    if (sees_query(parser)) {
        from = from_new(parser, FROM_SUBQUERY, position);
        from->query = parse_query(parser);
    } else {
        from = parse_joins(parser);
        if (from->kind == FROM_SUBQUERY && !from->alias.text && sees_more_query(parser))
            from->query = parse_query_after(parser, from->query);
    }
    expect(parser, ")");
    return from;
}

static AstFrom *parse_table(Parser *parser) {
    bool lateral = match(parser, "lateral");
    int position = here(parser);
    AstFrom *from =
        match(parser, "(") ? parse_enclosed(parser, position) : parse_relation_or_function(parser);
    from->lateral |= lateral;
    int alias_start = taken_end(parser);
    Name alias = parse_alias(parser);
    if (alias.text) {
        from->alias = alias;
        from->column_aliases = sees(parser, "(") ? parse_name_list(parser) : (AstNameVec){0};
    }
    if (alias.text || !from->alias_end) {
        from->alias_start = alias_start;
        from->alias_end = taken_end(parser);
    }
    if (from->kind == FROM_RELATION) parse_as_of(parser, from); // either order is in use
    REFUSE(parser, "", "tablesample");
    return from;
}

/* The words up to and including JOIN. NULL if no join comes next. */
static AstFrom *parse_join_words(Parser *parser, bool *has_condition) {
    size_t first_token = parser->next;
    AstFrom join = {.kind = FROM_JOIN, .position = here(parser)};
    bool is_cross = match(parser, "cross");
    if (!is_cross) {
        join.natural = match(parser, "natural");
        join.asof = match(parser, "asof");
        if (match(parser, "left"))
            join.join = AST_JOIN_LEFT;
        else if (match(parser, "right"))
            join.join = AST_JOIN_RIGHT;
        else if (match(parser, "full"))
            join.join = AST_JOIN_FULL;
        match(parser, join.join == AST_JOIN_INNER ? "inner" : "outer");
    }
    if (parser->next == first_token && !sees(parser, "join")) return NULL;
    expect(parser, "join");
    *has_condition = !is_cross && !join.natural;
    return arena_copy(parser->arena, &join, sizeof join);
}

static AstFrom *parse_joins(Parser *parser) {
    descend(parser);
    AstFrom *left = parse_table(parser), *join;
    for (bool has_condition; (join = parse_join_words(parser, &has_condition)); left = join) {
        join->left = left;
        // `a JOIN b JOIN c ON x ON y` joins b and c first.
        join->right = has_condition ? parse_joins(parser) : parse_table(parser);
        if (!has_condition) continue;
        if (match(parser, "using"))
            join->using = parse_name_list(parser);
        else if (match(parser, "on"))
            join->on = parse_expression(parser);
        else
            fail_syntax(parser, "ON or USING");
    }
    ascend(parser);
    return left;
}

AstFrom *parse_from(Parser *parser) {
    AstFrom *left = parse_joins(parser);
    while (match(parser, ",")) {
        AstFrom *join = from_new(parser, FROM_JOIN, here(parser));
        join->left = left;
        join->right = parse_joins(parser);
        left = join;
    }
    return left;
}
