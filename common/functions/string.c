#include "common/functions/text.h"

static Str head(Str text, int64_t characters) {
    return (Str){text.data, character_bytes(text, characters)};
}

static Str tail(Str text, int64_t skipped) {
    return str_skip(text, character_bytes(text, skipped));
}

FORMULA1(char_length, Str, int32_t, (int32_t)count_characters(a))
FORMULA1(octet_length, Str, int32_t, (int32_t)a.length)
FORMULA2(left, Str, int32_t, Str, head(a, b < 0 ? (int64_t)count_characters(a) + b : b))
FORMULA2(right, Str, int32_t, Str, tail(a, b < 0 ? -(int64_t)b : (int64_t)count_characters(a) - b))
FORMULA2(substr_from, Str, int32_t, Str, tail(a, (int64_t)b - 1))
FORMULA2(starts_with, Str, Str, bool, str_equal((Str){a.data, MIN(a.length, b.length)}, b))

static Error *substr(CALL, Str text, int32_t start, int32_t count, Str *out) {
    if (count < 0) return error_negative_length();
    *out = tail(head(text, (int64_t)start - 1 + count), (int64_t)start - 1);
    return NULL;
}
KERNEL3(substr, Str, int32_t, int32_t, Str)

static int32_t position_in(Str text, Str needle) {
    const char *found = find_text(text, needle);
    return found ? (int32_t)count_characters((Str){text.data, found - text.data}) + 1 : 0;
}
FORMULA2(position, Str, Str, int32_t, position_in(b, a))
FORMULA2(strpos, Str, Str, int32_t, position_in(a, b))

static Str trim_start(Str text, Str characters) {
    while (text.length && find_text(characters, first_character(text)))
        text = str_skip(text, first_character(text).length);
    return text;
}

static Str trim_end(Str text, Str characters) {
    while (text.length) {
        size_t start = text.length - 1;
        while (is_continuation(text.data[start])) start--;
        if (!find_text(characters, str_skip(text, start))) break;
        text.length = start;
    }
    return text;
}
FORMULA2(ltrim, Str, Str, Str, trim_start(a, b))
FORMULA2(rtrim, Str, Str, Str, trim_end(a, b))
FORMULA2(btrim, Str, Str, Str, trim_end(trim_start(a, b), b))
DELEGATE1(ltrim_blanks, Str, Str, ltrim(call, a, STR(" "), out))
DELEGATE1(rtrim_blanks, Str, Str, rtrim(call, a, STR(" "), out))
DELEGATE1(btrim_blanks, Str, Str, btrim(call, a, STR(" "), out))

/* Moves `rest` past the next delimiter, and returns what was before it; false if there is none. */
static bool take_part(Str *rest, Str delimiter, Str *part) {
    const char *found = delimiter.length ? find_text(*rest, delimiter) : NULL;
    *part = found ? (Str){rest->data, found - rest->data} : *rest;
    if (found) *rest = str_skip(*rest, part->length + delimiter.length);
    return found;
}

static Error *split_part(CALL, Str text, Str delimiter, int32_t number, Str *out) {
    if (!number)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "field position must not be zero");
    int64_t skipped = (int64_t)number - 1;
    if (number < 0) {
        skipped += 2;
        for (Str rest = text; take_part(&rest, delimiter, out);) skipped++;
    }
    while (skipped > 0 && take_part(&text, delimiter, out)) skipped--;
    take_part(&text, delimiter, out);
    if (skipped) out->length = 0;
    return NULL;
}
KERNEL3(split_part, Str, Str, int32_t, Str)

static Error *replace(CALL, size_t row, Buf *out) {
    Str rest = GET(Str, 0), sought = GET(Str, 1), replacement = GET(Str, 2), part;
    while (take_part(&rest, sought, &part)) {
        buf_append_str(out, part);
        buf_append_str(out, replacement);
        if (out->length > VALUE_BYTES_MAX) return error_string_too_long();
    }
    buf_append_str(out, part);
    return NULL;
}
BUILDER(replace)

static Error *lower(CALL, size_t row, Buf *out) {
    append_lower(out, GET(Str, 0));
    return NULL;
}
BUILDER(lower)

static Error *upper(CALL, size_t row, Buf *out) {
    append_upper(out, GET(Str, 0));
    return NULL;
}
BUILDER(upper)

