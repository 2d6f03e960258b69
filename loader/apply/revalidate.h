/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "state/instance.h"

/* What the settings, roles and addresses allow now. */
struct present {
	const struct instance *instance;
	struct recipe recipe;
	VECTOR(__be32) wan_addrs; /* sorted */
	bool has_bare_wan;
	uint32_t now;
	bool filters_more;
};

/* `before` is the filtering that the flows to be judged were let in by. */
void present_open(struct present *present, const struct instance *instance,
		  enum xnat_filtering before);
void present_close(struct present *present);
/*
 * Judges a flow from another table, and sets its XNAT_FIXED_ADDR anew. If the
 * flow's own WAN has an address, no other WAN is waited for on its behalf.
 */
bool present_admits(const struct present *present, struct xnat_flow *flow,
		    bool wan_has_address);

/*
 * Ends the flows that the present settings, roles and addresses rule out.
 * `before` are the settings that these have just replaced, or NULL.
 */
int retire_flows(struct instance *instance, const struct settings *before);
