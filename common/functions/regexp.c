/* The operators and functions on regular expressions. */
#include "common/functions/array_kernel.h"
#include "common/functions/regex.h"
#include "common/functions/text.h"
#include "common/types/forms.h"

static Error *find_first(Str pattern, unsigned flags, RegexSearch *search) {
    TRY(regex_get(pattern, flags, &search->regex));
    return regex_next(search);
}

static Error *test(Str text, Str pattern, unsigned flags, bool wanted, bool *out) {
    RegexSearch search = {.text = text, .only_tests = true};
    TRY(find_first(pattern, flags, &search));
    *out = search.found == wanted;
    return NULL;
}
DELEGATE2(matches, Str, Str, bool, test(a, b, 0, true, out))
DELEGATE2(differs, Str, Str, bool, test(a, b, 0, false, out))
DELEGATE2(matches_any_case, Str, Str, bool, test(a, b, REGEX_IGNORES_CASE, true, out))
DELEGATE2(differs_any_case, Str, Str, bool, test(a, b, REGEX_IGNORES_CASE, false, out))

static Error *similar_escaped(CALL, Str text, Str pattern, Str escape, bool *out) {
    AUTO(buf_fini) Buf regex = {0};
    TRY(similar_to_regex(pattern, escape, &regex));
    return test(text, buf_str(&regex), 0, true, out);
}
KERNEL3(similar_escaped, Str, Str, Str, bool)
DELEGATE2(similar, Str, Str, bool, similar_escaped(call, a, b, STR("\\"), out))

static void give_group(CALL, size_t row, const RegexSearch *search, size_t group, Str *out) {
    *out = regex_group(search, group);
    if (!out->data) column_set_null(call->result, row);
}

static Error *substring(CALL, size_t row, Str *out) {
    AUTO(buf_fini) Buf regex = {0};
    bool is_similar = call->argument_count == 3;
    if (is_similar) TRY(similar_to_regex(GET(Str, 1), GET(Str, 2), &regex));
    RegexSearch search = {.text = GET(Str, 0)};
    TRY(find_first(is_similar ? buf_str(&regex) : GET(Str, 1), 0, &search));
    give_group(call, row, &search, regex_group_count(search.regex) > 0, out);
    return NULL;
}
ROW_KERNEL(substring, Str)

/* The arguments of a regexp_ function that may be left out. */
typedef struct Options {
    int32_t start, nth, wants_end, group;
    unsigned flags;
} Options;

static Error *check_parameter(const char *name, int32_t value, int32_t min, int32_t max) {
    if (value >= min && value <= max) return NULL;
    return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for parameter \"%s\": %d",
                     name, value);
}

/* Reads the arguments from `first` on: the integers into `numbers`, and the text as flags. */
static Error *read_options(CALL, size_t row, size_t first, int32_t *const *numbers,
                           Options *options) {
    for (size_t i = first; i < call->argument_count; i++) {
        if (call->arguments[i]->type == &type_varchar)
            TRY(regex_read_flags(GET(Str, i), &options->flags));
        else if (*numbers)
            **numbers++ = GET(int32_t, i);
    }
    TRY(check_parameter("start", options->start, 1, INT32_MAX));
    TRY(check_parameter("endoption", options->wants_end, 0, 1));
    return check_parameter("subexpr", options->group, 0, INT32_MAX);
}

/* Leaves the search at the nth match. */
static Error *find_nth(CALL, size_t row, const Options *options, RegexSearch *search) {
    Str text = GET(Str, 0);
    *search = (RegexSearch){.text = text, .offset = character_bytes(text, options->start - 1)};
    search->only_tests = call->result->type == &type_boolean;
    if (options->start > 1 && character_bytes(text, options->start - 2) == text.length)
        search->offset++;
    TRY(regex_get(GET(Str, 1), options->flags, &search->regex));
    int32_t seen = 0;
    do TRY(regex_next(search));
    while (search->found && ++seen < options->nth);
    return NULL;
}

