#include "meta/store/etcd.h"

#include "common/http_client.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdatomic.h>
#include <stdlib.h>

#define ROOT "tidemark/"

struct Etcd {
    HttpClient *http;
    Arena arena;
    VEC(const char *) urls;
    atomic_size_t preferred; // the last that answered
};

Etcd *etcd_new(const char *urls) {
    Etcd *etcd = NEW(Etcd);
    etcd->http = http_client_new();
    for (char *rest = arena_cstring(&etcd->arena, str_of(urls)); rest;) {
        Str url = str_trim(str_of(strsep(&rest, ",")));
        while (url.length && url.data[url.length - 1] == '/') url.length--;
        arena_push(&etcd->arena, &etcd->urls, arena_cstring(&etcd->arena, url));
    }
    return etcd;
}

void etcd_free(Etcd *etcd) {
    http_client_free(etcd->http);
    arena_fini(&etcd->arena);
    mem_free(etcd);
}

static Error *call_at(Etcd *etcd, const char *base, const char *method, Str body, long timeout_ms,
                      json_t **out) {
    AUTO(mem_free) char *url = mem_printf("%s/v3/%s", base, method);
    AUTO(http_response_fini) HttpResponse response = {0};
    TRY(http_fetch(etcd->http,
                   &(HttpRequest){"POST", url, .body = &body, 1, timeout_ms, .is_direct = true},
                   &response));
    AUTO(json_decref)
    json_t *answer =
        json_loadb(buf_cstring(&response.body), response.body.length, JSON_DISABLE_EOF_CHECK, NULL);
    if (response.status == 200 && json_is_object(answer) && !json_object_get(answer, "error")) {
        *out = TAKE(answer);
        return NULL;
    }
    // A call that streams, as a keep-alive does, has its error one level down.
    const json_t *failure = json_object_get(answer, "error");
    const char *message =
        json_string_value(json_object_get(json_is_object(failure) ? failure : answer, "message"))
            ?: "an answer that is not etcd's";
    bool is_too_large = strstr(message, "too large") || strstr(message, "larger than max");
    return error_new(is_too_large ? SQLSTATE_PROGRAM_LIMIT_EXCEEDED : SQLSTATE_CONNECTION_FAILURE,
                     "%s", message);
}

Error *etcd_call(Etcd *etcd, const char *method, json_t *request, long timeout_ms, json_t **out) {
    AUTO(mem_free) char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    CHECK(body);
    for (size_t first = etcd->preferred, tried = 0;; tried++) {
        size_t at = (first + tried) % etcd->urls.count;
        AUTO(error_free)
        Error *error = call_at(etcd, etcd->urls.items[at], method, str_of(body), timeout_ms, out);
        if (!error) {
            etcd->preferred = at;
            return NULL;
        }
        if (tried + 1 == etcd->urls.count || !error_is(error, SQLSTATE_CONNECTION_FAILURE))
            return error_context(TAKE(error), "etcd at %s", etcd->urls.items[at]);
    }
}

json_t *etcd_bytes(Str bytes) {
    AUTO(mem_free) unsigned char *text = mem_alloc(bytes.length / 3 * 4 + 5);
    int length = EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.length);
    return json_stringn_nocheck((const char *)text, length);
}

json_t *etcd_key(const char *folder, Str name) {
    AUTO(buf_fini) Buf key = {0};
    buf_printf(&key, ROOT "%s", folder);
    buf_append_str(&key, name);
    return etcd_bytes(buf_str(&key));
}

json_t *etcd_number(int64_t number) {
    return json_sprintf("%" PRId64, number);
}

json_t *etcd_folder(const char *folder) {
    AUTO(mem_free) char *end = mem_strdup(folder);
    end[strlen(end) - 1]++;
    return json_pack("{s:o, s:o}", "key", etcd_key(folder, STR("")), "range_end",
                     etcd_key(end, STR("")));
}

int64_t etcd_get_number(const json_t *object, const char *field) {
    return strtoll(json_string_value(json_object_get(object, field)) ?: "0", NULL, 10);
}

Str etcd_get_bytes(Arena *arena, const json_t *object, const char *field) {
    Str text = str_of(json_string_value(json_object_get(object, field)) ?: "");
    char *bytes = arena_alloc(arena, text.length + 1);
    int length =
        EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text.data, (int)text.length);
    // It decodes the padding as zeros.
    for (; text.length && text.data[text.length - 1] == '='; text.length--) length--;
    return (Str){bytes, MAX(length, 0)};
}

Str etcd_get_name(Arena *arena, const json_t *pair, const char *folder) {
    Str key = etcd_get_bytes(arena, pair, "key");
    return str_skip(key, MIN(strlen(ROOT) + strlen(folder), key.length));
}

json_t *etcd_get_pairs(const json_t *answer, size_t operation) {
    const json_t *response = json_array_get(json_object_get(answer, "responses"), operation);
    return json_object_get(json_object_get(response, "response_range"), "kvs");
}
