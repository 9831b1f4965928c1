/* COPY: how its data is spelt, and how the columns that it carries become a table's rows. */
#pragma once

#include "frontend/binder/binder.h"

typedef enum CopyEncoding { COPY_TEXT, COPY_CSV, COPY_BINARY } CopyEncoding;
typedef enum CopyHeader { COPY_HEADER_NONE, COPY_HEADER_PRESENT, COPY_HEADER_MATCH } CopyHeader;

/* What binary data starts with. */
#define COPY_SIGNATURE STR("PGCOPY\n\377\r\n\0")

typedef struct CopyColumn {
    const char *name;
    bool force_quote, force_not_null, force_null;
} CopyColumn;

typedef struct CopyFormat {
    CopyEncoding encoding;
    CopyHeader header;
    char delimiter;
    char quote, escape; // COPY_CSV
    Str null;
    CopyColumn *columns; // in the order of the data
} CopyFormat;

/* Works the options out for columns of these names. The result borrows only the names. */
MUST_USE Error *bind_copy_format(Arena *arena, const Statement *statement, const char **names,
                                 size_t width, CopyFormat *out);

/* The query whose rows COPY TO sends. */
MUST_USE Error *bind_copy_to(const BindContext *context, const AstCopy *copy, BoundQuery *out);

/* Rows of `schema` become those of BoundWrite in two projections, `plain` and then `generated`. */
typedef struct BoundCopyFrom {
    const Pb__Relation *table;
    Schema schema;
    CopyFormat format;
    Projection plain, generated;
} BoundCopyFrom;

MUST_USE Error *bind_copy_from(const BindContext *context, const Statement *statement,
                               BoundCopyFrom *out);
