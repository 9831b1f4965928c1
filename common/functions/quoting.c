/* Values written into SQL, or into a template. */
#include "common/functions/text.h"
#include "common/identifier.h"
#include "common/types/forms.h"

/* A backslash is doubled in an E string, which means the same under any setting. */
static void put_literal(Buf *out, Buf *text) {
    buf_append_str(out, strchr(buf_cstring(text), '\\') ? STR("E'") : STR("'"));
    for (size_t i = 0; i < text->length; i++) {
        if (text->data[i] == '\'' || text->data[i] == '\\') buf_append_byte(out, text->data[i]);
        buf_append_byte(out, text->data[i]);
    }
    buf_append_byte(out, '\'');
}

static Error *quote_nullable(CALL, size_t row, Buf *out) {
    const void *value = call_get(call, 0, row);
    if (!value) {
        buf_append_str(out, STR("NULL"));
        return NULL;
    }
    AUTO(buf_fini) Buf text = {0};
    append_as_text(&text, call->arguments[0]->type, value, call->context->zone);
    put_literal(out, &text);
    return NULL;
}
BUILDER(quote_nullable)

static Error *quote_ident(CALL, size_t row, Buf *out) {
    AUTO(buf_fini) Buf text = {0};
    buf_append_str(&text, GET(Str, 0));
    append_identifier(out, buf_cstring(&text));
    return NULL;
}
BUILDER(quote_ident)

/* The state of format() in one row. */
typedef struct Template {
    const Call *call;
    size_t row;
    Str rest;
    size_t argument; // the one that was used last
} Template;

static Error *error_in_template(const char *message) {
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "%s for format()", message);
}

/* Takes `n$` if it is there. The argument after the last one used is the default, which is 0. */
static Error *take_position(Template *template, uint64_t *out) {
    Str rest = template->rest;
    uint64_t position = *out = 0;
    if (!take_digits(&rest, 10, &position) || !take_byte(&rest, '$')) return NULL;
    template->rest = rest;
    *out = position;
    return position ? NULL : error_in_template("arguments are numbered from 1");
}

/* Appends an argument's text form. */
static Error *use_argument(Template *template, uint64_t position, Buf *text, bool *is_null) {
    const Call *call = template->call;
    template->argument = position ?: template->argument + 1;
    if (template->argument >= call->argument_count) return error_in_template("too few arguments");
    const void *value = call_get(call, template->argument, template->row);
    *is_null = !value;
    if (value) call->arguments[template->argument]->type->format(value, call->context->zone, text);
    return NULL;
}

/* Negative to fill on the right. */
static Error *take_width(Template *template, int64_t *out) {
    bool fills_right = false, is_null = false;
    while (take_byte(&template->rest, '-')) fills_right = true;
    uint64_t number = 0;
    if (take_byte(&template->rest, '*')) {
        AUTO(buf_fini) Buf text = {0};
        int32_t given = 0;
        TRY(take_position(template, &number));
        TRY(use_argument(template, number, &text, &is_null));
        if (!is_null) TRY(type_integer.parse(buf_str(&text), NULL, &given));
        fills_right |= given < 0;
        number = magnitude_of(given);
    } else {
        take_digits(&template->rest, 10, &number);
    }
    *out = fills_right ? -(int64_t)number : (int64_t)number;
    return number > VALUE_BYTES_MAX ? error_string_too_long() : NULL;
}

static void fill_to_width(Buf *out, size_t start, int64_t width) {
    size_t bytes = out->length - start, count = count_characters(str_skip(buf_str(out), start));
    if (count >= magnitude_of(width)) return;
    size_t missing = magnitude_of(width) - count;
    char *blanks = buf_extend(out, missing);
    if (width > 0) {
        blanks = out->data + start;
        memmove(blanks + missing, blanks, bytes);
    }
    memset(blanks, ' ', missing);
}

/* From behind the percent sign. */
static Error *take_specifier(Template *template, Buf *out) {
    uint64_t position;
    int64_t width = 0;
    TRY(take_position(template, &position));
    TRY(take_width(template, &width));
    char kind = peek(template->rest, 0);
    if (!kind || !strchr("sIL", kind))
        return error_hint(error_in_template("unrecognized type specifier"),
                          "Use %%s, %%I or %%L, or %%%% for a percent sign.");
    template->rest = str_skip(template->rest, 1);
    AUTO(buf_fini) Buf text = {0};
    bool is_null = false;
    TRY(use_argument(template, position, &text, &is_null));
    if (is_null && kind == 'I')
        return error_new(SQLSTATE_NULL_VALUE_NOT_ALLOWED, "NULL cannot be an identifier");
    size_t start = out->length;
    if (kind == 's')
        buf_append_str(out, buf_str(&text));
    else if (kind == 'I')
        append_identifier(out, buf_cstring(&text));
    else if (is_null)
        buf_append_str(out, STR("NULL"));
    else
        put_literal(out, &text);
    if (width) fill_to_width(out, start, width);
    return out->length > VALUE_BYTES_MAX ? error_string_too_long() : NULL;
}

static Error *format(CALL, size_t row, Buf *out) {
    if (!call_get(call, 0, row)) {
        column_set_null(call->result, row);
        return NULL;
    }
    Template template = {call, row, GET(Str, 0)};
    while (template.rest.length) {
        char byte = *template.rest.data;
        template.rest = str_skip(template.rest, 1);
        if (byte != '%' || take_byte(&template.rest, '%'))
            buf_append_byte(out, byte);
        else
            TRY(take_specifier(&template, out));
    }
    return NULL;
}
BUILDER(format)

const Function quoting_functions[] = {
    {"format", "(varchar) -> varchar", format_kernel, FUNCTION_TAKES_NULL,
     "With each `%[n$][-][width]s` replaced by an argument. `I` in place of `s` quotes it as a "
     "name, and `L` as a literal. A width of `*` is an argument too."},
    {"format", "(varchar, each...) -> varchar", format_kernel, FUNCTION_TAKES_NULL},
    {"quote_ident", "(varchar) -> varchar", quote_ident_kernel, 0,
     "As a name in SQL, in double quotes if it needs them."},
    {"quote_literal", "(each) -> varchar", quote_nullable_kernel, 0, "As a string literal of SQL."},
    {"quote_nullable", "(each) -> varchar", quote_nullable_kernel, FUNCTION_TAKES_NULL,
     "The same, or the word `NULL`."},
    {0},
};
