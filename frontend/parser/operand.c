/* What operators work on: constants, columns, CASE, constructors and subqueries. */
#include "common/limits.h"
#include "frontend/parser/grammar.h"

#include <stdlib.h>

static Ast *cast_to(Parser *parser, int position, Ast *value, AstType *type) {
    Ast *cast = ast_add(parser, ast_new(parser, AST_CAST, position, NULL), value);
    cast->type = type;
    return cast;
}

static Ast *parse_string(Parser *parser) {
    int position = here(parser);
    Ast *string = ast_new(parser, AST_STRING, position, take(parser)->text);
    const char *unit = parser->in_as_of ? parse_interval_unit(parser) : NULL;
    if (!unit) return string;
    return cast_to(
        parser, position, string,
        ARENA_NEW(parser->arena, AstType, .position = position, .name = "interval", .unit = unit));
}

static Ast *parse_typed_literal(Parser *parser) {
    AstType *type = parse_type(parser);
    int position = here(parser);
    Ast *string = ast_new(parser, AST_STRING, position, take(parser)->text);
    if (type->name && strcmp(type->name, "interval") == 0) type->unit = parse_interval_unit(parser);
    return cast_to(parser, type->position, string, type);
}

static Ast *parse_parameter(Parser *parser) {
    Ast *parameter = ast_new(parser, AST_PARAMETER, here(parser), NULL);
    const char *digits = take(parser)->text;
    parameter->number = strtoul(digits, NULL, 10);
    if (parameter->number < 1 || parameter->number > PARAMETERS_MAX) {
        parser_fail(parser, error_at(parameter->position, SQLSTATE_UNDEFINED_PARAMETER,
                                     "there is no parameter $%s", digits));
    }
    parser->parameter_count = MAX(parser->parameter_count, parameter->number);
    return parameter;
}

static Ast *subquery(Parser *parser, AstKind kind, int position, AstQuery *query) {
    Ast *node = ast_new(parser, kind, position, NULL);
    node->query = query;
    return node;
}

Ast *parse_parenthesised(Parser *parser) {
    int position = here(parser);
    expect(parser, "(");
    Ast *inner;
    if (parser->error) {
        inner = ast_new(parser, AST_NULL, position, NULL);
    } else if (sees_query(parser)) {
        inner = subquery(parser, AST_SUBQUERY, position, parse_query(parser));
    } else {
        inner = parse_expression(parser);
        if (inner->kind == AST_SUBQUERY && sees_more_query(parser)) {
            inner->query = parse_query_after(parser, inner->query);
        } else if (match(parser, ",")) {
            inner = ast_add(parser, ast_new(parser, AST_ROW, position, NULL), inner);
            parse_expressions(parser, &inner->arguments);
        }
    }
    expect(parser, ")");
    return inner;
}

static Ast *parse_query_operand(Parser *parser, AstKind kind, int position) {
    AstQuery *query = parse_query(parser);
    expect(parser, ")");
    return subquery(parser, kind, position, query);
}

static Ast *parse_exists(Parser *parser, int position) {
    return parse_query_operand(parser, AST_EXISTS, position);
}

static Ast *parse_array_query(Parser *parser, int position) {
    return parse_query_operand(parser, AST_ARRAY_QUERY, position);
}

static Ast *parse_case(Parser *parser, int position) {
    bool is_simple = !sees(parser, "when");
    Ast *node = ast_new(parser, is_simple ? AST_SIMPLE_CASE : AST_CASE, position, NULL);
    if (is_simple) ast_add(parser, node, parse_expression(parser));
    expect(parser, "when");
    do {
        ast_add(parser, node, parse_expression(parser));
        expect(parser, "then");
        ast_add(parser, node, parse_expression(parser));
    } while (match(parser, "when"));
    ast_add(parser, node,
            match(parser, "else") ? parse_expression(parser)
                                  : ast_new(parser, AST_NULL, position, NULL));
    expect(parser, "end");
    return node;
}

static Ast *parse_cast(Parser *parser, int position) {
    Ast *value = parse_expression(parser);
    expect(parser, "as");
    AstType *type = parse_type(parser);
    expect(parser, ")");
    return cast_to(parser, position, value, type);
}

/* Behind the opening bracket. Inner arrays need no ARRAY of their own. */
static Ast *parse_array(Parser *parser, int position) {
    Ast *array = ast_new(parser, AST_ARRAY, position, NULL);
    if (match(parser, "]")) return array;
    descend(parser);
    do {
        int element_position = here(parser);
        ast_add(parser, array,
                match(parser, "[") ? parse_array(parser, element_position)
                                   : parse_expression(parser));
    } while (match(parser, ","));
    ascend(parser);
    expect(parser, "]");
    return array;
}

static Ast *parse_map(Parser *parser, int position) {
    Ast *map = ast_new(parser, AST_MAP, position, NULL);
    if (match(parser, "}")) return map;
    do {
        ast_add(parser, map, parse_expression(parser));
        expect(parser, ":");
        ast_add(parser, map, parse_expression(parser));
    } while (match(parser, ","));
    expect(parser, "}");
    return map;
}

