/* CREATE of each kind of relation. */
#include "common/source_options.h"
#include "common/types/time_zone.h"
#include "frontend/binder/binding.h"

#include <strings.h>

static Error *refuse_option(const AstOption *option, const Pb__Relation *relation) {
    return error_at(option->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "option \"%s\" is not supported for a %s", option->name,
                    relation_kind_name(relation->kind));
}

static Error *bind_table(Binder *binder, const AstCreate *create, BoundCreate *out) {
    Pb__Relation *table = out->relation;
    VEC_EACH (option, &create->options) {
        if (!names_equal(option->name, "connector")) continue;
        return error_hint(error_unsupported(option->position, "a table with a connector"),
                          "Use CREATE SOURCE, and a materialized view to keep its rows.");
    }
    if (create->options.count) return refuse_option(&create->options.items[0], table);
    if (create->format.text) return error_unsupported(create->format.position, "FORMAT on a table");
    if (create->on_conflict == ON_CONFLICT_OVERWRITE && create->append_only) {
        return error_at(create->name.position, SQLSTATE_INVALID_TABLE_DEFINITION,
                        "an append-only table cannot overwrite rows on conflict");
    }
    if (create->on_conflict == ON_CONFLICT_IGNORE && !create->append_only)
        return error_unsupported(create->name.position, "ON CONFLICT IGNORE without APPEND ONLY");
    table->append_only = create->append_only;
    table->time_zone = (char *)time_zone_name(binder->zone);
    return bind_columns(binder, create, table, &out->key);
}

static Pb__Option **options_to_proto(Arena *arena, AstOptionVec options) {
    Pb__Option **protos = ARENA_ARRAY(arena, Pb__Option *, options.count);
    for (size_t i = 0; i < options.count; i++) {
        protos[i] = PB_NEW(arena, option);
        protos[i]->name = (char *)options.items[i].name;
        protos[i]->value = (char *)options.items[i].value;
    }
    return protos;
}

static Pb__SourceSpec *build_source_spec(Arena *arena, const AstCreate *create,
                                         const Pb__Relation *source) {
    Pb__SourceSpec *spec = PB_NEW(arena, source_spec);
    spec->name = source->name;
    spec->n_options = create->options.count;
    spec->options = options_to_proto(arena, create->options);
    if (create->encoding.text) spec->encoding = (char *)create->encoding.text;
    spec->n_encoding_options = create->encoding_options.count;
    spec->encoding_options = options_to_proto(arena, create->encoding_options);
    spec->watermark = source->watermark;
    if (source->watermark) spec->watermark_column = source->watermark_columns[0];

    size_t width = spec->n_column_names = spec->n_column_types = source->n_columns;
    spec->column_names = ARENA_ARRAY(arena, char *, width);
    spec->column_types = ARENA_ARRAY(arena, Pb__TypeId, width);
    spec->generated_columns = ARENA_ARRAY(arena, uint32_t, width);
    spec->generated_values = ARENA_ARRAY(arena, Pb__Expr *, width);
    for (size_t i = 0; i < width; i++) {
        const Pb__ColumnDef *column = source->columns[i];
        spec->column_names[i] = column->name;
        spec->column_types[i] = column->type;
        if (!column->generated) continue;
        spec->generated_columns[spec->n_generated_columns++] = i;
        spec->generated_values[spec->n_generated_values++] = column->generated;
    }
    return spec;
}

static Error *bind_source(Binder *binder, const AstCreate *create, BoundCreate *out) {
    Pb__Relation *source = out->relation;
    if (create->primary_key.count)
        return error_unsupported(create->primary_key.items[0].position,
                                 "a primary key on a source");
    if (create->on_conflict)
        return error_unsupported(create->name.position, "ON CONFLICT on a source");
    if (create->format.text && !names_equal(create->format.text, "plain")) {
        return error_hint(error_at(create->format.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                   "format \"%s\" is not supported", create->format.text),
                          "Use FORMAT PLAIN.");
    }
    source->append_only = true;
    TRY(bind_columns(binder, create, source, &out->key));
    source->source = build_source_spec(binder->arena, create, source);
    return source_spec_check(source->source);
}

/* Binds the query of a view or sink, and gives the names of its columns. */
static Error *bind_defining_query(Binder *binder, const AstCreate *create, BoundCreate *out,
                                  NameVec *names) {
    Output output;
    TRY(bind_output(binder, create->query, &output));
    if (!output.values.count)
        return error_unsupported(create->query->position, "a view or sink without columns");
    AstNameVec given = create->column_names;
    if (given.count > output.names.count)
        return error_at(given.items[output.names.count].position, SQLSTATE_SYNTAX_ERROR,
                        "too many column names were specified");
    for (size_t i = 0; i < given.count; i++) output.names.items[i] = given.items[i].text;
    TRY(output_project(binder, &output, &out->query));
    out->query->position = create->query->position;
    out->emit_on_window_close = create->emit_on_window_close;
    *names = output.names;
    return NULL;
}

