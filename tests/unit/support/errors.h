/* Criterion assertions on errors. */
#pragma once

#include "common/error.h"

#include <criterion/criterion.h>

/* Ends the test if the call fails. */
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        Error *required_ = (call);                                                                 \
        cr_assert_null(required_, "%s: %s", #call, required_ ? required_->message : "");           \
    } while (0)

/* Frees the error. */
static inline void expect_error(Error *error, const char *sqlstate) {
    cr_expect_str_eq(error ? error->sqlstate : "no error", sqlstate, "expected %s, got: %s",
                     sqlstate, error ? error->message : "no error");
    error_free(error);
}
