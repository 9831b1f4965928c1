/* Discards its input, which the operators before it have computed in full. */
#include "compute/operators/operator.h"

const OperatorKind blackhole_operator = {.name = "Blackhole", .size = sizeof(Operator)};
