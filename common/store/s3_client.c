#include "common/store/s3_client.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/store/xml.h"
#include "common/thread.h"
#include "common/types/time_zone.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    FIRST_PAUSE_US = 50000, // and then twice as long each time
    PAUSE_US_MAX = 800000,
    RENEWAL_LEAD_US = 300000000,
    /* Requests wait while keys are renewed, so an STS that is down is not asked for each one. */
    RENEWAL_TIMEOUT_MS = 5000,
    RENEWAL_PAUSE_US = 30000000,
};

typedef struct Credentials {
    const char *access_key, *secret_key, *session_token;
    int64_t expires_us, renewal_us;
} Credentials;

struct S3Client {
    HttpClient *http;
    Arena arena;
    const char *bucket, *url, *signing, *sts_url, *ca_file;
    const char *role, *token_file; // for a web identity

    pthread_mutex_t lock; // guards these
    Credentials credentials;
    Arena credentials_arena;
};

static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static const char *endpoint(const char *specific) {
    return variable(specific) ?: variable("AWS_ENDPOINT_URL");
}

Error *s3_client_new(const char *bucket, S3Client **out) {
    Credentials keys = {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                        variable("AWS_SESSION_TOKEN"), INT64_MAX, INT64_MAX};
    const char *role = variable("AWS_ROLE_ARN"),
               *token_file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
    bool has_keys = keys.access_key && keys.secret_key;
    if (!has_keys && !(role && token_file))
        return error_hint(
            error_new(SQLSTATE_INVALID_AUTHORIZATION, "there are no credentials for S3"),
            "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_ROLE_ARN and "
            "AWS_WEB_IDENTITY_TOKEN_FILE.");
    S3Client *client = *out = NEW(S3Client);
    *client = (S3Client){http_client_new(), .role = role, .token_file = token_file,
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    if (has_keys) client->credentials = keys;
    client->ca_file = variable("AWS_CA_BUNDLE");

    Arena *arena = &client->arena;
    const char *region = variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION") ?: "us-east-1";
    const char *s3 = endpoint("AWS_ENDPOINT_URL_S3")
                         ?: arena_printf(arena, "https://s3.%s.amazonaws.com", region);
    client->bucket = arena_cstring(arena, str_of(bucket));
    client->url = arena_printf(arena, "%s%s%s", s3, s3[strlen(s3) - 1] == '/' ? "" : "/",
                               url_escape(arena, bucket));
    client->signing = arena_printf(arena, "aws:amz:%s:s3", region);
    client->sts_url = endpoint("AWS_ENDPOINT_URL_STS")
                          ?: arena_printf(arena, "https://sts.%s.amazonaws.com", region);
    return NULL;
}

void s3_client_free(S3Client *client) {
    http_client_free(client->http);
    arena_fini(&client->arena);
    arena_fini(&client->credentials_arena);
    mem_free(client);
}

int64_t s3_time_us(const char *text) {
    int64_t time_us = 0;
    AUTO(error_free) Error *error = type_timestamptz.parse(str_of(text), time_zone_utc(), &time_us);
    return error ? 0 : time_us;
}

/* S3 and STS give these with a status of 200 or 400. */
static bool may_pass(const char *code) {
    static const char *const codes[] = {"InternalError",  "SlowDown",   "ServiceUnavailable",
                                        "RequestTimeout", "Throttling", "IDPCommunicationError"};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (strcmp(code, codes[i]) == 0) return true;
    return false;
}

static Error *refusal(const HttpResponse *response) {
    AUTO(arena_fini) Arena arena = {0};
    const char *code = xml_find(&arena, buf_str(&response->body), "Code") ?: "";
    const char *sqlstate = SQLSTATE_IO_ERROR;
    if (response->status == 401 || response->status == 403)
        sqlstate = SQLSTATE_INSUFFICIENT_PRIVILEGE;
    if (strcmp(code, "NoSuchKey") == 0) sqlstate = SQLSTATE_UNDEFINED_FILE;
    if (response->status >= 500 || response->status == 429 || may_pass(code))
        sqlstate = SQLSTATE_CONNECTION_FAILURE;
    return error_new(sqlstate, "HTTP %ld %s %s", response->status, code,
                     xml_find(&arena, buf_str(&response->body), "Message") ?: "");
}

/* The token is read anew each time, since Kubernetes rotates it. */
static Error *assume_role(S3Client *client) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(buf_fini) Buf token = {0};
    TRY(file_read(client->token_file, &token));
    Str form =
        str_of(arena_printf(&arena,
                            "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=%s&"
                            "RoleSessionName=%s&WebIdentityToken=%s",
                            url_escape(&arena, client->role),
                            url_escape(&arena, variable("AWS_ROLE_SESSION_NAME") ?: "tidemark"),
                            url_escape(&arena, arena_cstring(&arena, str_trim(buf_str(&token))))));
    AUTO(http_response_fini) HttpResponse response = {0};
    HttpRequest request = {"POST",
                           client->sts_url,
                           {"Content-Type: application/x-www-form-urlencoded"},
                           &form,
                           1,
                           RENEWAL_TIMEOUT_MS,
                           .ca_file = client->ca_file};
    TRY(http_fetch(client->http, &request, &response));
    Str answer = buf_str(&response.body);
    Credentials got = {xml_find(&arena, answer, "AccessKeyId"),
                       xml_find(&arena, answer, "SecretAccessKey"),
                       xml_find(&arena, answer, "SessionToken"),
                       s3_time_us(xml_find(&arena, answer, "Expiration") ?: "")};
    if (!got.access_key || !got.secret_key) return refusal(&response);
    got.renewal_us = got.expires_us - MIN((got.expires_us - clock_wall_us()) / 2, RENEWAL_LEAD_US);
    arena_fini(&client->credentials_arena);
    client->credentials_arena = TAKE(arena);
    client->credentials = got;
    return NULL;
}

