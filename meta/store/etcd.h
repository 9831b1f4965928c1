/* Calls to etcd's JSON gateway, on whichever of its endpoints answers. Any thread may call.
 *
 * The gateway writes 64-bit numbers as strings and bytes in base64, omits defaults, and ignores
 * fields that it does not know. */
#pragma once

#include "common/error.h"
#include "common/vec.h"

#include <jansson.h>

DEFINE_AUTO(json_t, json_decref)

typedef struct Etcd Etcd;

/* "http://host:port,http://host:port" */
Etcd *etcd_new(const char *urls);
void etcd_free(Etcd *etcd);

/* Takes the request, which may reach etcd more than once. `method` is like "kv/range". A request
 * that is too large is SQLSTATE_PROGRAM_LIMIT_EXCEEDED, and has had no effect. */
MUST_USE Error *etcd_call(Etcd *etcd, const char *method, json_t *request, long timeout_ms,
                          json_t **out);

/* Parts of requests. A key is given without the prefix that all of Tidemark's have. */
json_t *etcd_key(const char *folder, Str name);
json_t *etcd_bytes(Str bytes);
json_t *etcd_number(int64_t number);
/* Of a range request: all keys in the folder, whose name ends in a slash. */
json_t *etcd_folder(const char *folder);

/* Parts of answers. */
int64_t etcd_get_number(const json_t *object, const char *field);
/* With a NUL behind them. */
Str etcd_get_bytes(Arena *arena, const json_t *object, const char *field);
Str etcd_get_name(Arena *arena, const json_t *pair, const char *folder);
/* The keys and values that a transaction's operation with this number has read; may be NULL. */
json_t *etcd_get_pairs(const json_t *answer, size_t operation);
