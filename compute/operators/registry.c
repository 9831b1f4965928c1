/* Which operator runs which kind of plan node. */
#include "compute/operators/operator.h"

/* The kind of node, and the operator `name##_operator`. */
#define OPERATORS(ROW)                                                                             \
    ROW(AGGREGATE, aggregate)                                                                      \
    ROW(BACKFILL, backfill)                                                                        \
    ROW(BLACKHOLE, blackhole)                                                                      \
    ROW(FILE_DECODE, file_decode)                                                                  \
    ROW(FILE_SPLIT, file_split)                                                                    \
    ROW(FILTER, filter)                                                                            \
    ROW(FOLLOW, inlet)                                                                             \
    ROW(HASH_JOIN, hash_join)                                                                      \
    ROW(HOP, hop)                                                                                  \
    ROW(LIMIT, limit)                                                                              \
    ROW(MATERIALIZE, materialize)                                                                  \
    ROW(PROJECT, project)                                                                          \
    ROW(RECEIVE, inlet)                                                                            \
    ROW(SCAN, scan)                                                                                \
    ROW(SERIES, series)                                                                            \
    ROW(SORT, sort)                                                                                \
    ROW(TABLE_WRITE, table_write)                                                                  \
    ROW(TEMPORAL_JOIN, temporal_join)                                                              \
    ROW(TIME_GATE, time_gate)                                                                      \
    ROW(UNION_ALL, union_all)                                                                      \
    ROW(UNNEST, unnest)                                                                            \
    ROW(VALUES, values)

#define DECLARE(KIND, name) extern const OperatorKind name##_operator;
OPERATORS(DECLARE)
extern const OperatorKind partial_aggregate_operator;

const OperatorKind *operator_kind_of(const Pb__PlanNode *plan) {
#define ENTRY(KIND, name) [PB__PLAN_NODE__KIND_##KIND] = &name##_operator,
    static const OperatorKind *const kinds[] = {OPERATORS(ENTRY)};
    if (plan->kind_case == PB__PLAN_NODE__KIND_AGGREGATE &&
        plan->aggregate->phase == PB__AGGREGATE__PHASE__PARTIAL)
        return &partial_aggregate_operator;
    return (size_t)plan->kind_case < COUNT_OF(kinds) ? kinds[plan->kind_case] : NULL;
}
