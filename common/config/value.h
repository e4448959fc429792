/* value.h: what one scalar of the configuration means. No problem here quotes the value, which may be a secret. */
#pragma once

#include "common/config/options.h"

/* Replaces each ${NAME} from the environment; $${ stands for ${ itself. NULL if a variable is not set. */
char *value_expand(const char *text, struct problem *problem);

/* For the types that are kept as text. */
bool value_check_text(const struct option *option, const char *text, struct problem *problem);
/* For the other scalars. `out` is the option's field. */
bool value_parse(const struct option *option, const char *text, void *out, struct problem *problem);
