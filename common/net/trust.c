#include "common/net/trust.h"

#include <openssl/err.h>

X509_STORE *trust_load(const char *ca_file, struct problem *problem)
{
    X509_STORE *store = X509_STORE_new();
    /* An intermediate authority in the file is enough, as it is for curl. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    if (ca_file ? X509_STORE_load_file(store, ca_file) : X509_STORE_set_default_paths(store))
        return store;
    ERR_clear_error();
    X509_STORE_free(store);
    problem_set(problem, "invalid_config", "ca_file: no PEM certificate can be read from %s",
                ca_file ? ca_file : "the system's store");
    return NULL;
}
