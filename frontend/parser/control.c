/* Statements about the session and the system: transactions, SET, SHOW and FLUSH. */
#include "frontend/parser/grammar.h"

#include <ctype.h>

Name parse_setting_name(Parser *parser) {
    Name name = {.position = here(parser)};
    AUTO(buf_fini) Buf text = {0};
    do {
        buf_printf(&text, text.length ? ".%s" : "%s", parse_label(parser).text);
    } while (match(parser, "."));
    for (size_t i = 0; i < text.length; i++) text.data[i] = (char)tolower((uint8_t)text.data[i]);
    name.text = arena_cstring(parser->arena, buf_str(&text));
    return name;
}

const char *parse_setting_value(Parser *parser) {
    const char *sign = MATCH_ANY(parser, "-", "+");
    if (sign)
        return arena_printf(parser->arena, "%s%s", sign,
                            expect_token(parser, TOKEN_NUMBER, "a number"));
    TokenKind kind = peek(parser)->kind;
    if (kind != TOKEN_STRING && kind != TOKEN_NUMBER && kind != TOKEN_QUOTED_NAME &&
        (kind != TOKEN_WORD || sees(parser, "null")))
        fail_syntax(parser, "a value");
    return take(parser)->text;
}

/* DEFAULT, or one or more values. */
static const char *parse_setting_values(Parser *parser) {
    if (match(parser, "default")) return NULL;
    AUTO(buf_fini) Buf values = {0};
    buf_append_str(&values, str_of(parse_setting_value(parser)));
    while (match(parser, ",")) buf_printf(&values, ", %s", parse_setting_value(parser));
    return arena_cstring(parser->arena, buf_str(&values));
}

/* Takes the standard's spelling of a variable if one comes next. */
static Name match_spelled_variable(Parser *parser) {
    static const char *const spellings[][2] = {
        {"time zone", "timezone"},
        {"transaction isolation level", "transaction_isolation"},
        {"session authorization", "session_authorization"},
    };
    int position = here(parser);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (match(parser, spellings[i][0])) return (Name){spellings[i][1], position};
    return (Name){0};
}

static Name parse_variable(Parser *parser) {
    Name name = match_spelled_variable(parser);
    return name.text ? name : parse_setting_name(parser);
}

/* name {= | TO} values */
static AstSet parse_assignment(Parser *parser) {
    AstSet set = {.name = parse_setting_name(parser)};
    if (!MATCH_ANY(parser, "=", "to")) fail_syntax(parser, "\"=\" or TO");
    set.value = parse_setting_values(parser);
    return set;
}

static AstTransactionMode parse_transaction_mode(Parser *parser) {
    AstTransactionMode mode = {0};
    for (;; match(parser, ",")) {
        if (match(parser, "isolation level")) {
            mode.isolation = MATCH_ANY(parser, "serializable", "repeatable read", "read committed",
                                       "read uncommitted");
            if (!mode.isolation) fail_syntax(parser, "an isolation level");
        } else if (match(parser, "read only")) {
            mode.read_only = true;
            mode.read_write = false;
        } else if (match(parser, "read write")) {
            mode.read_only = false;
            mode.read_write = true;
        } else if (!MATCH_ANY(parser, "deferrable", "not deferrable")) {
            return mode;
        }
    }
}

static void parse_begin(Parser *parser, Statement *statement) {
    MATCH_ANY(parser, "work", "transaction");
    statement->mode = parse_transaction_mode(parser);
}

static void parse_end(Parser *parser, UNUSED Statement *statement) {
    MATCH_ANY(parser, "work", "transaction");
    REFUSE(parser, "", "and chain", "prepared");
    if (sees(parser, "to")) fail_unsupported(parser, here(parser), "SAVEPOINT");
    match(parser, "and no chain");
}

static void parse_set_transaction(Parser *parser, Statement *statement) {
    REFUSE(parser, "SET TRANSACTION ", "snapshot");
    statement->mode = parse_transaction_mode(parser);
}

static void parse_session_characteristics(Parser *parser, Statement *statement) {
    statement->mode = parse_transaction_mode(parser);
    statement->mode.for_session = true;
}

static void parse_set(Parser *parser, Statement *statement) {
    REFUSE(parser, "SET ", "session authorization", "role", "constraints");
    bool local = !match(parser, "session") && match(parser, "local");
    int position = here(parser);
    if (match(parser, "time zone")) {
        REFUSE(parser, "SET TIME ZONE ", "interval");
        statement->set = (AstSet){{"timezone", position},
                                  match(parser, "local") ? NULL : parse_setting_values(parser)};
    } else if (match(parser, "names")) {
        statement->set = (AstSet){{"client_encoding", position}, parse_setting_values(parser)};
    } else if (match(parser, "schema")) {
        statement->set = (AstSet){{"search_path", position}, parse_setting_values(parser)};
    } else {
        statement->set = parse_assignment(parser);
    }
    statement->set.local = local;
}

static void parse_reset(Parser *parser, Statement *statement) {
    if (!match(parser, "all")) statement->set.name = parse_variable(parser);
}

