/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling XDP how frames are encapsulated on the ports of stacked interfaces. */
#pragma once

#include "state/instance.h"

/* Sets the link's `xdp_ingress` and `xdp_egress`. */
void link_set_xdp_kinds(struct xnat_link *link, const struct instance *instance,
			const struct network *net, const struct device *dev);

/* Writes the maps for demultiplexing, encapsulation, tunnels and sessions. */
void publish_lower(const struct instance *instance, const struct network *net,
		   bool xdp_is_settled);
