/* What more than one schema reports of columns, keys and types. */
#include "common/expr/resolve.h"
#include "common/identifier.h"
#include "common/types/time_zone.h"
#include "frontend/parser/parser.h"
#include "frontend/system/rows.h"

AttributeVec all_attributes(const SystemRows *rows) {
    AttributeVec attributes = {0};
    VEC_EACH (class, &rows->classes) {
        int number = 0;
        for (size_t i = 0; i < class->relation->n_columns; i++) {
            const Pb__ColumnDef *column = class->relation->columns[i];
            if (column->hidden) continue;
            number++;
            arena_push(rows->arena, &attributes,
                       (Attribute){class, column, type_by_id(column->type), number});
        }
    }
    return attributes;
}

static bool is_call_of(const Expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && strcmp(expr->function->name, name) == 0;
}

/* Without the rounding and the cast that any value gets on its way into the column. */
static Expr *as_declared(const Pb__ColumnDef *column, Expr *expr) {
    if (column->precision && is_call_of(expr, "numeric")) expr = expr->arguments.items[0];
    if (is_call_of(expr, "cast") &&
        cast_exists(expr->arguments.items[0]->type, expr->type, CAST_ASSIGNMENT))
        return expr->arguments.items[0];
    return expr;
}

const char *expression_text(Arena *arena, const Attribute *attribute, const Pb__Expr *proto) {
    const Class *class = attribute->class;
    Expr *expr;
    // A function that this version lacks must not hide every other column.
    AUTO(error_free) Error *error = expr_from_proto(arena, proto, &expr);
    if (error || !expr) return NULL;
    const char **names = ARENA_ARRAY(arena, const char *, class->relation->n_columns);
    IndexVec read = {0};
    expr_list_columns(arena, expr, &read);
    AUTO(buf_fini) Buf text = {0};
    VEC_EACH (column, &read) {
        append_identifier(&text, class->relation->columns[*column]->name);
        names[*column] = arena_cstring(arena, buf_str(&text));
        text.length = 0;
    }
    expr_print(as_declared(attribute->column, expr), names, time_zone_utc(), &text);
    return arena_cstring(arena, buf_str(&text));
}

TypeFacts type_facts(const Type *type) {
    static const TypeFacts facts[] = {
        [PB__TYPE_ID__BOOLEAN] = {"bool", "B", 1},
        [PB__TYPE_ID__SMALLINT] = {"int2", "N", 2, 16},
        [PB__TYPE_ID__INTEGER] = {"int4", "N", 4, 32},
        [PB__TYPE_ID__BIGINT] = {"int8", "N", 8, 64},
        [PB__TYPE_ID__REAL] = {"float4", "N", 4, 24},
        [PB__TYPE_ID__DOUBLE] = {"float8", "N", 8, 53},
        [PB__TYPE_ID__NUMERIC] = {"numeric", "N", -1},
        [PB__TYPE_ID__VARCHAR] = {"varchar", "S", -1},
        [PB__TYPE_ID__DATE] = {"date", "D", 4},
        [PB__TYPE_ID__TIME] = {"time", "D", 8, .has_fraction_of_second = true},
        [PB__TYPE_ID__TIMESTAMP] = {"timestamp", "D", 8, .has_fraction_of_second = true},
        [PB__TYPE_ID__TIMESTAMPTZ] = {"timestamptz", "D", 8, .has_fraction_of_second = true},
        [PB__TYPE_ID__INTERVAL] = {"interval", "T", 16, .has_fraction_of_second = true},
    };
    static const char *const array_names[] = {
        NULL,         "_bool",        "_int2",     "_int4",  "_int8", "_float4",
        "_float8",    "_numeric",     "_varchar",  "_bytea", "_date", "_time",
        "_timestamp", "_timestamptz", "_interval", "_uuid",  "_jsonb"};
    if (type->element) return (TypeFacts){array_names[type->element->id], "A", -1};
    if (type->id < COUNT_OF(facts) && facts[type->id].name) return facts[type->id];
    return (TypeFacts){type->name, "U", type->representation == REPRESENT_BYTES ? -1 : type->width};
}