static Error *join_arguments(const Call *call, size_t row, size_t first, Str separator, Buf *out) {
    bool is_first = true;
    for (size_t i = first; i < call->argument_count; i++) {
        const void *value = call_get(call, i, row);
        if (!value) continue;
        if (!is_first) buf_append_str(out, separator);
        is_first = false;
        call->arguments[i]->type->format(value, call->context->zone, out);
        if (out->length > VALUE_BYTES_MAX) return error_string_too_long();
    }
    return NULL;
}

static Error *concat(CALL, size_t row, Buf *out) {
    return join_arguments(call, row, 0, STR(""), out);
}
BUILDER(concat)

/* Unlike concat, this casts to text, and so spells booleans out. */
static Error *join_two(CALL, size_t row, Buf *out) {
    for (size_t i = 0; i < 2; i++)
        append_as_text(out, call->arguments[i]->type, call_get(call, i, row), call->context->zone);
    return NULL;
}
BUILDER(join_two)

static Error *concat_ws(CALL, size_t row, Buf *out) {
    if (call_get(call, 0, row)) return join_arguments(call, row, 1, GET(Str, 0), out);
    column_set_null(call->result, row);
    return NULL;
}
BUILDER(concat_ws)

static Error *repeat(CALL, size_t row, Buf *out) {
    Str text = GET(Str, 0);
    int32_t count = GET(int32_t, 1);
    if (count > 0 && text.length * count > VALUE_BYTES_MAX) return error_string_too_long();
    for (; count > 0 && text.length; count--) buf_append_str(out, text);
    return NULL;
}
BUILDER(repeat)

static Error *reverse(CALL, size_t row, Buf *out) {
    Str rest = GET(Str, 0);
    for (char *to = buf_extend(out, rest.length); rest.length;) {
        Str character = first_character(rest);
        rest = str_skip(rest, character.length);
        memcpy(to + rest.length, character.data, character.length);
    }
    return NULL;
}
BUILDER(reverse)

static Error *pad(const Call *call, size_t row, bool at_start, Buf *out) {
    int64_t width = GET(int32_t, 1);
    if (width > VALUE_BYTES_MAX / 4) return error_string_too_long();
    Str text = head(GET(Str, 0), width), filler = call->argument_count > 2 ? GET(Str, 2) : STR(" ");
    int64_t filler_width = (int64_t)count_characters(filler);
    if (!at_start) buf_append_str(out, text);
    for (width -= (int64_t)count_characters(text); width > 0 && filler_width; width -= filler_width)
        buf_append_str(out, head(filler, width));
    if (at_start) buf_append_str(out, text);
    return NULL;
}

static Error *lpad(CALL, size_t row, Buf *out) {
    return pad(call, row, true, out);
}
BUILDER(lpad)

static Error *rpad(CALL, size_t row, Buf *out) {
    return pad(call, row, false, out);
}
BUILDER(rpad)

static Error *overlay(CALL, size_t row, Buf *out) {
    Str text = GET(Str, 0), insert = GET(Str, 1);
    int64_t kept = (int64_t)GET(int32_t, 2) - 1;
    if (kept < 0) return error_negative_length();
    buf_append_str(out, head(text, kept));
    buf_append_str(out, insert);
    buf_append_str(
        out, tail(text, kept + (call->argument_count > 3 ? GET(int32_t, 3)
                                                         : (int64_t)count_characters(insert))));
    return NULL;
}
BUILDER(overlay)

static Error *translate(CALL, size_t row, Buf *out) {
    for (Str rest = GET(Str, 0); rest.length;) {
        Str character = first_character(rest);
        int32_t place = position_in(GET(Str, 1), character);
        buf_append_str(out, place ? head(tail(GET(Str, 2), place - 1), 1) : character);
        rest = str_skip(rest, character.length);
    }
    return NULL;
}
BUILDER(translate)

#define TO_TEXT(arguments) "(" arguments ") -> varchar"

