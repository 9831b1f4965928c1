/* Scripts, and the statements that read or write rows. */
#include "frontend/parser/parser.h"

#include "frontend/parser/grammar.h"

/* The leading words of what PostgreSQL, RisingWave or Timeplus run and Tidemark does not. */
static const char *const other_statements[] = {
    "analyse",
    "analyze",
    "backup",
    "call",
    "cancel",
    "checkpoint",
    "cluster",
    "discard plans",
    "discard sequences",
    "discard temp",
    "discard temporary",
    "do",
    "grant",
    "import",
    "kill",
    "listen",
    "load",
    "lock",
    "merge",
    "notify",
    "reassign",
    "recover",
    "refresh",
    "reindex",
    "release",
    "revoke",
    "savepoint",
    "security label",
    "system",
    "unlisten",
    "use",
    "vacuum",
    "wait",
    NULL,
};

/* a = 1, or (a, b) = (1, 2) */
static void parse_assignment(Parser *parser, AstWrite *write) {
    if (!sees(parser, "(")) {
        Name column = parse_name(parser);
        if (sees(parser, ".") || sees(parser, "["))
            fail_unsupported(parser, here(parser), "assignment to a field or an element");
        expect(parser, "=");
        arena_push(parser->arena, &write->assignments,
                   (AstAssignment){column, parse_expression(parser)});
        return;
    }
    AstNameVec columns = parse_name_list(parser);
    expect(parser, "=");
    Ast *row = parse_expression(parser);
    if (row->kind == AST_SUBQUERY) {
        fail_unsupported(parser, row->position, "assignment from a subquery");
    } else if (row->kind != AST_ROW || row->arguments.count != columns.count) {
        parser_fail(parser, error_at(row->position, SQLSTATE_SYNTAX_ERROR,
                                     "number of columns does not match number of values"));
    } else {
        for (size_t i = 0; i < columns.count; i++)
            arena_push(parser->arena, &write->assignments,
                       (AstAssignment){columns.items[i], row->arguments.items[i]});
    }
}

static void parse_assignments(Parser *parser, AstWrite *write) {
    expect(parser, "set");
    do {
        parse_assignment(parser, write);
    } while (match(parser, ","));
}

static void parse_conflict(Parser *parser, AstWrite *write) {
    int position = here(parser);
    if (!match(parser, "on conflict")) return;
    AstConflict *conflict = write->conflict = ARENA_NEW(parser->arena, AstConflict, position);
    if (sees(parser, "("))
        conflict->columns = parse_name_list(parser);
    else if (match(parser, "on constraint"))
        conflict->constraint = parse_name(parser);
    REFUSE(parser, "a conflict target with ", "where");
    expect(parser, "do");
    if (match(parser, "nothing")) return;
    expect(parser, "update");
    if (!conflict->columns.count && !conflict->constraint.text) {
        Error *error =
            error_at(position, SQLSTATE_SYNTAX_ERROR,
                     "ON CONFLICT DO UPDATE requires inference specification or constraint name");
        parser_fail(parser, error_hint(error, "For example, ON CONFLICT (column_name)."));
    }
    parse_assignments(parser, write);
    if (match(parser, "where")) write->where = parse_expression(parser);
}

static void parse_insert(Parser *parser, AstWrite *write) {
    expect(parser, "into");
    write->table = parse_qualified_name(parser);
    if (match(parser, "as")) write->alias = parse_name(parser);
    if (sees(parser, "(") && is_name(peek_at(parser, 1)) && !sees(parser, "( values ("))
        write->columns = parse_name_list(parser);
    REFUSE(parser, "INSERT with ", "overriding");
    if (!match(parser, "default values")) write->rows = parse_query(parser);
    parse_conflict(parser, write);
}

static void parse_update(Parser *parser, AstWrite *write) {
    match(parser, "only");
    write->table = parse_qualified_name(parser);
    if (!sees(parser, "set")) write->alias = parse_alias(parser);
    parse_assignments(parser, write);
    REFUSE(parser, "UPDATE with ", "from");
    if (match(parser, "where")) write->where = parse_expression(parser);
}

static void parse_delete(Parser *parser, AstWrite *write) {
    expect(parser, "from");
    match(parser, "only");
    write->table = parse_qualified_name(parser);
    write->alias = parse_alias(parser);
    REFUSE(parser, "DELETE with ", "using");
    if (match(parser, "where")) write->where = parse_expression(parser);
}

/* There are no sequences, foreign keys or child tables, so its options have nothing to act on. */
void parse_truncate(Parser *parser, Statement *statement) {
    match(parser, "table");
    do {
        match(parser, "only");
        AstWrite *write = ARENA_NEW(parser->arena, AstWrite, .table = parse_qualified_name(parser));
        arena_push(parser->arena, &statement->deletes,
                   ARENA_NEW(parser->arena, Statement, STATEMENT_DELETE, .write = write));
    } while (match(parser, ","));
    MATCH_ANY(parser, "restart identity", "continue identity");
    MATCH_ANY(parser, "cascade", "restrict");
}

