#include "frontend/parser/lexer.h"

#include <limits.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

typedef struct Lexer {
    Arena *arena;
    Str text;
    size_t at, token_start;
    Buf value; // of the quoted token being read
} Lexer;

/* NUL behind the end. */
static char ahead(const Lexer *lexer, size_t distance) {
    size_t at = lexer->at + distance;
    return at < lexer->text.length ? lexer->text.data[at] : '\0';
}

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static char to_lower(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool starts_word(char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_' || (uint8_t)c >= 0x80;
}

static bool at_pair(const Lexer *lexer, const char pair[2]) {
    return ahead(lexer, 0) == pair[0] && ahead(lexer, 1) == pair[1];
}

static Error *fail(const Lexer *lexer, const char *sqlstate, const char *message) {
    return error_at((int)lexer->token_start + 1, sqlstate, "%s", message);
}

static Str token_so_far(const Lexer *lexer) {
    return (Str){lexer->text.data + lexer->token_start, lexer->at - lexer->token_start};
}

static Error *skip_block_comment(Lexer *lexer) {
    size_t depth = 0;
    do {
        if (!ahead(lexer, 0)) return fail(lexer, SQLSTATE_SYNTAX_ERROR, "unterminated /* comment");
        bool opens = at_pair(lexer, "/*"), closes = at_pair(lexer, "*/");
        depth += opens - closes;
        lexer->at += opens || closes ? 2 : 1;
    } while (depth);
    return NULL;
}

static Error *skip_blanks(Lexer *lexer) {
    for (;;) {
        lexer->token_start = lexer->at;
        if (is_space(ahead(lexer, 0))) {
            lexer->at++;
        } else if (at_pair(lexer, "--")) {
            while (ahead(lexer, 0) && !is_one_of(ahead(lexer, 0), "\r\n")) lexer->at++;
        } else if (at_pair(lexer, "/*")) {
            TRY(skip_block_comment(lexer));
        } else {
            return NULL;
        }
    }
}

/* Reads up to `digits_max` digits, and gives how many there were. */
static int read_digits(Lexer *lexer, uint32_t base, int digits_max, uint32_t *value) {
    int count = 0;
    for (*value = 0; count < digits_max; count++, lexer->at++) {
        char c = to_lower(ahead(lexer, 0));
        uint32_t digit = is_digit(c) ? (uint32_t)(c - '0') : c >= 'a' ? c - 'a' + 10u : base;
        if (digit >= base) break;
        *value = *value * base + digit;
    }
    return count;
}

/* At the `u` of \uXXXX or the `U` of \UXXXXXXXX. */
static bool read_code_point(Lexer *lexer, uint32_t *point) {
    int digits = ahead(lexer, 0) == 'u' ? 4 : 8;
    lexer->at++;
    return read_digits(lexer, 16, digits, point) == digits;
}

static Error *read_unicode_escape(Lexer *lexer) {
    uint32_t point, trail;
    bool valid = read_code_point(lexer, &point);
    if (valid && U16_IS_LEAD(point) && (at_pair(lexer, "\\u") || at_pair(lexer, "\\U"))) {
        lexer->at++;
        valid = read_code_point(lexer, &trail) && U16_IS_TRAIL(trail);
        if (valid) point = U16_GET_SUPPLEMENTARY(point, trail);
    }
    if (!valid || point > 0x10FFFF || U_IS_SURROGATE(point)) {
        return error_hint(fail(lexer, SQLSTATE_INVALID_ESCAPE_SEQUENCE, "invalid Unicode escape"),
                          "Unicode escapes must be \\uXXXX or \\UXXXXXXXX.");
    }
    uint8_t bytes[U8_MAX_LENGTH];
    size_t length = 0;
    U8_APPEND_UNSAFE(bytes, length, point);
    buf_append(&lexer->value, bytes, length);
    return NULL;
}

/* Behind a backslash. */
static Error *read_escape(Lexer *lexer) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    char c = ahead(lexer, 0);
    if (c == 'u' || c == 'U') return read_unicode_escape(lexer);
    uint32_t byte;
    if (!read_digits(lexer, 8, 3, &byte)) {
        lexer->at++;
        if (c != 'x' || !read_digits(lexer, 16, 2, &byte))
            byte = (uint8_t)(is_one_of(c, letters) ? meanings[strchr(letters, c) - letters] : c);
    }
    buf_append_byte(&lexer->value, (char)byte);
    return NULL;
}

