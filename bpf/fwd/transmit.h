/* SPDX-License-Identifier: GPL-2.0-only */
/* Forwarding an skb from TC ingress, in place of the kernel. */
#pragma once

#include "fwd/nexthop.h"
#include "proto/translate.h"

INLINE void skb_tag(struct __sk_buff *skb)
{
	skb->cb[XNAT_TAG_WORD] = features.offload_tag;
}

INLINE int skb_redirect(struct __sk_buff *skb, __u32 ifindex)
{
	skb_tag(skb);
	return (int)bpf_redirect(ifindex, 0);
}

INLINE bool skb_take_tag(struct __sk_buff *skb)
{
	if (skb->cb[XNAT_TAG_WORD] != features.offload_tag)
		return false;
	skb->cb[XNAT_TAG_WORD] = 0;
	return true;
}

/* Of the packet as it should be after `hops` routers. */
INLINE __u32 packet_digest(const struct packet *packet, const __u8 hops)
{
	return header_digest(features.offload_tag, packet->class,
			     packet->ttl - hops);
}

/* What only the kernel can answer or process. */
INLINE enum xnat_outcome packet_needs_kernel(const struct packet *packet)
{
	if (packet->ttl <= 1)
		return XNAT_UP_TTL;
	return packet->has_options ? XNAT_UP_OPTIONS : XNAT_CONTINUE;
}

INLINE long packet_decrement_ttl(struct __sk_buff *skb,
				 const struct packet *packet)
{
	const struct headers at = packet_headers(skb, packet);

	if (packet_is_ipv6(packet))
		return bpf_skb_store_bytes(
			skb, at.l3 + offsetof(struct ip6_header, hops),
			&(__u8){ packet->ttl - 1 }, sizeof(packet->ttl),
			BPF_F_RECOMPUTE_CSUM);
	return l3_checksum_add(at, TTL_DELTA) | rewrite_ttl(at, packet->ttl);
}

/* Does what the kernel's forwarding would. Padding may stay, between Ethernets. */
INLINE bool packet_forward(struct __sk_buff *skb, const struct packet *packet,
			   bool to_ethernet)
{
	long error = packet_decrement_ttl(skb, packet);

	if (skb->len > packet->end &&
	    (skb->len > ETH_ZLEN || !(to_ethernet && packet->l3)))
		error |= bpf_skb_change_tail(skb, packet->end, 0);
	if (skb->vlan_present)
		error |= bpf_skb_vlan_pop(skb);
	return !error;
}

INLINE bool packet_set_macs(struct __sk_buff *skb, const struct packet *packet,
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

/* A redirect to a link with no Ethernet header removes that header by itself. */
INLINE bool transmit_prepare(struct __sk_buff *skb, const struct packet *packet,
			     const struct route *route)
{
	const bool ethernet = route_is_ethernet(route);

	return packet_forward(skb, packet, ethernet) &&
	       (!ethernet || packet_set_macs(skb, packet, route));
}

/* With `probe`, the neighbour layer finds the MAC, and queues until it has. */
INLINE void transmit(const struct run *run, const struct route *route,
		     bool probe)
{
	struct bpf_redir_neigh next;

	skb_redirect(run->ctx, route->fib.ifindex);
	if (!probe)
		return;
	neigh_mark_probed(run, route);
	if (!route_is_ethernet(route))
		return;
	next.nh_family = route->fib.family;
	__builtin_memcpy(next.ipv6_nh, route->fib.ipv6_dst,
			 sizeof(next.ipv6_nh));
	bpf_redirect_neigh(route->fib.ifindex, &next, sizeof(next), 0);
}
