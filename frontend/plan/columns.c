#include "frontend/plan/columns.h"

size_t list_find(IndexVec list, ColumnId column) {
    size_t position = 0;
    while (position < list.count && list.items[position] != column) position++;
    return position;
}

bool list_has_all(IndexVec list, IndexVec columns) {
    VEC_EACH (column, &columns) {
        if (!list_has(list, *column)) return false;
    }
    return true;
}

bool list_equal(IndexVec a, IndexVec b) {
    return a.count == b.count &&
           (!a.count || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

IndexVec list_merge(Arena *arena, IndexVec list, IndexVec more) {
    IndexVec merged = {0};
    VEC_EACH (column, &list) arena_push(arena, &merged, *column);
    VEC_EACH (column, &more) {
        if (!list_has(merged, *column)) arena_push(arena, &merged, *column);
    }
    return merged;
}

uint32_t *list_positions(Arena *arena, IndexVec list, IndexVec columns) {
    uint32_t *positions = ARENA_ARRAY(arena, uint32_t, columns.count);
    for (size_t i = 0; i < columns.count; i++) {
        positions[i] = list_find(list, columns.items[i]);
        CHECK(positions[i] < list.count);
    }
    return positions;
}

static void grow(Arena *arena, ColumnSet *set, size_t words) {
    while (set->count < words) arena_push(arena, set, 0);
}

void set_add(Arena *arena, ColumnSet *set, ColumnId column) {
    grow(arena, set, column / 64 + 1);
    CHECK(set->items);
    set->items[column / 64] |= 1ULL << column % 64;
}

void set_add_list(Arena *arena, ColumnSet *set, IndexVec columns) {
    VEC_EACH (column, &columns) set_add(arena, set, *column);
}

void set_add_set(Arena *arena, ColumnSet *set, ColumnSet more) {
    grow(arena, set, more.count);
    for (size_t i = 0; i < more.count; i++) set->items[i] |= more.items[i];
}

void set_add_reads(Arena *arena, ColumnSet *set, const Expr *expr) {
    if (!expr) return;
    if (expr->kind == EXPR_COLUMN) set_add(arena, set, expr->column);
    VEC_EACH (argument, &expr->arguments) set_add_reads(arena, set, *argument);
}

ColumnSet set_copy(Arena *arena, ColumnSet set) {
    ColumnSet copy = {0};
    set_add_set(arena, &copy, set);
    return copy;
}

ColumnSet set_of_list(Arena *arena, IndexVec columns) {
    ColumnSet set = {0};
    set_add_list(arena, &set, columns);
    return set;
}

IndexVec set_select(Arena *arena, ColumnSet set, IndexVec list) {
    IndexVec selected = {0};
    VEC_EACH (column, &list) {
        if (set_has(set, *column)) arena_push(arena, &selected, *column);
    }
    return selected;
}

bool reads_only(const Expr *expr, ColumnSet set) {
    if (expr->kind == EXPR_COLUMN) return set_has(set, expr->column);
    VEC_EACH (argument, &expr->arguments) {
        if (!reads_only(*argument, set)) return false;
    }
    return true;
}

bool reads_any(const Expr *expr, ColumnSet set) {
    if (expr->kind == EXPR_COLUMN) return set_has(set, expr->column);
    VEC_EACH (argument, &expr->arguments) {
        if (reads_any(*argument, set)) return true;
    }
    return false;
}
