/* The syntax of arrays: ARRAY[...], subscripts, slices, ANY and ALL. */
#include "common/types/array.h"
#include "frontend/binder/binding.h"

static Error *build_array(Binder *binder, int position, ExprVec elements, Expr **out) {
    if (elements.items[0]->type->element) return error_locate(error_nested_array(), position);
    return build_call(binder, position, "array", elements, out);
}

Error *bind_array(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    if (!ast->arguments.count)
        return error_hint(error_at(ast->position, SQLSTATE_INDETERMINATE_DATATYPE,
                                   "cannot determine type of empty array"),
                          "Cast it to the type that you mean, as in ARRAY[]::integer[].");
    ExprVec elements;
    TRY(bind_exprs(binder, clause, ast->arguments, &elements));
    TRY(coerce_alike(binder, ast->position, "ARRAY", elements));
    return build_array(binder, ast->position, elements, out);
}

Error *bind_array_as(Binder *binder, const Clause *clause, const Ast *ast, const Type *type,
                     Expr **out) {
    if (!ast->arguments.count) {
        *out = expr_constant(binder->arena, type, &(Str){(char[]){ARRAY_END}, 1});
        return NULL;
    }
    ExprVec elements;
    TRY(bind_exprs(binder, clause, ast->arguments, &elements));
    for (size_t i = 0; i < elements.count; i++) {
        int position = ast->arguments.items[i]->position;
        if (elements.items[i]->type && elements.items[i]->type->element)
            return error_locate(error_nested_array(), position);
        TRY(coerce(binder, position, type->element, CAST_EXPLICIT, &elements.items[i]));
    }
    return build_array(binder, ast->position, elements, out);
}

Error *bind_subscript(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    Expr *array;
    TRY(bind_expr(binder, clause, ast->arguments.items[0], &array));
    if (array->type == &type_jsonb)
        return error_hint(error_unsupported(ast->position, "a subscript of jsonb"), "Use ->.");
    if (ast->flag) return error_locate(error_nested_array(), ast->position);
    if (!array->type || !array->type->element)
        return error_at(ast->position, SQLSTATE_DATATYPE_MISMATCH, "cannot subscript type %s",
                        array->type ? array->type->name : "unknown");
    ExprVec arguments = EXPRS(binder, array);
    for (size_t i = 1; i < ast->arguments.count; i++) {
        const Ast *given = ast->arguments.items[i];
        Expr *index =
            expr_constant(binder->arena, &type_integer, &(int32_t){i == 1 ? 1 : INT32_MAX});
        if (given) {
            TRY(bind_expr(binder, clause, given, &index));
            if (!cast_exists(index->type, &type_integer, CAST_ASSIGNMENT))
                return error_at(given->position, SQLSTATE_DATATYPE_MISMATCH,
                                "array subscript must have type integer");
            TRY(coerce(binder, given->position, &type_integer, CAST_ASSIGNMENT, &index));
        }
        arena_push(binder->arena, &arguments, index);
    }
    return build_call(binder, ast->position,
                      ast->kind == AST_SLICE ? "array_slice" : "array_subscript", arguments, out);
}

Error *bind_quantified(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const Ast *right = ast->arguments.items[1];
    if (right->kind == AST_SUBQUERY)
        return error_unsupported(ast->position, "a comparison with a subquery");
    Expr *value, *array, *test;
    TRY(bind_compared(binder, clause, ast->arguments.items[0], &value));
    TRY(bind_expr(binder, clause, right, &array));
    if (array->type && !array->type->element)
        return error_at(right->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "op ANY/ALL (array) requires array on right side");
    // The comparison with one element says which types the two sides must have.
    Expr *element = expr_constant(binder->arena, array->type ? array->type->element : NULL, NULL);
    TRY(build_call(binder, ast->position, ast->text, EXPRS(binder, value, element), &test));
    if (test->type != &type_boolean)
        return error_at(ast->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "op ANY/ALL (array) requires operator to yield boolean");
    const Type *type = array_type_of(test->arguments.items[1]->type);
    if (!type) return error_locate(error_nested_array(), right->position);
    TRY(coerce(binder, right->position, type, CAST_IMPLICIT, &array));
    return build_call(
        binder, ast->position, ast->kind == AST_ANY ? "any" : "all",
        EXPRS(binder, test->arguments.items[0], array, text_constant(binder, ast->text)), out);
}

/* Adds an item to a key of the order, which is NULL at first. */
static Error *extend_order(Binder *binder, const AstOrder *item, Expr *value, Expr **order) {
    int position = item->value->position;
    if (value->type->element) return error_unsupported(position, "ordering array_agg by an array");
    Expr *descending = expr_constant(binder->arena, &type_boolean, &item->descending);
    Expr *nulls_first = expr_constant(binder->arena, &type_boolean, &item->nulls_first);
    TRY(build_call(binder, position, "sort_key", EXPRS(binder, value, descending, nulls_first),
                   &value));
    if (*order) return build_call(binder, position, "||", EXPRS(binder, *order, value), order);
    *order = value;
    return NULL;
}

Error *bind_array_agg(Binder *binder, const Clause *clause, const Ast *ast, RelCall *out) {
    if (ast->arguments.count != 1) return error_argument_count(ast);
    bool is_distinct = ast->call->distinct;
    Expr *value, *array, *order = NULL;
    TRY(bind_shared(binder, clause, ast->arguments.items[0], 1 + is_distinct, &value));
    TRY(coerce_untyped(binder, &value));
    TRY(build_array(binder, ast->position, EXPRS(binder, value), &array));
    VEC_EACH (item, &ast->call->order) {
        Expr *key;
        TRY(bind_expr(binder, clause, item->value, &key));
        TRY(coerce_untyped(binder, &key));
        if (is_distinct && !expr_equal(key, value))
            return error_at(item->value->position, SQLSTATE_INVALID_COLUMN_REFERENCE,
                            "in an aggregate with DISTINCT, ORDER BY expressions must appear in "
                            "argument list");
        // Each item makes the key's expression one level deeper.
        TRY(binder_descend(binder, item->value->position));
        TRY(extend_order(binder, item, key, &order));
    }
    VEC_EACH (item, &ast->call->order) binder_ascend(binder);
    if (is_distinct && !order)
        TRY(extend_order(binder, &(AstOrder){ast->arguments.items[0]}, value, &order));
    if (!order) order = expr_constant(binder->arena, &type_bytea, &STR(""));
    return build_aggregate_call(binder, is_distinct ? "array_agg distinct" : "array_agg",
                                EXPRS(binder, array, order), out);
}
