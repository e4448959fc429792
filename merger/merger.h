/* merger.h: the merger role, for `role_run`. */
#pragma once

#include "common/role/role.h"

extern const struct role_type merger_role;
