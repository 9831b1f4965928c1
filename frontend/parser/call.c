/* Calls: their arguments, the functions with a syntax of their own, and windows. */
#include "frontend/parser/grammar.h"

Ast *ast_call(Parser *parser, int position, const char *name) {
    Ast *call = ast_new(parser, AST_CALL, position, name);
    call->call = ARENA_NEW(parser->arena, AstCall, 0);
    return call;
}

/* |x, y| body, behind the first bar. */
static Ast *parse_lambda(Parser *parser, int position) {
    Ast *lambda = ast_new(parser, AST_LAMBDA, position, NULL);
    lambda->path = ARENA_NEW(parser->arena, AstNameVec, 0);
    do {
        arena_push(parser->arena, lambda->path, parse_name(parser));
    } while (match(parser, ","));
    expect(parser, "|");
    return ast_add(parser, lambda, parse_expression(parser));
}

static Ast *parse_argument(Parser *parser) {
    int position = here(parser);
    if (match(parser, "|")) return parse_lambda(parser, position);
    if (!sees_at(parser, 1, "=>") && !sees_at(parser, 1, ":=")) return parse_expression(parser);
    Ast *named = ast_new(parser, AST_NAMED, position, parse_label(parser).text);
    take(parser);
    return ast_add(parser, named, parse_expression(parser));
}

static void parse_more_arguments(Parser *parser, Ast *call) {
    if (match(parser, ",")) parse_expressions(parser, &call->arguments);
}

static void parse_plain_arguments(Parser *parser, Ast *node) {
    AstCall *call = node->call;
    call->star = match(parser, "*");
    if (call->star || sees(parser, ")")) return;
    call->distinct = match(parser, "distinct");
    if (!call->distinct) match(parser, "all");
    do {
        call->variadic |= match(parser, "variadic");
        ast_add(parser, node, parse_argument(parser));
    } while (match(parser, ","));
    call->order = parse_order(parser);
    call->ignores_nulls = match(parser, "ignore nulls");
    match(parser, "respect nulls");
}

/* field FROM value */
static void parse_extract(Parser *parser, Ast *call) {
    if (!sees_at(parser, 1, "from")) {
        parse_plain_arguments(parser, call);
        return;
    }
    int position = here(parser);
    const char *field =
        peek(parser)->kind == TOKEN_STRING ? take(parser)->text : parse_label(parser).text;
    ast_add(parser, call, ast_new(parser, AST_STRING, position, field));
    expect(parser, "from");
    ast_add(parser, call, parse_expression(parser));
}

/* needle IN text */
static void parse_position(Parser *parser, Ast *call) {
    ast_add(parser, call, parse_expression_above(parser, PRECEDENCE_PATTERN));
    if (!match(parser, ",")) expect(parser, "in");
    ast_add(parser, call, parse_expression(parser));
}

/* text [FROM start] [FOR length], in either order; or text SIMILAR pattern ESCAPE escape */
static void parse_substring(Parser *parser, Ast *call) {
    ast_add(parser, call, parse_expression(parser));
    if (match(parser, "similar")) {
        ast_add(parser, call, parse_expression(parser));
        expect(parser, "escape");
        ast_add(parser, call, parse_expression(parser));
        return;
    }
    Ast *start = match(parser, "from") ? parse_expression(parser) : NULL;
    Ast *length = match(parser, "for") ? parse_expression(parser) : NULL;
    if (length && !start)
        start = match(parser, "from") ? parse_expression(parser)
                                      : ast_new(parser, AST_NUMBER, call->position, "1");
    if (start)
        ast_add(parser, call, start);
    else
        parse_more_arguments(parser, call);
    if (length) ast_add(parser, call, length);
}

/* [LEADING|TRAILING|BOTH] [characters] [FROM] text */
static void parse_trim(Parser *parser, Ast *call) {
    if (match(parser, "leading"))
        call->text = "ltrim";
    else if (match(parser, "trailing"))
        call->text = "rtrim";
    else
        match(parser, "both");
    match(parser, "from");
    Ast *first = parse_expression(parser);
    if (match(parser, "from")) ast_add(parser, call, parse_expression(parser));
    ast_add(parser, call, first);
    parse_more_arguments(parser, call);
}

