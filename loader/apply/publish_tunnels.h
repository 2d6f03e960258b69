/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "state/instance.h"

/* Tells the datapath the outer headers of the instance's GRE tunnels. */
void publish_tunnels(const struct instance *instance,
		     const struct network *net);
