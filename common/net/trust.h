/* trust.h: whose certificates to believe. */
#pragma once

#include <openssl/x509_vfy.h>

#include "common/base/problem.h"

/* The authorities in `ca_file`, or the system's if that is NULL. Reading the system's takes tens of milliseconds and a
 * megabyte, so connections share the result. NULL with `invalid_config`. */
X509_STORE *trust_load(const char *ca_file, struct problem *problem);