static Error *add_credentials(S3Client *client, Arena *arena, HttpRequest *request) {
    LOCK(&client->lock);
    Credentials *credentials = &client->credentials;
    if (clock_wall_us() >= credentials->renewal_us) {
        AUTO(error_free) Error *error = assume_role(client);
        int64_t now_us = clock_wall_us();
        if (error && now_us >= credentials->expires_us)
            return error_context(TAKE(error), "could not assume role %s", client->role);
        if (error)
            credentials->renewal_us = MIN(now_us + RENEWAL_PAUSE_US, credentials->expires_us);
    }
    request->signing = client->signing;
    request->access_key = arena_cstring(arena, str_of(credentials->access_key));
    request->secret_key = arena_cstring(arena, str_of(credentials->secret_key));
    if (credentials->session_token)
        request->headers[2] =
            arena_printf(arena, "x-amz-security-token: %s", credentials->session_token);
    return NULL;
}

static Error *attempt(S3Client *client, const S3Request *request, HttpResponse *out) {
    AUTO(arena_fini) Arena arena = {0};
    AUTO(buf_fini) Buf url = {0};
    buf_printf(&url, "%s", client->url);
    for (char *rest = *request->key ? arena_cstring(&arena, str_of(request->key)) : NULL; rest;)
        buf_printf(&url, "/%s", url_escape(&arena, strsep(&rest, "/")));
    if (request->query) buf_printf(&url, "?%s", request->query);
    // Objects carry their own checksums, so the body need not be hashed for the signature.
    HttpRequest http = {request->method,
                        buf_cstring(&url),
                        {"x-amz-content-sha256: UNSIGNED-PAYLOAD", request->range},
                        request->body,
                        request->body_parts,
                        .ca_file = client->ca_file};
    TRY(add_credentials(client, &arena, &http));
    TRY(http_fetch(client->http, &http, out));
    if (out->status == 416) out->body.length = 0;
    // The end of a multipart upload can fail after it has sent status 200.
    if (strcmp(request->method, "POST") == 0 && xml_find(&arena, buf_str(&out->body), "Error"))
        return refusal(out);
    return out->status / 100 == 2 || out->status == 416 ? NULL : refusal(out);
}

Error *s3_call(S3Client *client, const S3Request *request, HttpResponse *out) {
    int64_t deadline_us = clock_steady_us() + S3_RETRY_US;
    for (int64_t pause_us = FIRST_PAUSE_US;; pause_us = MIN(pause_us * 2, PAUSE_US_MAX)) {
        Error *error = attempt(client, request, out);
        if (!error) return NULL;
        if (!error_is(error, SQLSTATE_CONNECTION_FAILURE) || clock_steady_us() > deadline_us)
            return error_context(error, "%s s3://%s/%s", request->method, client->bucket,
                                 request->key);
        error_free(error);
        // Uneven, so that nodes do not try in step.
        usleep(pause_us / 2 + clock_steady_us() % (pause_us / 2));
    }
}
