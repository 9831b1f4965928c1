#include "common/store/s3_store.h"

#include "common/files.h"
#include "common/store/s3_client.h"
#include "common/store/xml.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

/* What one request moves at most. With S3's 10,000 parts, an object can have 160 GB. */
enum { PART_BYTES = 16 << 20 };

typedef struct S3Store {
    ObjectStore base;
    S3Client *client;
    char *prefix; // empty, or ends in a slash
} S3Store;

typedef VEC(Str) StrVec;

/* What is to be uploaded: pieces in memory, or else a file. */
typedef struct Content {
    uint64_t bytes;
    const Str *pieces;
    size_t piece_count;
    int descriptor;
    const char *path;
} Content;

static Error *cut_part(const Content *content, uint64_t offset, Buf *scratch, StrVec *out) {
    out->count = scratch->length = 0;
    if (content->path) {
        TRY(file_read_at(content->descriptor, content->path, offset, PART_BYTES, scratch));
        vec_push(out, buf_str(scratch));
        return NULL;
    }
    vec_push(out, STR(""));
    for (size_t i = 0, room = PART_BYTES; i < content->piece_count && room; i++) {
        size_t skipped = MIN(offset, content->pieces[i].length),
               taken = MIN(content->pieces[i].length - skipped, room);
        if (taken) vec_push(out, (Str){content->pieces[i].data + skipped, taken});
        offset -= skipped;
        room -= taken;
    }
    return NULL;
}

static Error *put_part(S3Store *store, const char *key, const char *query, const Content *content,
                       uint64_t offset, HttpResponse *response) {
    AUTO(buf_fini) Buf scratch = {0};
    AUTO(vec_fini) StrVec body = {0};
    TRY(cut_part(content, offset, &scratch, &body));
    return s3_call(store->client, &(S3Request){"PUT", key, query, NULL, body.items, body.count},
                   response);
}

static Error *put_parts(S3Store *store, Arena *arena, const char *key, const char *upload,
                        const Content *content) {
    AUTO(http_response_fini) HttpResponse response = {0};
    AUTO(buf_fini) Buf list = {0};
    buf_printf(&list, "<CompleteMultipartUpload>");
    for (uint64_t part = 0; part * PART_BYTES < content->bytes; part++) {
        TRY(put_part(store, key, arena_printf(arena, "partNumber=%" PRIu64 "&%s", part + 1, upload),
                     content, part * PART_BYTES, &response));
        buf_printf(&list, "<Part><PartNumber>%" PRIu64 "</PartNumber><ETag>%s</ETag></Part>",
                   part + 1, response.etag);
    }
    buf_printf(&list, "</CompleteMultipartUpload>");
    TRY(s3_call(store->client, &(S3Request){"POST", key, upload, NULL, (Str[]){buf_str(&list)}, 1},
                &response));
    if (xml_find(arena, buf_str(&response.body), "CompleteMultipartUploadResult")) return NULL;
    return error_new(SQLSTATE_IO_ERROR, "S3 did not confirm the upload of \"%s\"", key);
}

static Error *upload(S3Store *store, const char *name, const Content *content) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(http_response_fini) HttpResponse response = {0};
    const char *key = arena_printf(&arena, "%s%s", store->prefix, name);
    if (content->bytes <= PART_BYTES) return put_part(store, key, NULL, content, 0, &response);

    TRY(s3_call(store->client, &(S3Request){"POST", key, "uploads=", NULL, &STR(""), 1},
                &response));
    const char *id = xml_find(&arena, buf_str(&response.body), "UploadId");
    if (!id) return error_new(SQLSTATE_IO_ERROR, "S3 gave the upload of \"%s\" no id", key);
    const char *query = arena_printf(&arena, "uploadId=%s", url_escape(&arena, id));
    Error *error = put_parts(store, &arena, key, query, content);
    if (error) error_free(s3_call(store->client, &(S3Request){"DELETE", key, query}, &response));
    return error;
}

static Error *s3_put(ObjectStore *store, const char *name, const Str *parts, size_t count) {
    Content content = {.pieces = parts, .piece_count = count};
    for (size_t i = 0; i < count; i++) content.bytes += parts[i].length;
    return upload((S3Store *)store, name, &content);
}

static Error *s3_put_file(ObjectStore *store, const char *name, const char *path) {
    AUTO(file_close) int descriptor = -1;
    TRY(file_open(path, O_RDONLY, &descriptor));
    Content content = {.descriptor = descriptor, .path = path};
    TRY(file_size(descriptor, path, &content.bytes));
    return upload((S3Store *)store, name, &content);
}

