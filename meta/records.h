/* Meta's durable state, decoded (see meta_store.proto).
 *
 * It changes only through records_apply, at start-up and when a transaction has succeeded. So it is
 * always what a restart would find, and a failed transaction leaves nothing to undo. */
#pragma once

#include "common/ids.h"
#include "common/map.h"
#include "common/params.h"
#include "common/protobuf.h"
#include "common/vec.h"
#include "meta/store/meta_store.h"
#include "proto/catalog.pb-c.h"
#include "proto/meta_store.pb-c.h"

typedef struct Records {
    const Pb__MetaState *state;
    VEC(Pb__Relation *) relations; // by id
    int64_t parameters[PARAM_COUNT];
    Map by_key; // owns the messages
} Records;

/* As for an empty store. */
void records_init(Records *records);
void records_fini(Records *records);
MUST_USE Error *records_apply(Records *records, const MetaChange *change);

/* NULL if there is none. */
const Pb__Relation *records_relation(const Records *records, RelationId id);
/* These two borrow from the records, until the next change. Relations come without their job. */
Pb__Catalog *records_catalog(const Records *records, Arena *arena);
Pb__Version *records_version(const Records *records, Epoch epoch, Arena *arena);

/* The changes of one transaction, of which the last to a key counts. Zero is the empty list. */
typedef struct MetaChanges {
    Arena arena;
    VEC(MetaChange) list;
    Map positions;
} MetaChanges;

void changes_fini(MetaChanges *changes);
void changes_put_state(MetaChanges *changes, const Pb__MetaState *state);
void changes_put_relation(MetaChanges *changes, const Pb__Relation *relation);
void changes_delete_relation(MetaChanges *changes, RelationId id);
void changes_put_parameter(MetaChanges *changes, ParamId id, int64_t value);
void changes_delete_parameter(MetaChanges *changes, ParamId id);
void changes_put_watermark(MetaChanges *changes, const Pb__SharedWatermark *watermark);
void changes_delete_watermark(MetaChanges *changes, TableId id);
void changes_put_base(MetaChanges *changes, const Pb__Base *base);
void changes_delete_base(MetaChanges *changes, const char *manifest);
