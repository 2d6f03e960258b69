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
/* For `auto`: moves every native interface to generic XDP because of `culprit`. */
void modes_fall_back_to_generic(struct iflist *iflist,
				const struct xnat_attachment *culprit,
				enum mode_reason reason);

/* Whether frames that native XDP redirects to it would really leave. */
bool supports_xdp_xmit(enum xnat_mode requested, const struct device *dev);
/* Whether XDP, in the modes that are attached, may redirect to it. */
bool is_xdp_egress(const struct iflist *iflist, enum xnat_mode requested,
		   const struct device *dev);
/* The same for a whole path, with its shapers and blocked ports. */
bool path_can_transmit(const struct iflist *iflist, enum xnat_mode requested,
		       const struct path *path);
