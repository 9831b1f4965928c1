/* Keeps the writers of a table from refusing each other for ever.
 *
 * Each attempt of a lone write takes a turn at its table. Turns come in order of arrival and are
 * shared, so writers that do not conflict run together; a writer that has been refused asks for an
 * exclusive turn, in which no other lone write of this frontend can get in its way. Correctness
 * never depends on turns: the workers lock the rows. */
#pragma once

#include "common/map.h"
#include "frontend/cluster/task.h"

typedef struct TableTurns {
    Map lines; // by table name; only while somebody has or wants a turn
} TableTurns;

void table_turns_init(TableTurns *turns);
void table_turns_fini(TableTurns *turns);

/* Zero is no turn. Must not move. */
typedef struct TableTurn {
    TableTurns *turns;
    struct TurnLine *line;
    Task *task;
    bool is_exclusive, is_granted;
} TableTurn;

/* Waits for the turn. It must be ended even if this fails. */
MUST_USE Error *table_turn_take(TableTurn *turn, TableTurns *turns, Task *task, const char *table,
                                bool is_exclusive);
void table_turn_end(TableTurn *turn);
DEFINE_AUTO_VALUE(TableTurn, table_turn_end)
