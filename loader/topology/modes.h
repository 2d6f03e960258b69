/* SPDX-License-Identifier: GPL-2.0-only */
/* How each interface is attached, and why. */
#pragma once

#include "topology/iflist.h"
#include "topology/paths.h"

const char *mode_reason_text(enum mode_reason reason);

/* What keeps XDP from an interface that is not plain Ethernet, or REASON_BENEATH. */
enum mode_reason link_obstacle(const struct network *network,
			       const struct device *device);
enum xnat_offload link_carriage(const struct network *network,
				const struct device *device);

/* Sets every attachment's mode, before anything is attached. */
void modes_plan(struct roster *roster, enum xnat_mode requested,
		const struct network *network);
/* The same for a running instance, which keeps the modes that it has. */
void modes_update(struct roster *roster, enum xnat_mode requested,
		  const struct network *network);
/* For `auto`: turns to generic XDP because of `culprit`. */
void modes_give_up_native(struct roster *roster,
			  const struct xnat_attachment *culprit,
			  enum mode_reason reason);

/* Whether frames that native XDP redirects to it would really leave. */
bool takes_native_frames(enum xnat_mode requested, const struct device *device);
/* Whether XDP, in the modes that are attached, may redirect to it. */
bool is_xdp_egress(const struct roster *roster, enum xnat_mode requested,
		   const struct device *device);
/* The same for a whole path, with its shapers and blocked ports. */
bool path_lets_out(const struct roster *roster, enum xnat_mode requested,
		   const struct path *path);
