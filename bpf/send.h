/* SPDX-License-Identifier: GPL-2.0-only */
/* Sending from TC ingress, round the kernel's forwarding. */
#pragma once

#include "rewrite.h"
#include "route.h"

/*
 * A redirect passes the egress program, which must not translate again. The
 * tag is in the word of skb->cb that lies beyond IP's own use of it.
 */
#define TAG_WORD 4

INLINE void skb_tag(struct __sk_buff *skb)
{
	skb->cb[TAG_WORD] = features.offload_tag;
}

INLINE int skb_redirect(struct __sk_buff *skb, __u32 ifindex)
{
	skb_tag(skb);
	return (int)bpf_redirect(ifindex, 0);
}

INLINE bool skb_take_tag(struct __sk_buff *skb)
{
	if (skb->cb[TAG_WORD] != features.offload_tag)
		return false;
	skb->cb[TAG_WORD] = 0;
	return true;
}

/* What only the kernel can answer or process. */
INLINE enum xnat_outcome packet_needs_kernel(const struct packet *packet)
{
	if (packet->ttl <= 1)
		return XNAT_UP_TTL;
	return packet->has_options ? XNAT_UP_OPTIONS : XNAT_CONTINUE;
}

/* The same next hop as a lease holds. */
INLINE void route_from_hop(struct route *route, const struct xnat_nexthop *hop)
{
	route->fib.ifindex = hop->egress;
	route->fib.mtu_result = hop->mtu;
	mac_copy(route->fib.dmac, hop->dmac);
	mac_copy(route->fib.smac, hop->smac);
	route->resolved = true;
}

INLINE bool packet_address(struct __sk_buff *skb, const struct packet *packet,
			   const struct route *route)
{
	struct ethhdr eth __attribute__((aligned(2)));

	mac_copy(eth.h_dest, route->fib.dmac);
	mac_copy(eth.h_source, route->fib.smac);
	eth.h_proto = skb->protocol;
	return (packet->l3 || !bpf_skb_change_head(skb, ETH_HLEN, 0)) &&
	       !bpf_skb_store_bytes(skb, 0, &eth, sizeof(eth), 0);
}

INLINE bool route_is_ethernet(const struct route *route)
{
	return !route->resolved || !mac_is_zero(route->fib.smac);
}

/* A redirect to a link with no Ethernet header takes that off by itself. */
INLINE bool packet_ready(struct __sk_buff *skb, const struct packet *packet,
			 const struct route *route)
{
	const bool ethernet = route_is_ethernet(route);

	return packet_forward(skb, packet, ethernet) &&
	       (!ethernet || packet_address(skb, packet, route));
}

/* With `probe`, the neighbour layer finds the MAC, and queues until it has. */
INLINE void packet_send(const struct run *run, const struct route *route,
			bool probe)
{
	struct bpf_redir_neigh next;

	skb_redirect(run->ctx, route->fib.ifindex);
	if (!probe)
		return;
	route_note_probe(run, route);
	if (!route_is_ethernet(route))
		return;
	next.nh_family = route->fib.family;
	__builtin_memcpy(next.ipv6_nh, route->fib.ipv6_dst,
			 sizeof(next.ipv6_nh));
	bpf_redirect_neigh(route->fib.ifindex, &next, sizeof(next), 0);
}
