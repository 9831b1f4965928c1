/* The syntax tree of expressions and queries. It lives in an arena, and the binder never changes
 * it, so a prepared statement is parsed once.
 *
 * A position is a byte offset in the text that was parsed, from 1, as in Error. What a statement
 * leaves out is zero. */
#pragma once

#include "common/vec.h"

typedef struct Ast Ast;
typedef struct AstQuery AstQuery;
typedef struct AstType AstType;
typedef VEC(Ast *) AstVec;

/* An identifier, in lower case unless it was quoted. */
typedef struct Name {
    const char *text;
    int position;
} Name;
typedef VEC(Name) AstNameVec;

/* [[database.]schema.]name */
typedef struct QualifiedName {
    const char *database, *schema, *name;
    int position;
} QualifiedName;

typedef enum AstTypeKind {
    AST_TYPE_NAMED,
    AST_TYPE_ARRAY,  // members: the element
    AST_TYPE_STRUCT, // members, each with a field name
    AST_TYPE_MAP,    // members: key, value
} AstTypeKind;

struct AstType {
    AstTypeKind kind;
    int position;
    const char *name;       // as type_by_name takes it
    VEC(int) modifiers;     // numeric(10, 2)
    const char *unit;       // INTERVAL '1' DAY: "day"
    VEC(AstType *) members; // see AstTypeKind
    AstNameVec fields;
};

typedef struct AstOrder {
    Ast *value;
    bool descending, nulls_first;
} AstOrder;
typedef VEC(AstOrder) AstOrderVec;

typedef enum FrameUnit {
    FRAME_DEFAULT,
    FRAME_ROWS,
    FRAME_RANGE,
    FRAME_GROUPS,
    FRAME_SESSION
} FrameUnit;

typedef enum FrameEdge {
    EDGE_CURRENT_ROW,
    EDGE_PRECEDING,
    EDGE_FOLLOWING,
} FrameEdge;

typedef struct FrameBound {
    FrameEdge edge;
    Ast *distance; // NULL for UNBOUNDED
} FrameBound;

typedef enum FrameExclusion {
    EXCLUDE_NO_OTHERS,
    EXCLUDE_CURRENT_ROW,
    EXCLUDE_GROUP,
    EXCLUDE_TIES,
} FrameExclusion;

typedef struct AstWindow {
    Name name; // in a WINDOW clause
    Name base; // the named window that it is, or refines
    AstVec partition;
    AstOrderVec order;
    FrameUnit unit;
    FrameBound start, end;
    FrameExclusion exclusion;
    Ast *gap; // FRAME_SESSION
} AstWindow;

/* What a call has besides its name and arguments. */
typedef struct AstCall {
    const char *schema;
    bool star, distinct, variadic, ignores_nulls;
    bool within_group; // `order` was written as WITHIN GROUP
    AstOrderVec order;
    Ast *filter;
    AstWindow *window;
} AstCall;

/* Each kind with the fields that it uses, and its arguments in brackets. */
typedef enum AstKind {
    AST_NULL,
    AST_BOOLEAN,   // flag
    AST_NUMBER,    // text, with its sign
    AST_STRING,    // text
    AST_PARAMETER, // number, from 1
    AST_DEFAULT,
    AST_COLUMN, // path: its qualifiers, then its name
    AST_STAR,   // path: its qualifiers; [the columns of EXCEPT]
    /* text: a name that resolve_call takes; [operands]. NOT LIKE and the like are "not" of it. */
    AST_OPERATOR,
    AST_CALL,        // text, call; [arguments]. EXTRACT(f FROM x) and the like become plain calls.
    AST_NAMED,       // text; [value]: the argument `name => value`
    AST_AND,         // [two or more]
    AST_OR,          // [two or more]
    AST_CASE,        // [condition, result, ..., else], with AST_NULL for a missing ELSE
    AST_SIMPLE_CASE, // [operand, value, result, ..., else]
    AST_BETWEEN,     // flag: SYMMETRIC; [value, low, high]
    AST_IN,          // [value, items...]
    AST_CAST,        // type; [value]
    AST_COLLATE,     // text; [value]
    AST_SUBQUERY,    // query
    AST_EXISTS,      // query
    AST_ARRAY_QUERY, // query
    AST_ANY,         // text: the operator; [value, an array or AST_SUBQUERY]. Also IN (query).
    AST_ALL,         // likewise
    AST_ARRAY,       // [elements]
    AST_MAP,         // [key, value, ...]
    AST_ROW,         // [fields]
    AST_SUBSCRIPT,   // [container, index]; flag, also of a slice: the second brackets of a[i][j]
    AST_SLICE,       // [array, low, high], either of which may be NULL
    AST_FIELD,       // text, or NULL for `.*`; [value]
    AST_LAMBDA,      // path: its parameters; [body]
    AST_ROLLUP,      // only in GROUP BY, as are the next two; [items], where AST_ROW is a set
    AST_CUBE,
    AST_GROUPING_SETS,
} AstKind;

