/* backlog.h: the fleet's backlog as gauges. Mergers keep them, since they are there also when no worker is.
 *
 * A figure that cannot be had is left out, not left standing: an autoscaler must not act on an old one. */
#pragma once

#include "common/role/role.h"

struct backlog_gauges;

struct backlog_gauges *backlog_gauges_new(struct role *role);
void backlog_gauges_free(struct backlog_gauges *gauges); /* takes NULL; for the role's `stop` */
