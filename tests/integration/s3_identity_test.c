/* Web-identity credentials. A stand-in for STS hands out temporary keys that MinIO has made, so
 * MinIO checks the session token. It also gives the answers of S3 that MinIO never does. */
#include "common/clock.h"
#include "common/files.h"
#include "common/http_client.h"
#include "common/store/xml.h"
#include "common/thread.h"
#include "tests/integration/s3_fixture.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define ROLE "arn:aws:iam::1:role/a+b"

typedef struct Answer {
    int status;
    const char *body;
} Answer;

static struct {
    struct event_base *events;
    struct evhttp *http;
    pthread_t thread;
    atomic_bool is_stopping;

    pthread_mutex_t lock; // guards the rest
    QUEUE(Answer) answers;
    size_t requests;
    Buf last_body;
} stand_in = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void on_request(struct evhttp_request *request, UNUSED void *owner) {
    LOCK(&stand_in.lock);
    stand_in.requests++;
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    size_t bytes = evbuffer_get_length(body);
    stand_in.last_body.length = 0;
    if (bytes) buf_append(&stand_in.last_body, evbuffer_pullup(body, -1), bytes);
    Answer answer =
        queue_length(&stand_in.answers) ? queue_pop(&stand_in.answers) : (Answer){503, ""};
    evbuffer_add(evhttp_request_get_output_buffer(request), answer.body, strlen(answer.body));
    evhttp_send_reply(request, answer.status, NULL, NULL);
}

static void serve(UNUSED void *owner) {
    while (!stand_in.is_stopping) {
        event_base_loopexit(stand_in.events, &(struct timeval){.tv_usec = 50000});
        event_base_dispatch(stand_in.events);
    }
}

/* It takes the place of the endpoint that this variable names. */
static void start_stand_in(const char *variable) {
    int port = free_port();
    set_variable(variable, arena_printf(&s3.arena, "http://127.0.0.1:%d", port));
    stand_in.events = event_base_new();
    stand_in.http = evhttp_new(stand_in.events);
    cr_assert_eq(evhttp_bind_socket(stand_in.http, "127.0.0.1", port), 0);
    evhttp_set_gencb(stand_in.http, on_request, NULL);
    stand_in.thread = thread_start("stand-in", serve, NULL);
}

static void tear_down(void) {
    stand_in.is_stopping = true;
    thread_join(stand_in.thread);
    evhttp_free(stand_in.http);
    event_base_free(stand_in.events);
    vec_fini(&stand_in.answers);
    buf_fini(&stand_in.last_body);
    s3_tear_down();
}

TestSuite(s3_identity, .init = s3_set_up, .fini = tear_down, .timeout = 120);

static void will_answer(int status, const char *body) {
    LOCK(&stand_in.lock);
    vec_push(&stand_in.answers, (Answer){status, body});
}

static void will_refuse(int status, const char *code) {
    will_answer(status, arena_printf(&s3.arena,
                                     "<Error><Code>%s</Code><Message>No.</Message></Error>", code));
}

static void expect_requests(size_t count, const char *in_last_body) {
    LOCK(&stand_in.lock);
    const char *body = buf_cstring(&stand_in.last_body);
    cr_assert_eq(stand_in.requests, count, "%zu requests, not %zu", stand_in.requests, count);
    cr_assert_not_null(strstr(body, in_last_body), "%s", body);
}

/* Returns when the keys expire, as the stand-in tells it. */
static int64_t will_grant(int lifetime_sec) {
    HttpClient *http = http_client_new();
    AUTO(http_response_fini) HttpResponse response = {0};
    HttpRequest request = {"POST",
                           arena_printf(&s3.arena, "%s/", s3.server.url),
                           {"Content-Type: application/x-www-form-urlencoded",
                            "x-amz-content-sha256: "
                            "8c5a2f96788492c37e55f1e4f0fea8f59ed4791621dd61b248f8788f7b05d9e4"},
                           &STR("Action=AssumeRole&Version=2011-06-15"),
                           1,
                           .signing = "aws:amz:us-east-1:sts",
                           S3_ACCESS_KEY,
                           S3_SECRET_KEY};
    REQUIRE(http_fetch(http, &request, &response));
    http_client_free(http);
    cr_assert_eq(response.status, 200, "%s", buf_cstring(&response.body));
    time_t expires = clock_wall_us() / 1000000 + lifetime_sec;
    char text[32];
    cr_assert(strftime(text, sizeof text, "%FT%TZ", gmtime_r(&expires, &(struct tm){0})));
    Str keys = buf_str(&response.body);
    will_answer(
        200,
        arena_printf(
            &s3.arena,
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>"
            "<SessionToken>%s</SessionToken><SecretAccessKey>%s</SecretAccessKey>"
            "<Expiration>%s</Expiration><AccessKeyId>%s</AccessKeyId>"
            "</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
            xml_find(&s3.arena, keys, "SessionToken"), xml_find(&s3.arena, keys, "SecretAccessKey"),
            text, xml_find(&s3.arena, keys, "AccessKeyId")));
    return expires * 1000000;
}

