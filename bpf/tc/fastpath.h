/* SPDX-License-Identifier: GPL-2.0-only */
/* TC's use of the fast path, for frames with and without an Ethernet header. */
#pragma once

#include "fwd/fastpath_v4.h"
#include "fwd/stateless.h"
#include "fwd/transmit.h"

/* Returns the next hop of a rewritten frame, or NULL for an untouched one. */
INLINE const struct xnat_nexthop *tc_forward(struct __sk_buff *skb,
					     struct frame *frame,
					     const void *end,
					     const bool stateless)
{
	const struct xnat_nexthop *nexthop;
	struct xnat_half *half;
	struct key_words key;

	if (stateless) {
		nexthop = stateless_nexthop(frame, skb);
		if (unlikely(!nexthop))
			return NULL;
	} else {
		if (unlikely(!frame_key(frame, end, TCP_CHANGES_STATE, &key)))
			return NULL;
		half = frame_find_half(frame, &key);
		if (unlikely(!half || !frame_has_nexthop(frame, &half->nexthop,
							 nexthop_clock())))
			return NULL;
		nexthop = &half->nexthop;
	}
	if (unlikely(frame_forward(frame, end, nexthop, nexthop->mtu,
				   stateless) != XNAT_CONTINUE))
		return NULL;
	return nexthop;
}

/* Returns the egress of a rewritten frame, or 0 for an untouched one. */
INLINE __u32 tc_forward_l2(struct __sk_buff *skb, struct ethhdr *eth,
			   const void *end, const bool stateless,
			   const bool ipv6)
{
	struct frame frame = { .eth = eth, .iif = skb->ifindex };
	const struct xnat_nexthop *nexthop;

	if (unlikely(!frame_parse(&frame, eth + 1, end, skb->len - ETH_HLEN,
				  ipv6)))
		return 0;
	nexthop = tc_forward(skb, &frame, end, stateless);
	if (unlikely(!nexthop))
		return 0;
	macs_copy(eth, nexthop->dmac);
	/* A link with no Ethernet header would send the padding as data. */
	if (unlikely(frame.padded) && mac_is_zero(nexthop->smac))
		bpf_skb_change_tail(skb, ETH_HLEN + frame.length, 0);
	count_offloaded(XNAT_BY_TC, frame.length);
	return nexthop->egress;
}

/* The same, from a link with no Ethernet header. It drops only for want of memory. */
INLINE __u32 tc_forward_l3(struct __sk_buff *skb, void *ip, const void *end,
			   const bool stateless, const bool ipv6)
{
	struct frame frame = { .iif = skb->ifindex, .mac_checked = true };
	const struct xnat_nexthop *nexthop;
	struct ethhdr *eth;

	if (!frame_parse(&frame, ip, end, skb->len, ipv6) || frame.padded)
		return 0;
	nexthop = tc_forward(skb, &frame, end, stateless);
	if (!nexthop)
		return 0;
	if (!mac_is_zero(nexthop->smac)) {
		const long error = bpf_skb_change_head(skb, ETH_HLEN, 0);

		eth = (void *)(long)skb->data;
		if (error || (void *)(eth + 1) > (void *)(long)skb->data_end) {
			count(XNAT_DROP_INTERNAL, 1, frame.length);
			return XNAT_NO_IFINDEX;
		}
		macs_copy(eth, nexthop->dmac);
		eth->h_proto = bpf_htons(ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	}
	count_offloaded(XNAT_BY_TC, frame.length);
	return nexthop->egress;
}

/* A tunnel hands over its packets with the outer headers still in front. */
INLINE bool has_link_header(struct __sk_buff *skb)
{
	const void *data = (void *)(long)skb->data;
	const void *end = (void *)(long)skb->data_end;
	const __u32 linear = bytes_between(data, end);
	__u8 last;

	return linear - 1 < 0xffff &&
	       bpf_skb_load_bytes_relative(skb, linear - 1, &last, sizeof(last),
					   BPF_HDR_START_NET);
}

/* What tc_fastpath_v4 has declined of these, the general path would too. */
INLINE bool tc_fastpath_v4_was_enough(const struct ethhdr *eth, const void *end)
{
	const struct ipv4_packet *packet = unaligned(eth + 1);

	return (const void *)(packet + 1) <= end &&
	       bytes_between(packet, end) == bpf_ntohs(packet->length) &&
	       fastpath_v4_has_ports(packet);
}

/*
 * For a link with no Ethernet header, a next hop's ingress MAC is all zeros. No IP
 * header begins so, and such a packet is never taken for an Ethernet frame.
 */
INLINE __u32 tc_fastpath(struct __sk_buff *skb, const bool stateless)
{
	struct ethhdr *eth = (void *)(long)skb->data;
	const void *end = (void *)(long)skb->data_end;

	if (unlikely(skb->vlan_present || skb->gso_size ||
		     (void *)(eth + 1) + MIN_PACKET > end))
		return 0;
	if (likely(eth_type(eth) == bpf_htons(ETH_P_IP)))
		return !stateless && tc_fastpath_v4_was_enough(eth, end)
			       ? 0
			       : tc_forward_l2(skb, eth, end, stateless, false);
	if (features.ipv6 && eth_type(eth) == bpf_htons(ETH_P_IPV6))
		return tc_forward_l2(skb, eth, end, stateless, true);

	if (has_link_header(skb))
		return 0;
	if (skb->protocol == bpf_htons(ETH_P_IP))
		return tc_forward_l3(skb, eth, end, stateless, false);
	return features.ipv6 && skb->protocol == bpf_htons(ETH_P_IPV6)
		       ? tc_forward_l3(skb, eth, end, stateless, true)
		       : 0;
}

/* Returns the half of a frame that it has rewritten, or NULL. */
INLINE const struct xnat_half *tc_fastpath_v4(struct __sk_buff *skb)
{
	struct ethhdr *eth = (void *)(long)skb->data;
	const void *end = (void *)(long)skb->data_end;
	const struct ipv4_packet *packet = fastpath_v4_packet(eth, end);
	struct xnat_half *half = packet ? fastpath_v4_find(packet) : NULL;

	if (likely(half)) {
		const struct xnat_nexthop *nexthop = &half->nexthop;
		const __u32 now = nexthop_clock();

		if (likely(nexthop_is_valid(nexthop, skb->ifindex, now) &&
			   !(skb->vlan_present | skb->gso_size) &&
			   fastpath_v4_forward(eth, skb->len - ETH_HLEN, half,
					       nexthop->mtu, TCP_CHANGES_STATE,
					       XNAT_BY_TC)))
			return half;
	}
	end_fast_path();
	return NULL;
}
