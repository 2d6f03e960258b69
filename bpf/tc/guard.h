/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping the inside and the outside apart, for packets that have no flow. */
#pragma once

#include "tc/ctx.h"

/* Whether `addr` is the router's on a LAN, or is routed away from the WANs. */
INLINE bool is_inside(const struct tc_ctx *ctx, __u32 wan,
		      const struct xnat_link *link, __be32 addr, __be32 remote)
{
	const struct xnat_tuple inward = { .saddr = remote, .daddr = addr };
	const struct xnat_addr *own;
	struct route *route = &ctx->scratch->guard;
	const struct xnat_link *to;

	if (addr == link->addr)
		return false;
	own = map_at(&xnat_addrs, addr);
	if (own)
		return own->role == XNAT_LAN;
	if (!is_unicast(addr) ||
	    !route_lookup_ipv4(route, ctx->skb, wan, &inward, 0, 0))
		return false;
	to = link_find(route->fib.ifindex);
	return !to || to->role != XNAT_WAN;
}

/* What a policy's tunnel has decrypted seems to arrive on the WAN, but is not from there. */
INLINE bool is_from_ipsec(const struct tc_ctx *ctx)
{
	return features.ipsec && is_from_wan(ctx->hook) &&
	       !ctx->hook->in.is_xfrm &&
	       !bpf_skb_get_xfrm_state(ctx->skb, 0, &ctx->scratch->xfrm,
				       sizeof(ctx->scratch->xfrm), 0);
}

/* Asks the kernel, so the answer is right even with no monitor. */
INLINE bool wan_is_missing(const struct run *run)
{
	for (int i = 0; i < XNAT_MAX_WANS && config.wans[i]; i++) {
		__u32 mtu = 0;

		if (bpf_check_mtu(run->ctx, config.wans[i], &mtu, 0, 0) ==
		    -ENODEV)
			return true;
	}
	return false;
}

/*
 * A WAN that is created again has no programs until the monitor attaches them.
 * While a WAN is missing, any interface that was not there before may be that WAN.
 */
INLINE bool is_unknown_ifindex(__u32 ifindex)
{
	return !link_find(ifindex) && !map_at(&xnat_others, ifindex);
}

INLINE bool may_leak(const struct tc_ctx *ctx)
{
	const struct packet *packet = ctx->packet;
	struct route *route = &ctx->scratch->guard;

	return nat_applies(ctx) && wan_is_missing(&ctx->run) &&
	       route_lookup_ipv4(route, ctx->skb, ctx->hook->iif,
				 &packet->key.tuple, packet->key.protocol,
				 packet->class) &&
	       is_unknown_ifindex(route->fib.ifindex);
}
