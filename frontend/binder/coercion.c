/* Where values get their types: numbers, parameters, casts and assignments. */
#include "common/types/array.h"
#include "common/types/interval.h"
#include "common/types/numeric.h"
#include "frontend/binder/binding.h"

#include <stdlib.h>

enum { NUMERIC_PRECISION_MAX = 1000, REAL_BITS = 24, DOUBLE_BITS = 53, TIME_DIGITS = 6 };

static Error *unknown_type(const AstType *ast) {
    static const char *const elsewhere[] = {
        "bigserial",
        "bit",
        "bit varying",
        "bpchar",
        "char",
        "character",
        "cidr",
        "inet",
        "json",
        "macaddr",
        "money",
        "point",
        "regclass",
        "regproc",
        "regtype",
        "rw_int256",
        "serial",
        "smallserial",
        "time with time zone",
        "timetz",
        "tsvector",
        "variant",
        "vector",
        "xml",
        NULL,
    };
    if (name_is_among(ast->name, elsewhere))
        return error_at(ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "type %s is not supported",
                        ast->name);
    return error_at(ast->position, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist",
                    ast->name);
}

static Error *bind_numeric_modifiers(const AstType *ast, DeclaredType *out) {
    out->precision = ast->modifiers.items[0];
    out->scale = ast->modifiers.count > 1 ? ast->modifiers.items[1] : 0;
    if (ast->modifiers.count <= 2 && out->precision >= 1 &&
        out->precision <= NUMERIC_PRECISION_MAX && abs(out->scale) <= NUMERIC_PRECISION_MAX)
        return NULL;
    return error_hint(
        error_at(ast->position, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid NUMERIC type modifier"),
        "Write numeric(precision, scale), with a precision between 1 and %d.",
        NUMERIC_PRECISION_MAX);
}

static Error *bind_modifiers(const AstType *ast, DeclaredType *out) {
    const Type *type = out->type;
    int first = ast->modifiers.items[0];
    if (type == &type_numeric) return bind_numeric_modifiers(ast, out);
    if (ast->modifiers.count == 1 && names_equal(ast->name, "float") && first >= 1 &&
        first <= DOUBLE_BITS) {
        out->type = first <= REAL_BITS ? &type_real : &type_double;
        return NULL;
    }
    if (type == &type_varchar)
        return error_hint(error_unsupported(ast->position, "a limit on the length of a string"),
                          "Write varchar without a length.");
    if (type != &type_time && type != &type_timestamp && type != &type_timestamptz &&
        type != &type_interval)
        return error_at(ast->position, SQLSTATE_SYNTAX_ERROR,
                        "invalid type modifier for type \"%s\"", ast->name);
    if (ast->modifiers.count == 1 && first == TIME_DIGITS) return NULL;
    return error_hint(error_unsupported(ast->position, "a precision other than microseconds"),
                      "Write the type without a precision.");
}

static Error *bind_array_type(const AstType *element, DeclaredType *out) {
    if (element->kind == AST_TYPE_ARRAY)
        return error_unsupported(element->position, "an array of more than one dimension");
    TRY(bind_type(element, out));
    if (out->precision)
        return error_hint(error_unsupported(element->position, "a precision in an array type"),
                          "Write numeric[].");
    out->type = array_type_of(out->type);
    return NULL;
}

Error *bind_type(const AstType *ast, DeclaredType *out) {
    if (ast->kind == AST_TYPE_ARRAY) return bind_array_type(ast->members.items[0], out);
    static const char *const nested[] = {
        [AST_TYPE_STRUCT] = "a struct type", [AST_TYPE_MAP] = "a map type"};
    if (ast->kind != AST_TYPE_NAMED) return error_unsupported(ast->position, nested[ast->kind]);
    if (ast->unit)
        return error_unsupported(ast->position,
                                 "an interval qualifier on anything but a quoted constant");
    *out = (DeclaredType){names_equal(ast->name, "oid") ? &type_integer : type_by_name(ast->name)};
    if (!out->type) return unknown_type(ast);
    return ast->modifiers.count ? bind_modifiers(ast, out) : NULL;
}

DeclaredType column_type(const Pb__ColumnDef *column) {
    return (DeclaredType){type_by_id(column->type), column->precision, column->scale};
}

Error *fit_to_type(Binder *binder, DeclaredType type, Expr **value) {
    if (!type.precision) return NULL;
    Expr *precision = expr_constant(binder->arena, &type_integer, &type.precision);
    Expr *scale = expr_constant(binder->arena, &type_integer, &type.scale);
    return build_call(binder, 0, "numeric", EXPRS(binder, *value, precision, scale), value);
}

/* Where the type of the parameter that `value` stands for is kept, or NULL if it is no stand-in. */
static const Type **parameter_type_of(const Binder *binder, const Expr *value) {
    if (!binder->placeholders) return NULL;
    size_t index = ((uintptr_t)value - (uintptr_t)binder->placeholders) / sizeof *value;
    return index < binder->context->parameter_count ? &binder->context->parameter_types[index]
                                                    : NULL;
}

void infer_parameter(Binder *binder, const Expr *value, const Type *type) {
    const Type **known = parameter_type_of(binder, value);
    if (known && !*known) *known = type;
}

Error *bind_parameter(Binder *binder, UNUSED const Clause *clause, const Ast *ast, Expr **out) {
    const BindContext *context = binder->context;
    size_t index = ast->number - 1;
    if (binder->is_stored) return error_unsupported(ast->position, "a parameter in CREATE");
    if (index >= context->parameter_count)
        return error_at(ast->position, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $%zu",
                        ast->number);
    if (!context->describes) {
        *out = context->parameter_values[index];
    } else if (context->parameter_types[index]) {
        *out = expr_constant(binder->arena, context->parameter_types[index], NULL);
    } else {
        *out = &binder->placeholders[index];
        **out = (Expr){.kind = EXPR_CONSTANT, .is_null = true};
    }
    return NULL;
}

Error *coerce(Binder *binder, int position, const Type *to, CastContext context, Expr **value) {
    if ((*value)->type == to) return NULL;
    infer_parameter(binder, *value, to);
    return error_locate(resolve_cast(binder->arena, binder->zone, *value, to, context, value),
                        position);
}

Error *coerce_untyped(Binder *binder, Expr **value) {
    if ((*value)->type) return NULL;
    // A later use may have given a parameter the type that it will be executed with.
    const Type **known = parameter_type_of(binder, *value);
    return coerce(binder, 0, known && *known ? *known : &type_varchar, CAST_IMPLICIT, value);
}

Error *coerce_alike(Binder *binder, int position, const char *what, ExprVec values) {
    const Type **types = ARENA_ARRAY(binder->arena, const Type *, values.count), *common;
    for (size_t i = 0; i < values.count; i++) types[i] = values.items[i]->type;
    TRY(error_locate(resolve_common_type(types, values.count, what, &common), position));
    VEC_EACH (value, &values) TRY(coerce(binder, position, common, CAST_IMPLICIT, value));
    return NULL;
}

Error *coerce_to_column(Binder *binder, int position, const Pb__ColumnDef *column, Expr **value) {
    DeclaredType declared = column_type(column);
    const Type *type = (*value)->type;
    if (type && type != declared.type && !cast_exists(type, declared.type, CAST_ASSIGNMENT)) {
        return error_hint(error_at(position, SQLSTATE_DATATYPE_MISMATCH,
                                   "column \"%s\" is of type %s but expression is of type %s",
                                   column->name, declared.type->name, type->name),
                          "You will need to rewrite or cast the expression.");
    }
    TRY(coerce(binder, position, declared.type, CAST_ASSIGNMENT, value));
    return fit_to_type(binder, declared, value);
}

static Error *parse_constant(Binder *binder, const Ast *ast, const Type *type, Expr **out) {
    Datum value;
    TRY(error_locate(type->parse(str_of(ast->text), binder->zone, &value), ast->position));
    *out = expr_constant(binder->arena, type, &value);
    return NULL;
}

static bool try_parse_constant(Binder *binder, const Ast *ast, const Type *type, Expr **out) {
    AUTO(error_free) Error *error = parse_constant(binder, ast, type, out);
    return !error;
}

static bool is_whole(const Ast *number) {
    return !strpbrk(number->text, ".eE");
}

Error *bind_number(Binder *binder, UNUSED const Clause *clause, const Ast *ast, Expr **out) {
    if (is_whole(ast) && (try_parse_constant(binder, ast, &type_integer, out) ||
                          try_parse_constant(binder, ast, &type_bigint, out)))
        return NULL;
    // A numeric would overflow, or lose every digit.
    const char *exponent = strpbrk(ast->text, "eE");
    long power = exponent ? strtol(exponent + 1, NULL, 10) : 0;
    bool is_extreme = power > NUMERIC_SCALE_MAX || power < -NUMERIC_SCALE_MAX;
    return parse_constant(binder, ast, is_extreme ? &type_double : &type_numeric, out);
}

/* Reads a number straight as the type that it is meant for, where a cast would give the same. This
 * spares a large INSERT a call for each value. */
static Error *bind_towards(Binder *binder, const Clause *clause, const Ast *ast, const Type *type,
                           Expr **out) {
    if (ast->kind == AST_NUMBER) {
        bool is_exact = type == &type_smallint || type == &type_integer || type == &type_bigint ||
                        type == &type_numeric;
        bool is_float = type == &type_real || type == &type_double;
        bool is_zero = !strpbrk(ast->text, "123456789"); // whose sign a float would keep
        if (((is_exact && is_whole(ast)) || (is_float && !is_zero)) &&
            try_parse_constant(binder, ast, type, out))
            return NULL;
    }
    return bind_expr(binder, clause, ast, out);
}

Error *bind_for_column(Binder *binder, const Clause *clause, const Ast *ast,
                       const Pb__ColumnDef *column, Expr **out) {
    TRY(bind_towards(binder, clause, ast, type_by_id(column->type), out));
    return coerce_to_column(binder, ast->position, column, out);
}

Error *bind_cast(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const Ast *operand = ast->arguments.items[0];
    if (is_regclass(ast)) return bind_regclass(binder, clause, ast, out);
    if (ast->type->unit && operand->kind == AST_STRING) {
        Interval interval;
        TRY(error_locate(interval_parse_in_unit(str_of(operand->text), ast->type->unit, &interval),
                         operand->position));
        *out = expr_constant(binder->arena, &type_interval, &interval);
        return NULL;
    }
    DeclaredType declared;
    TRY(bind_type(ast->type, &declared));
    if (is_regclass(operand) && declared.type != &type_varchar)
        TRY(bind_compared(binder, clause, operand, out));
    else if (operand->kind == AST_ARRAY && declared.type->element)
        TRY(bind_array_as(binder, clause, operand, declared.type, out));
    else
        TRY(bind_towards(binder, clause, operand, declared.type, out));
    TRY(coerce(binder, (*out)->type ? ast->position : operand->position, declared.type,
               CAST_EXPLICIT, out));
    return fit_to_type(binder, declared, out);
}
