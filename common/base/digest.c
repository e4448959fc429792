#include "common/base/digest.h"

#include <openssl/evp.h>
#include <sys/random.h>

static void write_hex(const unsigned char *bytes, char *out, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++)
        out[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
    out[size - 1] = '\0';
}

void digest_of(const struct slice *pieces, size_t count, char out[DIGEST_SIZE])
{
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    if (!state || !EVP_DigestInit_ex(state, EVP_sha256(), NULL))
        g_error("OpenSSL has no SHA-256");
    for (size_t i = 0; i < count; i++) {
        uint64_t size = GUINT64_TO_BE(pieces[i].size);
        EVP_DigestUpdate(state, &size, sizeof size);
        EVP_DigestUpdate(state, pieces[i].data, pieces[i].size);
    }
    unsigned char sum[EVP_MAX_MD_SIZE];
    EVP_DigestFinal_ex(state, sum, NULL);
    EVP_MD_CTX_free(state);
    write_hex(sum, out, DIGEST_SIZE);
}

void random_hex(char *out, size_t size)
{
    unsigned char bytes[64];
    g_assert(size / 2 <= sizeof bytes);
    if (getrandom(bytes, size / 2, 0) != (ssize_t)(size / 2))
        g_error("the kernel gave no random bytes");
    write_hex(bytes, out, size);
}
