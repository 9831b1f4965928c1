/* Operators, by precedence climbing. */
#include "frontend/parser/grammar.h"

Ast *ast_new(Parser *parser, AstKind kind, int position, const char *text) {
    return ARENA_NEW(parser->arena, Ast, .kind = kind, .position = position, .text = text);
}

Ast *ast_add(Parser *parser, Ast *node, Ast *argument) {
    arena_push(parser->arena, &node->arguments, argument);
    return node;
}

static Ast *operation(Parser *parser, int position, const char *name, Ast *operand) {
    return ast_add(parser, ast_new(parser, AST_OPERATOR, position, name), operand);
}

static Ast *negated_if(Parser *parser, bool negated, Ast *condition) {
    return negated ? operation(parser, condition->position, "not", condition) : condition;
}

static Precedence precedence_of_symbol(const char *symbol) {
    if (strcmp(symbol, "<=") == 0 || strcmp(symbol, ">=") == 0 || strcmp(symbol, "<>") == 0)
        return PRECEDENCE_COMPARISON;
    if (symbol[1]) return PRECEDENCE_OTHER;
    if (strchr("<>=", *symbol)) return PRECEDENCE_COMPARISON;
    if (strchr("+-", *symbol)) return PRECEDENCE_SUM;
    if (strchr("*/%", *symbol)) return PRECEDENCE_PRODUCT;
    return *symbol == '^' ? PRECEDENCE_POWER : PRECEDENCE_OTHER;
}

/* [pg_catalog.]symbol) */
static const char *parse_spelled_operator(Parser *parser) {
    match(parser, "pg_catalog .");
    const char *symbol = expect_token(parser, TOKEN_OPERATOR, "an operator");
    expect(parser, ")");
    return symbol;
}

/* [ANY|ALL] operand */
static Ast *parse_right_operand(Parser *parser, Ast *node, Precedence precedence) {
    const char *quantifier = MATCH_ANY(parser, "any", "some", "all");
    if (!quantifier) return ast_add(parser, node, parse_expression_above(parser, precedence));
    node->kind = strcmp(quantifier, "all") == 0 ? AST_ALL : AST_ANY;
    return ast_add(parser, node, parse_parenthesised(parser));
}

static Ast *parse_symbol(Parser *parser, Ast *left, Precedence precedence) {
    int position = here(parser);
    const char *name =
        match(parser, "operator (") ? parse_spelled_operator(parser) : take(parser)->text;
    bool negated = strcmp(name, "!~~") == 0 || strcmp(name, "!~~*") == 0;
    if (strcmp(name + negated, "~~") == 0)
        name = "like";
    else if (strcmp(name + negated, "~~*") == 0)
        name = "ilike";
    Ast *node = parse_right_operand(parser, operation(parser, position, name, left), precedence);
    // The negation belongs inside the quantifier.
    if (negated && node->kind != AST_OPERATOR)
        node->kind = node->kind == AST_ANY ? AST_ALL : AST_ANY;
    if (precedence == PRECEDENCE_COMPARISON && peek(parser)->kind == TOKEN_OPERATOR &&
        node->kind == AST_OPERATOR)
        fail_syntax(parser, NULL); // a < b < c
    return negated_if(parser, negated, node);
}

/* A chain is one node, however long. */
static Ast *parse_chain(Parser *parser, Ast *left, Precedence precedence) {
    bool is_and = precedence == PRECEDENCE_AND;
    Ast *chain =
        ast_add(parser, ast_new(parser, is_and ? AST_AND : AST_OR, here(parser), NULL), left);
    while (match(parser, is_and ? "and" : "or"))
        ast_add(parser, chain, parse_expression_above(parser, precedence));
    return chain;
}

static Ast *parse_is(Parser *parser, Ast *left, Precedence precedence) {
    static const struct {
        const char *phrase, *name;
        bool is_binary;
    } tests[] = {
        {"is null", "is_null"},
        {"isnull", "is_null"},
        {"is not null", "is_not_null"},
        {"notnull", "is_not_null"},
        {"is true", "is_true"},
        {"is not true", "is_not_true"},
        {"is false", "is_false"},
        {"is not false", "is_not_false"},
        {"is distinct from", "is_distinct_from", true},
        {"is not distinct from", "is_not_distinct_from", true},
    };
    int position = here(parser);
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        if (!match(parser, tests[i].phrase)) continue;
        Ast *test = operation(parser, position, tests[i].name, left);
        if (tests[i].is_binary) ast_add(parser, test, parse_expression_above(parser, precedence));
        return test;
    }
    expect(parser, "is");
    bool negated = match(parser, "not");
    REFUSE(parser, "IS ", "json", "normalized", "document");
    if (!match(parser, "unknown"))
        fail_syntax(parser, "NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
    // Negating first makes sure that the operand is boolean.
    return operation(parser, position, negated ? "is_not_null" : "is_null",
                     operation(parser, position, "not", left));
}

static Ast *parse_between(Parser *parser, int position, Ast *value) {
    Ast *between = ast_add(parser, ast_new(parser, AST_BETWEEN, position, NULL), value);
    between->flag = match(parser, "symmetric");
    if (!between->flag) match(parser, "asymmetric");
    ast_add(parser, between, parse_expression_above(parser, PRECEDENCE_PATTERN));
    expect(parser, "and");
    return ast_add(parser, between, parse_expression_above(parser, PRECEDENCE_PATTERN));
}

