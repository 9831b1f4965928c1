/* The syntax tree of statements. See ast_query.h for its conventions. */
#pragma once

#include "frontend/parser/ast_query.h"
#include "proto/catalog.pb-c.h"

typedef struct Statement Statement;
typedef VEC(Statement *) StatementVec;

typedef struct AstAssignment {
    Name column;
    Ast *value;
} AstAssignment;

/* ON CONFLICT of an INSERT. Its SET and WHERE are in the AstWrite; DO NOTHING has neither. */
typedef struct AstConflict {
    int position;
    AstNameVec columns;
    Name constraint;
} AstConflict;

/* INSERT, UPDATE and DELETE. */
typedef struct AstWrite {
    AstWith with;
    QualifiedName table;
    Name alias;
    AstNameVec columns;             // INSERT
    AstQuery *rows;                 // INSERT; NULL for DEFAULT VALUES
    AstConflict *conflict;          // INSERT
    VEC(AstAssignment) assignments; // UPDATE and DO UPDATE
    Ast *where;
    AstItemVec returning;
} AstWrite;

/* `DELIMITER ';'`, `HEADER`, `FORCE_NULL (a, b)` or `FORCE_QUOTE *` */
typedef struct AstCopyOption {
    Name name;
    const char *value;
    AstNameVec columns;
    bool all_columns;
} AstCopyOption;

typedef struct AstCopy {
    QualifiedName table;
    AstNameVec columns;
    AstQuery *query; // in place of the two above
    VEC(AstCopyOption) options;
} AstCopy;

typedef struct AstColumn {
    Name name;
    AstType *type; // may be NULL if it is generated
    bool not_null;
    Ast *default_value, *generated;
} AstColumn;

typedef struct AstWatermark {
    Name column;
    Ast *value;
} AstWatermark;

/* `posix_fs.root = '/data'`. The name is in lower case; a number or a word is given as text. */
typedef struct AstOption {
    const char *name, *value;
    int position;
} AstOption;
typedef VEC(AstOption) AstOptionVec;

typedef enum OnConflict { ON_CONFLICT_UNSET, ON_CONFLICT_OVERWRITE, ON_CONFLICT_IGNORE } OnConflict;

typedef struct AstCreate {
    Pb__Relation__Kind kind;
    QualifiedName name;
    bool if_not_exists, or_replace;

    /* Tables and sources. */
    VEC(AstColumn) columns;
    AstNameVec primary_key;
    VEC(AstWatermark) watermarks;
    bool append_only;
    OnConflict on_conflict;

    /* Views and sinks. `FROM relation` is given as `SELECT * FROM relation`. */
    AstNameVec column_names;
    AstQuery *query;
    bool emit_on_window_close;
    bool with_no_data; // CREATE TABLE AS

    AstOptionVec options; // of WITH
    Name format, encoding;
    AstOptionVec encoding_options;
} AstCreate;

typedef struct AstDrop {
    Pb__Relation__Kind kind;
    VEC(QualifiedName) names;
    bool if_exists, cascade;
} AstDrop;

typedef enum AlterAction {
    ALTER_RENAME,        // new_name
    ALTER_SWAP,          // other
    ALTER_RENAME_COLUMN, // column, new_name
    ALTER_COMMENT,       // comment; column, if it is on one, and then any kind of relation will do
} AlterAction;

/* ALTER of a relation, and COMMENT ON. */
typedef struct AstAlter {
    AlterAction action;
    Pb__Relation__Kind kind;
    QualifiedName name, other;
    bool if_exists;
    Name column, new_name;
    const char *comment; // empty for none
} AstAlter;

/* SET, RESET and ALTER SYSTEM. SET TIME ZONE sets "timezone", and SET TRANSACTION is apart. */
typedef struct AstSet {
    Name name;         // in lower case; its text is NULL for RESET ALL
    const char *value; // a list is joined by ", "; NULL for DEFAULT and RESET
    bool local;        // SET LOCAL
} AstSet;

