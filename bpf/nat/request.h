/* SPDX-License-Identifier: GPL-2.0-only */
/* What the slow path knows of a packet when it finds or opens its flow. */
#pragma once

#include "proto/packet.h"
#include "table/maps.h"

/* Stands for the address of a WAN that has none. */
#define NO_WAN_ADDR 0xffffffffU

/*
 * The packet's interfaces. At ingress only `in` is known. At egress `in` has no
 * role if it is not xnat's, and `iif` is 0 if the router sent the packet.
 */
struct hook_state {
	struct xnat_link in;
	struct xnat_link out;
	__u32 iif;
	__u32 oif;
};

struct flow_request {
	struct xnat_key key; /* that the packet's flow is found by */
	struct xnat_tuple to; /* what packets with that key become */
	struct xnat_pending_dnat dnat;
	__be32 wan_addr; /* that a new flow leaves from, unless the settings say otherwise */
	enum xnat_kind kind;
	bool inward; /* the packet goes from a WAN to a translated host */
	bool has_dnat; /* `dnat` is about this packet, or the one it replies to */
};

/* As masquerade does, a WAN sends from its address in the next hop's subnet. */
INLINE void request_source_for(struct flow_request *request, __u32 oif,
			       __be32 nexthop)
{
	struct xnat_subnet_key key __attribute__((aligned(8)));
	const __be32 *addr;

	TWO_WORDS(&key) = 64 | (__u64)oif << 32;
	key.addr = nexthop;
	addr = bpf_map_lookup_elem(&xnat_sources, &key);
	if (addr)
		request->wan_addr = *addr;
}

INLINE bool is_from_wan(const struct hook_state *hook)
{
	return hook->in.role == XNAT_WAN;
}
