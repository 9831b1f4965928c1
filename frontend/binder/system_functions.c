/* The functions that read the catalog or the session, and regclass. Workers have neither, so what
 * they need of them is built into the expression. */
#include "common/identifier.h"
#include "frontend/binder/binding.h"
#include "frontend/parser/parser.h"

/* --- Looking an oid up --- */

typedef struct Entry {
    uint32_t oid;
    Expr *value;
} Entry;

static Expr *oid_constant(Binder *binder, uint32_t oid) {
    return expr_constant(binder->arena, &type_integer, &oid);
}

/* A binary search among one or more entries, in order of oid. It gives NULL for any other key. */
static Error *build_lookup(Binder *binder, Expr *key, const Entry *entries, size_t count,
                           Expr **out) {
    const Type *type = entries->value->type;
    size_t half = count / 2;
    Expr *test, *then = entries->value, *otherwise = expr_constant(binder->arena, type, NULL);
    TRY(build_call(binder, 0, half ? "<" : "=",
                   EXPRS(binder, key, oid_constant(binder, entries[half].oid)), &test));
    if (half) {
        TRY(build_lookup(binder, key, entries, half, &then));
        TRY(build_lookup(binder, key, entries + half, count - half, &otherwise));
    }
    *out = expr_lazy(binder->arena, EXPR_CASE, type, EXPRS(binder, test, then, otherwise));
    return NULL;
}

/* Binds an oid that the result holds `uses` times. */
static Error *bind_oid(Binder *binder, const Clause *clause, const Ast *ast, size_t uses,
                       Expr **out) {
    size_t parts_before = binder->parts;
    TRY(bind_compared(binder, clause, ast, out));
    TRY(binder_repeat(binder, *out, parts_before, uses, ast->position));
    return coerce(binder, ast->position, &type_integer, CAST_ASSIGNMENT, out);
}

/* A view would keep the answer of the moment when it was created. */
static Error *note_system_use(Binder *binder, int position, const char *what) {
    if (binder->is_stored)
        return error_at(position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                        "%s is not supported in a view, a sink or a column's definition", what);
    binder->reads->uses_now = true; // so that the catalog is a snapshot's, not a cached one
    return NULL;
}

static Error *bind_constant_text(Binder *binder, const Clause *clause, const Ast *ast,
                                 const char *of, const char **out) {
    Expr *value;
    TRY(bind_expr(binder, clause, ast, &value));
    TRY(coerce(binder, ast->position, &type_varchar, CAST_IMPLICIT, &value));
    TRY(evaluate_without_columns(binder, of, ast->position, &value));
    *out = value->is_null ? NULL : arena_cstring(binder->arena, value->value.str);
    return NULL;
}

/* --- regclass --- */

static Expr *class_name(Binder *binder, const Class *class) {
    AUTO(buf_fini) Buf name = {0};
    if (!class->is_visible) buf_printf(&name, "%s.", class->schema->name);
    append_identifier(&name, class->relation->name);
    return text_constant(binder, buf_cstring(&name));
}

static Expr *class_visibility(Binder *binder, const Class *class) {
    return expr_constant(binder->arena, &type_boolean, &class->is_visible);
}

static Error *build_class_lookup(Binder *binder, ClassVec classes, Expr *oid,
                                 Expr *(*value_of)(Binder *, const Class *), Expr **out) {
    Entry *entries = ARENA_ARRAY(binder->arena, Entry, classes.count);
    for (size_t i = 0; i < classes.count; i++)
        entries[i] = (Entry){classes.items[i].relation->id, value_of(binder, &classes.items[i])};
    return build_lookup(binder, oid, entries, classes.count, out);
}

static ClassVec all_classes(Binder *binder) {
    if (!binder->classes.count)
        binder->classes = system_classes(binder->arena, binder->context->catalog);
    return binder->classes;
}

