#include "tests/slt/script.h"

#include "common/files.h"

const char *record_word(const Record *record, size_t at) {
    return at < record->words.count ? record->words.items[at] : "";
}

char *lines_join(Arena *arena, const Lines *lines, size_t from, size_t to, const char *separator) {
    AUTO(buf_fini) Buf text = {0};
    for (size_t i = from; i < to; i++)
        buf_printf(&text, "%s%s", i > from ? separator : "", lines->items[i]);
    return arena_cstring(arena, buf_str(&text));
}

Lines split_words(Arena *arena, const char *text, const char *separators) {
    Lines words = {0};
    char *rest, *copy = arena_cstring(arena, str_of(text));
    for (char *word = strtok_r(copy, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest))
        arena_push(arena, &words, word);
    return words;
}

static bool has_body(const char *directive) {
    static const char *const directives[] = {"statement", "query", "let", "write", "append"};
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (strcmp(directive, directives[i]) == 0) return true;
    return false;
}

Error *script_read(Arena *arena, const char *path, Script *out) {
    AUTO(buf_fini) Buf text = {0};
    TRY(file_read(path, &text));
    char *rest = arena_cstring(arena, buf_str(&text));
    Lines *block = NULL; // takes the lines up to the next empty one
    for (int number = 1; rest; number++) {
        const char *line = strsep(&rest, "\n");
        if (!*line) {
            block = NULL;
        } else if (block && strcmp(line, "----") == 0) {
            block = &vec_last(out).expected;
        } else if (block) {
            arena_push(arena, block, line);
        } else if (*line != '#' && line[strspn(line, " \t")]) {
            arena_push(arena, out, (Record){number, split_words(arena, line, " \t")});
            if (has_body(record_word(&vec_last(out), 0))) block = &vec_last(out).body;
        }
    }
    return NULL;
}
