/* COPY, with its options in parentheses or in the older spelling that drivers still send. */
#include "frontend/parser/grammar.h"

/* name [value | * | (column, ...)] */
static AstCopyOption parse_listed_option(Parser *parser) {
    AstCopyOption option = {.name = parse_label(parser)};
    if (sees(parser, "("))
        option.columns = parse_name_list(parser);
    else if (match(parser, "*"))
        option.all_columns = true;
    else if (!sees(parser, ",") && !sees(parser, ")"))
        option.value = parse_setting_value(parser);
    return option;
}

/* Gives an option without a name if none comes next. */
static AstCopyOption match_older_option(Parser *parser) {
    static const char *const forcings[][2] = {{"force quote", "force_quote"},
                                              {"force not null", "force_not_null"},
                                              {"force null", "force_null"}};
    int position = here(parser);
    const char *word = MATCH_ANY(parser, "binary", "csv");
    if (word) return (AstCopyOption){{"format", position}, word};
    word = MATCH_ANY(parser, "header", "freeze");
    if (word) return (AstCopyOption){{word, position}};
    word = MATCH_ANY(parser, "delimiter", "null", "quote", "escape", "encoding");
    if (word) {
        match(parser, "as");
        return (AstCopyOption){{word, position}, expect_token(parser, TOKEN_STRING, "a string")};
    }
    for (size_t i = 0; i < COUNT_OF(forcings); i++) {
        if (!match(parser, forcings[i][0])) continue;
        AstCopyOption option = {{forcings[i][1], position}, .all_columns = match(parser, "*")};
        if (option.all_columns) return option;
        do {
            arena_push(parser->arena, &option.columns, parse_name(parser));
        } while (match(parser, ","));
        return option;
    }
    return (AstCopyOption){0};
}

static void parse_copy_options(Parser *parser, AstCopy *copy) {
    match(parser, "with");
    if (match(parser, "(")) {
        do {
            arena_push(parser->arena, &copy->options, parse_listed_option(parser));
        } while (match(parser, ","));
        expect(parser, ")");
        return;
    }
    for (AstCopyOption option; (option = match_older_option(parser)).name.text;)
        arena_push(parser->arena, &copy->options, option);
}

void parse_copy(Parser *parser, Statement *statement) {
    AstCopy *copy = statement->copy = ARENA_NEW(parser->arena, AstCopy, 0);
    if (match(parser, "(")) {
        REFUSE(parser, "COPY of ", "insert", "update", "delete");
        copy->query = parse_query(parser);
        expect(parser, ")");
    } else {
        if (sees(parser, "binary"))
            arena_push(parser->arena, &copy->options, match_older_option(parser));
        copy->table = parse_qualified_name(parser);
        if (sees(parser, "(")) copy->columns = parse_name_list(parser);
    }
    if (!copy->query && match(parser, "from"))
        statement->kind = STATEMENT_COPY_FROM;
    else
        expect(parser, "to");
    if (sees(parser, "program") || peek(parser)->kind == TOKEN_STRING) {
        Error *error = error_at(here(parser), SQLSTATE_FEATURE_NOT_SUPPORTED,
                                "COPY with a file or program on the server is not supported");
        parser_fail(parser, error_hint(error, "Use STDIN or STDOUT, as psql's \\copy does."));
    }
    if (!MATCH_ANY(parser, "stdin", "stdout")) fail_syntax(parser, "STDIN or STDOUT");
    parse_copy_options(parser, copy);
    REFUSE(parser, "COPY with ", "where");
}
