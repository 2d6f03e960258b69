/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling the datapath about GRE tunnels. */
#pragma once

#include "state/instance.h"

/* Tells the datapath the outer headers of the instance's GRE tunnels. */
void publish_tunnels(const struct instance *instance,
		     const struct network *net);