/* text PLACING replacement FROM start [FOR length] */
static void parse_overlay(Parser *parser, Ast *call) {
    ast_add(parser, call, parse_expression(parser));
    if (!match(parser, "placing")) {
        parse_more_arguments(parser, call);
        return;
    }
    ast_add(parser, call, parse_expression(parser));
    expect(parser, "from");
    ast_add(parser, call, parse_expression(parser));
    if (match(parser, "for")) ast_add(parser, call, parse_expression(parser));
}

static void parse_arguments(Parser *parser, Ast *call) {
    static const struct {
        const char *name;
        void (*parse)(Parser *parser, Ast *call);
    } syntaxes[] = {
        {"extract", parse_extract}, {"position", parse_position}, {"substring", parse_substring},
        {"trim", parse_trim},       {"overlay", parse_overlay},
    };
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++) {
        if (strcmp(call->text, syntaxes[i].name) != 0) continue;
        syntaxes[i].parse(parser, call);
        return;
    }
    parse_plain_arguments(parser, call);
}

static FrameBound parse_frame_bound(Parser *parser) {
    if (match(parser, "current row")) return (FrameBound){EDGE_CURRENT_ROW};
    Ast *distance = match(parser, "unbounded") ? NULL : parse_expression(parser);
    if (match(parser, "preceding")) return (FrameBound){EDGE_PRECEDING, distance};
    if (!match(parser, "following")) fail_syntax(parser, "PRECEDING or FOLLOWING");
    return (FrameBound){EDGE_FOLLOWING, distance};
}

static FrameUnit parse_frame_unit(Parser *parser) {
    if (match(parser, "rows")) return FRAME_ROWS;
    if (match(parser, "range")) return FRAME_RANGE;
    if (match(parser, "groups")) return FRAME_GROUPS;
    return match(parser, "session with gap") ? FRAME_SESSION : FRAME_DEFAULT;
}

static void parse_frame(Parser *parser, AstWindow *window) {
    window->unit = parse_frame_unit(parser);
    if (window->unit == FRAME_DEFAULT) return;
    if (window->unit == FRAME_SESSION) {
        window->gap = parse_expression(parser);
    } else if (match(parser, "between")) {
        window->start = parse_frame_bound(parser);
        expect(parser, "and");
        window->end = parse_frame_bound(parser);
    } else {
        window->start = parse_frame_bound(parser);
    }
    if (match(parser, "exclude current row"))
        window->exclusion = EXCLUDE_CURRENT_ROW;
    else if (match(parser, "exclude group"))
        window->exclusion = EXCLUDE_GROUP;
    else if (match(parser, "exclude ties"))
        window->exclusion = EXCLUDE_TIES;
    else
        match(parser, "exclude no others");
}

AstWindow *parse_window(Parser *parser) {
    AstWindow *window = ARENA_NEW(parser->arena, AstWindow, 0);
    expect(parser, "(");
    if (is_name(peek(parser)) && !sees(parser, "partition by") && !sees(parser, "rows") &&
        !sees(parser, "range") && !sees(parser, "groups") && !sees(parser, "session with"))
        window->base = parse_name(parser);
    if (match(parser, "partition by")) parse_expressions(parser, &window->partition);
    window->order = parse_order(parser);
    parse_frame(parser, window);
    expect(parser, ")");
    return window;
}

Ast *parse_call(Parser *parser, int position, const char *schema, const char *name) {
    Ast *node = ast_call(parser, position, name);
    AstCall *call = node->call;
    call->schema = schema;
    expect(parser, "(");
    parse_arguments(parser, node);
    expect(parser, ")");
    if (!call->order.count && match(parser, "within group (")) {
        call->within_group = true;
        if (!sees(parser, "order by")) fail_syntax(parser, "ORDER BY");
        call->order = parse_order(parser);
        expect(parser, ")");
    }
    if (match(parser, "filter ( where")) {
        call->filter = parse_expression(parser);
        expect(parser, ")");
    }
    call->ignores_nulls |= match(parser, "ignore nulls");
    match(parser, "respect nulls");
    if (match(parser, "over")) {
        call->window = sees(parser, "(")
                           ? parse_window(parser)
                           : ARENA_NEW(parser->arena, AstWindow, .base = parse_name(parser));
    }
    return node;
}