static Error *bind_view(Binder *binder, const AstCreate *create, BoundCreate *out) {
    Pb__Relation *view = out->relation;
    if (create->options.count) return refuse_option(&create->options.items[0], view);
    NameVec names;
    TRY(bind_defining_query(binder, create, out, &names));
    view->columns = ARENA_ARRAY(binder->arena, Pb__ColumnDef *, names.count);
    for (size_t i = 0; i < names.count; i++) {
        Pb__ColumnDef *column;
        Error *error =
            add_column_def(binder, view, (Name){names.items[i], create->query->position}, &column);
        if (error) return error_hint(error, "Give each column of the view its own name with AS.");
        column->type = rel_column(binder->plan, out->query, i)->type->id;
    }
    return NULL;
}

/* A plain view depends on what its text names. A job also depends on all behind those. */
static void set_dependencies(Arena *arena, const Reads *reads, Pb__Relation *relation) {
    IndexVec ids = {0};
    VEC_EACH (id, &reads->relations) {
        bool counts = relation->kind != PB__RELATION__KIND__VIEW;
        VEC_EACH (mention, &reads->mentions) counts |= mention->relation->id == *id;
        if (counts) arena_push(arena, &ids, *id);
    }
    relation->dependencies = ids.items;
    relation->n_dependencies = ids.count;
}

/* A blackhole discards changes of any kind, so these options only have to be well formed. */
static Error *check_blackhole_option(const AstOption *option, const Pb__Relation *sink) {
    if (names_equal(option->name, "connector")) return NULL;
    if (names_equal(option->name, "force_append_only"))
        return error_locate(type_boolean.parse(str_of(option->value), NULL, &(bool){false}),
                            option->position);
    if (!names_equal(option->name, "type")) return refuse_option(option, sink);
    if (name_is_among(option->value, (const char *[]){"append-only", "upsert", "debezium", NULL}))
        return NULL;
    return error_hint(error_at(option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                               "invalid type of sink \"%s\"", option->value),
                      "The types are 'append-only', 'upsert' and 'debezium'.");
}

static Error *bind_sink(Binder *binder, const AstCreate *create, BoundCreate *out) {
    static const char hint[] = "The one sink is WITH (connector = 'blackhole').";
    const AstOption *connector = NULL;
    VEC_EACH (option, &create->options) {
        if (!names_equal(option->name, "connector")) continue;
        connector = option;
        if (strcasecmp(option->value, "blackhole") == 0) continue;
        return error_hint(error_at(option->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                   "connector \"%s\" is not supported for a sink", option->value),
                          hint);
    }
    if (!connector)
        return error_hint(error_at(create->name.position, SQLSTATE_INVALID_PARAMETER_VALUE,
                                   "a sink needs the option \"connector\""),
                          hint);
    VEC_EACH (option, &create->options) TRY(check_blackhole_option(option, out->relation));
    if (create->format.text)
        return error_unsupported(create->format.position, "FORMAT on a blackhole sink");
    return bind_defining_query(binder, create, out, &(NameVec){0});
}

Error *bind_create(const BindContext *context, const Statement *statement, BoundCreate *out) {
    static Error *(*const binders[])(Binder *, const AstCreate *, BoundCreate *) = {
        [PB__RELATION__KIND__TABLE] = bind_table,
        [PB__RELATION__KIND__MATERIALIZED_VIEW] = bind_view,
        [PB__RELATION__KIND__SOURCE] = bind_source,
        [PB__RELATION__KIND__SINK] = bind_sink,
        [PB__RELATION__KIND__VIEW] = bind_view,
    };
    *out = (BoundCreate){0};
    const AstCreate *create = statement->create;
    TRY(check_user_schema(&create->name));
    const Pb__Relation *old = catalog_find(context->catalog, create->name.name);
    if (old && create->or_replace)
        TRY(bind_relation_of_kind(context->catalog, &create->name, create->kind, &old));
    else if (old)
        return error_at(create->name.position, SQLSTATE_DUPLICATE_TABLE,
                        "relation \"%s\" already exists", create->name.name);
    Binder binder = binder_new(context, &out->reads, &out->held);
    binder.is_stored = create->kind != PB__RELATION__KIND__VIEW;
    if (!binder.is_stored && statement->parameter_count)
        return error_unsupported(statement->position, "a parameter in a view");
    out->plan = binder.plan;
    out->relation = PB_NEW(context->arena, relation);
    out->relation->name = (char *)create->name.name;
    out->relation->kind = create->kind;
    out->relation->definition = arena_cstring(context->arena, statement->text);
    TRY(binders[create->kind](&binder, create, out));
    binder_finish(&binder);
    set_dependencies(context->arena, &out->reads, out->relation);
    return old ? replace_view(&binder, old, out->relation) : NULL;
}

void bound_create_fini(BoundCreate *create) {
    chunks_fini(&create->held);
}
