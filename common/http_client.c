#include "common/http_client.h"

#include "common/thread.h"

#include <curl/curl.h>
#include <stdio.h>

enum { CONNECT_TIMEOUT_MS = 2000, STALL_SEC_MAX = 10 };

struct HttpClient {
    pthread_mutex_t lock;
    VEC(CURL *) idle; // guarded by lock; each keeps its connections
};

HttpClient *http_client_new(void) {
    CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    HttpClient *client = NEW(HttpClient);
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

void http_client_free(HttpClient *client) {
    VEC_EACH (handle, &client->idle) curl_easy_cleanup(*handle);
    vec_fini(&client->idle);
    mem_free(client);
    curl_global_cleanup();
}

static CURL *take_handle(HttpClient *client) {
    LOCK(&client->lock);
    CURL *handle = client->idle.count ? vec_pop(&client->idle) : curl_easy_init();
    CHECK(handle);
    return handle;
}

static void return_handle(HttpClient *client, CURL *handle) {
    curl_easy_reset(handle);
    LOCK(&client->lock);
    vec_push(&client->idle, handle);
}

typedef struct Upload {
    const HttpRequest *request;
    size_t part, offset;
} Upload;

static size_t read_body(char *out, UNUSED size_t one, size_t room, void *owner) {
    Upload *upload = owner;
    size_t given = 0;
    while (given < room && upload->part < upload->request->body_parts) {
        Str part = upload->request->body[upload->part];
        size_t bytes = MIN(part.length - upload->offset, room - given);
        if (bytes) memcpy(out + given, part.data + upload->offset, bytes);
        given += bytes;
        upload->offset += bytes;
        if (upload->offset == part.length) *upload = (Upload){upload->request, upload->part + 1};
    }
    return given;
}

/* libcurl starts again if a kept connection turns out to be dead. */
static int rewind_body(void *owner, curl_off_t offset, int origin) {
    Upload *upload = owner;
    *upload = (Upload){upload->request};
    return offset == 0 && origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_CANTSEEK;
}

static size_t write_body(char *bytes, UNUSED size_t one, size_t count, void *body) {
    buf_append(body, bytes, count);
    return count;
}

static void set_body(CURL *handle, Upload *upload) {
    curl_off_t bytes = 0;
    for (size_t i = 0; i < upload->request->body_parts; i++)
        bytes += (curl_off_t)upload->request->body[i].length;
    curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, bytes);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, read_body);
    curl_easy_setopt(handle, CURLOPT_READDATA, upload);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, upload);
    curl_easy_setopt(handle, CURLOPT_EXPECT_100_TIMEOUT_MS, 0L); // send the body without waiting
}

Error *http_fetch(HttpClient *client, const HttpRequest *request, HttpResponse *out) {
    CURL *handle = take_handle(client);
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < COUNT_OF(request->headers); i++)
        if (request->headers[i]) headers = curl_slist_append(headers, request->headers[i]);
    Upload upload = {request};
    if (request->body) set_body(handle, &upload);
    out->body.length = 0;
    char reason[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, reason);
    curl_easy_setopt(handle, CURLOPT_URL, request->url);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, request->timeout_ms);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_SEC_MAX);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, write_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &out->body);
    if (request->is_direct) curl_easy_setopt(handle, CURLOPT_PROXY, "");
    if (request->ca_file) curl_easy_setopt(handle, CURLOPT_CAINFO, request->ca_file);
    if (request->signing) {
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, request->signing);
        curl_easy_setopt(handle, CURLOPT_USERNAME, request->access_key);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, request->secret_key);
    }

    CURLcode code = curl_easy_perform(handle);
    struct curl_header *etag;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &out->status);
    bool has_etag = curl_easy_header(handle, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK;
    snprintf(out->etag, sizeof out->etag, "%s", has_etag ? etag->value : "");
    return_handle(client, handle);
    curl_slist_free_all(headers);
    return code ? error_new(SQLSTATE_CONNECTION_FAILURE, "%s",
                            *reason ? reason : curl_easy_strerror(code))
                : NULL;
}

void http_response_fini(HttpResponse *response) {
    buf_fini(&response->body);
}

const char *url_escape(Arena *arena, const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    CHECK(escaped);
    const char *copy = arena_cstring(arena, str_of(escaped));
    curl_free(escaped);
    return copy;
}