/* `text` is a name as SQL would spell it, or an oid. */
static Error *find_class_oid(Binder *binder, const char *text, uint32_t *out) {
    if (*text && !text[strspn(text, "0123456789")])
        return type_integer.parse(str_of(text), binder->zone, out);
    QualifiedName name;
    TRY(parse_relation_name(binder->arena, str_of(text), &name));
    TRY(check_user_schema(&(QualifiedName){.database = name.database}));
    const Catalog *catalog = binder->context->catalog;
    const SystemRelation *system = system_relation_find(catalog, name.schema, name.name);
    ClassVec classes = all_classes(binder);
    VEC_EACH (class, &classes) {
        if (!system || class->system != system) continue;
        *out = class->relation->id;
        return NULL;
    }
    if (is_system_schema(name.schema))
        return error_new(SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist", text);
    const Pb__Relation *relation;
    TRY(bind_relation_name(catalog, &name, &relation));
    if (relation->kind == PB__RELATION__KIND__SINK)
        return error_new(SQLSTATE_UNDEFINED_TABLE, "sink \"%s\" is not in pg_class", name.name);
    *out = relation->id;
    return NULL;
}

static bool is_about_missing_name(const Error *error) {
    return names_equal(error->sqlstate, SQLSTATE_UNDEFINED_TABLE) ||
           names_equal(error->sqlstate, SQLSTATE_INVALID_SCHEMA_NAME);
}

bool is_regclass(const Ast *ast) {
    if (ast->kind == AST_CALL)
        return names_equal(ast->text, "to_regclass") && ast->arguments.count == 1;
    return ast->kind == AST_CAST && ast->type->kind == AST_TYPE_NAMED &&
           names_equal(ast->type->name, "regclass");
}

static Error *bind_regclass_oid(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const Ast *operand = ast->arguments.items[0];
    TRY(note_system_use(binder, ast->position, "regclass"));
    TRY(binder_descend(binder, ast->position));
    TRY(bind_compared(binder, clause, operand, out));
    binder_ascend(binder);
    TRY(coerce_untyped(binder, out));
    if ((*out)->type != &type_varchar)
        return coerce(binder, ast->position, &type_integer, CAST_ASSIGNMENT, out);

    TRY(evaluate_without_columns(binder, "regclass", operand->position, out));
    const char *text = (*out)->is_null ? NULL : arena_cstring(binder->arena, (*out)->value.str);
    *out = expr_constant(binder->arena, &type_integer, NULL);
    if (!text) return NULL;
    uint32_t oid = 0;
    AUTO(error_free) Error *error = find_class_oid(binder, text, &oid);
    if (!error) *out = oid_constant(binder, oid);
    if (!error || (ast->kind == AST_CALL && is_about_missing_name(error))) return NULL;
    error->position = operand->position;
    return TAKE(error);
}

Error *bind_compared(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    return (is_regclass(ast) ? bind_regclass_oid : bind_expr)(binder, clause, ast, out);
}

Error *bind_regclass(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    ClassVec classes = all_classes(binder);
    Expr *oid, *name;
    TRY(bind_oid(binder, clause, ast, 2 * classes.count, &oid));
    TRY(build_class_lookup(binder, classes, oid, class_name, &name));
    TRY(coerce(binder, ast->position, &type_varchar, CAST_EXPLICIT, &oid));
    *out = expr_lazy(binder->arena, EXPR_COALESCE, &type_varchar, EXPRS(binder, name, oid));
    return NULL;
}

/* --- Functions --- */

static Error *bind_is_visible(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    ClassVec classes = all_classes(binder);
    Expr *oid;
    TRY(bind_oid(binder, clause, ast->arguments.items[0], 2 * classes.count, &oid));
    return build_class_lookup(binder, classes, oid, class_visibility, out);
}

static Error *bind_user_name(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    Expr *oid, *name, *unknown;
    TRY(bind_oid(binder, clause, ast->arguments.items[0], 2, &oid));
    TRY(build_lookup(binder, oid, &(Entry){USER_OID, text_constant(binder, USER_NAME)}, 1, &name));
    TRY(coerce(binder, 0, &type_varchar, CAST_EXPLICIT, &oid));
    TRY(build_call(binder, 0, "||", EXPRS(binder, text_constant(binder, "unknown (OID="), oid),
                   &unknown));
    TRY(build_call(binder, 0, "||", EXPRS(binder, unknown, text_constant(binder, ")")), &unknown));
    *out = expr_lazy(binder->arena, EXPR_COALESCE, &type_varchar, EXPRS(binder, name, unknown));
    return NULL;
}

typedef VEC(Entry) EntryVec;

/* Looks a text up by the value of `ast`. */
static Error *bind_text_lookup(Binder *binder, const Clause *clause, const Ast *ast,
                               EntryVec entries, Expr **out) {
    Expr *oid;
    TRY(bind_oid(binder, clause, ast, 2 * entries.count + 1, &oid));
    if (entries.count) return build_lookup(binder, oid, entries.items, entries.count, out);
    *out = expr_constant(binder->arena, &type_varchar, NULL);
    return NULL;
}

static Error *bind_object_description(Binder *binder, const Clause *clause, const Ast *ast,
                                      Expr **out) {
    const char *catalog = "pg_class";
    if (ast->arguments.count > 1)
        TRY(bind_constant_text(binder, clause, ast->arguments.items[1], ast->text, &catalog));
    const Pb__Catalog *contents = catalog_contents(binder->context->catalog);
    EntryVec entries = {0};
    for (size_t i = 0; names_equal(catalog, "pg_class") && i < contents->n_relations; i++) {
        const Pb__Relation *relation = contents->relations[i];
        if (*relation->comment)
            arena_push(binder->arena, &entries,
                       (Entry){relation->id, text_constant(binder, relation->comment)});
    }
    return bind_text_lookup(binder, clause, ast->arguments.items[0], entries, out);
}

static Error *bind_column_description(Binder *binder, const Clause *clause, const Ast *ast,
                                      Expr **out) {
    const Ast *number = ast->arguments.items[1];
    TRY(bind_text_lookup(binder, clause, number, (EntryVec){0}, out)); // even if nothing has one
    const Pb__Catalog *contents = catalog_contents(binder->context->catalog);
    EntryVec relations = {0};
    for (size_t i = 0; i < contents->n_relations; i++) {
        const Pb__Relation *relation = contents->relations[i];
        EntryVec columns = {0};
        for (size_t j = 0; j < relation->n_columns; j++)
            if (*relation->columns[j]->comment && !relation->columns[j]->hidden)
                arena_push(binder->arena, &columns,
                           (Entry){j + 1, text_constant(binder, relation->columns[j]->comment)});
        if (!columns.count) continue;
        Entry entry = {relation->id};
        TRY(bind_text_lookup(binder, clause, number, columns, &entry.value));
        arena_push(binder->arena, &relations, entry);
    }
    return bind_text_lookup(binder, clause, ast->arguments.items[0], relations, out);
}

/* No database or role can be given a comment. */
static Error *bind_shared_description(Binder *binder, const Clause *clause, const Ast *ast,
                                      Expr **out) {
    VEC_EACH (argument, &ast->arguments) TRY(bind_expr(binder, clause, *argument, out));
    *out = expr_constant(binder->arena, &type_varchar, NULL);
    return NULL;
}

/* The catalogs hold expressions as text already. */
static Error *bind_get_expr(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    ExprVec arguments;
    TRY(bind_exprs(binder, clause, ast->arguments, &arguments));
    *out = arguments.items[0];
    return coerce(binder, ast->position, &type_varchar, CAST_IMPLICIT, out);
}

static Error *bind_backend_pid(Binder *binder, UNUSED const Clause *clause, UNUSED const Ast *ast,
                               Expr **out) {
    *out = oid_constant(binder, binder->context->session.backend_pid);
    return NULL;
}

static Error *bind_setting(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    const char *name;
    TRY(bind_constant_text(binder, clause, ast->arguments.items[0], ast->text, &name));
    Expr *may_miss = expr_constant(binder->arena, &type_boolean, &(bool){false});
    if (ast->arguments.count > 1) {
        const Ast *second = ast->arguments.items[1];
        TRY(bind_expr(binder, clause, second, &may_miss));
        TRY(coerce(binder, second->position, &type_boolean, CAST_IMPLICIT, &may_miss));
        TRY(evaluate_without_columns(binder, ast->text, second->position, &may_miss));
    }
    *out = expr_constant(binder->arena, &type_varchar, NULL);
    if (!name || may_miss->is_null) return NULL;
    const SessionView *session = &binder->context->session;
    size_t index;
    AUTO(error_free) Error *error = session->find_setting(name, &index);
    if (error) return may_miss->value.boolean ? NULL : error_locate(TAKE(error), ast->position);
    SessionSetting setting;
    CHECK(session->setting_at(session->owner, index, &setting));
    *out = text_constant(binder, setting.value);
    return NULL;
}

static const struct {
    const char *name;
    Error *(*bind)(Binder *binder, const Clause *clause, const Ast *ast, Expr **out);
    size_t arguments_min, arguments_max;
} system_functions[] = {
    {"col_description", bind_column_description, 2, 2},
    {"current_setting", bind_setting, 1, 2},
    {"obj_description", bind_object_description, 1, 2},
    {"pg_backend_pid", bind_backend_pid, 0, 0},
    {"pg_get_expr", bind_get_expr, 2, 3},
    {"pg_get_userbyid", bind_user_name, 1, 1},
    {"pg_table_is_visible", bind_is_visible, 1, 1},
    {"shobj_description", bind_shared_description, 2, 2},
    {"to_regclass", bind_regclass, 1, 1},
};

Error *bind_system_function(Binder *binder, const Clause *clause, const Ast *ast, Expr **out) {
    *out = NULL;
    for (size_t i = 0; i < COUNT_OF(system_functions); i++) {
        if (!names_equal(ast->text, system_functions[i].name)) continue;
        if (ast->arguments.count < system_functions[i].arguments_min ||
            ast->arguments.count > system_functions[i].arguments_max)
            return error_argument_count(ast);
        TRY(note_system_use(binder, ast->position, ast->text));
        return system_functions[i].bind(binder, clause, ast, out);
    }
    return NULL;
}
