/* The physical plan: one tree of operators, in which a Receive has the root of the fragment that
 * it receives from as its input. Messages have positions; all else here has ColumnIds. */
#pragma once

#include "frontend/plan/rel.h"

/* On which workers a node's rows are. Zero is anywhere. */
typedef struct Distribution {
    /* All are on the owner of `vnode`, and no other worker need run the node or its inputs. */
    bool is_single;
    Vnode vnode;
    /* Each row is on the owner of the hash of each of these lists, none of which is empty. */
    ColumnLists hashes;
} Distribution;

typedef struct Node Node;

struct Node {
    Pb__PlanNode *proto; // its inputs and types are set by fragments_cut
    VEC(Node *) inputs;
    IndexVec columns;
    IndexVec watermarks; // the columns that have one, whether it gives them out or not
    Distribution distribution;
    const char *relation; // the name of what it reads or writes, or NULL
    ExprVec values;       // of a Project
    Pb__Fragment *sender; // of a Receive
};

/* A node whose operator has an empty message, with the distribution and watermarks of its input,
 * which may be NULL: `NODE_NEW(plan, TIME_GATE, input, columns)->proto->time_gate`. */
#define NODE_NEW(plan, KIND, input, columns)                                                       \
    node_new(plan, PB__PLAN_NODE__KIND_##KIND, input, columns)
Node *node_new(Plan *plan, Pb__PlanNode__KindCase kind, Node *input, IndexVec columns);

uint32_t node_position(const Node *node, ColumnId column);
/* The expression for rows that have these columns. Gives NULL for NULL. */
Pb__Expr *expr_over(Plan *plan, IndexVec columns, Expr *expr);

/* Computes `columns` from `values`, with as few operators as it can. */
Node *node_project(Plan *plan, Node *input, IndexVec columns, ExprVec values);
/* Exactly these columns of the input, in this order. */
Node *node_select(Plan *plan, Node *input, IndexVec columns);

/* Sends each row to the owner of the hash of `columns`; with none, of vnode 0. */
Node *node_exchange(Plan *plan, Node *input, IndexVec columns);
/* Sends each chunk to any worker. */
Node *node_scatter(Plan *plan, Node *input);
/* Brings all rows to one worker, unless they are on one. */
Node *node_gather(Plan *plan, Node *input);
/* Like node_exchange, unless the rows are where that would put them. */
Node *node_distribute(Plan *plan, Node *input, IndexVec columns);
/* Whether rows that agree on `columns` are on one worker. If so, `by` gets the columns among them
 * whose hash says which, or none if the node is single. */
bool node_is_grouped_by(const Node *node, IndexVec columns, IndexVec *by);
