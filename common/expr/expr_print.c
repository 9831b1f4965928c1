#include "common/expr/expr.h"

#include <ctype.h>

typedef struct Printer {
    const char *const *names;
    const TimeZone *zone;
    Buf *out;
} Printer;

static void print(const Printer *printer, const Expr *expr);

static void print_constant(const Printer *printer, const Expr *expr) {
    if (expr->is_null || expr->type == &type_boolean) {
        buf_printf(printer->out, expr->is_null ? "NULL" : expr->value.boolean ? "true" : "false");
        return;
    }
    AUTO(buf_fini) Buf text = {0};
    (expr->type ? expr->type : &type_varchar)->format(&expr->value, printer->zone, &text);
    bool is_number = expr->type && expr->type->representation != REPRESENT_BYTES &&
                     strspn(buf_cstring(&text) + 1, "0123456789.") + 1 == text.length;
    if (!is_number) buf_append_byte(printer->out, '\'');
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\'') buf_append_byte(printer->out, '\'');
        buf_append_byte(printer->out, text.data[i]);
    }
    if (!is_number) buf_append_byte(printer->out, '\'');
}

static void print_list(const Printer *printer, const char *name, const ExprVec *items,
                       const char *separator) {
    buf_printf(printer->out, "%s(", name);
    VEC_EACH (item, items) {
        if (item != items->items) buf_printf(printer->out, "%s", separator);
        print(printer, *item);
    }
    buf_append_byte(printer->out, ')');
}

static void print_call(const Printer *printer, const Expr *expr) {
    const char *name = expr->function->name;
    if (strcmp(name, "cast") == 0) {
        print(printer, expr->arguments.items[0]);
        buf_printf(printer->out, "::%s", expr->type->name);
    } else if (isalpha((unsigned char)*name) || expr->arguments.count != 2) {
        print_list(printer, name, &expr->arguments, ", ");
    } else {
        AUTO(mem_free) char *infix = mem_printf(" %s ", name);
        print_list(printer, "", &expr->arguments, infix);
    }
}

static void print_case(const Printer *printer, const Expr *expr) {
    buf_printf(printer->out, "CASE");
    for (size_t i = 0; i < expr->arguments.count; i++) {
        buf_printf(printer->out, i + 1 == expr->arguments.count ? " ELSE "
                                 : i % 2                        ? " THEN "
                                                                : " WHEN ");
        print(printer, expr->arguments.items[i]);
    }
    buf_printf(printer->out, " END");
}

static void print(const Printer *printer, const Expr *expr) {
    switch (expr->kind) {
    case EXPR_CONSTANT:
        print_constant(printer, expr);
        break;
    case EXPR_COLUMN:
        buf_printf(printer->out, "%s", printer->names[expr->column]);
        break;
    case EXPR_CALL:
        print_call(printer, expr);
        break;
    case EXPR_AND:
    case EXPR_OR:
        print_list(printer, "", &expr->arguments, expr->kind == EXPR_AND ? " AND " : " OR ");
        break;
    case EXPR_CASE:
        print_case(printer, expr);
        break;
    case EXPR_COALESCE:
        print_list(printer, "coalesce", &expr->arguments, ", ");
        break;
    }
}

void expr_print(const Expr *expr, const char *const *names, const TimeZone *zone, Buf *out) {
    print(&(Printer){names, zone, out}, expr);
}
