/* The text of EXPLAIN, written from the very messages that compute nodes get. */
#pragma once

#include "frontend/plan/node.h"

/* `flow` is what fragments_cut has made of `root`. Fragments are listed as data passes through
 * them. Within each, an operator stands above its inputs, and "->" lists what it gives out. */
MUST_USE Error *explain_flow(Plan *plan, const Pb__Flow *flow, const Node *root, Buf *out);
