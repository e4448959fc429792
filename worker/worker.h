/* worker.h: the worker role, for `role_run`. */
#pragma once

#include "common/role/role.h"

extern const struct role_type worker_role;
