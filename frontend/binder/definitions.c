/* Keeps definitions true when what they name is renamed, by editing their text.
 *
 * A query gets the new name with the old ones as aliases, `FROM new AS old (a, b)`, so that nothing
 * else in it has to change. */
#include "common/identifier.h"
#include "frontend/binder/binding.h"
#include "frontend/parser/lexer.h"
#include "frontend/parser/parser.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct Edit {
    int start, end; // byte offsets, from 0
    const char *text;
} Edit;

typedef struct Editor {
    Arena *arena;
    const Renaming *renaming;
    TokenVec tokens;
    VEC(Edit) edits;
} Editor;

static const char *quoted(Arena *arena, const char *name) {
    AUTO(buf_fini) Buf text = {0};
    append_identifier(&text, name);
    return arena_cstring(arena, buf_str(&text));
}

static bool is_symbol(const Token *token, const char *text) {
    return token->kind != TOKEN_STRING && token->kind != TOKEN_QUOTED_NAME &&
           names_equal(token->text, text);
}

static int compare_start(const void *start, const void *token) {
    return COMPARE(*(const int *)start, ((const Token *)token)->start);
}

static const Token *token_at(const Editor *editor, int position) {
    const Token *token = bsearch(&(int){position - 1}, editor->tokens.items, editor->tokens.count,
                                 sizeof *token, compare_start);
    CHECK(token);
    return token;
}

/* The last part of a name that may have dots. */
static const Token *last_part(const Token *first) {
    while (is_symbol(first + 1, ".")) first += 2;
    return first;
}

static void replace_name(Editor *editor, int position, const char *text) {
    const Token *first = token_at(editor, position);
    arena_push(editor->arena, &editor->edits, (Edit){first->start, last_part(first)->end, text});
}

/* NULL if the renaming does not touch it. */
static const char *new_name(const Renaming *renaming, const Pb__Relation *relation) {
    for (size_t i = 0; i < renaming->count; i++)
        if (renaming->relations[i]->id == relation->id) return renaming->names[i];
    return NULL;
}

/* --- The renamed relation's own columns --- */

static void edit_column_name(Editor *editor, Name name) {
    if (names_equal(name.text, editor->renaming->old_column))
        replace_name(editor, name.position, quoted(editor->arena, editor->renaming->new_column));
}

/* For an expression that can read only the renamed relation, so that no qualifier is needed. */
static void edit_expression(Editor *editor, const Ast *ast) {
    if (!ast) return;
    VEC_EACH (argument, &ast->arguments) edit_expression(editor, *argument);
    if (ast->kind != AST_COLUMN) return;
    Name name = {vec_last(ast->path).text, ast->path->items[0].position};
    if (ast->path->count > 1 && !names_equal(name.text, editor->renaming->old_column))
        replace_name(editor, name.position, quoted(editor->arena, name.text));
    edit_column_name(editor, name);
}

static void edit_columns(Editor *editor, const AstCreate *create) {
    VEC_EACH (column, &create->columns) {
        edit_column_name(editor, column->name);
        edit_expression(editor, column->generated);
    }
    VEC_EACH (name, &create->primary_key) edit_column_name(editor, *name);
    VEC_EACH (watermark, &create->watermarks) {
        edit_column_name(editor, watermark->column);
        edit_expression(editor, watermark->value);
    }
}

/* --- Queries that read it --- */

/* A WITH query of the same name would hide the relation. */
static const char *unhidden_name(const Editor *editor, const char *name) {
    bool has_with = false, has_name = false;
    VEC_EACH (token, &editor->tokens) {
        has_with |= is_symbol(token, "with") && !is_symbol(token + 1, "(");
        has_name |= names_equal(token->text, name);
    }
    return arena_printf(editor->arena, "%s%s", has_with && has_name ? SCHEMA_NAME "." : "",
                        quoted(editor->arena, name));
}