static Error *s3_get(ObjectStore *base, const char *name, uint64_t offset, uint64_t length,
                     Buf *out) {
    S3Store *store = (S3Store *)base;
    AUTO(mem_free) char *key = mem_printf("%s%s", store->prefix, name);
    uint64_t last = offset + MIN(MAX(length, 1), INT64_MAX - offset) - 1;
    AUTO(mem_free) char *range = mem_printf("Range: bytes=%" PRIu64 "-%" PRIu64, offset, last);
    AUTO(http_response_fini) HttpResponse response = {0};
    TRY(s3_call(store->client, &(S3Request){"GET", key, NULL, range}, &response));
    // HTTP lets a server ignore the range, and send all with status 200.
    size_t skipped = response.status == 200 ? MIN(offset, response.body.length) : 0;
    size_t bytes = MIN(response.body.length - skipped, length);
    if (bytes) buf_append(out, response.body.data + skipped, bytes);
    return NULL;
}

static Error *s3_get_file(ObjectStore *store, const char *name, const char *path) {
    AUTO(file_close) int descriptor = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT | O_EXCL, &descriptor));
    AUTO(buf_fini) Buf part = {0};
    for (uint64_t offset = 0; !offset || part.length == PART_BYTES; offset += PART_BYTES) {
        part.length = 0;
        TRY(s3_get(store, name, offset, PART_BYTES, &part));
        TRY(file_write_at(descriptor, path, offset, (Str[]){buf_str(&part)}, 1));
    }
    return NULL;
}

static Error *s3_remove(ObjectStore *base, const char *name) {
    S3Store *store = (S3Store *)base;
    AUTO(mem_free) char *key = mem_printf("%s%s", store->prefix, name);
    AUTO(http_response_fini) HttpResponse response = {0};
    AUTO(error_free) Error *error = s3_call(store->client, &(S3Request){"DELETE", key}, &response);
    return error_is(error, SQLSTATE_UNDEFINED_FILE) ? NULL : TAKE(error);
}

typedef struct Page {
    const S3Store *store;
    void (*visit)(void *owner, const ObjectInfo *object);
    void *owner;
    Arena arena;
    ObjectInfo object;
    const char *next;
} Page;

static void read_listed(void *owner, const char *name, const char *text) {
    Page *page = owner;
    const char *prefix = page->store->prefix;
    if (strcmp(name, "Key") == 0 && strncmp(text, prefix, strlen(prefix)) == 0)
        page->object.name = arena_cstring(&page->arena, str_of(text + strlen(prefix)));
    if (strcmp(name, "Size") == 0) page->object.bytes = strtoull(text, NULL, 10);
    if (strcmp(name, "LastModified") == 0) page->object.modified_us = s3_time_us(text);
    if (strcmp(name, "NextContinuationToken") == 0 && *text)
        page->next = url_escape(&page->arena, text);
    if (strcmp(name, "Contents") != 0) return;
    ObjectInfo object = TAKE(page->object);
    if (object.name) page->visit(page->owner, &object);
}

static Error *s3_list(ObjectStore *base, const char *prefix,
                      void (*visit)(void *owner, const ObjectInfo *object), void *owner) {
    S3Store *store = (S3Store *)base;
    AUTO(arena_fini) Arena arena = {0};
    const char *first =
        arena_printf(&arena, "list-type=2&prefix=%s",
                     url_escape(&arena, arena_printf(&arena, "%s%s", store->prefix, prefix)));
    for (const char *query = first; query;) {
        AUTO(http_response_fini) HttpResponse response = {0};
        TRY(s3_call(store->client, &(S3Request){"GET", "", query}, &response));
        Page page = {store, visit, owner};
        bool is_whole = xml_visit(buf_str(&response.body), read_listed, &page);
        query =
            page.next ? arena_printf(&arena, "continuation-token=%s&%s", page.next, first) : NULL;
        arena_fini(&page.arena);
        if (!is_whole) return error_new(SQLSTATE_IO_ERROR, "the listing from S3 is not XML");
    }
    return NULL;
}

static void s3_close(ObjectStore *base) {
    S3Store *store = (S3Store *)base;
    s3_client_free(store->client);
    mem_free(store->prefix);
    mem_free(store);
}

Error *s3_store_open(const char *location, ObjectStore **out) {
    static const ObjectStoreKind kind = {s3_put,    s3_get,  s3_put_file, s3_get_file,
                                         s3_remove, s3_list, s3_close};
    AUTO(mem_free) char *bucket = mem_printf("%.*s", (int)strcspn(location, "/"), location);
    if (!*bucket)
        return error_new(SQLSTATE_INVALID_PARAMETER_VALUE, "\"s3://%s\" names no bucket", location);
    S3Client *client;
    TRY(s3_client_new(bucket, &client));
    const char *prefix = location + strlen(bucket);
    prefix += strspn(prefix, "/");
    S3Store *store = NEW(S3Store);
    *store = (S3Store){
        {&kind},
        client,
        mem_printf("%s%s", prefix, *prefix && prefix[strlen(prefix) - 1] != '/' ? "/" : "")};
    *out = &store->base;
    return NULL;
}
