/* suggest.h: what to say about a key that no option has. */
#pragma once

#include "common/config/options.h"

/* Such as "has no key 'modle'; did you mean 'model'?". Leaves out a key that may be a secret in the wrong place. */
char *suggest_for_unknown_key(const struct option *options, const char *key);
