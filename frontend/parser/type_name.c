/* The names of types. */
#include "frontend/parser/grammar.h"

#include <stdlib.h>

static const char *match_unit(Parser *parser) {
    static const char *const units[][2] = {
        {"year", "years"}, {"month", "months"},   {"day", "days"},
        {"hour", "hours"}, {"minute", "minutes"}, {"second", "seconds"},
    };
    // Were a plural taken for an alias, INTERVAL '5' MINUTES would be five seconds.
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (match(parser, units[i][0]) || match(parser, units[i][1])) return units[i][0];
    REFUSE(parser, "the interval qualifier ", "week", "weeks", "quarter", "millisecond",
           "milliseconds", "microsecond", "microseconds");
    return NULL;
}

const char *parse_interval_unit(Parser *parser) {
    const char *unit = match(parser, "minute to second") ? "minute to second" : match_unit(parser);
    if (unit && match(parser, "to")) {
        unit = match_unit(parser);
        if (!unit) fail_syntax(parser, "a unit of time");
    }
    if (unit && sees(parser, "("))
        fail_unsupported(parser, here(parser), "the precision of an interval");
    return unit;
}

static void parse_modifiers(Parser *parser, AstType *type) {
    if (!match(parser, "(")) return;
    do {
        bool negative = match(parser, "-");
        const char *digits = peek(parser)->text;
        if (strlen(digits) > 9 || digits[strspn(digits, "0123456789")])
            fail_syntax(parser, "a small whole number");
        int value = (int)strtol(expect_token(parser, TOKEN_NUMBER, "a number"), NULL, 10);
        arena_push(parser->arena, &type->modifiers, negative ? -value : value);
    } while (match(parser, ","));
    expect(parser, ")");
}

static void parse_struct(Parser *parser, AstType *type) {
    type->kind = AST_TYPE_STRUCT;
    do {
        arena_push(parser->arena, &type->fields, parse_label(parser));
        arena_push(parser->arena, &type->members, parse_type(parser));
    } while (match(parser, ","));
    Token *token = peek(parser);
    if (token->kind == TOKEN_OPERATOR && token->text[0] == '>' && token->text[1]) {
        // Nested structs end in what the lexer took for one operator.
        token->text++;
        token->start++;
    } else {
        expect(parser, ">");
    }
}

static void parse_map(Parser *parser, AstType *type) {
    type->kind = AST_TYPE_MAP;
    arena_push(parser->arena, &type->members, parse_type(parser));
    expect(parser, ",");
    arena_push(parser->arena, &type->members, parse_type(parser));
    expect(parser, ")");
}

static void parse_named_type(Parser *parser, AstType *type) {
    match(parser, "pg_catalog .");
    type->name =
        MATCH_ANY(parser, "double precision", "character varying", "char varying", "bit varying");
    if (!type->name) {
        if (!is_name(peek(parser))) fail_syntax(parser, "the name of a type");
        type->name = take(parser)->text;
    }
    parse_modifiers(parser, type);
    if (strcmp(type->name, "interval") == 0) {
        type->unit = parse_interval_unit(parser);
    } else if (strcmp(type->name, "timestamp") == 0 || strcmp(type->name, "time") == 0) {
        const char *zone = MATCH_ANY(parser, "with time zone", "without time zone");
        if (zone) type->name = arena_printf(parser->arena, "%s %s", type->name, zone);
    }
}

static bool match_array_suffix(Parser *parser) {
    bool has_word = match(parser, "array");
    if (!match(parser, "[")) return has_word;
    if (peek(parser)->kind == TOKEN_NUMBER) take(parser); // PostgreSQL ignores the size too
    expect(parser, "]");
    return true;
}

AstType *parse_type(Parser *parser) {
    descend(parser);
    AstType *type = ARENA_NEW(parser->arena, AstType, .position = here(parser));
    if (match(parser, "struct <"))
        parse_struct(parser, type);
    else if (match(parser, "map ("))
        parse_map(parser, type);
    else
        parse_named_type(parser, type);
    while (match_array_suffix(parser)) {
        AstType *element = type;
        type = ARENA_NEW(parser->arena, AstType, .kind = AST_TYPE_ARRAY,
                         .position = element->position);
        arena_push(parser->arena, &type->members, element);
    }
    ascend(parser);
    return type;
}

bool sees_typed_literal(const Parser *parser) {
    size_t length = 1;
    if (sees(parser, "double precision") || sees(parser, "character varying")) length++;
    if (sees_at(parser, length, "(") && peek_at(parser, length + 1)->kind == TOKEN_NUMBER)
        length += sees_at(parser, length + 2, ",") ? 5 : 3;
    if (length > 2 && !sees_at(parser, length - 1, ")")) return false;
    if (sees_at(parser, length, "with time zone") || sees_at(parser, length, "without time zone"))
        length += 3;
    TokenKind value = peek_at(parser, length)->kind;
    if (value == TOKEN_NUMBER) return length == 1 && sees(parser, "interval");
    return value == TOKEN_STRING && is_name(peek(parser));
}