/* A string goes on in the next one if only white space with a line break lies between them. */
static bool skip_to_continuation(Lexer *lexer) {
    size_t distance = 0;
    bool has_break = false;
    for (; is_space(ahead(lexer, distance)); distance++)
        has_break |= is_one_of(ahead(lexer, distance), "\r\n");
    if (!has_break || ahead(lexer, distance) != '\'') return false;
    lexer->at += distance + 1;
    return true;
}

static Error *read_quoted(Lexer *lexer, bool has_escapes, Token *token) {
    char quote = ahead(lexer, 0);
    bool is_name = quote == '"';
    lexer->value.length = 0;
    for (lexer->at++;;) {
        char c = ahead(lexer, 0);
        if (!c) {
            return fail(lexer, SQLSTATE_SYNTAX_ERROR,
                        is_name ? "unterminated quoted identifier" : "unterminated quoted string");
        }
        lexer->at++;
        if (c == '\\' && has_escapes) {
            TRY(read_escape(lexer));
        } else if (c != quote || ahead(lexer, 0) == quote) {
            lexer->at += c == quote;
            buf_append_byte(&lexer->value, c);
        } else if (is_name || !skip_to_continuation(lexer)) {
            break;
        }
    }
    if (is_name && !lexer->value.length)
        return fail(lexer, SQLSTATE_SYNTAX_ERROR, "zero-length delimited identifier");
    if (has_escapes && !str_is_text(buf_str(&lexer->value))) {
        return fail(lexer, SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE,
                    "invalid byte sequence for encoding \"UTF8\"");
    }
    token->kind = is_name ? TOKEN_QUOTED_NAME : TOKEN_STRING;
    token->text = arena_cstring(lexer->arena, buf_str(&lexer->value));
    return NULL;
}

static void skip_digits(Lexer *lexer) {
    while (is_digit(ahead(lexer, 0))) lexer->at++;
}

/* $1, or $tag$text$tag$. */
static Error *read_dollar(Lexer *lexer, Token *token) {
    lexer->at++;
    if (is_digit(ahead(lexer, 0))) {
        skip_digits(lexer);
        token->kind = TOKEN_PARAMETER;
        token->text = arena_cstring(lexer->arena, str_skip(token_so_far(lexer), 1));
        return NULL;
    }
    while (starts_word(ahead(lexer, 0)) || is_digit(ahead(lexer, 0))) lexer->at++;
    if (ahead(lexer, 0) != '$')
        return fail(lexer, SQLSTATE_SYNTAX_ERROR, "syntax error at or near \"$\"");
    lexer->at++;
    Str tag = token_so_far(lexer), rest = str_skip(lexer->text, lexer->at);
    const char *end = memmem(rest.data, rest.length, tag.data, tag.length);
    if (!end) return fail(lexer, SQLSTATE_SYNTAX_ERROR, "unterminated dollar-quoted string");
    rest.length = end - rest.data;
    lexer->at += rest.length + tag.length;
    token->kind = TOKEN_STRING;
    token->text = arena_cstring(lexer->arena, rest);
    return NULL;
}

static Error *read_number(Lexer *lexer, Token *token) {
    skip_digits(lexer);
    if (ahead(lexer, 0) == '.') {
        lexer->at++;
        skip_digits(lexer);
    }
    if (to_lower(ahead(lexer, 0)) == 'e') {
        size_t first_digit = is_one_of(ahead(lexer, 1), "+-") ? 2 : 1;
        if (is_digit(ahead(lexer, first_digit))) lexer->at += first_digit;
        skip_digits(lexer);
    }
    if (starts_word(ahead(lexer, 0)))
        return fail(lexer, SQLSTATE_SYNTAX_ERROR, "trailing junk after numeric literal");
    token->kind = TOKEN_NUMBER;
    token->text = arena_cstring(lexer->arena, token_so_far(lexer));
    return NULL;
}

