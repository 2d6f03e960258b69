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
	skb->cb[TAG_WORD] = features.carried_tag;
}

INLINE int skb_redirect(struct __sk_buff *skb, __u32 ifindex)
{
	skb_tag(skb);
	return (int)bpf_redirect(ifindex, 0);
}

INLINE bool skb_take_tag(struct __sk_buff *skb)
{
	if (skb->cb[TAG_WORD] != features.carried_tag)
		return false;
	skb->cb[TAG_WORD] = 0;
	return true;
}

/* What only the kernel can answer or process. */
INLINE enum xnat_outcome packet_needs_kernel(const struct packet *packet)
{
	if (packet->ttl <= 1)
		return XNAT_UP_TTL;
	return packet_has_options(packet) ? XNAT_UP_OPTIONS : XNAT_CONTINUE;
}

/* The same next hop as a lease holds. */
INLINE void route_from_hop(struct route *route, const struct xnat_hop *hop)
{
	route->fib.ifindex = hop->egress;
	route->fib.mtu_result = hop->mtu;
	__builtin_memcpy(route->fib.dmac, hop->dmac, ETH_ALEN);
	__builtin_memcpy(route->fib.smac, hop->smac, ETH_ALEN);
	route->resolved = true;
}

/* With `probe`, the neighbour layer finds the MAC, and queues until it has. */
INLINE bool packet_send(const struct run *run, const struct packet *packet,
			const struct route *route, bool probe)
{
	struct __sk_buff *skb = run->ctx;
	struct bpf_redir_neigh next = { .nh_family = AF_INET };

	if (!packet_forward(skb, packet) ||
	    bpf_skb_store_bytes(skb, 0, route->fib.dmac, ETH_ALEN, 0) ||
	    bpf_skb_store_bytes(skb, ETH_ALEN, route->fib.smac, ETH_ALEN, 0))
		return false;
	skb_redirect(skb, route->fib.ifindex);
	if (probe) {
		route_note_probe(run, route);
		next.ipv4_nh = route->fib.ipv4_dst;
		bpf_redirect_neigh(route->fib.ifindex, &next, sizeof(next), 0);
	}
	return true;
}
