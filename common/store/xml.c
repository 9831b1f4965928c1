#include "common/store/xml.h"

#include <expat.h>

typedef struct Walk {
    void (*visit)(void *owner, const char *name, const char *text);
    void *owner;
    Buf text;
} Walk;

static void on_start(void *walk, UNUSED const char *name, UNUSED const char **attributes) {
    ((Walk *)walk)->text.length = 0;
}

static void on_text(void *walk, const char *text, int length) {
    buf_append(&((Walk *)walk)->text, text, length);
}

static void on_end(void *owner, const char *name) {
    Walk *walk = owner;
    walk->visit(walk->owner, name, buf_cstring(&walk->text));
    walk->text.length = 0;
}

bool xml_visit(Str document, void (*visit)(void *owner, const char *name, const char *text),
               void *owner) {
    Walk walk = {visit, owner};
    XML_Parser parser = XML_ParserCreate(NULL);
    CHECK(parser);
    XML_SetUserData(parser, &walk);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool is_well_formed =
        XML_Parse(parser, document.data, (int)document.length, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buf_fini(&walk.text);
    return is_well_formed;
}

typedef struct Search {
    Arena *arena;
    const char *name, *found;
} Search;

static void keep_first(void *owner, const char *name, const char *text) {
    Search *search = owner;
    if (!search->found && strcmp(name, search->name) == 0)
        search->found = arena_cstring(search->arena, str_of(text));
}

const char *xml_find(Arena *arena, Str document, const char *name) {
    Search search = {arena, name};
    xml_visit(document, keep_first, &search);
    return search.found;
}
