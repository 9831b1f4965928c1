/* Cuts a physical plan into fragments at its exchanges. */
#pragma once

#include "frontend/plan/node.h"

/* With `ends_everywhere`, the last fragment runs on every worker even if its rows are on one. */
Pb__Flow *fragments_cut(Plan *plan, Node *root, bool ends_everywhere);
