/* Decides the order of joins, and where each part of their conditions is tested. */
#pragma once

#include "frontend/plan/rel_class.h"

enum { LEFT, RIGHT };

/* The push_filters of a join. Afterwards its `keys` are set and `condition` has only the rest. */
Rel *join_push_filters(Planner *planner, Rel *rel, ExprVec conjuncts);