static void write_token(const char *token) {
    REQUIRE(file_write(s3_path("token"), (Str[]){str_of(token)}, 1));
}

static ObjectStore *open_with_identity(void) {
    AUTO(object_store_close) ObjectStore *with_keys = s3_open("");
    REQUIRE(s3_put(with_keys, "ready", "")); // MinIO takes connections before it can make keys
    set_variable("AWS_ACCESS_KEY_ID", "");
    set_variable("AWS_ROLE_ARN", ROLE);
    set_variable("AWS_WEB_IDENTITY_TOKEN_FILE", s3_path("token"));
    write_token("first+token\n");
    start_stand_in("AWS_ENDPOINT_URL_STS");
    return s3_open("");
}

static void sleep_until(int64_t wall_us) {
    int64_t left_us = wall_us - clock_wall_us();
    usleep(MAX(left_us, 0));
}

Test(s3_identity, keys_are_kept_and_then_renewed_with_the_new_token) {
    AUTO(object_store_close) ObjectStore *store = open_with_identity();
    will_refuse(400, "IDPCommunicationError");
    int64_t expires_us = will_grant(10);
    for (size_t i = 0; i < 3; i++) REQUIRE(s3_put(store, "a", "x"));
    expect_requests(2, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&"
                       "RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fa%2Bb&RoleSessionName=tidemark&"
                       "WebIdentityToken=first%2Btoken");

    // While the keys last, an STS that is down neither fails requests nor is asked by each.
    sleep_until(expires_us - 3500000);
    for (size_t i = 0; i < 3; i++) REQUIRE(s3_put(store, "a", "x"));
    expect_requests(3, "first");

    write_token("second");
    will_grant(3600);
    sleep_until(expires_us);
    for (size_t i = 0; i < 3; i++) REQUIRE(s3_put(store, "a", "x"));
    expect_requests(4, "WebIdentityToken=second");
}

Test(s3_identity, a_refusal_names_the_role_but_not_the_token) {
    AUTO(object_store_close) ObjectStore *store = open_with_identity();
    will_refuse(403, "AccessDenied");
    AUTO(error_free) Error *error = s3_put(store, "a", "x");
    cr_assert(error_is(error, SQLSTATE_INSUFFICIENT_PRIVILEGE));
    cr_assert_str_eq(error->message, "PUT s3://" S3_BUCKET "/a: could not assume role " ROLE
                                     ": HTTP 403 AccessDenied No.");
    expect_requests(1, "first");
    will_grant(3600);
    REQUIRE(s3_put(store, "a", "x"));
}

Test(s3_identity, status_200_is_not_taken_at_its_word) {
    start_stand_in("AWS_ENDPOINT_URL_S3");
    AUTO(object_store_close) ObjectStore *store = s3_open("");
    will_answer(200, "0123456789");
    AUTO(buf_fini) Buf found = {0};
    REQUIRE(store->kind->get(store, "a", 2, 3, &found));
    cr_assert_str_eq(buf_cstring(&found), "234");

    will_answer(200, "<R><UploadId>1</UploadId></R>");
    for (size_t part = 0; part < 2; part++) will_answer(200, "");
    will_refuse(200, "InternalError");
    will_answer(200, "<?xml version=\"1.0\"?>\n  <CompleteMultipartUploadResult/>");
    size_t bytes = (16 << 20) + 1;
    REQUIRE(store->kind->put(store, "a", &(Str){ARENA_ARRAY(&s3.arena, char, bytes), bytes}, 1));
    expect_requests(6, "<PartNumber>2<");
}
