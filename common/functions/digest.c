/* Hashes and checksums. */
#include "common/functions/kernel.h"
#include "common/types/forms.h"

#include <openssl/evp.h>
#include <pthread.h>

/* Finding an algorithm costs more than hashing a short value, so it is done once for a chunk. */
typedef struct Hasher {
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
    Buf hex;
} Hasher;

static void hasher_fini(Hasher *hasher) {
    EVP_MD_CTX_free(hasher->context);
    EVP_MD_free(hasher->algorithm);
    buf_fini(&hasher->hex);
}
DEFINE_AUTO_VALUE(Hasher, hasher_fini)

/* A varchar result is in hexadecimal. */
static Error *hash_value(CALL, Hasher *hasher, const char *name, Str bytes, Str *out) {
    if (!hasher->algorithm) hasher->algorithm = EVP_MD_fetch(NULL, name, NULL);
    if (!hasher->context) hasher->context = EVP_MD_CTX_new();
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length;
    if (!hasher->algorithm || !EVP_DigestInit_ex2(hasher->context, hasher->algorithm, NULL) ||
        !EVP_DigestUpdate(hasher->context, bytes.data, bytes.length) ||
        !EVP_DigestFinal_ex(hasher->context, digest, &length))
        return error_new(SQLSTATE_FEATURE_NOT_SUPPORTED, "OpenSSL does not provide %s", name);
    Str result = {(const char *)digest, length};
    if (call->result->type == &type_bytea) return call_copy(call, result, out);
    hasher->hex.length = 0;
    put_hex(&hasher->hex, result);
    return call_copy(call, buf_str(&hasher->hex), out);
}

#define DIGEST(name)                                                                               \
    static Error *name(CALL, size_t row, Hasher *hasher, Str *out) {                               \
        return hash_value(call, hasher, #name, GET(Str, 0), out);                                  \
    }                                                                                              \
    STATEFUL(name, Hasher, hasher_fini, Str)
DIGEST(md5)
DIGEST(sha1)
DIGEST(sha224)
DIGEST(sha256)
DIGEST(sha384)
DIGEST(sha512)

typedef enum Crc { CRC_IEEE, CRC_CASTAGNOLI, CRC_COUNT } Crc;

static uint32_t crc_tables[CRC_COUNT][UINT8_MAX + 1];

static void fill_crc_tables(void) {
    static const uint32_t polynomials[CRC_COUNT] = {0xEDB88320, 0x82F63B78};
    for (size_t crc = 0; crc < CRC_COUNT; crc++) {
        for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
            uint32_t sum = byte;
            for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? polynomials[crc] : 0);
            crc_tables[crc][byte] = sum;
        }
    }
}

static uint32_t checksum(Crc crc, Str bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_tables);
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < bytes.length; i++)
        sum = sum >> 8 ^ crc_tables[crc][(uint8_t)sum ^ (uint8_t)bytes.data[i]];
    return ~sum;
}
FORMULA1(crc_ieee, Str, int64_t, checksum(CRC_IEEE, a))
FORMULA1(crc_castagnoli, Str, int64_t, checksum(CRC_CASTAGNOLI, a))

const Function digest_functions[] = {
    {"md5", "(varchar) -> varchar", md5_kernel, 0, "MD5, in hexadecimal."},
    {"md5", "(bytea) -> varchar", md5_kernel},
    {"sha1", "(bytea) -> bytea", sha1_kernel, 0, "SHA-1."},
    {"sha224", "(bytea) -> bytea", sha224_kernel, 0, "SHA-224."},
    {"sha256", "(bytea) -> bytea", sha256_kernel, 0, "SHA-256."},
    {"sha384", "(bytea) -> bytea", sha384_kernel, 0, "SHA-384."},
    {"sha512", "(bytea) -> bytea", sha512_kernel, 0, "SHA-512."},
    {"crc32", "(bytea) -> bigint", crc_ieee_kernel, 0, "CRC-32, as in gzip."},
    {"crc32c", "(bytea) -> bigint", crc_castagnoli_kernel, 0, "CRC-32C."},
    {0},
};