static Ast *parse_row(Parser *parser, int position) {
    Ast *row = ast_new(parser, AST_ROW, position, NULL);
    if (!sees(parser, ")")) parse_expressions(parser, &row->arguments);
    expect(parser, ")");
    return row;
}

/* a, t.a, t.*, f(x) and schema.f(x) */
static Ast *parse_path(Parser *parser) {
    Ast *column = ast_new(parser, AST_COLUMN, here(parser), NULL);
    AstNameVec *path = column->path = ARENA_NEW(parser->arena, AstNameVec, 0);
    do {
        if (match(parser, "*")) {
            column->kind = AST_STAR;
            return column;
        }
        arena_push(parser->arena, path, parse_label(parser));
    } while (match(parser, "."));
    if (!sees(parser, "(") || path->count > 3) return column;
    const char *schema = path->count > 1 ? path->items[path->count - 2].text : NULL;
    return parse_call(parser, column->position, schema, vec_last(path).text);
}

/* The reserved words that are values. */
static Ast *parse_keyword_value(Parser *parser) {
    int position = here(parser);
    if (match(parser, "null")) return ast_new(parser, AST_NULL, position, NULL);
    if (match(parser, "default")) return ast_new(parser, AST_DEFAULT, position, NULL);
    const char *truth = MATCH_ANY(parser, "true", "false");
    if (truth) {
        Ast *boolean = ast_new(parser, AST_BOOLEAN, position, NULL);
        boolean->flag = *truth == 't';
        return boolean;
    }
    const char *name = MATCH_ANY(parser, "current_timestamp", "current_date", "current_time",
                                 "localtimestamp", "localtime", "current_user", "session_user",
                                 "current_role", "current_schema", "current_catalog");
    if (name)
        return sees(parser, "(") ? parse_call(parser, position, NULL, name)
                                 : ast_call(parser, position, name);
    if (sees(parser, "left (") || sees(parser, "right (")) return parse_path(parser);
    fail_syntax(parser, NULL);
    return ast_new(parser, AST_NULL, position, NULL);
}

static Ast *parse_word(Parser *parser) {
    static const struct {
        const char *opening;
        Ast *(*parse)(Parser *parser, int position);
    } constructs[] = {
        {"case", parse_case},     {"cast (", parse_cast},         {"exists (", parse_exists},
        {"array [", parse_array}, {"array (", parse_array_query}, {"row (", parse_row},
        {"map {", parse_map},
    };
    int position = here(parser);
    for (size_t i = 0; i < COUNT_OF(constructs); i++)
        if (match(parser, constructs[i].opening)) return constructs[i].parse(parser, position);
    if (sees(parser, "try_cast (")) fail_unsupported(parser, position, "TRY_CAST");
    if (sees(parser, "aggregate :") && sees_at(parser, 3, "("))
        fail_unsupported(parser, position, "a scalar function as an aggregate");
    if (sees_typed_literal(parser)) return parse_typed_literal(parser);
    return is_name(peek(parser)) ? parse_path(parser) : parse_keyword_value(parser);
}

static Ast *parse_primary(Parser *parser) {
    int position = here(parser);
    switch (peek(parser)->kind) {
    case TOKEN_NUMBER:
        return ast_new(parser, AST_NUMBER, position, take(parser)->text);
    case TOKEN_STRING:
        return parse_string(parser);
    case TOKEN_PARAMETER:
        return parse_parameter(parser);
    case TOKEN_WORD:
    case TOKEN_QUOTED_NAME:
        return parse_word(parser);
    default:
        if (!sees(parser, "(")) fail_syntax(parser, NULL);
        return parse_parenthesised(parser);
    }
}

/* Behind the opening bracket. */
static Ast *parse_subscript(Parser *parser, int position, Ast *container) {
    Ast *node = ast_add(parser, ast_new(parser, AST_SUBSCRIPT, position, NULL), container);
    ast_add(parser, node, sees(parser, ":") ? NULL : parse_expression(parser));
    if (match(parser, ":")) {
        node->kind = AST_SLICE;
        ast_add(parser, node, sees(parser, "]") ? NULL : parse_expression(parser));
    }
    expect(parser, "]");
    return node;
}

Ast *parse_operand(Parser *parser) {
    Ast *operand = parse_primary(parser), *subscripted = NULL;
    for (;;) {
        int position = here(parser);
        if (match(parser, "::")) {
            operand = cast_to(parser, position, operand, parse_type(parser));
        } else if (match(parser, "[")) {
            bool is_next_dimension = operand == subscripted;
            operand = subscripted = parse_subscript(parser, position, operand);
            operand->flag = is_next_dimension;
        } else if (match(parser, ".")) {
            const char *field = match(parser, "*") ? NULL : parse_label(parser).text;
            operand = ast_add(parser, ast_new(parser, AST_FIELD, position, field), operand);
        } else {
            return operand;
        }
    }
}