const Function string_functions[] = {
    {"||", TO_TEXT("varchar, varchar"), join_two_kernel, 0, "Joined."},
    {"||", TO_TEXT("varchar, each"), join_two_kernel},
    {"||", TO_TEXT("each, varchar"), join_two_kernel},
    {"concat", TO_TEXT("each..."), concat_kernel, FUNCTION_TAKES_NULL,
     "Joined, without the NULLs."},
    {"concat_ws", TO_TEXT("varchar, each..."), concat_ws_kernel, FUNCTION_TAKES_NULL,
     "The same, with the first between the others."},
    {"length", "(varchar) -> integer", char_length_kernel, 0,
     "The number of characters; of a bytea, of bytes."},
    {"length", "(bytea) -> integer", octet_length_kernel},
    {"char_length", "(varchar) -> integer", char_length_kernel, 0, "The number of characters."},
    {"character_length", "(varchar) -> integer", char_length_kernel, 0,
     "The same as `char_length`."},
    {"octet_length", "(varchar) -> integer", octet_length_kernel, 0, "The number of bytes."},
    {"octet_length", "(bytea) -> integer", octet_length_kernel},
    {"lower", TO_TEXT("varchar"), lower_kernel, 0, "In lower case."},
    {"upper", TO_TEXT("varchar"), upper_kernel, 0, "In upper case."},
    {"substr", TO_TEXT("varchar, integer"), substr_from_kernel, 0,
     "From a position, counted from 1, for so many characters."},
    {"substr", TO_TEXT("varchar, integer, integer"), substr_kernel},
    {"substring", TO_TEXT("varchar, integer"), substr_from_kernel, 0,
     "`substring(a FROM start FOR count)`: the same as `substr`."},
    {"substring", TO_TEXT("varchar, integer, integer"), substr_kernel},
    {"left", TO_TEXT("varchar, integer"), left_kernel, 0,
     "The first n characters, or all but the last -n."},
    {"right", TO_TEXT("varchar, integer"), right_kernel, 0,
     "The last n characters, or all but the first -n."},
    {"position", "(varchar, varchar) -> integer", position_kernel, 0,
     "`position(a IN b)`, from 1; or 0."},
    {"strpos", "(varchar, varchar) -> integer", strpos_kernel, 0,
     "Where the second is in the first, from 1; or 0."},
    {"starts_with", "(varchar, varchar) -> boolean", starts_with_kernel, 0,
     "Whether the first starts with the second."},
    {"^@", "(varchar, varchar) -> boolean", starts_with_kernel, 0, "The same as `starts_with`."},
    {"btrim", TO_TEXT("varchar"), btrim_blanks_kernel, 0,
     "Without blanks, or these characters, at either end."},
    {"btrim", TO_TEXT("varchar, varchar"), btrim_kernel},
    {"ltrim", TO_TEXT("varchar"), ltrim_blanks_kernel, 0, "The same at the start."},
    {"ltrim", TO_TEXT("varchar, varchar"), ltrim_kernel},
    {"rtrim", TO_TEXT("varchar"), rtrim_blanks_kernel, 0, "The same at the end."},
    {"rtrim", TO_TEXT("varchar, varchar"), rtrim_kernel},
    {"lpad", TO_TEXT("varchar, integer"), lpad_kernel, 0,
     "Filled from the left, or cut, to a length."},
    {"lpad", TO_TEXT("varchar, integer, varchar"), lpad_kernel},
    {"rpad", TO_TEXT("varchar, integer"), rpad_kernel, 0, "The same from the right."},
    {"rpad", TO_TEXT("varchar, integer, varchar"), rpad_kernel},
    {"split_part", TO_TEXT("varchar, varchar, integer"), split_part_kernel, 0,
     "The nth part between delimiters; from the end if n is negative."},
    {"replace", TO_TEXT("varchar, varchar, varchar"), replace_kernel, 0,
     "With each occurrence of the second replaced by the third."},
    {"translate", TO_TEXT("varchar, varchar, varchar"), translate_kernel, 0,
     "The same, character by character."},
    {"overlay", TO_TEXT("varchar, varchar, integer"), overlay_kernel, 0,
     "`overlay(a PLACING b FROM start [FOR count])`."},
    {"overlay", TO_TEXT("varchar, varchar, integer, integer"), overlay_kernel},
    {"repeat", TO_TEXT("varchar, integer"), repeat_kernel, 0, "So many times over."},
    {"reverse", TO_TEXT("varchar"), reverse_kernel, 0, "With the characters in reverse order."},
    {0},
};
