/* Blocking HTTP requests on libcurl, over connections that are kept. Any thread may call. */
#pragma once

#include "common/error.h"
#include "common/vec.h"

typedef struct HttpClient HttpClient;

HttpClient *http_client_new(void);
void http_client_free(HttpClient *client);

typedef struct HttpRequest {
    const char *method, *url;
    const char *headers[4]; // "Name: value", or NULL
    const Str *body;        // its parts
    size_t body_parts;
    long timeout_ms;     // for all of it; if 0, it fails only when nothing moves for a while
    bool is_direct;      // whatever proxy the environment names
    const char *ca_file; // the certificates to trust; NULL for the system's
    /* To sign for AWS: "aws:amz:<region>:<service>" and the keys. */
    const char *signing, *access_key, *secret_key;
} HttpRequest;

typedef struct HttpResponse {
    long status;
    Buf body;
    char etag[128];
} HttpResponse;

/* Any status is a success. A failure is SQLSTATE_CONNECTION_FAILURE. */
MUST_USE Error *http_fetch(HttpClient *client, const HttpRequest *request, HttpResponse *out);
void http_response_fini(HttpResponse *response);
DEFINE_AUTO_VALUE(HttpResponse, http_response_fini)

/* Percent-encodes all but the unreserved characters. */
const char *url_escape(Arena *arena, const char *text);
