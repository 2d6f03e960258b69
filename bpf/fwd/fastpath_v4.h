/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The commonest packet: TCP or UDP over IPv4. This is fastpath.h laid out straight
 * for that case, since each BPF instruction costs the board five. Helpers are called
 * first, so that few values must be kept across them.
 */
#pragma once

#include "fwd/fastpath.h"
#include "table/counters.h"

/* Ethernet pads any shorter UDP packet to at least this size. */
struct ipv4_packet {
	__u16 version_tos;
	__be16 length;
	__u16 id;
	__be16 fragment;
	__u16 ttl_protocol;
	__u16 checksum;
	__u16 addresses[4];
	union transport l4;
};

/* For the four bytes that start at the Ethernet type. */
#define TYPE_AND_VERSION bpf_htonl(0xffffff00)
#define PLAIN_IPV4 bpf_htonl(ETH_P_IP << 16 | 0x4500)

INLINE bool fastpath_v4_has_tuple(const struct ipv4_packet *packet,
				  const struct xnat_half *half)
{
	return WORD(&packet->l4) == words_of(&half->key)->ports &&
	       TWO_WORDS(packet->addresses) == TWO_WORDS(&half->key);
}

/* The half that has the packet's tuple, of whichever protocol. A link is a map's key. */
INLINE struct xnat_half *fastpath_v4_find(const struct ipv4_packet *packet)
{
	const struct xnat_bucket *bucket =
		bucket_at(WORD(packet->addresses), WORD(packet->addresses + 2),
			  WORD(&packet->l4));
	struct xnat_half *half =
		bucket ? bpf_map_lookup_elem(&xnat_halves, &bucket->head)
		       : NULL;

	if (unlikely(!half) || likely(fastpath_v4_has_tuple(packet, half)))
		return half;
	for (int i = 1; i < XNAT_MAX_CHAIN && half->next; i++) {
		half = bpf_map_lookup_elem(&xnat_halves, &half->next);
		if (!half ||
		    is_zero((WORD(&packet->l4) ^ words_of(&half->key)->ports) |
			    (WORD(packet->addresses) ^ half->key.tuple.saddr) |
			    (WORD(packet->addresses + 2) ^
			     half->key.tuple.daddr)))
			return half;
	}
	return NULL;
}

/* NULL for any other kind of frame. */
INLINE const struct ipv4_packet *fastpath_v4_packet(const struct ethhdr *eth,
						    const void *end)
{
	const struct ipv4_packet *packet = unaligned(eth + 1);

	if (unlikely((const void *)(packet + 1) > end ||
		     (WORD(&eth->h_proto) & TYPE_AND_VERSION) != PLAIN_IPV4))
		return NULL;
	assume(packet);
	return packet;
}

INLINE bool fastpath_v4_has_ports(const struct ipv4_packet *packet)
{
	const struct iphdr *ip = (const void *)packet;

	return (ip->protocol == IPPROTO_TCP || ip->protocol == IPPROTO_UDP) &&
	       WORD(&packet->l4);
}

INLINE bool half_has_protocol(const struct xnat_half *half, __u32 protocol)
{
	return words_of(&half->key)->kind == bpf_htonl(protocol << 24);
}

/* One test for the protocol and for a TTL of 2 or more, which is the low byte. */
INLINE bool has_protocol_and_ttl(const struct ipv4_packet *packet,
				 __u32 protocol)
{
	return (__u32)packet->ttl_protocol - bpf_htons(2 << 8 | protocol) <=
	       0xff - 2;
}

/* The last checks, and then the writes. `sum` is as is_pseudo_sum takes it. */
INLINE bool fastpath_v4_rewrite(struct ipv4_packet *packet, __u32 sum,
				const struct xnat_half *half,
				const __u8 declined)
{
	const union transport *l4 = &packet->l4;
	const __u32 ttl_protocol = packet->ttl_protocol;

	if (half_has_protocol(half, IPPROTO_UDP)) {
		if (unlikely(!has_protocol_and_ttl(packet, IPPROTO_UDP) ||
			     (l4->udp.checksum &&
			      is_pseudo_sum(sum, IPPROTO_UDP,
					    l4->udp.checksum))))
			return false;
		half_rewrite(half, packet, IPPROTO_UDP, ttl_protocol);
		keep_store_here();
		return true;
	}
	if (unlikely(!half_has_protocol(half, IPPROTO_TCP) ||
		     !has_protocol_and_ttl(packet, IPPROTO_TCP) ||
		     l4->tcp.flags & declined ||
		     is_pseudo_sum(sum, IPPROTO_TCP, l4->tcp.checksum)))
		return false;
	half_rewrite(half, packet, IPPROTO_TCP, ttl_protocol);
	return true;
}

/* Ethernet pads a bare TCP ACK. */
INLINE bool fastpath_v4_fits(__u32 length, __u32 room)
{
	return likely(length == room) ||
	       (room == MIN_PAYLOAD && length >= sizeof(struct ipv4_packet) &&
		length < room);
}

/* Checks and rewrites a packet that has the half's tuple and fits its frame. */
INLINE bool fastpath_v4_translate(struct ipv4_packet *packet,
				  struct xnat_half *half, __u64 length,
				  const __u8 declined)
{
	const __u32 sum = half->nexthop.address_sum + packet->length;

	if (unlikely(!sum_is_zero(sum + packet->version_tos + packet->id +
				  packet->fragment + packet->ttl_protocol +
				  packet->checksum) ||
		     packet->fragment & (IP_MF | IP_OFFSET) ||
		     !fastpath_v4_rewrite(packet, sum, half, declined)))
		return false;
	half->packets++;
	half->bytes += length;
	return true;
}

/*
 * Forwards a plain frame, which has `room` bytes after its Ethernet header, unless it has
 * one of the TCP flags `declined`.
 */
INLINE bool fastpath_v4_forward(struct ethhdr *eth, __u32 room,
				struct xnat_half *half, __u32 mtu,
				const __u8 declined, enum xnat_outcome by)
{
	struct ipv4_packet *packet = unaligned(eth + 1);
	const struct xnat_nexthop *nexthop = &half->nexthop;
	const __u32 length = bpf_ntohs(packet->length);

	if (unlikely(
		    !mac_equal(eth, nexthop->ingress_mac) || length > mtu ||
		    !fastpath_v4_fits(length, room) ||
		    /* A link with no Ethernet header would send the padding. */
		    (unlikely(length != room) && mac_is_zero(nexthop->smac)) ||
		    !fastpath_v4_translate(packet, half, length, declined)))
		return false;
	macs_copy(eth, nexthop->dmac);
	count_offloaded(by, length);
	return true;
}
