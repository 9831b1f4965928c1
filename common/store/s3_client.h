/* Signed requests to one S3 bucket, configured by the usual AWS_* variables. Any thread may call.
 */
#pragma once

#include "common/http_client.h"

typedef struct S3Client S3Client;

/* Fails if the environment names no credentials. */
MUST_USE Error *s3_client_new(const char *bucket, S3Client **out);
void s3_client_free(S3Client *client);

typedef struct S3Request {
    const char *method;
    const char *key;   // "" for the bucket
    const char *query; // or NULL. It is signed as written: sorted by name, and each with "="
    const char *range; // a header, or NULL
    const Str *body;
    size_t body_parts;
} S3Request;

/* Outlasts the restart of a server, yet keeps neither a recovery nor a stop waiting for long. */
enum { S3_RETRY_US = 5000000 };

/* Tries again for that long after a failure that may pass, which is
 * SQLSTATE_CONNECTION_FAILURE. A missing key is SQLSTATE_UNDEFINED_FILE. A range beyond the end
 * gives an empty body. */
MUST_USE Error *s3_call(S3Client *client, const S3Request *request, HttpResponse *out);

/* Of a time such as 2027-01-02T03:04:05.000Z; 0 if it is none. */
int64_t s3_time_us(const char *text);
