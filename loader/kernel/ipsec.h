/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's IPsec policies, which no packet that bypasses it would meet. */
#pragma once

#include <netinet/in.h>

#include <linux/xfrm.h>

#include <xnat/protocols.h>

#include "util/util.h"

struct ipsec_policy {
	struct xfrm_selector selector;
	uint32_t priority; /* the lowest wins */
	uint8_t direction; /* XFRM_POLICY_OUT or XFRM_POLICY_FWD */
	bool is_bypass; /* it lets packets by in clear */
};

struct ipsec_policies {
	struct ipsec_policy *items;
	size_t count;
};

bool ipsec_has_policies(void);

/* Leaves out those that need a mark or an xfrm interface, which a flow does not show. */
int ipsec_read_policies(struct ipsec_policies *policies);
void ipsec_free_policies(struct ipsec_policies *policies);

/* Changes when they do. */
uint32_t ipsec_digest(void);

/* Whether the kernel would encrypt or refuse either direction of the flow. */
bool ipsec_covers(const struct ipsec_policies *policies,
		  const struct xnat_flow *flow,
		  const struct xnat_addresses6 *addresses);
