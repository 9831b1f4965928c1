/* SQL text to tokens, by PostgreSQL's rules. */
#pragma once

#include "common/error.h"
#include "common/vec.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,        // a keyword or an identifier, in lower case
    TOKEN_QUOTED_NAME, // without its quotes
    TOKEN_STRING,      // its value, whichever way it was quoted
    TOKEN_NUMBER,
    TOKEN_PARAMETER, // the digits of $n
    TOKEN_OPERATOR,  // "!=" is given as "<>"
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    int start, end; // byte offsets in the text, from 0
    const char *text;
} Token;
typedef VEC(Token) TokenVec;

/* Adds the tokens to a vector on the heap, with TOKEN_END last. Their texts are in the arena. */
MUST_USE Error *lex_sql(Arena *arena, Str text, TokenVec *tokens);
