/* docs/functions.md is made from the registry. With UPDATE_REFERENCE set, this test rewrites it. */
#include "common/functions/registry.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

static const char *doc_of(const Function *rows, const Function *row) {
    for (const Function *earlier = row; earlier >= rows; earlier--)
        if (earlier->doc && strcmp(earlier->name, row->name) == 0) return earlier->doc;
    cr_assert_fail("%s has no description", row->name);
    return "";
}

static bool share_a_line(const Function *rows, const Function *a, const Function *b) {
    return strcmp(a->name, b->name) == 0 && strcmp(doc_of(rows, a), doc_of(rows, b)) == 0;
}

static void put_cell(Buf *out, const char *text) {
    for (; *text; text++) buf_printf(out, *text == '|' ? "\\%c" : "%c", *text);
}

static void put_line(Buf *out, const Function *rows, const Function *first) {
    for (const Function *row = rows; row < first; row++)
        if (share_a_line(rows, row, first)) return;
    buf_printf(out, "| `");
    put_cell(out, first->name);
    buf_printf(out, "` | ");
    for (const Function *row = first; row->name; row++)
        if (share_a_line(rows, row, first))
            buf_printf(out, "%s`%s`", row == first ? "" : "<br>", row->signature);
    buf_printf(out, " | ");
    put_cell(out, doc_of(rows, first));
    buf_printf(out, " |\n");
}

Test(reference, lists_every_function) {
    AUTO(buf_fini) Buf page = {0};
    buf_printf(&page, "# Functions and operators\n\n"
                      "`any` is one type wherever it occurs, `each` is any type, and `...` repeats "
                      "an argument. A NULL argument gives NULL\n"
                      "unless the description says otherwise. This page is generated: run "
                      "`UPDATE_REFERENCE=1 reference_test` to renew it.\n");
    for (const FunctionFamily *family = function_families; family->title; family++) {
        buf_printf(&page, "\n## %s\n\n| Name | Types | Gives |\n| --- | --- | --- |\n",
                   family->title);
        for (const Function *row = family->rows; row->name; row++) {
            cr_expect_eq(function_find(row->name, row->signature), row, "%s%s is listed twice",
                         row->name, row->signature);
            put_line(&page, family->rows, row);
        }
    }
    bool updates = secure_getenv("UPDATE_REFERENCE");
    FILE *file = fopen(REFERENCE_PATH, updates ? "w+" : "r");
    cr_assert_not_null(file);
    if (updates) fputs(buf_cstring(&page), file);
    rewind(file);
    AUTO(mem_free) char *stored = mem_alloc(page.length + 1);
    Str text = {stored, fread(stored, 1, page.length + 1, file)};
    fclose(file);
    cr_expect(str_equal(text, buf_str(&page)), "docs/functions.md is out of date");
}
