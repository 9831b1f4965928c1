#include "common/functions/kernel.h"

#include <openssl/rand.h>

static Error *random_uuid_kernel(const Call *call) {
    RESULT(Uuid);
    CHECK(RAND_bytes((uint8_t *)results, (int)(call->rows * sizeof(Uuid))) == 1);
    for (size_t row = 0; row < call->rows; row++) {
        uint8_t *bytes = results[row].bytes;
        bytes[6] = 0x40 | (bytes[6] & 0x0F); // version 4
        bytes[8] = 0x80 | (bytes[8] & 0x3F); // the variant of RFC 4122
    }
    return NULL;
}

const Function uuid_functions[] = {
    {"gen_random_uuid", "() -> uuid", random_uuid_kernel, FUNCTION_VOLATILE,
     "A random UUID, of version 4."},
    {0},
};
