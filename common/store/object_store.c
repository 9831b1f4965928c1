#include "common/store/object_store.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

ObjectName delta_object_name(uint64_t generation, uint64_t node, uint64_t sequence) {
    ObjectName name;
    snprintf(name.text, sizeof name.text,
             OBJECT_PREFIX_DELTA "%016" PRIx64 "/%016" PRIx64 "-%016" PRIx64, generation, node,
             sequence);
    return name;
}

ObjectName base_object_name(uint64_t generation, uint64_t node, const char *file) {
    ObjectName name;
    int length =
        snprintf(name.text, sizeof name.text, OBJECT_PREFIX_BASE "%016" PRIx64 "/%016" PRIx64 "-%s",
                 generation, node, file);
    CHECK(length < (int)sizeof name.text);
    return name;
}

bool object_name_generation(const char *name, uint64_t *generation) {
    static const char *const prefixes[] = {OBJECT_PREFIX_DELTA, OBJECT_PREFIX_BASE};
    static const char hex[] = "0123456789abcdef";
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) != 0) continue;
        const char *rest = name + strlen(prefixes[i]);
        if (strspn(rest, hex) != 16 || rest[16] != '/') return false;
        if (strspn(rest + 17, hex) != 16 || rest[33] != '-') return false;
        *generation = strtoull(rest, NULL, 16);
        return true;
    }
    return false;
}
