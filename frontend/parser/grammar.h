/* What the files of the recursive-descent parser share.
 *
 * The first error sticks: from then on the parser sees only the end of the text, so every rule runs
 * out by itself and none has to test for failure. Rules therefore always give a node, which is
 * meaningless once there is an error.
 *
 * A phrase is keywords and symbols with single blanks between them: "order by", "( * )". */
#pragma once

#include "frontend/parser/ast.h"
#include "frontend/parser/lexer.h"

typedef struct Parser {
    Arena *arena;
    Str text;
    TokenVec tokens;
    size_t next;
    Error *error;
    int depth;
    size_t parameter_count; // of the statement being read
    bool in_as_of;          // '10' SECOND is an interval here
} Parser;

/* --- tokens.c --- */

static inline Token *peek_at(const Parser *parser, size_t distance) {
    return &parser->tokens.items[MIN(parser->next + distance, parser->tokens.count - 1)];
}

static inline Token *peek(const Parser *parser) {
    return peek_at(parser, 0);
}

/* The position of the next token. */
static inline int here(const Parser *parser) {
    return peek(parser)->start + 1;
}

/* The byte offset behind the last token taken. */
static inline int taken_end(const Parser *parser) {
    return parser->next ? parser->tokens.items[parser->next - 1].end : 0;
}

const Token *take(Parser *parser);
bool sees_at(const Parser *parser, size_t distance, const char *phrase);
bool sees(const Parser *parser, const char *phrase);
/* Takes the phrase if it comes next. */
bool match(Parser *parser, const char *phrase);
/* Takes the first that comes next of a list that ends in NULL, and gives it, or NULL. */
const char *match_any(Parser *parser, const char *const *phrases);
#define MATCH_ANY(parser, ...) match_any(parser, (const char *const[]){__VA_ARGS__, NULL})
void expect(Parser *parser, const char *phrase);
/* Gives the text of the next token, which must be of this kind. `what` is for the hint. */
const char *expect_token(Parser *parser, TokenKind kind, const char *what);

/* Takes the error over. */
void parser_fail(Parser *parser, Error *error);
/* At the next token. `expected` is for the hint, and may be NULL. */
void fail_syntax(Parser *parser, const char *expected);
/* "<what> is not supported" */
void fail_unsupported(Parser *parser, int position, const char *what);
/* If one of the phrases comes next, fails with "<prefix><PHRASE> is not supported". */
void refuse_any(Parser *parser, const char *prefix, const char *const *phrases);
#define REFUSE(parser, prefix, ...)                                                                \
    refuse_any(parser, prefix, (const char *const[]){__VA_ARGS__, NULL})

/* Around each rule that can come back to itself. */
void descend(Parser *parser);
static inline void ascend(Parser *parser) {
    parser->depth--;
}

/* Whether it can name a column or a relation: it is quoted, or no reserved word. */
bool is_name(const Token *token);
Name parse_name(Parser *parser);
/* A name where reserved words are allowed too: behind AS or a dot. */
Name parse_label(Parser *parser);
/* (a, b) */
AstNameVec parse_name_list(Parser *parser);
QualifiedName parse_qualified_name(Parser *parser);
/* [[AS] name] */
Name parse_alias(Parser *parser);

/* --- type_name.c --- */

AstType *parse_type(Parser *parser);
/* Whether a constant such as DATE '2026-01-01' comes next. */
bool sees_typed_literal(const Parser *parser);
/* [DAY [TO SECOND]]: the unit as interval_parse_in_unit takes it, or NULL. */
const char *parse_interval_unit(Parser *parser);

/* --- expression.c --- */

/* How tightly operators bind. */
typedef enum Precedence {
    PRECEDENCE_NONE,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_IS,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_PATTERN, // BETWEEN, IN, LIKE
    PRECEDENCE_OTHER,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_POWER,
    PRECEDENCE_TIME_ZONE,
    PRECEDENCE_COLLATE,
    PRECEDENCE_SIGN,
} Precedence;

Ast *ast_new(Parser *parser, AstKind kind, int position, const char *text);
/* Adds an argument, and gives `node`. */
Ast *ast_add(Parser *parser, Ast *node, Ast *argument);

Ast *parse_expression(Parser *parser);
/* An expression that stops before any operator that binds no tighter than `floor`. */
Ast *parse_expression_above(Parser *parser, Precedence floor);
/* Adds one or more, with commas between them. */
void parse_expressions(Parser *parser, AstVec *list);

/* --- operand.c --- */

/* A constant, a column, a call or the like, with its subscripts, fields and casts. */
Ast *parse_operand(Parser *parser);
/* (expression), (query) as AST_SUBQUERY, or (a, b) as AST_ROW. */
Ast *parse_parenthesised(Parser *parser);

/* --- call.c --- */

/* A call without arguments yet. */
Ast *ast_call(Parser *parser, int position, const char *name);
/* From the opening parenthesis on. */
Ast *parse_call(Parser *parser, int position, const char *schema, const char *name);
/* (PARTITION BY ... ORDER BY ... frame) */
AstWindow *parse_window(Parser *parser);

/* --- query.c --- */

/* Whether a query that does not begin with a parenthesis comes next. */
bool sees_query(const Parser *parser);
AstQuery *parse_query(Parser *parser);
/* Only what follows `((SELECT 1)` tells a query from an expression or a join. The caller reads
 * `first` as one of those, and hands it over if a query goes on. */
bool sees_more_query(const Parser *parser);
AstQuery *parse_query_after(Parser *parser, AstQuery *first);
/* [WITH ...], and the query behind it. */
AstWith parse_with(Parser *parser);
AstQuery *parse_query_under(Parser *parser, AstWith with);
/* SELECT * FROM name */
AstQuery *parse_relation_as_query(Parser *parser);
/* [ORDER BY ...] */
AstOrderVec parse_order(Parser *parser);
AstItemVec parse_items(Parser *parser);

/* --- from.c --- */

AstFrom *parse_from(Parser *parser);

/* --- parser.c, copy.c and named.c --- */

/* A query, INSERT, UPDATE or DELETE within another statement. */
Statement *parse_inner_statement(Parser *parser);
/* Each begins behind the statement's first word. */
void parse_truncate(Parser *parser, Statement *statement);
void parse_prepare(Parser *parser, Statement *statement);
void parse_execute(Parser *parser, Statement *statement);
void parse_declare(Parser *parser, Statement *statement);
void parse_fetch_or_move(Parser *parser, Statement *statement);
void parse_close(Parser *parser, Statement *statement);
void parse_copy(Parser *parser, Statement *statement);

/* --- definition.c and control.c --- */

/* Takes TABLE, [MATERIALIZED] VIEW, SOURCE or SINK if one comes next. */
bool match_relation_kind(Parser *parser, Pb__Relation__Kind *kind);
/* Each begins behind the statement's first word. */
void parse_create(Parser *parser, Statement *statement);
void parse_drop(Parser *parser, Statement *statement);
void parse_alter(Parser *parser, Statement *statement);
void parse_comment(Parser *parser, Statement *statement);
/* SET, SHOW, BEGIN and the like. False if none of them comes next. */
bool parse_control(Parser *parser, Statement *statement);
/* Behind ALTER SYSTEM. */
void parse_alter_system(Parser *parser, Statement *statement);
/* a.b.c, in lower case. */
Name parse_setting_name(Parser *parser);
/* A word, a string or a number, as text. */
const char *parse_setting_value(Parser *parser);