struct Ast {
    AstKind kind;
    int position;
    const char *text;
    AstVec arguments;
    union {
        bool flag;
        size_t number;
        AstNameVec *path;
        AstCall *call;
        AstType *type;
        AstQuery *query;
    };
};

typedef enum AstFromKind {
    FROM_RELATION, // name, as_of, as_of_proctime
    FROM_SUBQUERY, // query
    FROM_FUNCTION, // function, with_ordinality
    FROM_JOIN,
} AstFromKind;

/* A comma or CROSS JOIN is an inner join without a condition. */
typedef enum AstJoinKind {
    AST_JOIN_INNER,
    AST_JOIN_LEFT,
    AST_JOIN_RIGHT,
    AST_JOIN_FULL
} AstJoinKind;

typedef struct AstFrom {
    AstFromKind kind;
    int position;
    Name alias;
    AstNameVec column_aliases;
    /* The byte offsets, from 0, between which the two above stand or could be put. Both are 0 in
     * `TABLE name` and in a sink's `FROM name`. */
    int alias_start, alias_end;
    bool lateral;

    QualifiedName name;
    Ast *as_of; // FOR SYSTEM_TIME AS OF a time
    bool as_of_proctime;
    AstQuery *query;
    Ast *function; // an AST_CALL
    bool with_ordinality;

    AstJoinKind join;
    bool natural, asof;
    struct AstFrom *left, *right;
    Ast *on;
    AstNameVec using;
} AstFrom;

typedef struct AstItem {
    Ast *value;
    Name alias;
} AstItem;
typedef VEC(AstItem) AstItemVec;

typedef struct AstSelect {
    bool distinct;
    AstVec distinct_on;
    AstItemVec items;
    AstFrom *from;
    Ast *where;
    AstVec group; // GROUP BY () is one empty AST_ROW
    Ast *having;
    VEC(AstWindow *) windows;
} AstSelect;

typedef struct AstCte {
    Name name;
    AstNameVec columns;
    AstQuery *query;            // NULL for AS CHANGELOG
    QualifiedName changelog_of; // AS CHANGELOG FROM
} AstCte;

typedef struct AstWith {
    VEC(AstCte) ctes;
    bool recursive;
} AstWith;

typedef enum AstQueryKind {
    QUERY_SELECT, // select
    QUERY_VALUES, // rows
    QUERY_NESTED, // operands: one query in parentheses, which has clauses of its own
    /* operands: two or more, for a chain of one operator; all, corresponding */
    QUERY_UNION,
    QUERY_INTERSECT,
    QUERY_EXCEPT,
} AstQueryKind;

struct AstQuery {
    AstQueryKind kind;
    int position;
    AstWith with;
    AstSelect *select;
    VEC(AstVec) rows;
    VEC(AstQuery *) operands;
    bool all, corresponding;
    AstNameVec corresponding_by;
    AstOrderVec order;
    Ast *limit, *offset;
    bool with_ties;
};
