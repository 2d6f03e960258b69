/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "state/instance.h"

/* What the settings, roles and addresses allow now. */
struct revalidation {
	const struct instance *instance;
	struct prog_config prog;
	VECTOR(__be32) wan_addrs; /* sorted */
	bool wan_lacks_address;
	uint32_t now;
	bool stricter_filtering;
};

/* `before` is the filtering that the flows to be judged were let in by. */
void revalidation_open(struct revalidation *rv, const struct instance *instance,
		       enum xnat_filtering before);
void revalidation_close(struct revalidation *rv);
/*
 * Judges a flow from another table, and sets its XNAT_FIXED_ADDR anew. If the
 * flow's own WAN has an address, no other WAN is waited for on its behalf.
 */
bool revalidate_saved_flow(const struct revalidation *rv,
			   struct xnat_flow *flow, bool wan_has_address);

/*
 * Ends the flows that the present settings, roles and addresses rule out.
 * `before` are the settings that these have just replaced, or NULL.
 */
int revalidate_flows(struct instance *instance, const struct settings *before);
