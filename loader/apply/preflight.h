/* SPDX-License-Identifier: GPL-2.0-only */
/* What `load` checks before it changes anything. */
#pragma once

#include "config/settings.h"
#include "kernel/network.h"

int preflight_interfaces(const struct settings *settings,
			 const struct network *net);
