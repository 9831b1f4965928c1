/* The parser's view of tokens: phrases, names and errors. */
#include "common/identifier.h"
#include "common/limits.h"
#include "frontend/parser/grammar.h"
#include "frontend/parser/parser.h"

#include <ctype.h>
#include <stdlib.h>

const Token *take(Parser *parser) {
    const Token *token = peek(parser);
    if (token->kind != TOKEN_END) parser->next++;
    return token;
}

/* How many tokens the phrase covers, or 0 if it is not there. */
static size_t phrase_length(const Parser *parser, size_t distance, const char *phrase) {
    for (size_t length = 1;; length++, phrase++) {
        const Token *token = peek_at(parser, distance + length - 1);
        if (token->kind != TOKEN_WORD && token->kind < TOKEN_OPERATOR) return 0;
        for (const char *c = token->text; *c; c++, phrase++)
            if (*c != *phrase) return 0;
        if (*phrase != ' ') return *phrase ? 0 : length;
    }
}

bool sees_at(const Parser *parser, size_t distance, const char *phrase) {
    return phrase_length(parser, distance, phrase) > 0;
}

bool sees(const Parser *parser, const char *phrase) {
    return sees_at(parser, 0, phrase);
}

bool match(Parser *parser, const char *phrase) {
    size_t length = phrase_length(parser, 0, phrase);
    parser->next += length;
    return length > 0;
}

const char *match_any(Parser *parser, const char *const *phrases) {
    while (*phrases && !match(parser, *phrases)) phrases++;
    return *phrases;
}

static const char *in_capitals(Parser *parser, const char *phrase) {
    char *capitals = arena_cstring(parser->arena, str_of(phrase));
    for (char *c = capitals; *c; c++) *c = (char)toupper((uint8_t)*c);
    return capitals;
}

void expect(Parser *parser, const char *phrase) {
    if (match(parser, phrase) || parser->error) return;
    fail_syntax(parser, isalpha((uint8_t)*phrase) ? in_capitals(parser, phrase)
                                                  : arena_printf(parser->arena, "\"%s\"", phrase));
}

const char *expect_token(Parser *parser, TokenKind kind, const char *what) {
    if (peek(parser)->kind != kind) fail_syntax(parser, what);
    return take(parser)->text;
}

void parser_fail(Parser *parser, Error *error) {
    if (parser->error)
        error_free(error);
    else
        parser->error = error;
    parser->next = parser->tokens.count - 1;
}

void fail_syntax(Parser *parser, const char *expected) {
    if (parser->error) return;
    const Token *token = peek(parser);
    Error *error =
        token->kind == TOKEN_END
            ? error_at(here(parser), SQLSTATE_SYNTAX_ERROR, "syntax error at end of input")
            : error_at(here(parser), SQLSTATE_SYNTAX_ERROR, "syntax error at or near \"%.*s\"",
                       token->end - token->start, parser->text.data + token->start);
    parser_fail(parser, expected ? error_hint(error, "Expected %s.", expected) : error);
}

void fail_unsupported(Parser *parser, int position, const char *what) {
    parser_fail(parser,
                error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported", what));
}

void refuse_any(Parser *parser, const char *prefix, const char *const *phrases) {
    int position = here(parser);
    const char *phrase = match_any(parser, phrases);
    if (!phrase) return;
    fail_unsupported(parser, position,
                     arena_printf(parser->arena, "%s%s", prefix, in_capitals(parser, phrase)));
}

void descend(Parser *parser) {
    if (++parser->depth <= NESTING_DEPTH_MAX) return;
    parser_fail(parser,
                error_at(here(parser), SQLSTATE_STATEMENT_TOO_COMPLEX,
                         "the statement is nested more than %d levels deep", NESTING_DEPTH_MAX));
}

bool is_name(const Token *token) {
    if (token->kind != TOKEN_WORD) return token->kind == TOKEN_QUOTED_NAME;
    return !word_is_reserved(token->text);
}

Name parse_label(Parser *parser) {
    if (peek(parser)->kind != TOKEN_WORD && peek(parser)->kind != TOKEN_QUOTED_NAME)
        fail_syntax(parser, "a name");
    const Token *token = take(parser);
    return (Name){token->text, token->start + 1};
}

Name parse_name(Parser *parser) {
    if (peek(parser)->kind == TOKEN_WORD && !is_name(peek(parser)))
        fail_syntax(parser, "a name; a reserved word can be one only in double quotes");
    return parse_label(parser);
}

AstNameVec parse_name_list(Parser *parser) {
    AstNameVec names = {0};
    expect(parser, "(");
    do {
        arena_push(parser->arena, &names, parse_name(parser));
    } while (match(parser, ","));
    expect(parser, ")");
    return names;
}

QualifiedName parse_qualified_name(Parser *parser) {
    Name first = parse_name(parser);
    QualifiedName name = {.name = first.text, .position = first.position};
    while (!name.database && match(parser, ".")) {
        name.database = name.schema;
        name.schema = name.name;
        name.name = parse_label(parser).text;
    }
    return name;
}

/* These words are not reserved, so only what follows them shows that they are no alias. */
static bool sees_streaming_clause(const Parser *parser) {
    static const char *const openings[] = {
        "emit on window", "emit changes", "asof join",
        "asof left",      "asof inner",   "format plain encode",
    };
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (sees(parser, openings[i])) return true;
    return false;
}

Name parse_alias(Parser *parser) {
    if (match(parser, "as") || (is_name(peek(parser)) && !sees_streaming_clause(parser)))
        return parse_label(parser);
    return (Name){0};
}
