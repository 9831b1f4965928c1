/* Private to this folder: what the relations' `fill` functions work with. */
#pragma once

#include "frontend/system/system.h"

enum { PG_CATALOG_OID = 11, USER_SCHEMA_OID = 2200 };

struct SystemRows {
    Arena *arena; // for what is needed only until the rows are made
    const Catalog *catalog;
    const SessionView *session;
    ClassVec classes;

    /* For rows_add. */
    const SystemColumn *columns;
    Schema schema;
    const void **usual;
    ChunkVec *chunks;
};

/* A value for the column of this name. A varchar takes `text`, which may be NULL. Integers,
 * booleans and times take `number`. */
typedef struct Cell {
    const char *column, *text;
    int64_t number;
    bool is_null;
} Cell;

/* The cells are in the order of the columns, and may leave some out. */
void rows_add(SystemRows *rows, const Cell *cells, size_t count);
#define ADD_ROW(rows, ...) rows_add(rows, (Cell[]){__VA_ARGS__}, COUNT_OF(((Cell[]){__VA_ARGS__})))

/* For lists of columns. */
#define TEXT (&type_varchar)
#define BOOL (&type_boolean)
#define INT2 (&type_smallint)
#define INT4 (&type_integer)
#define INT8 (&type_bigint)
#define OID (&type_integer)
#define COLUMNS(...) ((const SystemColumn[]){__VA_ARGS__, {0}})

extern const SystemRelation pg_catalog_relations[], information_schema_relations[],
    rw_catalog_relations[];

/* --- facts.c: what more than one schema reports --- */

/* A column that is not hidden. */
typedef struct Attribute {
    const Class *class;
    const Pb__ColumnDef *column;
    const Type *type;
    int number; // from 1
} Attribute;
typedef VEC(Attribute) AttributeVec;

/* Those of all classes. */
AttributeVec all_attributes(const SystemRows *rows);
/* Its default or generation expression, as EXPLAIN would show it. NULL for NULL. */
const char *expression_text(Arena *arena, const Attribute *attribute, const Pb__Expr *proto);

typedef struct TypeFacts {
    const char *name;     // "int4"
    const char *category; // as pg_type.typcategory
    int length;           // in PostgreSQL's binary form; -1 if it varies
    int precision_bits;   // of integers and floats
    bool has_fraction_of_second;
} TypeFacts;

TypeFacts type_facts(const Type *type);
