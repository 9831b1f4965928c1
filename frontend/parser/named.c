/* The statements about what a connection keeps under a name: prepared statements and cursors. */
#include "frontend/parser/grammar.h"

#include <stdlib.h>

static AstNamed *named_new(Parser *parser, Statement *statement) {
    return statement->named = ARENA_NEW(parser->arena, AstNamed, 0);
}

void parse_prepare(Parser *parser, Statement *statement) {
    if (peek_at(parser, 1)->kind == TOKEN_STRING) REFUSE(parser, "PREPARE ", "transaction");
    AstNamed *prepare = named_new(parser, statement);
    prepare->name = parse_name(parser);
    if (match(parser, "(")) {
        do {
            arena_push(parser->arena, &prepare->types, parse_type(parser));
        } while (match(parser, ","));
        expect(parser, ")");
    }
    expect(parser, "as");
    prepare->inner = parse_inner_statement(parser);
    parser->parameter_count = 0; // they are the inner statement's
}

void parse_execute(Parser *parser, Statement *statement) {
    AstNamed *execute = named_new(parser, statement);
    execute->name = parse_name(parser);
    if (!match(parser, "(")) return;
    parse_expressions(parser, &execute->arguments);
    expect(parser, ")");
}

void parse_declare(Parser *parser, Statement *statement) {
    AstNamed *declare = named_new(parser, statement);
    declare->name = parse_name(parser);
    do {
        declare->is_binary |= match(parser, "binary");
    } while (MATCH_ANY(parser, "insensitive", "asensitive", "no scroll"));
    REFUSE(parser, "DECLARE with ", "scroll", "subscription");
    expect(parser, "cursor");
    declare->with_hold = !match(parser, "without hold") && match(parser, "with hold");
    expect(parser, "for");
    declare->inner = parse_inner_statement(parser);
    if (declare->inner->kind != STATEMENT_QUERY)
        parser_fail(parser, error_at(declare->inner->position, SQLSTATE_SYNTAX_ERROR,
                                     "a cursor needs a query"));
}

static uint64_t parse_row_count(Parser *parser) {
    if (match(parser, "all")) return UINT64_MAX;
    int position = here(parser);
    bool is_negative = match(parser, "-");
    if (!is_negative && !match(parser, "+") && peek(parser)->kind != TOKEN_NUMBER) return 1;
    const char *digits = expect_token(parser, TOKEN_NUMBER, "a number of rows");
    if (parser->error) return 0;
    char *end;
    uint64_t count = strtoull(digits, &end, 10);
    if (*end)
        parser_fail(parser,
                    error_at(position, SQLSTATE_SYNTAX_ERROR, "the number of rows must be whole"));
    if (is_negative || !count) fail_unsupported(parser, position, "reading a cursor's row again");
    return count;
}

void parse_fetch_or_move(Parser *parser, Statement *statement) {
    AstNamed *fetch = named_new(parser, statement);
    bool is_name_alone = peek_at(parser, 1)->kind == TOKEN_END || sees_at(parser, 1, ";");
    fetch->rows = 1;
    if (!is_name_alone) {
        REFUSE(parser, "the cursor direction ", "prior", "first", "last", "absolute", "relative",
               "backward");
        if (!match(parser, "next")) {
            match(parser, "forward");
            fetch->rows = parse_row_count(parser);
        }
        MATCH_ANY(parser, "from", "in");
    }
    fetch->name = parse_name(parser);
    REFUSE(parser, "FETCH ", "with");
}

void parse_close(Parser *parser, Statement *statement) {
    AstNamed *close = named_new(parser, statement);
    if (!match(parser, "all")) close->name = parse_name(parser);
}
