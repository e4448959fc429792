/* producer.h: the producer role, for `role_run`. */
#pragma once

#include "common/role/role.h"

extern const struct role_type producer_role;