typedef enum ShowKind {
    SHOW_VARIABLE, // variable
    SHOW_ALL,
    SHOW_PARAMETERS, // like
    SHOW_RELATIONS,  // relation_kind, schema, like
    SHOW_COLUMNS,    // relation, like
    SHOW_CREATE,     // relation_kind, relation
    SHOW_DESCRIBE,   // relation
} ShowKind;

typedef struct AstShow {
    ShowKind kind;
    Name variable; // in lower case; SHOW TIME ZONE asks for "timezone"
    Pb__Relation__Kind relation_kind;
    QualifiedName relation;
    Name schema;      // FROM schema
    const char *like; // LIKE 'pattern'
} AstShow;

typedef struct AstTransactionMode {
    bool read_only, read_write; // neither is set if the statement does not say
    bool for_session;           // SET SESSION CHARACTERISTICS
    const char *isolation;      // "read committed", "serializable" and so on, or NULL
} AstTransactionMode;

/* A statement about a prepared statement or a cursor. */
typedef struct AstNamed {
    Name name;                 // its text is NULL for CLOSE ALL
    Statement *inner;          // PREPARE and DECLARE
    VEC(AstType *) types;      // PREPARE
    AstVec arguments;          // EXECUTE
    bool is_binary, with_hold; // DECLARE
    uint64_t rows;             // FETCH and MOVE; UINT64_MAX for ALL
} AstNamed;

/* Each kind with the member of Statement that it uses. */
typedef enum StatementKind {
    STATEMENT_QUERY,             // query
    STATEMENT_INSERT,            // write
    STATEMENT_UPDATE,            // write
    STATEMENT_DELETE,            // write
    STATEMENT_TRUNCATE,          // deletes: one DELETE for each table
    STATEMENT_COPY_FROM,         // copy
    STATEMENT_COPY_TO,           // copy
    STATEMENT_CREATE,            // create
    STATEMENT_CREATE_AS,         // create: a table with column_names and a query
    STATEMENT_DROP,              // drop
    STATEMENT_ALTER,             // alter
    STATEMENT_COMMENT,           // alter
    STATEMENT_BEGIN,             // mode
    STATEMENT_START_TRANSACTION, // mode; the same, with another command tag
    STATEMENT_SET_TRANSACTION,   // mode; also SET SESSION CHARACTERISTICS AS TRANSACTION
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SET,          // set
    STATEMENT_RESET,        // set
    STATEMENT_ALTER_SYSTEM, // set
    STATEMENT_SHOW,         // show; DESCRIBE too
    STATEMENT_PREPARE,      // named
    STATEMENT_EXECUTE,      // named
    STATEMENT_DECLARE,      // named
    STATEMENT_FETCH,        // named
    STATEMENT_MOVE,         // named
    STATEMENT_CLOSE,        // named
    STATEMENT_DEALLOCATE,   // prepared; its text is NULL for ALL
    STATEMENT_DISCARD_ALL,
    STATEMENT_FLUSH,
    STATEMENT_FLUSH_SOURCES,
    STATEMENT_EXPLAIN, // explained: a query, a write or a CREATE
} StatementKind;
enum { STATEMENT_KIND_COUNT = STATEMENT_EXPLAIN + 1 };

struct Statement {
    StatementKind kind;
    int position;
    Str text;               // without the semicolon; borrowed from what was parsed
    size_t parameter_count; // the greatest n of any $n
    union {
        AstQuery *query;
        AstWrite *write;
        StatementVec deletes;
        AstCopy *copy;
        AstCreate *create;
        AstDrop *drop;
        AstAlter *alter;
        AstTransactionMode mode;
        AstSet set;
        AstShow *show;
        AstNamed *named;
        Name prepared;
        Statement *explained;
    };
};

/* A query, INSERT, UPDATE or DELETE. */
static inline bool statement_is_on_rows(const Statement *statement) {
    return statement->kind <= STATEMENT_DELETE;
}