/* The alias under which the query goes on seeing the names that it has seen so far. */
static const char *alias_text(const Editor *editor, const Mention *mention, const char *name) {
    const AstFrom *item = mention->item;
    const char *alias = item->alias.text;
    if (!alias)
        alias =
            names_equal(item->name.name, "late_rows") ? item->name.name : mention->relation->name;
    size_t count = item->column_aliases.count;
    if (editor->renaming->old_column) count = MAX(count, (size_t)editor->renaming->column + 1);
    if (!count && item->kind == FROM_RELATION && names_equal(alias, name)) return "";
    AUTO(buf_fini) Buf text = {0};
    buf_printf(&text, " AS %s", quoted(editor->arena, alias));
    for (size_t i = 0; i < count; i++) {
        buf_append_str(&text, i ? STR(", ") : STR(" ("));
        append_identifier(&text, i < item->column_aliases.count
                                     ? item->column_aliases.items[i].text
                                     : mention->relation->columns[i]->name);
    }
    if (count) buf_append_byte(&text, ')');
    return arena_cstring(editor->arena, buf_str(&text));
}

static void edit_mention(Editor *editor, const Mention *mention) {
    const char *name = new_name(editor->renaming, mention->relation);
    if (!name) return;
    const AstFrom *item = mention->item;
    const char *written = unhidden_name(editor, name), *alias = alias_text(editor, mention, name);
    const Token *first = token_at(editor, mention->position);
    if (!item->alias_end && is_symbol(first - 1, "table")) {
        const char *query = arena_printf(editor->arena, "SELECT * FROM %s%s", written, alias);
        arena_push(editor->arena, &editor->edits,
                   (Edit){first[-1].start, last_part(first)->end, query});
        return;
    }
    replace_name(editor, mention->position, written);
    if (!item->alias_end) return;
    arena_push(editor->arena, &editor->edits, (Edit){item->alias_start, item->alias_end, alias});
    // The time column of a window is named before the alias applies.
    if (item->kind == FROM_FUNCTION && item->function->arguments.count > 1)
        edit_expression(editor, item->function->arguments.items[1]);
}

static Error *edit_query(Editor *editor, const BindContext *context, const AstQuery *query) {
    BindContext describing = *context;
    describing.describes = true;
    describing.parameter_count = 0;
    AUTO(bound_query_fini) BoundQuery bound = {0};
    TRY(error_without_position(bind_query(&describing, query, &bound)));
    VEC_EACH (mention, &bound.reads.mentions) edit_mention(editor, mention);
    return NULL;
}

static int compare_edits(const void *a, const void *b) {
    return COMPARE(((const Edit *)a)->start, ((const Edit *)b)->start);
}

static bool is_word_byte(char byte) {
    return isalnum((uint8_t)byte) || byte == '_' || (uint8_t)byte > 127;
}

/* Keeps two words apart where only a quote or a parenthesis did. */
static void append_piece(Buf *out, Str piece) {
    if (out->length && piece.length && is_word_byte(out->data[out->length - 1]) &&
        is_word_byte(*piece.data))
        buf_append_byte(out, ' ');
    buf_append_str(out, piece);
}

static char *apply_edits(Editor *editor, const char *text) {
    if (editor->edits.count)
        qsort(editor->edits.items, editor->edits.count, sizeof(Edit), compare_edits);
    AUTO(buf_fini) Buf edited = {0};
    int done = 0, last_start = -1;
    VEC_EACH (edit, &editor->edits) {
        if (edit->start == last_start) continue; // the same place, reached twice
        append_piece(&edited, (Str){text + done, edit->start - done});
        append_piece(&edited, str_of(edit->text));
        last_start = edit->start;
        done = edit->end;
    }
    append_piece(&edited, str_of(text + done));
    return arena_cstring(editor->arena, buf_str(&edited));
}

Error *rewrite_definition(const BindContext *context, const Renaming *renaming,
                          const Pb__Relation *relation, char **out) {
    const AstCreate *create;
    TRY(parse_definition(context->arena, relation, &create));
    AUTO(vec_fini) TokenVec tokens = {0};
    TRY(lex_sql(context->arena, str_of(relation->definition), &tokens));
    Editor editor = {context->arena, renaming, tokens};
    const char *name = new_name(renaming, relation);
    if (name) {
        replace_name(&editor, create->name.position, quoted(context->arena, name));
        edit_columns(&editor, create);
    }
    if (create->query) TRY(edit_query(&editor, context, create->query));
    *out = apply_edits(&editor, relation->definition);
    return NULL;
}
