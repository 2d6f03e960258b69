/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fragmenting an offloaded packet that is too big for its next hop. The kernel
 * would do it, but only after a firewall that has forgotten the flow.
 *
 * BPF can send a copy of an skb, but not part of one. So each copy goes out whole
 * under its fragment's header, and the egress program trims it to that length.
 */
#pragma once

#include "fwd/transmit.h"

/* A jumbo frame, in fragments of 576 bytes. */
#define MAX_FRAGMENTS 17
/* bpf_skb_adjust_room takes no more at a time. */
#define MAX_FRAGMENT_SIZE 4088

/* Kept in a map: see verifier_merge(). Both count bytes after the IP header. */
struct refragment_state {
	__u32 size; /* of each fragment but the last */
	__u32 left;
};

INLINE __u32 fragment_size(const struct route *route)
{
	const __u32 room = route->fib.mtu_result - sizeof(struct iphdr);

	return room < MAX_FRAGMENT_SIZE ? room & ~7 : MAX_FRAGMENT_SIZE;
}

/* A checksum that was left to hardware must be finished first, by the kernel. */
INLINE bool packet_checksum_is_partial(struct __sk_buff *skb,
				       const struct packet *packet)
{
	const __u8 protocol = packet->key.protocol;
	__u16 checksum;

	return !packet->fragment &&
	       (protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) &&
	       packet_read(skb, packet, packet->l4 + checksum_offset(protocol),
			   &checksum, sizeof(checksum)) &&
	       sum_fold(address_sum(&packet->key.tuple) + bpf_htons(protocol) +
			bpf_htons(packet->end - packet->l4)) == checksum;
}

INLINE bool may_refragment(struct __sk_buff *skb, const struct packet *packet,
			   const struct route *route)
{
	return packet->may_fragment && packet->segments == 1 &&
	       route->resolved && route->fib.mtu_result >= ETH_MIN_MTU &&
	       packet->end - packet->l4 <=
		       MAX_FRAGMENTS * fragment_size(route) &&
	       !packet_checksum_is_partial(skb, packet);
}

/* Gives the header at `l3` another length and offset. */
INLINE long fragment_set_header(struct __sk_buff *skb, __u32 l3, __u32 size,
				__be16 fragment)
{
	struct iphdr ip;

	if (bpf_skb_load_bytes(skb, l3, &ip, sizeof(ip)))
		return -EFAULT;
	ip.tot_len = bpf_htons(sizeof(ip) + size);
	ip.frag_off = fragment;
	ip.check = 0;
	ip.check = checksum_of(&ip, sizeof(ip));
	return bpf_skb_store_bytes(skb, l3, &ip, sizeof(ip), 0);
}

/* Sends all but the last fragment of a prepared packet, and leaves the skb as that. */
INLINE bool refragment(struct __sk_buff *skb, struct packet *packet,
		       const struct route *route,
		       struct refragment_state *state)
{
	state->size = fragment_size(route);
	state->left = packet->end - packet->l4;
	packet->l3 = skb->len - (packet->end - packet->l3);
	for (int i = 0; i < MAX_FRAGMENTS; i++) {
		verifier_merge();
		if (state->left + sizeof(struct iphdr) <= route->fib.mtu_result)
			break;
		skb->cb[XNAT_TAG_WORD] = ~features.offload_tag;
		if (fragment_set_header(skb, packet->l3, state->size,
					packet->fragment | IP_MF))
			return false;
		bpf_clone_redirect(skb, route->fib.ifindex, 0);
		if (bpf_skb_adjust_room(skb, -state->size, BPF_ADJ_ROOM_NET, 0))
			return false;
		state->left -= state->size;
		packet->fragment = bpf_htons(bpf_ntohs(packet->fragment) +
					     state->size / 8);
	}
	skb_tag(skb);
	return !fragment_set_header(skb, packet->l3, state->left,
				    packet->fragment);
}

INLINE bool fragment_needs_trim(const struct __sk_buff *skb)
{
	return skb->cb[XNAT_TAG_WORD] == ~features.offload_tag;
}

/* At egress. */
INLINE int fragment_trim(struct __sk_buff *skb)
{
	const struct xnat_link *link = link_find(skb->ifindex);
	const __u32 l3 = link ? link->ethernet * ETH_HLEN : 0;
	__be16 length;

	skb->cb[XNAT_TAG_WORD] = 0;
	return bpf_skb_load_bytes(skb, l3 + offsetof(struct iphdr, tot_len),
				  &length, sizeof(length)) ||
			       bpf_skb_change_tail(skb, l3 + bpf_ntohs(length),
						   0)
		       ? TC_ACT_SHOT
		       : TC_ACT_UNSPEC;
}
