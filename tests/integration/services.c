#include "tests/integration/services.h"

#include "common/files.h"

#include <stdio.h>

static void prepare(Service *service, const char *name) {
    if (!service->host) service->host = "127.0.0.1";
    if (!service->port) service->port = free_port();
    if (!service->second_port) service->second_port = free_port();
    snprintf(service->url, sizeof service->url, "http://%s:%d", service->host, service->port);
    snprintf(service->child.log, sizeof service->child.log, "%s/%s.log", service->folder, name);
}

void etcd_service_start(Service *etcd) {
    prepare(etcd, "etcd");
    child_start(
        &etcd->child,
        "etcd --data-dir %s/etcd --listen-client-urls %s --advertise-client-urls %s "
        "--listen-peer-urls http://127.0.0.1:%d --heartbeat-interval 20 --election-timeout 200",
        etcd->folder, etcd->url, etcd->url, etcd->second_port);
    child_await_port(&etcd->child, etcd->host, etcd->port);
}

void s3_service_start(Service *s3) {
    prepare(s3, "minio");
    AUTO(mem_free) char *bucket = mem_printf("%s/minio/" S3_BUCKET, s3->folder);
    CHECK(!folder_make(bucket));
    child_start(&s3->child,
                "MINIO_ROOT_USER=" S3_ACCESS_KEY " MINIO_ROOT_PASSWORD=" S3_SECRET_KEY
                " MINIO_UPDATE=off MINIO_BROWSER=off "
                "minio server --quiet --certs-dir %s/certs --address %s:%d %s/minio",
                s3->folder, s3->host, s3->port, s3->folder);
    child_await_port(&s3->child, s3->host, s3->port);
}

void service_end(Service *service) {
    if (service->child.pid) child_kill(&service->child);
}
