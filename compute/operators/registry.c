/* Which operator runs which kind of plan node. */
#include "compute/operators/operator.h"

#define OPERATORS(ROW) ROW(FILTER, filter)

#define DECLARE(KIND, name) extern const OperatorKind name##_operator;
OPERATORS(DECLARE)

const OperatorKind *operator_kind_of(const Pb__PlanNode *plan) {
#define ENTRY(KIND, name) [PB__PLAN_NODE__KIND_##KIND] = &name##_operator,
    static const OperatorKind *const kinds[] = {OPERATORS(ENTRY)};
    return (size_t)plan->kind_case < COUNT_OF(kinds) ? kinds[plan->kind_case] : NULL;
}
