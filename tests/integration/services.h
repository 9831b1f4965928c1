/* The real servers that a cluster needs. Each keeps its data in the folder given, so that it can be
 * killed and started again, and returns from a start when it takes connections. */
#pragma once

#include "tests/integration/child.h"

typedef struct Service {
    Child child;
    const char *folder, *host; // set by the test; the host is 127.0.0.1 if NULL
    int port, second_port;     // chosen at the first start
    char url[48];
} Service;

void etcd_service_start(Service *etcd);

/* MinIO, from the PATH, with one bucket. */
void s3_service_start(Service *s3);
#define S3_BUCKET "tidemark"
#define S3_ACCESS_KEY "tester"
#define S3_SECRET_KEY "not-a-secret"

/* Kills it if it is up. */
void service_end(Service *service);
