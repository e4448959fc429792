/* environment.h: settings from the environment, where an empty variable counts as unset. */
#pragma once

#include <glib.h>

static inline const char *environment_get(const char *name, const char *otherwise)
{
    const char *value = g_getenv(name);
    return value && *value ? value : otherwise;
}
