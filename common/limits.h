/* Every bound on input and on queues, with its reason. */
#pragma once

#include "common/base.h"

enum {
    /* A chunk's columns and an operator's scratch arrays should fit the L2 cache together. */
    CHUNK_ROWS_MAX = 2048,
    /* PostgreSQL's limit on a table. */
    COLUMNS_MAX = 1600,
    /* Parser, binder and evaluator recurse on expressions and subqueries, and JSON on its values.
     */
    NESTING_DEPTH_MAX = 1000,
    /* The wire protocol counts a statement's parameters in 16 bits. */
    PARAMETERS_MAX = UINT16_MAX,
    /* Expressions and columns of one statement, counted at each use: reuse of a WITH query, or of
     * the operand of BETWEEN, can double a plan at each level. An INSERT counts each row anew. */
    STATEMENT_PARTS_MAX = 2 << 20,
    /* The planner recurses on operators, of which each subquery and each join adds a few. */
    PLAN_DEPTH_MAX = 4000,
    /* Inferring conditions across a join's equalities takes time quadratic in their number. */
    JOIN_INFERENCE_TERMS_MAX = 256,
    /* Rows store 32-bit offsets, and one must fit in memory several times. */
    VALUE_BYTES_MAX = 256 << 20,
    /* Numbers in jsonb are printed without an exponent. Every double is well within this one. */
    JSONB_EXPONENT_MAX = 1000,
    /* A search by backtracking can take exponential time. This many steps take a fraction of a
     * second; a long text gets some more for each byte. */
    REGEX_STEPS_MAX = 20 << 20,
    /* What one search may remember to go back to. */
    REGEX_STACK_BYTES_MAX = 64 << 20,
    /* Of one CSV record: the width of the widest spreadsheet. */
    CSV_CELLS_MAX = 16384,
    /* A line of JSON or CSV is held whole, and so is all that a stray quote may seem to enclose. */
    RECORD_BYTES_MAX = 16 << 20,
    /* Part of the stored format. */
    VNODE_COUNT = 256,
    /* Chunks that one sender may have waiting at one receiver: what a barrier may wait behind. */
    EDGE_CREDIT_CHUNKS = 8,
    /* Between workers on different nodes it must also last through batching and a round trip. */
    REMOTE_EDGE_CREDIT_CHUNKS = 32,
    /* Chunks of one write that workers have yet to acknowledge: enough to keep them all busy. */
    STAGED_CHUNKS_IN_FLIGHT_MAX = 32,
    /* A statement that is refused for this long is most likely behind a forgotten transaction. */
    STATEMENT_RETRY_SEC_MAX = 60,
    /* One statement, or the parameters of one. It is held in memory whole. */
    CLIENT_MESSAGE_BYTES_MAX = VALUE_BYTES_MAX,
    /* What RETURNING gives waits in memory until the write has been committed. */
    RETURNING_BYTES_MAX = VALUE_BYTES_MAX,
    /* So do the rows of INSERT ... ON CONFLICT and those that they meet, until all are matched. */
    UPSERT_BYTES_MAX = VALUE_BYTES_MAX,
    /* PostgreSQL's limits on the first message of a connection, and on the wait for it. */
    STARTUP_MESSAGE_BYTES_MAX = 10000,
    STARTUP_SEC_MAX = 60,
    /* Of one frontend. Each busy one has a stack, and Linux allows some 65,000 mappings. */
    CONNECTIONS_MAX = 10000,
    /* Every write waits while a view multiplies its rows by this. A week by the second fits. */
    HOP_WINDOWS_PER_ROW_MAX = 1000000,
    /* Their deltas wait in memory, so a slow disk must hold barriers back. */
    EPOCHS_UNCOMMITTED_MAX = 4,
};

static_assert(CHUNK_ROWS_MAX <= UINT16_MAX, "row numbers have 16 bits");
static_assert(VNODE_COUNT == UINT8_MAX + 1, "a vnode is one byte");
