/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The commonest packet of all: TCP or UDP over IPv4, whose half is hot. frame.h
 * does the same for any packet; this is that case laid out straight, since on
 * the board each BPF instruction costs five. The helpers are called first, so
 * that little is kept across them.
 */
#pragma once

#include "count.h"
#include "frame.h"

/* UDP that is shorter than this has been padded, on any wire. */
struct express {
	__u16 version_tos;
	__be16 length;
	__u16 id;
	__be16 fragment;
	__u16 ttl_protocol;
	__u16 checksum;
	__u16 addresses[4];
	union transport l4;
};

/* Of the four bytes from the Ethernet type on. */
#define TYPE_AND_VERSION bpf_htonl(0xffffff00)
#define PLAIN_IPV4 bpf_htonl(ETH_P_IP << 16 | 0x4500)

INLINE struct xnat_hot *express_place(const struct express *packet)
{
	return hot_at(WORD(packet->addresses), WORD(packet->addresses + 2),
		      WORD(&packet->l4));
}

INLINE struct express *express_packet(const struct ethhdr *eth)
{
	return anywhere(eth + 1);
}

INLINE bool is_express_frame(const struct ethhdr *eth, const void *end)
{
	return (const void *)(express_packet(eth) + 1) <= end &&
	       (WORD(&eth->h_proto) & TYPE_AND_VERSION) == PLAIN_IPV4;
}

/* NULL for any other kind of frame. The place may hold another flow, or none. */
INLINE struct xnat_hot *express_frame_place(const struct ethhdr *eth,
					    const void *end)
{
	return likely(is_express_frame(eth, end))
		       ? express_place(express_packet(eth))
		       : NULL;
}

INLINE bool express_has_tuple(const struct express *packet,
			      const struct xnat_hot *hot)
{
	return TWO_WORDS(packet->addresses) == TWO_WORDS(&hot->key) &&
	       WORD(&packet->l4) == words_of(&hot->key)->ports;
}

INLINE bool express_place_is_for(const struct xnat_hot *hot, __u32 protocol)
{
	return words_of(&hot->key)->kind ==
	       (bpf_htonl(protocol << 24) | HOT_IN_USE);
}

/* One test for the protocol and for a TTL of 2 or more, which is the low byte. */
INLINE bool express_may_forward(const struct express *packet, __u32 protocol)
{
	return (__u32)packet->ttl_protocol - bpf_htons(2 << 8 | protocol) <=
	       0xff - 2;
}

/* The last ways out, then the first write. `sum` is as is_pseudo_sum takes it. */
INLINE bool express_mend_checksum(struct express *packet, __u32 sum,
				  const struct xnat_hot *hot)
{
	union transport *l4 = &packet->l4;
	__u32 checksum;

	if (express_place_is_for(hot, IPPROTO_UDP)) {
		if (unlikely(!express_may_forward(packet, IPPROTO_UDP)))
			return false;
		checksum = l4->udp.checksum;
		if (unlikely(!checksum))
			return true;
		if (unlikely(is_pseudo_sum(sum, IPPROTO_UDP, checksum)))
			return false;
		l4->udp.checksum =
			udp_checksum_add(checksum, hot->half.l4_delta);
		return true;
	}
	checksum = l4->tcp.checksum;
	if (unlikely(!express_place_is_for(hot, IPPROTO_TCP) ||
		     !express_may_forward(packet, IPPROTO_TCP) ||
		     l4->tcp.flags & TCP_CHANGES_STATE ||
		     is_pseudo_sum(sum, IPPROTO_TCP, checksum)))
		return false;
	l4->tcp.checksum = checksum_add(checksum, hot->half.l4_delta);
	return true;
}

/* Ethernet pads a bare TCP ACK. */
INLINE bool express_fits(__u32 length, __u32 room)
{
	return likely(length == room) ||
	       (room == LEAST_PAYLOAD && length >= sizeof(struct express) &&
		length < room);
}

/* Rewrites a packet that has the half's tuple and fits, if it is sound. */
INLINE bool express_rewrite(struct express *packet, struct xnat_hot *hot,
			    __u64 length)
{
	struct xnat_half *half = &hot->half;
	const __u32 sum = half->nexthop.address_sum + packet->length;
	const __u32 ttl_protocol = packet->ttl_protocol;
	const __u32 checksum = packet->checksum;

	if (unlikely(!sum_is_zero(sum + packet->version_tos + packet->id +
				  packet->fragment + ttl_protocol + checksum) ||
		     packet->fragment & (IP_MF | IP_OFFSET) ||
		     !express_mend_checksum(packet, sum, hot)))
		return false;

	packet->ttl_protocol = ttl_protocol - TTL_DELTA;
	packet->checksum = checksum_add(checksum, half->ip_delta);
	TWO_WORDS(packet->addresses) = TWO_WORDS(&half->to);
	WORD(&packet->l4) = WORD(&half->to.sport);
	half->packets++;
	half->bytes += length;
	return true;
}

/* The same for a plain frame, with `room` bytes after its Ethernet header. */
INLINE bool express_carry(struct ethhdr *eth, __u32 room, struct xnat_hot *hot,
			  __u32 mtu, enum xnat_outcome carrier)
{
	struct express *packet = express_packet(eth);
	const struct xnat_nexthop *hop = &hot->half.nexthop;
	const __u32 length = bpf_ntohs(packet->length);

	if (unlikely(
		    !express_has_tuple(packet, hot) ||
		    !mac_equal(eth, hop->ingress_mac) || length > mtu ||
		    !express_fits(length, room) ||
		    /* A link with no Ethernet header would send the padding. */
		    (unlikely(length != room) && mac_is_zero(hop->smac)) ||
		    !express_rewrite(packet, hot, length)))
		return false;
	macs_copy(eth, hop->dmac);
	count_carried(carrier, length);
	return true;
}
