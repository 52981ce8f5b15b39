/* Digests and checksums. libcrypto has the processor's SHA instructions. */
#include <libdeflate.h>
#include <openssl/evp.h>

#include "base/library.h"
#include "expr/functions/strings.h"
#include "expr/functions/support.h"

// clang-format off
#define DIGEST_CALLS(X) \
    X(EVP_MD_fetch) X(EVP_MD_free) X(EVP_MD_CTX_new) X(EVP_MD_CTX_free) X(EVP_DigestInit_ex2) \
    X(EVP_DigestUpdate) X(EVP_DigestFinal_ex)
// clang-format on
LAZY_LIBRARY(crypto, "libcrypto.so.3", DIGEST_CALLS);

typedef struct Digester {
    const char *name; /* of `algorithm` */
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
} Digester;

static void digester_destroy(void *state) {
    Digester *digester = state;
    crypto.EVP_MD_CTX_free(digester->context);
    crypto.EVP_MD_free(digester->algorithm);
    memory_free(&digester);
}

static Status give_digest(Call *call, const char *name) {
    if (!call->state) {
        TRY(library_load(&crypto_library, call->err));
        TRY(call_keep_state(call, sizeof(Digester), digester_destroy));
        ((Digester *)call->state)->context = crypto.EVP_MD_CTX_new();
    }
    Digester *self = call->state;
    if (self->name != name) {
        crypto.EVP_MD_free(self->algorithm);
        self->algorithm = crypto.EVP_MD_fetch(NULL, self->name = name, NULL);
    }
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!self->context || !self->algorithm ||
        !crypto.EVP_DigestInit_ex2(self->context, self->algorithm, NULL) ||
        !crypto.EVP_DigestUpdate(self->context, call->in[0].bytes.data, call->in[0].bytes.size) ||
        !crypto.EVP_DigestFinal_ex(self->context, digest, &size))
        return error_set(call->err, ERR_UNSUPPORTED_FEATURE, "libcrypto refuses %s", name);
    TRY(append_hex(call, (Slice){(const char *)digest, size}, "0123456789abcdef"));
    return give_text(call);
}

static Status md5(Call *call) {
    return give_digest(call, "MD5");
}

static Status sha1(Call *call) {
    return give_digest(call, "SHA1");
}

static Status sha2(Call *call) {
    switch ((int32_t)call->in[1].integer) {
    case 224:
        return give_digest(call, "SHA224");
    case 0:
    case 256:
        return give_digest(call, "SHA256");
    case 384:
        return give_digest(call, "SHA384");
    case 512:
        return give_digest(call, "SHA512");
    default:
        return give_null(call);
    }
}

static Status crc32(Call *call) {
    return give_integer(call, libdeflate_crc32(0, call->in[0].bytes.data, call->in[0].bytes.size));
}

const Function DIGEST_FUNCTIONS[] = {
    {"crc32", "binary -> long", "The CRC-32 checksum", .row = crc32},
    {"md5", "binary -> string", "The MD5 digest, in hexadecimal", .row = md5},
    {"sha", "binary -> string", "The same as sha1", .row = sha1},
    {"sha1", "binary -> string", "The SHA-1 digest, in hexadecimal", .row = sha1},
    {"sha2", "binary int -> string", "The SHA-2 digest of 224, 256, 384 or 512 bits", sha2,
     .flags = FUNCTION_GIVES_NULL},
    {0},
};
