/* WorkId of message.proto as a value, which can be a map's key. */
#pragma once

#include "common/base.h"
#include "proto/message.pb-c.h"

typedef struct WorkId {
    uint64_t owner, number;
} WorkId;

static inline WorkId work_id_from_proto(const Pb__WorkId *proto) {
    return (WorkId){proto->owner, proto->number};
}

static inline Pb__WorkId work_id_to_proto(WorkId id) {
    Pb__WorkId proto = PB__WORK_ID__INIT;
    proto.owner = id.owner;
    proto.number = id.number;
    return proto;
}

static inline bool work_id_equal(WorkId a, WorkId b) {
    return a.owner == b.owner && a.number == b.number;
}
