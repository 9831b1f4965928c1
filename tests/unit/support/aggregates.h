/* Aggregate operators for tests. */
#pragma once

#include "tests/unit/support/harness.h"

/* Columns are numbered from 1 here, so that 0 is none. */
typedef struct TestCall {
    const char *name;
    uint32_t argument, filter;
    bool distinct;
} TestCall;

/* `CALLS({"count"}, {"sum", 2})` */
#define CALLS(...) ((TestCall[]){__VA_ARGS__, {0}})

typedef struct TestAggregate {
    Schema input; // of the rows that are aggregated, also for a FINAL phase
    ColumnList group;
    const TestCall *calls;
    Pb__Aggregate__Phase phase;
    bool is_job, append_only;
    bool has_window, emit_on_close; // the window is the first group column
} TestAggregate;

/* The arena and what `test` points to must outlive the harness. */
Harness *aggregate_harness(Arena *arena, TestAggregate test);
