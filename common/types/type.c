#include "common/types/type.h"

#include "common/types/array.h"

static const Type *const types[] = {
    [PB__TYPE_ID__BOOLEAN] = &type_boolean,
    [PB__TYPE_ID__SMALLINT] = &type_smallint,
    [PB__TYPE_ID__INTEGER] = &type_integer,
    [PB__TYPE_ID__BIGINT] = &type_bigint,
    [PB__TYPE_ID__REAL] = &type_real,
    [PB__TYPE_ID__DOUBLE] = &type_double,
    [PB__TYPE_ID__NUMERIC] = &type_numeric,
    [PB__TYPE_ID__VARCHAR] = &type_varchar,
    [PB__TYPE_ID__BYTEA] = &type_bytea,
    [PB__TYPE_ID__DATE] = &type_date,
    [PB__TYPE_ID__TIME] = &type_time,
    [PB__TYPE_ID__TIMESTAMP] = &type_timestamp,
    [PB__TYPE_ID__TIMESTAMPTZ] = &type_timestamptz,
    [PB__TYPE_ID__INTERVAL] = &type_interval,
    [PB__TYPE_ID__UUID] = &type_uuid,
    [PB__TYPE_ID__JSONB] = &type_jsonb,
};

/* Spellings besides each type's own name. */
static const struct {
    const char *name;
    const Type *type;
} aliases[] = {
    {"varchar", &type_varchar},     {"text", &type_varchar},
    {"string", &type_varchar},      {"char", &type_varchar},
    {"character", &type_varchar},   {"char varying", &type_varchar},
    {"bpchar", &type_varchar},      {"name", &type_varchar},
    {"int", &type_integer},         {"int4", &type_integer},
    {"int2", &type_smallint},       {"int8", &type_bigint},
    {"bool", &type_boolean},        {"float4", &type_real},
    {"double", &type_double},       {"float", &type_double},
    {"float8", &type_double},       {"decimal", &type_numeric},
    {"dec", &type_numeric},         {"time", &type_time},
    {"timestamp", &type_timestamp}, {"timestamptz", &type_timestamptz},
};

enum { OID_NAME = 19, OID_TEXT = 25, OID_BPCHAR = 1042 };
enum { OID_NAME_ARRAY = 1003, OID_TEXT_ARRAY = 1009, OID_BPCHAR_ARRAY = 1014 };
enum { ARRAY_ID_OFFSET = PB__TYPE_ID__BOOLEAN_ARRAY - PB__TYPE_ID__BOOLEAN };

static_assert(COUNT_OF(types) == ARRAY_TYPE_COUNT, "each type has an array type");

const Type *type_by_id(Pb__TypeId id) {
    if ((size_t)id < COUNT_OF(types)) return types[id];
    size_t element = (size_t)id - ARRAY_ID_OFFSET;
    return element && element < COUNT_OF(types) ? &array_types[element] : NULL;
}

const Type *type_by_oid(uint32_t oid) {
    if (oid == OID_NAME || oid == OID_TEXT || oid == OID_BPCHAR) return &type_varchar;
    if (oid == OID_NAME_ARRAY || oid == OID_TEXT_ARRAY || oid == OID_BPCHAR_ARRAY)
        return array_type_of(&type_varchar);
    for (size_t i = 1; i < COUNT_OF(types); i++) {
        if (types[i]->oid == oid) return types[i];
        if (array_types[i].oid == oid) return &array_types[i];
    }
    return NULL;
}

const Type *type_by_name(const char *name) {
    for (size_t i = 1; i < COUNT_OF(types); i++)
        if (strcmp(types[i]->name, name) == 0) return types[i];
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(aliases[i].name, name) == 0) return aliases[i].type;
    return NULL;
}

Error *error_out_of_range(const char *what) {
    return error_new(SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "%s out of range", what);
}

Error *error_division_by_zero(void) {
    return error_new(SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}
