/* SPDX-License-Identifier: GPL-2.0-only */
/* TC ingress: parsing, the checks that need no flow, and stateless forwarding. */
#pragma once

#include "nat/inbound.h"
#include "tc/ctx.h"
#include "tc/fastpath.h"
#include "tc/guard.h"

#define PACKET_HOST 0
#define PACKET_OTHERHOST 3

/* The kernel forwards no broadcast or multicast frame, but the router may take it. */
INLINE bool is_group_frame_from_wan(const struct tc_ctx *ctx)
{
	return features.nat && ctx->skb->pkt_type < PACKET_OTHERHOST &&
	       is_from_wan(ctx->hook);
}

INLINE bool has_inner_tag(const struct __sk_buff *skb)
{
	return skb->protocol == bpf_htons(ETH_P_8021Q) ||
	       skb->protocol == bpf_htons(ETH_P_8021AD);
}

/*
 * The kernel would strip a run of VLAN 0 tags and not come here again, so each pass
 * strips one. The last goes too, since generic XDP would send it on unseen.
 */
INLINE bool pop_priority_tag(struct __sk_buff *skb)
{
	return !bpf_skb_vlan_pop(skb) &&
	       (is_on_vlan(skb) || has_inner_tag(skb) ||
		!bpf_skb_vlan_pop(skb));
}

INLINE enum xnat_outcome ingress_again(const struct __sk_buff *skb)
{
	bpf_redirect(skb->ifindex, BPF_F_INGRESS);
	return XNAT_UNWRAPPED;
}

INLINE enum xnat_outcome ingress_parse(const struct tc_ctx *ctx)
{
	struct __sk_buff *skb = ctx->skb;
	const __u32 protocol = skb->protocol;

	if (is_on_vlan(skb) ||
	    (skb->pkt_type != PACKET_HOST && !is_group_frame_from_wan(ctx)))
		return XNAT_UP_NOT_IPV4;
	if (is_from_ipsec(ctx))
		return XNAT_UP_IPSEC;
	if (has_inner_tag(skb))
		return pop_priority_tag(skb) ? ingress_again(skb)
					     : XNAT_DROP_MALFORMED;
	/* No helper removes a tunnel's outer headers, but a redirect does. */
	if (!ctx->hook->in.ethernet && has_link_header(skb))
		return ingress_again(skb);
	if (protocol == bpf_htons(ETH_P_IP))
		return packet_parse_ipv4(ctx->packet, skb)
			       ? XNAT_CONTINUE
			       : XNAT_DROP_MALFORMED;
	return skb->pkt_type == PACKET_HOST && parse_routable_ipv6(ctx)
		       ? XNAT_CONTINUE
		       : XNAT_UP_NOT_IPV4;
}

INLINE enum xnat_outcome ingress_filter_group_frame(const struct tc_ctx *ctx)
{
	const struct xnat_key *key = &ctx->packet->key;
	const struct xnat_addr *own;

	if (!features.nat || ctx->skb->pkt_type == PACKET_HOST)
		return XNAT_CONTINUE;
	own = map_at(&xnat_addrs, key->tuple.daddr);
	if (own && own->role == XNAT_LAN &&
	    !is_exempt(key->tuple.daddr, key->tuple.saddr))
		return XNAT_DROP_WAN_TO_LAN;
	return features.deny_in && !local_accepts(&ctx->run, key)
		       ? XNAT_DROP_DENIED
		       : XNAT_UP_NOT_IPV4;
}

/* Drops a packet that the kernel might send out of a WAN with no programs yet. */
INLINE enum xnat_outcome ingress_check_leak(const struct tc_ctx *ctx)
{
	if (tc_action(ctx->scratch->outcome) == TC_ACT_UNSPEC &&
	    ctx->hook->in.role == XNAT_LAN && may_leak(ctx))
		return XNAT_DROP_WAN_MISSING;
	return ctx->scratch->outcome;
}

INLINE enum xnat_outcome ingress_forward_stateless(const struct tc_ctx *ctx)
{
	struct route *route = &ctx->scratch->ingress.route;
	const struct packet *packet = ctx->packet;
	const enum xnat_outcome outcome = packet_needs_kernel(packet);
	struct route_query query = {
		.key = packet->key,
		.addresses = packet_is_ipv6(packet) ? &packet->addresses : NULL,
		.ifindex = ctx->hook->iif,
		.class = packet->class,
	};

	if (packet->fragment)
		query.key.tuple.sport = query.key.tuple.dport = 0;
	if (!stateless_route(route, &ctx->run, &ctx->hook->in, &query))
		return XNAT_UP_NO_ROUTE;
	if (outcome != XNAT_CONTINUE)
		return outcome;
	if (packet->largest > route->fib.mtu_result)
		return XNAT_UP_TOO_BIG;
	if (!transmit_prepare(ctx->skb, packet, route))
		return XNAT_DROP_INTERNAL;
	transmit(&ctx->run, route, neigh_needs_probe(&ctx->run, route));
	return XNAT_BY_TC;
}