static Error *read_word(Lexer *lexer, Token *token) {
    char first = to_lower(ahead(lexer, 0));
    if (ahead(lexer, 1) == '\'' && is_one_of(first, "enbx")) {
        if (first == 'b' || first == 'x')
            return fail(lexer, SQLSTATE_FEATURE_NOT_SUPPORTED, "bit strings are not supported");
        lexer->at++;
        return read_quoted(lexer, first == 'e', token);
    }
    if (first == 'u' && ahead(lexer, 1) == '&' && is_one_of(ahead(lexer, 2), "'\"")) {
        return error_hint(
            fail(lexer, SQLSTATE_FEATURE_NOT_SUPPORTED, "U& quoting is not supported"),
            "Write the characters themselves, or E'\\uXXXX'.");
    }
    while (starts_word(ahead(lexer, 0)) || is_digit(ahead(lexer, 0)) || ahead(lexer, 0) == '$')
        lexer->at++;
    char *word = arena_cstring(lexer->arena, token_so_far(lexer));
    for (char *c = word; *c; c++) *c = to_lower(*c);
    token->kind = TOKEN_WORD;
    token->text = word;
    return NULL;
}

static Error *read_operator(Lexer *lexer, Token *token) {
    enum { OPERATOR_BYTES_MAX = 63 }; // PostgreSQL's
    bool may_end_in_sign = false;
    while (is_one_of(ahead(lexer, 0), "+-*/<>=~!@#%^&|`?") && !at_pair(lexer, "--") &&
           !at_pair(lexer, "/*")) {
        may_end_in_sign |= !is_one_of(ahead(lexer, 0), "+-*/<>=");
        if (++lexer->at - lexer->token_start > OPERATOR_BYTES_MAX)
            return fail(lexer, SQLSTATE_SYNTAX_ERROR, "operator too long");
    }
    if (lexer->at == lexer->token_start) {
        return error_at((int)lexer->at + 1, SQLSTATE_SYNTAX_ERROR, "syntax error at or near \"%c\"",
                        ahead(lexer, 0));
    }
    // So that `a<-1` is a comparison with a negative number.
    while (!may_end_in_sign && lexer->at - lexer->token_start > 1 &&
           is_one_of(lexer->text.data[lexer->at - 1], "+-"))
        lexer->at--;
    Str symbol = token_so_far(lexer);
    token->kind = TOKEN_OPERATOR;
    token->text = str_equal(symbol, STR("!=")) ? "<>" : arena_cstring(lexer->arena, symbol);
    return NULL;
}

static bool read_punctuation(Lexer *lexer, Token *token) {
    static const char marks[][3] = {
        ",", "(", ")", ".", ";", "::", ":=", ":", "[", "]", "{", "}", "=>"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (marks[i][1] ? !at_pair(lexer, marks[i]) : ahead(lexer, 0) != marks[i][0]) continue;
        lexer->at += marks[i][1] ? 2 : 1;
        token->kind = TOKEN_PUNCTUATION;
        token->text = marks[i];
        return true;
    }
    return false;
}

static Error *read_token(Lexer *lexer, Token *token) {
    char c = ahead(lexer, 0);
    if (starts_word(c)) return read_word(lexer, token);
    if (is_digit(c) || (c == '.' && is_digit(ahead(lexer, 1)))) return read_number(lexer, token);
    if (c == '\'' || c == '"') return read_quoted(lexer, false, token);
    if (c == '$') return read_dollar(lexer, token);
    return read_punctuation(lexer, token) ? NULL : read_operator(lexer, token);
}

static Error *read_tokens(Lexer *lexer, TokenVec *tokens) {
    for (;;) {
        TRY(skip_blanks(lexer));
        Token token = {.kind = TOKEN_END, .start = (int)lexer->at, .text = ""};
        if (lexer->at < lexer->text.length) TRY(read_token(lexer, &token));
        token.end = (int)lexer->at;
        vec_push(tokens, token);
        if (token.kind == TOKEN_END) return NULL;
    }
}

Error *lex_sql(Arena *arena, Str text, TokenVec *tokens) {
    if (text.length >= INT_MAX)
        return error_new(SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the statement is too long");
    // Scripts saved on Windows begin with a byte order mark.
    bool has_mark = text.length >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0;
    Lexer lexer = {.arena = arena, .text = text, .at = has_mark ? 3 : 0};
    Error *error = read_tokens(&lexer, tokens);
    buf_fini(&lexer.value);
    return error;
}
