/* One version of meta's catalog, indexed. It is immutable, so any thread may hold it, and what it
 * gives out lives as long as the reference. */
#pragma once

#include "common/arena.h"
#include "common/data/chunk.h"
#include "common/ids.h"
#include "common/memory.h"
#include "proto/catalog.pb-c.h"

typedef struct Catalog Catalog;

/* Copies the message. */
ALLOCATES Catalog *catalog_new(const Pb__Catalog *proto);
Catalog *catalog_ref(Catalog *catalog);
void catalog_unref(Catalog *catalog);
DEFINE_AUTO(Catalog, catalog_unref)

/* The version, and all relations and parameters. */
const Pb__Catalog *catalog_contents(const Catalog *catalog);

/* Each gives NULL if there is none. */
const Pb__Relation *catalog_find(const Catalog *catalog, const char *name);
const Pb__Relation *catalog_find_id(const Catalog *catalog, RelationId id);
const Pb__Parameter *catalog_find_parameter(const Catalog *catalog, const char *name);

/* For messages: "table", "view", "materialized view", "source" or "sink". */
const char *relation_kind_name(Pb__Relation__Kind kind);
/* The columns of a table's PRIMARY KEY; none for any other relation. */
ColumnList relation_declared_key(const Pb__Relation *relation);
/* The name of that constraint. */
const char *relation_key_name(Arena *arena, const Pb__Relation *table);
/* Whether that is among its dependencies. */
bool relation_reads(const Pb__Relation *relation, RelationId input);
