/* SPDX-License-Identifier: GPL-2.0-only */
/* Describing a flow, for the verbs that show flows. */
#pragma once

#include "output/json.h"
#include "state/instance.h"

struct flow_words {
	struct word protocol, inside, outside, remote;
};

struct flow_words flow_words(const struct xnat_flow *flow,
			     const struct xnat_addresses6 *addresses);
const char *flow_state(const struct xnat_flow *flow);
/* The fastest path that the flow can take: "xdp", "tc" or "kernel". */
const char *flow_carrier(const struct instance *instance,
			 const struct xnat_flow *flow);
/* Puts the members that say which flow it is. */
void put_flow(struct json_object *object, const struct xnat_flow *flow,
	      const struct xnat_addresses6 *addresses);
/* Says how many flows were, for example, "saved". */
void print_flow_count(const char *done, uint32_t count, bool json);
