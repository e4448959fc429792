#include "common/base/digest.h"

/* EVP would look the algorithm up for every digest, which takes longer than hashing a key. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <sys/random.h>

static void write_hex(const unsigned char *bytes, char *out, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++)
        out[i] = "0123456789abcdef"[(bytes[i / 2] >> (i % 2 ? 0 : 4)) & 15];
    out[size - 1] = '\0';
}

void digest_of(const struct slice *pieces, size_t count, char out[DIGEST_SIZE])
{
    SHA256_CTX state;
    SHA256_Init(&state);
    for (size_t i = 0; i < count; i++) {
        uint64_t size = GUINT64_TO_BE(pieces[i].size);
        SHA256_Update(&state, &size, sizeof size);
        SHA256_Update(&state, pieces[i].data, pieces[i].size);
    }
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_Final(sum, &state);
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