/* For the functions whose options follow the pattern. */
static Error *find_one(CALL, size_t row, bool takes_end, Options *options, RegexSearch *search) {
    *options = (Options){.start = 1, .nth = 1};
    int32_t *numbers[] = {&options->start, &options->nth,
                          takes_end ? &options->wants_end : &options->group, &options->group, NULL};
    TRY(read_options(call, row, 2, numbers, options));
    TRY(check_parameter("n", options->nth, 1, INT32_MAX));
    if (options->flags & REGEX_GLOBAL)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE,
                         "this function does not support the \"global\" option");
    TRY(find_nth(call, row, options, search));
    // As in PostgreSQL, a pattern without groups is its own first group.
    if (options->group == 1 && !regex_group_count(search->regex)) options->group = 0;
    return NULL;
}

static Error *regexp_like(CALL, size_t row, bool *out) {
    Options options;
    RegexSearch search = {0};
    TRY(find_one(call, row, false, &options, &search));
    *out = search.found;
    return NULL;
}
ROW_KERNEL(regexp_like, bool)

static Error *regexp_count(CALL, size_t row, int32_t *out) {
    Options options;
    RegexSearch search = {0};
    TRY(find_one(call, row, false, &options, &search));
    for (*out = 0; search.found; ++*out) TRY(regex_next(&search));
    return NULL;
}
ROW_KERNEL(regexp_count, int32_t)

static Error *regexp_instr(CALL, size_t row, int32_t *out) {
    Options options;
    RegexSearch search = {0};
    TRY(find_one(call, row, true, &options, &search));
    Str part = regex_group(&search, options.group);
    *out = 0;
    if (!part.data) return NULL;
    size_t offset = part.data - search.text.data + (options.wants_end ? part.length : 0);
    *out = (int32_t)count_characters((Str){search.text.data, offset}) + 1;
    return NULL;
}
ROW_KERNEL(regexp_instr, int32_t)

static Error *regexp_substr(CALL, size_t row, Str *out) {
    Options options;
    RegexSearch search = {0};
    TRY(find_one(call, row, false, &options, &search));
    give_group(call, row, &search, options.group, out);
    return NULL;
}
ROW_KERNEL(regexp_substr, Str)

static Error *regexp_match(CALL, size_t row, ArrayRoom *room) {
    Options options;
    RegexSearch search = {0};
    TRY(find_one(call, row, false, &options, &search));
    if (!search.found) return give_null(call, row);
    size_t groups = regex_group_count(search.regex);
    for (size_t group = groups > 0; group <= groups; group++) {
        Str part = regex_group(&search, group);
        array_put(&room->array, &type_varchar, part.data ? &part : NULL);
        if (room->array.length > VALUE_BYTES_MAX) return error_string_too_long();
    }
    return NULL;
}
ARRAY_WRITER(regexp_match)

static Error *regexp_split_to_array(CALL, size_t row, ArrayRoom *room) {
    Options options;
    RegexSearch search = {0};
    TRY(find_one(call, row, false, &options, &search));
    Str rest = search.text;
    while (search.found) {
        Str match = regex_group(&search, 0), part = {rest.data, match.data - rest.data};
        // An empty match splits nothing at either end, or right behind another match.
        if (match.length || (part.length && part.length < rest.length)) {
            array_put(&room->array, &type_varchar, &part);
            rest = str_skip(rest, part.length + match.length);
        }
        TRY(regex_next(&search));
    }
    array_put(&room->array, &type_varchar, &rest);
    return NULL;
}
ARRAY_WRITER(regexp_split_to_array)

static Error *put_replacement(Str rest, const RegexSearch *search, Buf *out) {
    while (rest.length) {
        char next = peek(rest, 1);
        bool is_escape = *rest.data == '\\';
        bool is_group = is_escape && (next == '&' || (next >= '1' && next <= '9'));
        if (is_group)
            buf_append_str(out, regex_group(search, next == '&' ? 0 : next - '0'));
        else
            buf_append_byte(out, *rest.data);
        rest = str_skip(rest, is_group || (is_escape && next == '\\') ? 2 : 1);
        if (out->length > VALUE_BYTES_MAX) return error_string_too_long();
    }
    return NULL;
}

