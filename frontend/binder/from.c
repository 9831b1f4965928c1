/* The FROM clause: relations, subqueries and joins. */
#include "frontend/binder/binding.h"

/* `left` is what stands before the item and can be referred to laterally, or NULL. */
static Error *bind_item(Binder *binder, const AstFrom *from, const Scope *left, Input *out);

static Error *refuse_as_of(const QualifiedName *name) {
    return error_at(
        name->position, SQLSTATE_WRONG_OBJECT_TYPE,
        "FOR SYSTEM_TIME AS OF needs a table or a materialized view, which \"%s\" is not",
        name->name);
}

Error *bind_named_input(Binder *binder, const QualifiedName *name, const Ast *as_of, Input *out) {
    *out = (Input){0};
    if (!name->schema) TRY(with_bind(binder, name->name, out));
    if (!out->rel) TRY(bind_system_relation(binder, name, out));
    if (out->rel) return as_of ? refuse_as_of(name) : NULL;
    const Pb__Relation *relation;
    TRY(bind_relation_name(binder->context->catalog, name, &relation));
    if (relation->kind == PB__RELATION__KIND__SINK)
        return error_at(name->position, SQLSTATE_WRONG_OBJECT_TYPE, "cannot read from sink \"%s\"",
                        name->name);
    binder_note_mention(binder, relation, name->position);
    if (relation->kind == PB__RELATION__KIND__VIEW)
        return as_of ? refuse_as_of(name) : expand_view(binder, relation, name->position, out);
    int64_t time = 0;
    if (as_of) TRY(bind_as_of(binder, relation, as_of, &time));
    out->rel = rel_scan(binder->plan, relation, time);
    out->rel->position = name->position;
    return scope_of_relation(binder, relation, out->rel, &out->scope);
}

static Error *bind_subquery(Binder *binder, const AstQuery *query, Input *out) {
    Output output;
    Rel *rel;
    TRY(bind_output(binder, query, &output));
    TRY(output_project(binder, &output, &rel));
    *out = input_of_rel(binder, rel);
    return NULL;
}

/* The left's columns and then the right's, behind those that `joined` has already. */
static Error *join_scopes(Binder *binder, const AstFrom *join, const Scope *left,
                          const Scope *right, Scope *joined) {
    joined->tables = left->tables;
    VEC_EACH (table, &right->tables) {
        VEC_EACH (other, &left->tables) {
            if (!names_equal(*table, *other)) continue;
            return error_hint(error_at(join->right->position, SQLSTATE_DUPLICATE_ALIAS,
                                       "table name \"%s\" specified more than once", *table),
                              "Give one of them an alias.");
        }
        arena_push(binder->arena, &joined->tables, *table);
    }
    VEC_EACH (column, &left->columns) arena_push(binder->arena, &joined->columns, *column);
    VEC_EACH (column, &right->columns) arena_push(binder->arena, &joined->columns, *column);
    return NULL;
}

static Error *common_names(Binder *binder, int position, const Scope *left, const Scope *right,
                           AstNameVec *out) {
    VEC_EACH (column, &left->columns) {
        if (column->hidden || column->merged) continue;
        Name name = {column->name, position};
        const ScopeColumn *other;
        TRY(scope_find(right, NULL, name, &other));
        if (other) arena_push(binder->arena, out, name);
    }
    return NULL;
}

/* Marks the column of this name as merged, and gives its value. */
static Error *take_for_using(Scope *scope, const char *side, Name name, Expr **out) {
    const ScopeColumn *column;
    TRY(scope_find(scope, NULL, name, &column));
    if (!column) {
        return error_at(name.position, SQLSTATE_UNDEFINED_COLUMN,
                        "column \"%s\" specified in USING clause does not exist in %s table",
                        name.text, side);
    }
    scope->columns.items[column - scope->columns.items].merged = true;
    *out = column->value;
    return NULL;
}

/* Equates the columns of USING or NATURAL, and adds one column for each pair to `joined`. */
static Error *bind_using(Binder *binder, const AstFrom *join, Scope *left, Scope *right,
                         Scope *joined, Expr **condition) {
    AstNameVec names = join->using;
    if (join->natural) TRY(common_names(binder, join->position, left, right, &names));
    ExprVec equalities = {0};
    VEC_EACH (name, &names) {
        const ScopeColumn *earlier;
        TRY(scope_find(joined, NULL, *name, &earlier));
        if (earlier) {
            return error_at(name->position, SQLSTATE_DUPLICATE_COLUMN,
                            "column name \"%s\" appears more than once in USING clause",
                            name->text);
        }
        ExprVec pair = EXPRS(binder, NULL, NULL);
        TRY(take_for_using(left, "left", *name, &pair.items[0]));
        TRY(take_for_using(right, "right", *name, &pair.items[1]));
        TRY(coerce_alike(binder, name->position, "JOIN/USING", pair));
        arena_push(
            binder->arena, &joined->columns,
            (ScopeColumn){.name = name->text, .value = pair.items[join->join == AST_JOIN_RIGHT]});
        Expr *equality;
        TRY(build_call(binder, name->position, "=", pair, &equality));
        arena_push(binder->arena, &equalities, equality);
    }
    if (equalities.count) *condition = build_junction(binder, EXPR_AND, equalities);
    return NULL;
}

