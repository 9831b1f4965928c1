/* Scalar functions, operators and casts: one registry row beside each kernel. */
#pragma once

#include "common/data/chunk.h"

/* What an expression may know besides its rows. */
typedef struct EvalContext {
    const TimeZone *zone;
    int64_t now; // what now() and proctime() give
    /* Takes the error of a row, whose result becomes NULL. If unset, evaluation fails instead. */
    void (*on_failure)(void *owner, Error *error);
    void *owner;
} EvalContext;

/* One call of a kernel. */
typedef struct Call {
    const EvalContext *context;
    Column *const *arguments; // any of them may be constant
    size_t argument_count, rows;
    Column *result; // with room for the rows
} Call;

typedef Error *Kernel(const Call *call);

typedef enum FunctionFlag {
    /* Reads the clock, so a job cannot work it out in advance. */
    FUNCTION_READS_NOW = BIT(0),
    /* May differ between calls, like random(). */
    FUNCTION_VOLATILE = BIT(1),
    /* Gives a result for NULL arguments too. */
    FUNCTION_TAKES_NULL = BIT(2),
    /* With the others constant, the result never falls as this argument rises; but for the steps
     * back that a change of clocks or the end of a short month causes. */
    FUNCTION_RISES_WITH_FIRST = BIT(3),
    FUNCTION_RISES_WITH_SECOND = BIT(4),
} FunctionFlag;

typedef struct Function {
    const char *name;      // "round", "+"; with `signature`, it is stored in plans
    const char *signature; // "(numeric, integer) -> numeric"
    Kernel *kernel;
    unsigned flags;
    const char *doc;
} Function;
