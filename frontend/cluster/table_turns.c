#include "frontend/cluster/table_turns.h"

typedef struct TurnLine {
    size_t holders;
    bool is_exclusive;
    VEC(TableTurn *) waiting;
} TurnLine;

void table_turns_init(TableTurns *turns) {
    turns->lines = MAP_OF(TurnLine);
}

void table_turns_fini(TableTurns *turns) {
    map_fini(&turns->lines);
}

static bool try_grant(TurnLine *line, TableTurn *turn) {
    if (line->holders && (line->is_exclusive || turn->is_exclusive)) return false;
    line->holders++;
    line->is_exclusive = turn->is_exclusive;
    turn->is_granted = true;
    return true;
}

Error *table_turn_take(TableTurn *turn, TableTurns *turns, Task *task, const char *table,
                       bool is_exclusive) {
    TurnLine *line = map_put(&turns->lines, str_of(table));
    *turn = (TableTurn){.turns = turns, .line = line, .task = task, .is_exclusive = is_exclusive};
    if (line->waiting.count || !try_grant(line, turn)) vec_push(&line->waiting, turn);
    while (!turn->is_granted) TRY(task_wait(task));
    return NULL;
}

void table_turn_end(TableTurn *turn) {
    TurnLine *line = TAKE(turn->line);
    if (!line) return;
    if (turn->is_granted) {
        line->holders--;
    } else {
        size_t place = 0;
        while (line->waiting.items[place] != turn) place++;
        vec_remove(&line->waiting, place);
    }
    while (line->waiting.count && try_grant(line, line->waiting.items[0])) {
        task_wake(line->waiting.items[0]->task);
        vec_remove(&line->waiting, 0);
    }
    if (line->holders) return;
    vec_fini(&line->waiting);
    map_remove(&turn->turns->lines, line);
}
