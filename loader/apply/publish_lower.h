/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling XDP how frames reach each link through its ports, and leave it. */
#pragma once

#include "state/instance.h"

/* Sets the link's `xdp_ingress` and `xdp_egress`. */
void link_set_access(struct xnat_link *link, const struct instance *instance,
		     const struct network *network,
		     const struct device *device);

/* Writes the gates, ways, tunnels and sessions. */
void publish_beneath(const struct instance *instance,
		     const struct network *network, bool xdp_is_settled);
