/* SPDX-License-Identifier: GPL-2.0-only */
/* From an interface down through PPPoE, VLANs and a bridge, to each port. */
#pragma once

#include "kernel/network.h"
#include "topology/reasons.h"

#define VLAN_ID_BITS 0x0fff

struct path {
	const struct device *port;
	const struct device *mac_owner; /* whose MAC address the frames have */
	const struct device *bridged; /* the bridge's port on the way, if any */
	const struct device
		*shaped; /* one on the way whose qdisc XDP would skip */
	const struct device
		*diverted; /* one whose ingress filter XDP would skip */
	const struct xnat_session *session;
	uint16_t tag; /* on the wire, with its priority; or 0 */
	uint16_t bridge_vlan; /* the VLAN of the bridge's FDB entries */
	bool closed; /* something on the way is down or blocked */
	bool one_way; /* incoming frames of this form go to another VLAN */
};

typedef void path_visitor(const struct path *path, void *ctx);

/* Whether its frames leave by other interfaces, which XDP could run on. */
bool device_is_stacked(const struct device *dev);
/*
 * Visits each path, if there is a visitor. A tunnel's are those of its underlay.
 * Returns REASON_LOWER if there is any, or else why not.
 */
enum mode_reason paths_walk(const struct network *net, const struct device *dev,
			    path_visitor *visit, void *ctx);
/* Whether any VLAN's frames come in tagged on this port. */
bool port_carries_tags(const struct network *net, const struct device *port);
