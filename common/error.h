/* The one error type. What can fail returns an owned Error *, or NULL on success. */
#pragma once

#include "common/base.h"
#include "common/sqlstate.h"

typedef struct Error {
    char sqlstate[6];
    int position;                  // byte offset in the statement's text, from 1; 0 if unknown
    char *message, *detail, *hint; // the last two may be NULL
} Error;

#define MAKES_ERROR __attribute__((returns_nonnull, warn_unused_result, cold))

/* Messages start in lower case and have no full stop. Details and hints are sentences. */
MAKES_ERROR PRINTF(2, 3) Error *error_new(const char *sqlstate, const char *format, ...);
MAKES_ERROR PRINTF(3, 4) Error *error_at(int position, const char *sqlstate, const char *format,
                                         ...);
/* "<format>: <description of errno>", with a SQLSTATE to match. */
MAKES_ERROR PRINTF(1, 2) Error *error_from_errno(const char *format, ...);
MAKES_ERROR Error *error_copy(const Error *error);

/* These change the error and return it. */
MAKES_ERROR PRINTF(2, 3) Error *error_hint(Error *error, const char *format, ...);
MAKES_ERROR PRINTF(2, 3) Error *error_detail(Error *error, const char *format, ...);
/* Puts "<format>: " before the message. */
MAKES_ERROR PRINTF(2, 3) Error *error_context(Error *error, const char *format, ...);
/* Sets the position, unless there is one. Passes NULL through. */
MUST_USE Error *error_locate(Error *error, int position);

/* clang-tidy ignores returns_nonnull, and would follow each failure on as if it were a success. */
#if defined(__clang_analyzer__) && !defined(DEFINES_ERRORS)
#define NEVER_NULL(error) ((error) ?: (__builtin_unreachable(), (Error *)NULL))
#define error_new(...) NEVER_NULL(error_new(__VA_ARGS__))
#define error_at(...) NEVER_NULL(error_at(__VA_ARGS__))
#define error_from_errno(...) NEVER_NULL(error_from_errno(__VA_ARGS__))
#define error_hint(...) NEVER_NULL(error_hint(__VA_ARGS__))
#define error_detail(...) NEVER_NULL(error_detail(__VA_ARGS__))
#define error_context(...) NEVER_NULL(error_context(__VA_ARGS__))
#endif

bool error_is(const Error *error, const char *sqlstate);
/* Accepts NULL. */
void error_free(Error *error);
DEFINE_AUTO(Error, error_free)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        Error *tried_ = (call);                                                                    \
        if (UNLIKELY(tried_)) return tried_;                                                       \
    } while (0)
