/* Which operator runs which kind of plan node. */
#include "compute/operators/operator.h"

/* The kind of node, and the operator `name##_operator`. */
#define OPERATORS(ROW)                                                                             \
    ROW(BACKFILL, backfill)                                                                        \
    ROW(BLACKHOLE, blackhole)                                                                      \
    ROW(FILTER, filter)                                                                            \
    ROW(FOLLOW, inlet)                                                                             \
    ROW(HASH_JOIN, hash_join)                                                                      \
    ROW(MATERIALIZE, materialize)                                                                  \
    ROW(PROJECT, project)                                                                          \
    ROW(RECEIVE, inlet)                                                                            \
    ROW(SCAN, scan)                                                                                \
    ROW(SERIES, series)                                                                            \
    ROW(TABLE_WRITE, table_write)                                                                  \
    ROW(TEMPORAL_JOIN, temporal_join)                                                              \
    ROW(UNION_ALL, union_all)                                                                      \
    ROW(VALUES, values)

#define DECLARE(KIND, name) extern const OperatorKind name##_operator;
OPERATORS(DECLARE)

const OperatorKind *operator_kind_of(const Pb__PlanNode *plan) {
#define ENTRY(KIND, name) [PB__PLAN_NODE__KIND_##KIND] = &name##_operator,
    static const OperatorKind *const kinds[] = {OPERATORS(ENTRY)};
    return (size_t)plan->kind_case < COUNT_OF(kinds) ? kinds[plan->kind_case] : NULL;
}
