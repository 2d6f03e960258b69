/* SPDX-License-Identifier: GPL-2.0-only */
/* How each interface is attached, and why. */
#pragma once

#include "topology/iflist.h"
#include "topology/paths.h"

const char *mode_reason_text(enum mode_reason reason);

/* What keeps XDP from an interface that is not plain Ethernet, or REASON_LOWER. */
enum mode_reason link_obstacle(const struct network *net,
			       const struct device *dev);
enum xnat_offload link_offload(const struct network *net,
			       const struct device *dev);

/* Sets every attachment's mode, before anything is attached. */
void modes_plan(struct iflist *iflist, enum xnat_mode requested,
		const struct network *net);
/* The same for a running instance, which keeps the modes that it has. */
void modes_update(struct iflist *iflist, enum xnat_mode requested,
		  const struct network *net);
/* What `auto` takes in place of native XDP: generic XDP, or TC. */
enum xnat_mode modes_fallback(const struct iflist *iflist,
			      const struct network *net);
/* Moves every native interface to that. The one at fault keeps its reason. */
void modes_leave_native(struct iflist *iflist, const struct network *net);

/* Whether frames that native XDP redirects to it would really leave. */
bool supports_xdp_xmit(enum xnat_mode requested,
		       const struct xnat_attachment *iface,
		       const struct device *dev);
/* Whether XDP, in the modes that are attached, may redirect to it. */
bool is_xdp_egress(const struct iflist *iflist, enum xnat_mode requested,
		   const struct device *dev);
/* The same for a whole path, with its shapers and blocked ports. */
bool path_can_transmit(const struct iflist *iflist, enum xnat_mode requested,
		       const struct path *path);
