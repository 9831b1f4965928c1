/* The system catalogs: pg_catalog, information_schema and rw_catalog.
 *
 * Nothing is stored. A relation's rows are made from the statement's Catalog and session each time
 * it is read, so they agree with the statement's snapshot. A relation has PostgreSQL's columns,
 * without those of array types and those that describe PostgreSQL's own storage.
 *
 * To add one, give it a row in the list of its schema. */
#pragma once

#include "common/arena.h"
#include "common/data/chunk.h"
#include "frontend/catalog/catalog.h"

/* The one database, the one schema of users' relations, and the one user. */
#define DATABASE_NAME "dev"
#define SCHEMA_NAME "public"
#define USER_NAME "root"
enum { USER_OID = 10 };

typedef struct SessionSetting {
    const char *name, *value, *initial, *after_reset, *doc;
} SessionSetting;

/* What a statement can find out about its session. */
typedef struct SessionView {
    const void *owner;
    uint32_t backend_pid; // the number that cancel requests name
    /* Settings are numbered from 0. False behind the last. */
    bool (*setting_at)(const void *owner, size_t index, SessionSetting *out);
    Error *(*find_setting)(const char *name, size_t *index);
} SessionView;

typedef struct SystemColumn {
    const char *name;
    const Type *type;
    const char *usual; // as text: its value in the rows that give it none; NULL for NULL
} SystemColumn;

typedef struct SystemRows SystemRows;

typedef struct SystemRelation {
    const char *name;
    const SystemColumn *columns;    // ended by a zero row
    void (*fill)(SystemRows *rows); // NULL if it lists a kind of object that does not exist here
} SystemRelation;

typedef struct SystemSchema {
    const char *name;
    uint32_t oid;
    const SystemRelation *relations; // ended by a zero row; NULL for the users' schema
} SystemSchema;

/* All schemas, ended by a zero row. */
extern const SystemSchema system_schemas[];

/* False for NULL. */
bool is_system_schema(const char *schema);

/* NULL if there is none. Without a schema, it looks in pg_catalog and rw_catalog, unless a user's
 * relation has the name. */
const SystemRelation *system_relation_find(const Catalog *catalog, const char *schema,
                                           const char *name);
Schema system_relation_schema(Arena *arena, const SystemRelation *relation);
/* Appends its rows. */
void system_relation_read(const SystemRelation *relation, const Catalog *catalog,
                          const SessionView *session, ChunkVec *out);

/* As pg_class.relkind has them. */
typedef enum ClassKind {
    CLASS_TABLE = 'r',
    CLASS_MATERIALIZED_VIEW = 'm',
    CLASS_SOURCE = 'f', // a foreign table
    CLASS_VIEW = 'v',   // a plain view or a system relation
} ClassKind;

/* Something that can be read: a system relation, or a user's relation other than a sink. */
typedef struct Class {
    const Pb__Relation *relation; // its id is the oid; a system one has only a name and columns
    const SystemSchema *schema;
    ClassKind kind;
    bool is_visible; // on the search path, which is the users' schema and then pg_catalog
    const SystemRelation *system; // NULL for a user's
} Class;
typedef VEC(Class) ClassVec;

/* All of them, by oid. */
ClassVec system_classes(Arena *arena, const Catalog *catalog);
