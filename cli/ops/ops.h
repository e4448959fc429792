/* ops.h: what the operators' commands share. */
#pragma once

#include "common/config/config.h"

/* The consumer group in which `dead` notes how far it has replayed. */
static inline char *ops_group(const struct config *config)
{
    return g_strconcat(config->prefix, ".operators", NULL);
}

/* For `const struct config *config CONFIG_AUTO = ...`. */
#define CONFIG_AUTO __attribute__((cleanup(ops_release_config)))
static inline void ops_release_config(const struct config *const *config)
{
    config_unref(*config);
}