static void parse_query_or_write(Parser *parser, Statement *statement) {
    static const struct {
        const char *word;
        StatementKind kind;
        void (*parse)(Parser *parser, AstWrite *write);
    } writes[] = {
        {"insert", STATEMENT_INSERT, parse_insert},
        {"update", STATEMENT_UPDATE, parse_update},
        {"delete", STATEMENT_DELETE, parse_delete},
    };
    AstWith with = parse_with(parser);
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        if (!match(parser, writes[i].word)) continue;
        statement->kind = writes[i].kind;
        statement->write = ARENA_NEW(parser->arena, AstWrite, .with = with);
        writes[i].parse(parser, statement->write);
        if (match(parser, "returning")) statement->write->returning = parse_items(parser);
        return;
    }
    if (!sees_query(parser) && !sees(parser, "(") && !sees(parser, "values")) {
        REFUSE(parser, "in this place, ", "execute", "declare");
        refuse_any(parser, "", other_statements);
        fail_syntax(parser, NULL);
    }
    statement->kind = STATEMENT_QUERY;
    statement->query = parse_query_under(parser, with);
    if (sees(parser, "emit on window close"))
        fail_unsupported(parser, here(parser),
                         "EMIT ON WINDOW CLOSE outside a materialized view or sink");
}

/* Behind EXPLAIN. Plans have one form, so the options that choose among RisingWave's are ignored.
 */
static void parse_explain_options(Parser *parser) {
    bool has_list = sees(parser, "( analyze") ||
                    (sees(parser, "(") && is_name(peek_at(parser, 1)) && !sees(parser, "( values"));
    if (!has_list) {
        REFUSE(parser, "EXPLAIN ", "analyze", "analyse");
        match(parser, "verbose");
        return;
    }
    expect(parser, "(");
    do {
        REFUSE(parser, "EXPLAIN with ", "analyze", "format json", "format xml", "format yaml",
               "format dot");
        parse_label(parser);
        if (!sees(parser, ",") && !sees(parser, ")")) parse_setting_value(parser);
    } while (match(parser, ","));
    expect(parser, ")");
}

static Statement *finish_statement(const Parser *parser, Statement *statement) {
    if (parser->error) return statement;
    int start = statement->position - 1;
    statement->text = (Str){parser->text.data + start, taken_end(parser) - start};
    statement->parameter_count = parser->parameter_count;
    return statement;
}

Statement *parse_inner_statement(Parser *parser) {
    Statement *statement = ARENA_NEW(parser->arena, Statement, .position = here(parser));
    parse_query_or_write(parser, statement);
    return finish_statement(parser, statement);
}

static Statement *parse_statement(Parser *parser, bool is_explained) {
    Statement *statement = ARENA_NEW(parser->arena, Statement, .position = here(parser));
    if (match(parser, "create")) {
        parse_create(parser, statement);
        if (is_explained && statement->kind == STATEMENT_CREATE_AS)
            fail_unsupported(parser, statement->position, "EXPLAIN of CREATE TABLE AS");
    } else if (!is_explained && match(parser, "explain")) {
        parse_explain_options(parser);
        statement->kind = STATEMENT_EXPLAIN;
        statement->explained = parse_statement(parser, true);
    } else if (!is_explained && match(parser, "drop")) {
        parse_drop(parser, statement);
    } else if (!is_explained && match(parser, "alter")) {
        parse_alter(parser, statement);
    } else if (is_explained || !parse_control(parser, statement)) {
        parse_query_or_write(parser, statement);
    }
    return finish_statement(parser, statement);
}

Error *parse_sql(Arena *arena, Str text, StatementVec *out) {
    AUTO(vec_fini) TokenVec tokens = {0};
    TRY(lex_sql(arena, text, &tokens));
    Parser parser = {.arena = arena, .text = text, .tokens = tokens};
    StatementVec statements = {0};
    while (peek(&parser)->kind != TOKEN_END) {
        if (match(&parser, ";")) continue;
        parser.parameter_count = 0;
        arena_push(arena, &statements, parse_statement(&parser, false));
        if (peek(&parser)->kind != TOKEN_END && !sees(&parser, ";")) fail_syntax(&parser, NULL);
    }
    TRY(parser.error);
    *out = statements;
    return NULL;
}

Error *parse_relation_name(Arena *arena, Str text, QualifiedName *out) {
    AUTO(vec_fini) TokenVec tokens = {0};
    TRY(lex_sql(arena, text, &tokens));
    // Nothing but a name can stand here, so no word is reserved.
    VEC_EACH (token, &tokens)
        if (token->kind == TOKEN_WORD) token->kind = TOKEN_QUOTED_NAME;
    Parser parser = {.arena = arena, .text = text, .tokens = tokens};
    *out = parse_qualified_name(&parser);
    if (peek(&parser)->kind != TOKEN_END) fail_syntax(&parser, NULL);
    return parser.error;
}