static Error *regexp_replace(CALL, size_t row, Buf *out) {
    Options options = {.start = 1, .nth = 1};
    TRY(read_options(call, row, 3, (int32_t *[]){&options.start, &options.nth, NULL}, &options));
    TRY(check_parameter("n", options.nth, 0, INT32_MAX));
    bool is_global = call->argument_count > 4 ? !options.nth : options.flags & REGEX_GLOBAL;
    RegexSearch search;
    TRY(find_nth(call, row, &options, &search));
    Str rest = search.text;
    while (search.found) {
        Str match = regex_group(&search, 0);
        buf_append(out, rest.data, match.data - rest.data);
        rest = str_skip(rest, match.data - rest.data + match.length);
        TRY(put_replacement(GET(Str, 2), &search, out));
        if (!is_global) break;
        TRY(regex_next(&search));
    }
    buf_append_str(out, rest);
    return NULL;
}
BUILDER(regexp_replace)

#define ON_PATTERN(more, result) "(varchar, varchar" more ") -> " result
#define TEST ON_PATTERN("", "boolean")
#define TEXT ", varchar"
#define INT ", integer"
#define ROW(name, more, result, ...)                                                               \
    { #name, ON_PATTERN(more, result), name##_kernel, 0, __VA_ARGS__ }

const Function regexp_functions[] = {
    {"~", TEST, matches_kernel, 0, "Whether the [pattern](patterns.md) matches within the text."},
    {"~*", TEST, matches_any_case_kernel, 0, "The same in any letter case."},
    {"!~", TEST, differs_kernel, 0, "The opposite of `~`."},
    {"!~*", TEST, differs_any_case_kernel, 0, "The opposite of `~*`."},
    {"similar_to", TEST, similar_kernel, 0, "`a SIMILAR TO b [ESCAPE c]`."},
    {"similar_to", ON_PATTERN(TEXT, "boolean"), similar_escaped_kernel},
    ROW(substring, "", "varchar",
        "`substring(a FROM b)`: the first group of the match, or else all of it. "
        "`substring(a SIMILAR b ESCAPE c)`: the part between escaped double quotes."),
    ROW(substring, TEXT, "varchar"),
    ROW(regexp_like, "", "boolean", "`(text, pattern, flags)`: whether there is a match."),
    ROW(regexp_like, TEXT, "boolean"),
    ROW(regexp_count, "", "integer", "`(text, pattern, start, flags)`: the number of matches."),
    ROW(regexp_count, INT, "integer"),
    ROW(regexp_count, INT TEXT, "integer"),
    ROW(regexp_instr, "", "integer",
        "`(text, pattern, start, n, end, flags, group)`: where the nth match starts, or with "
        "`end` 1 what follows it; or 0."),
    ROW(regexp_instr, INT, "integer"),
    ROW(regexp_instr, INT INT, "integer"),
    ROW(regexp_instr, INT INT INT, "integer"),
    ROW(regexp_instr, INT INT INT TEXT, "integer"),
    ROW(regexp_instr, INT INT INT TEXT INT, "integer"),
    ROW(regexp_substr, "", "varchar", "`(text, pattern, start, n, flags, group)`: the nth match."),
    ROW(regexp_substr, INT, "varchar"),
    ROW(regexp_substr, INT INT, "varchar"),
    ROW(regexp_substr, INT INT TEXT, "varchar"),
    ROW(regexp_substr, INT INT TEXT INT, "varchar"),
    ROW(regexp_match, "", "varchar[]",
        "`(text, pattern, flags)`: the groups of the first match, or else all of it; or NULL."),
    ROW(regexp_match, TEXT, "varchar[]"),
    ROW(regexp_split_to_array, "", "varchar[]",
        "`(text, pattern, flags)`: the parts between the matches."),
    ROW(regexp_split_to_array, TEXT, "varchar[]"),
    ROW(regexp_replace, TEXT, "varchar",
        "`(text, pattern, replacement, start, n, flags)`: with the nth match replaced, or all if "
        "n is 0 or there is the flag `g`. `\\1` to `\\9` stand for groups, and `\\&` for the "
        "match."),
    ROW(regexp_replace, TEXT TEXT, "varchar"),
    ROW(regexp_replace, TEXT INT, "varchar"),
    ROW(regexp_replace, TEXT INT INT, "varchar"),
    ROW(regexp_replace, TEXT INT INT TEXT, "varchar"),
    {0},
};
