/* unnest, which unlike other functions in FROM may read the items before it. */
#include "frontend/binder/binding.h"

/* `rows` is NULL if it stands alone. */
static Error *build_unnest(Binder *binder, const Ast *call, Rel *rows, const Clause *clause,
                           bool keeps_empty, Rel **out) {
    if (!call->arguments.count) return error_argument_count(call);
    if (call->arguments.count > 1)
        return error_unsupported(call->position, "unnest of several arrays");
    Expr *array;
    TRY(bind_expr(binder, clause, call->arguments.items[0], &array));
    if (!array->type || !array->type->element)
        return error_at(
            call->position, array->type ? SQLSTATE_UNDEFINED_FUNCTION : SQLSTATE_AMBIGUOUS_FUNCTION,
            "unnest takes an array, not type %s", array->type ? array->type->name : "unknown");
    *out = rel_unnest(binder->plan, rows ?: rel_single_row(binder->plan), array, keeps_empty);
    (*out)->position = call->position;
    return NULL;
}

static Expr *element_column(Binder *binder, const Rel *unnest) {
    return rel_column(binder->plan, unnest, unnest->columns.count - 2);
}

bool is_unnest(const AstFrom *from) {
    return from->kind == FROM_FUNCTION && names_equal(from->function->text, "unnest") &&
           (!from->name.schema || is_system_schema(from->name.schema));
}

Error *bind_unnest(Binder *binder, const AstFrom *from, const Input *left, bool keeps_empty,
                   Input *out) {
    *out = (Input){0};
    TRY(check_plain_call(from->function));
    TRY(build_unnest(binder, from->function, left ? left->rel : NULL,
                     &(Clause){"functions in FROM", left ? &left->scope : NULL}, keeps_empty,
                     &out->rel));
    const char *name = from->alias.text ?: "unnest";
    arena_push(binder->arena, &out->scope.columns,
               (ScopeColumn){.name = name, .value = element_column(binder, out->rel)});
    if (from->with_ordinality) {
        Expr *position = rel_column(binder->plan, out->rel, out->rel->columns.count - 1);
        arena_push(binder->arena, &out->scope.columns,
                   (ScopeColumn){.name = "ordinality", .value = position});
    }
    return scope_rename(binder, &out->scope, name, from->column_aliases);
}

Error *bind_unnest_in_select(Binder *binder, const Clause *clause, const Ast *call, Expr **out) {
    Clause inner = clause_without_series(clause);
    TRY(build_unnest(binder, call, clause->from, &inner, false, clause->series));
    *out = element_column(binder, *clause->series);
    return NULL;
}