static Ast *parse_in(Parser *parser, int position, Ast *value) {
    Ast *in = ast_add(parser, ast_new(parser, AST_IN, position, NULL), value);
    int list_position = here(parser);
    Ast *list = parse_parenthesised(parser);
    if (list->kind == AST_SUBQUERY) {
        in->kind = AST_ANY;
        in->text = "=";
    }
    // A row that begins elsewhere is the list's one item: `(a, b) IN ((1, 2))`.
    if (list->kind != AST_ROW || list->position != list_position) return ast_add(parser, in, list);
    VEC_EACH (item, &list->arguments) ast_add(parser, in, *item);
    return in;
}

static Ast *parse_pattern(Parser *parser, Ast *left, Precedence precedence) {
    int position = here(parser);
    bool negated = match(parser, "not");
    if (match(parser, "between"))
        return negated_if(parser, negated, parse_between(parser, position, left));
    if (match(parser, "in")) return negated_if(parser, negated, parse_in(parser, position, left));
    REFUSE(parser, "", "overlaps");
    const char *name = match(parser, "similar to") ? "similar_to" : take(parser)->text;
    Ast *node = parse_right_operand(parser, operation(parser, position, name, left), precedence);
    if (node->kind != AST_OPERATOR) {
        if (negated) node->kind = node->kind == AST_ANY ? AST_ALL : AST_ANY;
    } else if (match(parser, "escape")) {
        ast_add(parser, node, parse_expression_above(parser, precedence));
    }
    return negated_if(parser, negated, node);
}

static Ast *parse_time_zone(Parser *parser, Ast *left, Precedence precedence) {
    Ast *call = ast_call(parser, here(parser), "timezone");
    expect(parser, "at time zone");
    ast_add(parser, call, parse_expression_above(parser, precedence));
    return ast_add(parser, call, left);
}

static Ast *parse_collate(Parser *parser, Ast *left, UNUSED Precedence precedence) {
    Ast *collate = ast_new(parser, AST_COLLATE, here(parser), NULL);
    expect(parser, "collate");
    match(parser, "pg_catalog .");
    collate->text = parse_label(parser).text;
    return ast_add(parser, collate, left);
}

/* What may follow an operand. `parse` begins at the operator. */
typedef struct Infix {
    const char *phrase;
    Precedence precedence;
    Ast *(*parse)(Parser *parser, Ast *left, Precedence precedence);
} Infix;

static const Infix worded_operators[] = {
    {"and", PRECEDENCE_AND, parse_chain},
    {"or", PRECEDENCE_OR, parse_chain},
    {"is", PRECEDENCE_IS, parse_is},
    {"isnull", PRECEDENCE_IS, parse_is},
    {"notnull", PRECEDENCE_IS, parse_is},
    {"between", PRECEDENCE_PATTERN, parse_pattern},
    {"not between", PRECEDENCE_PATTERN, parse_pattern},
    {"in", PRECEDENCE_PATTERN, parse_pattern},
    {"not in", PRECEDENCE_PATTERN, parse_pattern},
    {"like", PRECEDENCE_PATTERN, parse_pattern},
    {"not like", PRECEDENCE_PATTERN, parse_pattern},
    {"ilike", PRECEDENCE_PATTERN, parse_pattern},
    {"not ilike", PRECEDENCE_PATTERN, parse_pattern},
    {"similar to", PRECEDENCE_PATTERN, parse_pattern},
    {"not similar to", PRECEDENCE_PATTERN, parse_pattern},
    {"overlaps", PRECEDENCE_PATTERN, parse_pattern},
    {"operator (", PRECEDENCE_OTHER, parse_symbol},
    {"at time zone", PRECEDENCE_TIME_ZONE, parse_time_zone},
    {"collate", PRECEDENCE_COLLATE, parse_collate},
};

static Infix next_infix(const Parser *parser) {
    const Token *token = peek(parser);
    if (token->kind == TOKEN_OPERATOR)
        return (Infix){token->text, precedence_of_symbol(token->text), parse_symbol};
    for (size_t i = 0; token->kind == TOKEN_WORD && i < COUNT_OF(worded_operators); i++)
        if (sees(parser, worded_operators[i].phrase)) return worded_operators[i];
    return (Infix){.precedence = PRECEDENCE_NONE};
}

static Ast *parse_prefixed(Parser *parser) {
    int position = here(parser);
    if (match(parser, "not"))
        return operation(parser, position, "not", parse_expression_above(parser, PRECEDENCE_NOT));
    if (peek(parser)->kind != TOKEN_OPERATOR) return parse_operand(parser);

    Precedence precedence = precedence_of_symbol(peek(parser)->text);
    if (precedence == PRECEDENCE_SUM)
        precedence = PRECEDENCE_SIGN;
    else if (precedence != PRECEDENCE_OTHER)
        fail_syntax(parser, NULL);
    const char *symbol = take(parser)->text;
    if (parser->error) return ast_new(parser, AST_NULL, position, NULL);
    Ast *operand = parse_expression_above(parser, precedence);
    if (operand->kind != AST_NUMBER || strcmp(symbol, "-") != 0)
        return operation(parser, position, symbol, operand);
    // The sign is part of the number, so that -2147483648 is an integer.
    const char *digits = operand->text;
    return ast_new(parser, AST_NUMBER, position,
                   *digits == '-' ? digits + 1 : arena_printf(parser->arena, "-%s", digits));
}

Ast *parse_expression_above(Parser *parser, Precedence floor) {
    descend(parser);
    Ast *left = parse_prefixed(parser);
    for (Infix infix = next_infix(parser); infix.precedence > floor; infix = next_infix(parser))
        left = infix.parse(parser, left, infix.precedence);
    ascend(parser);
    return left;
}

Ast *parse_expression(Parser *parser) {
    return parse_expression_above(parser, PRECEDENCE_NONE);
}

void parse_expressions(Parser *parser, AstVec *list) {
    do {
        arena_push(parser->arena, list, parse_expression(parser));
    } while (match(parser, ","));
}