static Error *misplaced_proctime(int position) {
    return error_at(position, SQLSTATE_WRONG_OBJECT_TYPE,
                    "FOR SYSTEM_TIME AS OF PROCTIME() needs a table or a materialized view on the "
                    "right of an inner or left join");
}

static Error *check_temporal(const AstFrom *join, const Input *right) {
    bool is_stored_relation = right->rel->kind == REL_SCAN &&
                              right->rel->scan.relation->id >= RELATION_FIRST_USER &&
                              right->rel->scan.relation->kind != PB__RELATION__KIND__SOURCE;
    return is_stored_relation && join->join != AST_JOIN_RIGHT
               ? NULL
               : misplaced_proctime(join->right->position);
}

/* Whether the right side is an unnest that can go on top of the left, and so read its columns. */
static bool joins_laterally(const AstFrom *join) {
    if (!is_unnest(join->right)) return false;
    bool is_on_true = join->on && join->on->kind == AST_BOOLEAN && join->on->flag;
    return join->join == AST_JOIN_INNER || (join->join == AST_JOIN_LEFT && is_on_true);
}

static Error *bind_join(Binder *binder, const AstFrom *join, const Scope *before, Input *out) {
    if (join->asof) return error_unsupported(join->position, "ASOF JOIN");
    if (join->join == AST_JOIN_FULL) return error_unsupported(join->position, "FULL JOIN");
    if (join->left->as_of_proctime) return misplaced_proctime(join->left->position);
    Input left, right;
    TRY(bind_item(binder, join->left, before, &left));
    bool is_lateral = joins_laterally(join);
    TRY(is_lateral ? bind_unnest(binder, join->right, &left, join->join == AST_JOIN_LEFT, &right)
                   : bind_item(binder, join->right, &left.scope, &right));
    if (join->right->as_of_proctime) TRY(check_temporal(join, &right));

    *out = (Input){0};
    Expr *condition = NULL;
    TRY(bind_using(binder, join, &left.scope, &right.scope, &out->scope, &condition));
    TRY(join_scopes(binder, join, &left.scope, &right.scope, &out->scope));
    if (join->on)
        TRY(bind_condition(binder, &(Clause){"JOIN/ON", &out->scope}, join->on, &condition));
    if (is_lateral) {
        out->rel = condition ? rel_filter(binder->plan, right.rel, condition) : right.rel;
        out->rel->position = join->position;
        return NULL;
    }
    JoinKind kind = join->join == AST_JOIN_INNER ? JOIN_INNER : JOIN_LEFT;
    // A one-off query processes all its rows in one moment, so there the join is an ordinary one.
    bool is_temporal = join->right->as_of_proctime && binder->is_stored;
    out->rel = join->join == AST_JOIN_RIGHT
                   ? rel_join(binder->plan, kind, right.rel, left.rel, condition, false)
                   : rel_join(binder->plan, kind, left.rel, right.rel, condition, is_temporal);
    out->rel->position = join->position;
    return NULL;
}

static Error *bind_unaliased(Binder *binder, const AstFrom *from, const Scope *left, Input *out) {
    if (from->kind == FROM_RELATION) return bind_named_input(binder, &from->name, from->as_of, out);
    if (from->kind == FROM_JOIN) return bind_join(binder, from, left, out);
    const OuterScope *outer = binder->outer;
    if (left && (from->lateral || from->kind == FROM_FUNCTION))
        binder->outer = ARENA_NEW(binder->arena, OuterScope, left, outer);
    TRY(from->kind == FROM_FUNCTION ? bind_table_function(binder, from, out)
                                    : bind_subquery(binder, from->query, out));
    binder->outer = outer;
    return NULL;
}

/* Ties the latest mention to the item, if that is where it stands. */
static void claim_mention(Binder *binder, const AstFrom *from) {
    if (binder->is_in_view || !binder->reads->mentions.count) return;
    int position = from->name.position;
    if (from->kind == FROM_FUNCTION && from->function->arguments.count)
        position = from->function->arguments.items[0]->position;
    Mention *mention = &vec_last(&binder->reads->mentions);
    if (mention->position == position) mention->item = from;
}

static Error *bind_item(Binder *binder, const AstFrom *from, const Scope *left, Input *out) {
    TRY(binder_descend(binder, from->position));
    TRY(bind_unaliased(binder, from, left, out));
    claim_mention(binder, from);
    if (from->alias.text)
        TRY(scope_rename(binder, &out->scope, from->alias.text, from->column_aliases));
    binder_ascend(binder);
    return binder_grow(binder, out->scope.columns.count, from->position);
}

Error *bind_from(Binder *binder, const AstFrom *from, Input *out) {
    return from->as_of_proctime ? misplaced_proctime(from->position)
                                : bind_item(binder, from, NULL, out);
}
