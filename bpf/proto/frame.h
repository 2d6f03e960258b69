/* SPDX-License-Identifier: GPL-2.0-only */
/* Parsing for the fast path: a linear frame with no IP options, read in place. */
#pragma once

#include "proto/checksum.h"
#include "proto/key.h"

#define TCP_CHANGES_STATE (TCP_SYN | TCP_FIN | TCP_RST)
/* Only a packet shorter than this may be followed by padding. */
#define MIN_PAYLOAD (ETH_ZLEN - ETH_HLEN)
#define MIN_PACKET (sizeof(struct iphdr) + sizeof(struct udp_header))

/* The flags are constants wherever they can be, and then cost nothing. */
struct frame {
	struct ethhdr *eth;
	union {
		struct iphdr *ip;
		struct ip6_header *ip6;
	};
	union transport *l4;
	__u32 length; /* of the IP packet */
	__u32 protocol; /* 0 if it has no header that the fast path reads */
	__u32 iif; /* the interface that it arrives on */
	__u32 mss; /* that a SYN is to be clamped to, or 0 */
	bool ipv6;
	bool has_no_flow; /* it has been looked up already */
	bool padded;
	__u8 may_be_bridged; /* `iif` is still the port, which may be a bridge's */
	__u8 mac_checked; /* the destination MAC is known to be ours */
};

/* Accepts IPv4 with no options, a TTL above 1, and 8 bytes after its header. */
INLINE bool frame_parse_ipv4(struct frame *frame, void *ip, const void *end,
			     __u32 room)
{
	frame->ip = ip;
	frame->l4 = (void *)(frame->ip + 1);
	if (unlikely((void *)(&frame->l4->udp + 1) > end ||
		     *(__u8 *)frame->ip != 0x45 || frame->ip->ttl <= 1))
		return false;

	frame->length = bpf_ntohs(frame->ip->tot_len);
	frame->protocol = frame->ip->protocol;
	if (likely(frame->length == room))
		return true;
	frame->padded = true;
	return room <= MIN_PAYLOAD && frame->length < room &&
	       frame->length >= (frame->protocol == IPPROTO_TCP ? 40 : 28);
}

/* The same for IPv6. Such a packet is too long to be padded. */
INLINE bool frame_parse_ipv6(struct frame *frame, void *ip, const void *end,
			     __u32 room)
{
	frame->ipv6 = true;
	frame->ip6 = ip;
	frame->l4 = (void *)(frame->ip6 + 1);
	if ((void *)(&frame->l4->udp + 1) > end || !is_ip6(frame->ip6) ||
	    frame->ip6->hops <= 1)
		return false;
	frame->length = bpf_ntohs(frame->ip6->payload) + sizeof(*frame->ip6);
	frame->protocol = frame->ip6->next;
	return frame->length == room &&
	       room >= sizeof(*frame->ip6) + sizeof(frame->l4->udp);
}

INLINE bool frame_parse(struct frame *frame, void *ip, const void *end,
			__u32 room, const bool ipv6)
{
	return ipv6 ? frame_parse_ipv6(frame, ip, end, room)
		    : frame_parse_ipv4(frame, ip, end, room);
}

INLINE bool frame_is_fragment(const struct frame *frame)
{
	return !frame->ipv6 && frame->ip->frag_off & (IP_MF | IP_OFFSET);
}

INLINE __u32 frame_class(const struct frame *frame)
{
	return frame->ipv6 ? frame->ip6->flow & IP6_CLASS : frame->ip->tos;
}

/* Those that tracking looks at. */
INLINE __u8 frame_tcp_flags(const struct frame *frame, const void *end)
{
	return frame->protocol == IPPROTO_TCP &&
			       (void *)(&frame->l4->tcp + 1) <= end
		       ? frame->l4->tcp.flags & (TCP_CHANGES_STATE | TCP_ACK)
		       : 0;
}

INLINE bool frame_key_portless(const struct frame *frame, struct key_words *key)
{
	const struct icmp_header *icmp = &frame->l4->icmp;
	struct xnat_key echo = {};

	if (frame->protocol == (frame->ipv6 ? XNAT_ICMP6 : IPPROTO_ICMP) &&
	    !(frame->ipv6 ? key_set_echo6(&echo, icmp)
			  : key_set_echo(&echo, icmp)))
		return false;
	key->ports = key_ports(&echo);
	key->kind |= bpf_htonl(echo.echo << 16);
	return true;
}

/*
 * Fails for a fragment, for ICMP other than echo, and for TCP with any of the
 * flags `declined`. An extension header gives a key that no flow has.
 */
INLINE bool frame_key(const struct frame *frame, const void *end, __u8 declined,
		      struct key_words *key)
{
	const union transport *l4 = frame->l4;

	if (unlikely(frame_is_fragment(frame)))
		return false;

	key->kind = bpf_htonl(frame->protocol << 24 | frame->ipv6 << 8);
	key->ports = *(const __u32 *)l4;
	if (frame->protocol == IPPROTO_TCP) {
		if (unlikely((void *)(&l4->tcp + 1) > end ||
			     l4->tcp.flags & declined))
			return false;
	} else if (unlikely(frame->protocol != IPPROTO_UDP) &&
		   !frame_key_portless(frame, key)) {
		return false;
	}
	key->saddr = frame->ipv6
			     ? address6_folded(&frame->ip6->addresses.end[0])
			     : frame->ip->saddr;
	key->daddr = frame->ipv6
			     ? address6_folded(&frame->ip6->addresses.end[1])
			     : frame->ip->daddr;
	return true;
}

/* The checks that the kernel would make before it forwarded the frame. */
INLINE bool frame_is_valid(const struct frame *frame, const __u8 *mac,
			   __u32 address_sum)
{
	return (frame->mac_checked || mac_equal(frame->eth, mac)) &&
	       (frame->ipv6 || ip_checksum_is_valid(frame->ip, address_sum));
}

INLINE bool frame_checksum_is_partial(const struct frame *frame,
				      const void *end, __u32 address_sum)
{
	const union transport *l4 = frame->l4;
	const __u32 sum = address_sum +
			  (frame->ipv6 ? frame->ip6->payload +
						 bpf_htons(sizeof(struct iphdr))
				       : frame->ip->tot_len);

	if (frame->protocol == IPPROTO_UDP)
		return is_pseudo_sum(sum, IPPROTO_UDP, l4->udp.checksum) &&
		       l4->udp.checksum;
	return frame->protocol == IPPROTO_TCP &&
	       (void *)(&l4->tcp + 1) <= end &&
	       is_pseudo_sum(sum, IPPROTO_TCP, l4->tcp.checksum);
}
