#include "compute/state/row_pages.h"

#include "common/map.h"

/* Pages start small, since most joins are, and every vnode has its own. */
enum { PAGE_BYTES_MIN = 256, PAGE_BYTES_MAX = 128 << 10 };

typedef struct OpenPage {
    char *next, *end;
    char *unstored; // rows from here to `next` are new since the last checkpoint
    Blob *blob;
    uint64_t extents; // how many the vnode has had, which is the key of the next
} OpenPage;

typedef struct Extent {
    Vnode vnode;
    Blob *blob;
    Str rows;
} Extent;

void row_pages_init(RowPages *pages, const RowLayout *layout, const FlowContext *flow, TableId id) {
    *pages = (RowPages){.layout = layout, .flow = flow, .id = id};
}

void row_pages_fini(RowPages *pages) {
    VEC_EACH (page, &pages->pages) blob_unref(*page);
    vec_fini(&pages->pages);
    vec_fini(&pages->unstored);
    mem_free(pages->open);
}

static void close_extent(RowPages *pages, Vnode vnode) {
    OpenPage *page = &pages->open[vnode];
    if (pages->id && page->next != page->unstored)
        vec_push(&pages->unstored,
                 (Extent){vnode, page->blob, {page->unstored, page->next - page->unstored}});
    page->unstored = page->next;
}

static void open_page(RowPages *pages, Vnode vnode, size_t needed_bytes) {
    close_extent(pages, vnode);
    OpenPage *page = &pages->open[vnode];
    size_t usual = page->blob ? (page->blob->capacity + sizeof(Blob)) * 2 : PAGE_BYTES_MIN;
    page->blob = blob_new(MAX(needed_bytes, MIN(usual, PAGE_BYTES_MAX) - sizeof(Blob)));
    page->next = page->unstored = page->blob->data;
    page->end = page->next + page->blob->capacity;
    vec_push(&pages->pages, page->blob);
}

ALWAYS_INLINE char *take_room(RowPages *pages, Vnode vnode, size_t bytes) {
    OpenPage *page = &pages->open[vnode];
    if (UNLIKELY((size_t)(page->end - page->next) < bytes)) open_page(pages, vnode, bytes);
    page->next += bytes;
    return page->next - bytes;
}

static void prepare(RowPages *pages) {
    // A row without bytes could not be counted in a stored extent.
    CHECK(pages->layout->fixed_bytes > 0);
    if (!pages->open) pages->open = NEW_ARRAY(OpenPage, VNODE_COUNT);
}

typedef struct Loader {
    RowPages *pages;
    void (*visit)(void *owner, const char *row);
    void *owner;
} Loader;

static Error *load_extent(void *owner, Vnode vnode, Str key, Str rows) {
    const Loader *loader = owner;
    RowPages *pages = loader->pages;
    prepare(pages);
    const char *copy = memcpy(take_room(pages, vnode, rows.length), rows.data, rows.length);
    OpenPage *page = &pages->open[vnode];
    page->unstored = page->next;
    page->extents = be64toh(LOAD(uint64_t, key.data)) + 1;
    for (const char *row = copy; row < copy + rows.length; row += row_bytes(pages->layout, row))
        loader->visit(loader->owner, row);
    return NULL;
}

Error *row_pages_load(RowPages *pages, void (*visit)(void *owner, const char *row), void *owner) {
    if (!pages->id || pages->flow->is_new) return NULL;
    return store_visit_state(pages->flow->store, pages->id, &pages->flow->vnodes, load_extent,
                             &(Loader){pages, visit, owner});
}

void row_pages_add(RowPages *pages, const Chunk *chunk, const Vnode *vnodes, char **places) {
    prepare(pages);
    uint32_t lengths[CHUNK_ROWS_MAX];
    rows_measure(pages->layout, chunk, lengths);
    for (size_t i = 0; i < chunk->rows; i++) {
        places[i] = take_room(pages, vnodes[i], lengths[i]);
        __builtin_prefetch(places[i], 1);
        vnode_set_add(&pages->changed, vnodes[i]);
    }
    rows_pack_into(pages->layout, chunk, places);
}

void row_pages_checkpoint(RowPages *pages, const Barrier *barrier) {
    VnodeSet changed = TAKE(pages->changed);
    for (size_t word = 0; word < COUNT_OF(changed.words); word++)
        for (uint64_t bits = changed.words[word]; bits; bits &= bits - 1)
            close_extent(pages, word * 64 + __builtin_ctzll(bits));
    VEC_EACH (extent, &pages->unstored) {
        uint64_t key = htobe64(pages->open[extent->vnode].extents++);
        delta_put_state_shared(barrier->delta, pages->id, extent->vnode, KEY_OF(key), extent->blob,
                               extent->rows);
    }
    pages->unstored.count = 0;
}
