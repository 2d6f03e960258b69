/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which flows a change to nftables may concern. Most changes concern all. An element of a
 * set of addresses concerns only the flows that have that address.
 */
#pragma once

#include <xnat/flow.h>

#include "kernel/netlink.h"
#include "netfilter/traits.h"

#define MAX_CHANGED_RANGES 128

/* IPv4 has the first word. */
struct address_range {
	struct xnat_address6 first, last;
	bool ipv6;
};

struct ruleset_changes {
	bool any;
	bool rules; /* and so the traits */
	bool all_flows;
	uint32_t range_count;
	struct address_range ranges[MAX_CHANGED_RANGES];
};

/* Adds the events that wait. If any were lost, everything counts as changed. */
void changes_read(struct ruleset_changes *changes, struct nl_sock *socket,
		  const struct ruleset_traits *traits);
/* A flow_test. */
bool changes_concern(const struct xnat_flow *flow,
		     const struct xnat_addresses6 *addresses,
		     const void *changes);