void parse_alter_system(Parser *parser, Statement *statement) {
    statement->kind = STATEMENT_ALTER_SYSTEM;
    REFUSE(parser, "ALTER SYSTEM ", "reset all");
    if (match(parser, "reset")) {
        statement->set.name = parse_setting_name(parser);
    } else {
        expect(parser, "set");
        statement->set = parse_assignment(parser);
    }
}

static bool match_relation_kinds(Parser *parser, Pb__Relation__Kind *kind) {
    if (match(parser, "tables"))
        *kind = PB__RELATION__KIND__TABLE;
    else if (match(parser, "materialized views"))
        *kind = PB__RELATION__KIND__MATERIALIZED_VIEW;
    else if (match(parser, "views"))
        *kind = PB__RELATION__KIND__VIEW;
    else if (match(parser, "sources"))
        *kind = PB__RELATION__KIND__SOURCE;
    else if (match(parser, "sinks"))
        *kind = PB__RELATION__KIND__SINK;
    else
        return false;
    return true;
}

static void parse_show(Parser *parser, Statement *statement) {
    AstShow *show = statement->show = ARENA_NEW(parser->arena, AstShow, 0);
    REFUSE(parser, "SHOW ", "databases", "schemas", "indexes", "internal tables", "subscriptions",
           "subscription cursors", "cursors", "functions", "secrets", "connections", "cluster",
           "jobs", "processlist", "streams", "tasks", "create index", "create subscription",
           "create function", "create stream", "create task");
    if (match(parser, "all")) {
        show->kind = SHOW_ALL;
        return;
    }
    if (match(parser, "create")) {
        show->kind = SHOW_CREATE;
        if (!match_relation_kind(parser, &show->relation_kind))
            fail_syntax(parser, "TABLE, VIEW, MATERIALIZED VIEW, SOURCE or SINK");
        show->relation = parse_qualified_name(parser);
        return;
    }
    if (match(parser, "parameters")) {
        show->kind = SHOW_PARAMETERS;
    } else if (match(parser, "columns")) {
        show->kind = SHOW_COLUMNS;
        expect(parser, "from");
        show->relation = parse_qualified_name(parser);
    } else if (match_relation_kinds(parser, &show->relation_kind)) {
        show->kind = SHOW_RELATIONS;
        if (match(parser, "from")) show->schema = parse_name(parser);
    } else {
        show->variable = parse_variable(parser);
        return;
    }
    REFUSE(parser, "SHOW with ", "ilike", "where");
    if (match(parser, "like")) show->like = expect_token(parser, TOKEN_STRING, "a pattern");
}

static void parse_describe(Parser *parser, Statement *statement) {
    if (is_name(peek_at(parser, 1))) REFUSE(parser, "DESCRIBE ", "fragments", "fragment");
    statement->show = ARENA_NEW(parser->arena, AstShow, .kind = SHOW_DESCRIBE,
                                .relation = parse_qualified_name(parser));
}

static void parse_deallocate(Parser *parser, Statement *statement) {
    match(parser, "prepare");
    if (!match(parser, "all")) statement->prepared = parse_name(parser);
}

bool parse_control(Parser *parser, Statement *statement) {
    static const struct {
        const char *opening;
        StatementKind kind;
        void (*parse_rest)(Parser *parser, Statement *statement);
    } forms[] = {
        {"begin", STATEMENT_BEGIN, parse_begin},
        {"start transaction", STATEMENT_START_TRANSACTION, parse_begin},
        {"commit", STATEMENT_COMMIT, parse_end},
        {"end", STATEMENT_COMMIT, parse_end},
        {"rollback", STATEMENT_ROLLBACK, parse_end},
        {"abort", STATEMENT_ROLLBACK, parse_end},
        {"set transaction", STATEMENT_SET_TRANSACTION, parse_set_transaction},
        {"set session characteristics as transaction", STATEMENT_SET_TRANSACTION,
         parse_session_characteristics},
        {"set", STATEMENT_SET, parse_set},
        {"reset", STATEMENT_RESET, parse_reset},
        {"show", STATEMENT_SHOW, parse_show},
        {"describe", STATEMENT_SHOW, parse_describe},
        {"prepare", STATEMENT_PREPARE, parse_prepare},
        {"execute", STATEMENT_EXECUTE, parse_execute},
        {"declare", STATEMENT_DECLARE, parse_declare},
        {"fetch", STATEMENT_FETCH, parse_fetch_or_move},
        {"move", STATEMENT_MOVE, parse_fetch_or_move},
        {"close", STATEMENT_CLOSE, parse_close},
        {"deallocate", STATEMENT_DEALLOCATE, parse_deallocate},
        {"truncate", STATEMENT_TRUNCATE, parse_truncate},
        {"copy", STATEMENT_COPY_TO, parse_copy},
        {"comment on", STATEMENT_COMMENT, parse_comment},
        {"discard all", STATEMENT_DISCARD_ALL},
        {"flush sources", STATEMENT_FLUSH_SOURCES},
        {"flush", STATEMENT_FLUSH},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!match(parser, forms[i].opening)) continue;
        statement->kind = forms[i].kind;
        if (forms[i].parse_rest) forms[i].parse_rest(parser, statement);
        return true;
    }
    return false;
}
