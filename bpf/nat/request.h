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
	enum xnat_kind kind;
	bool inward; /* the packet goes from a WAN to a translated host */
	bool has_dnat; /* `dnat` is about this packet, or the one it replies to */
};

INLINE bool is_from_wan(const struct hook_state *hook)
{
	return hook->in.role == XNAT_WAN;
}
