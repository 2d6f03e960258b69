/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast path that XDP and TC share: a plain frame, read and written in
 * place. Whatever it declines is still untouched.
 */
#pragma once

#include "checksum.h"
#include "hot.h"

#define TCP_CHANGES_STATE (TCP_SYN | TCP_FIN | TCP_RST)
/* Only a packet that falls short of this may have padding after it. */
#define LEAST_PAYLOAD (ETH_ZLEN - ETH_HLEN)
#define LEAST_PACKET (sizeof(struct iphdr) + sizeof(struct udp_header))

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
	__u32 gate; /* the interface that it arrives on */
	bool ipv6;
	bool padded;
	bool may_be_bridged; /* `gate` is still its port */
	bool vouched; /* its destination MAC has been checked */
};

/* IPv4 with no options, a TTL to spend, and 8 bytes after its header. */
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
	return room <= LEAST_PAYLOAD && frame->length < room &&
	       frame->length >= (frame->protocol == IPPROTO_TCP ? 40 : 28);
}

/* The like for IPv6, whose least packet here needs no padding. */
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

INLINE void frame_key_addresses(const struct frame *frame, struct xnat_key *key)
{
	if (frame->ipv6)
		key_set_addresses6(key, frame->ip6);
	else
		key_set_addresses(key, frame->ip);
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
 * Declines what has no flow of its own, and TCP with any of `declined`. No flow
 * has the protocol of an extension header, so those find none.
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

INLINE struct xnat_half *frame_half(const struct frame *frame,
				    const struct key_words *key)
{
	struct xnat_half *half = half_find(key);
	const struct xnat_addresses6 *known;

	if (!frame->ipv6 || !half)
		return half;
	known = map_at(&xnat_flows6, half->flow);
	return known && addresses6_match(&frame->ip6->addresses, known,
					 half->side)
		       ? half
		       : NULL;
}

/*
 * An untagged frame is taken for its port's own until that fails, so that a
 * plain port pays for no lookup. Returns whether it is a bridge's.
 */
INLINE bool frame_find_bridge(struct frame *frame)
{
	struct xnat_rx_demux_key key;
	const struct xnat_rx_demux *gate;

	if (!frame->may_be_bridged)
		return false;
	frame->may_be_bridged = false;
	key = (struct xnat_rx_demux_key){ .port = frame->gate };
	mac_copy(key.smac, frame->eth->h_source);
	gate = bpf_map_lookup_elem(&xnat_gates, &key);
	if (gate)
		frame->gate = gate->ifindex;
	return gate;
}

INLINE bool frame_has_lease(struct frame *frame, const struct xnat_nexthop *hop,
			    __u32 now)
{
	return likely(hop_is_leased(hop, frame->gate, now)) ||
	       (frame_find_bridge(frame) &&
		hop_is_leased(hop, frame->gate, now));
}

/* `address_sum` stands for the last four words. */
INLINE bool header_sum_holds(const struct iphdr *ip, __u32 address_sum)
{
	const __u16 *word = (const void *)ip;

	return sum_is_zero(word[0] + word[1] + word[2] + word[3] + word[4] +
			   word[5] + address_sum);
}

/* What the kernel checks before it forwards, and XDP runs ahead of. */
INLINE bool frame_is_sound(const struct frame *frame, const __u8 *mac,
			   __u32 address_sum)
{
	return (frame->vouched || mac_equal(frame->eth, mac)) &&
	       (frame->ipv6 || header_sum_holds(frame->ip, address_sum));
}

/* `sum` is of the addresses, and of the length with an IPv4 header. */
INLINE bool is_pseudo_sum(__u32 sum, __u16 protocol, __u32 checksum)
{
	const __u32 constant = bpf_htons(protocol) + 2 * 0xffff -
			       bpf_htons(sizeof(struct iphdr));

	return sum_is_zero(sum + constant - checksum);
}

/*
 * A sender that leaves the checksum to hardware puts the pseudo-header's sum
 * in its place. Only a packet that keeps its skb is ever finished. One
 * finished checksum in 65,535 looks the same, and merely takes the long way.
 */
INLINE bool is_unfinished(const struct frame *frame,
			  const struct xnat_nexthop *hop, __u32 checksum,
			  __u16 protocol)
{
	const __u32 length =
		frame->ipv6
			? frame->ip6->payload + bpf_htons(sizeof(struct iphdr))
			: frame->ip->tot_len;

	return is_pseudo_sum(hop->address_sum + length, protocol, checksum);
}

/* Finishes an IP header whose addresses are in place. */
INLINE void frame_forward(const struct frame *frame, __u32 ip_delta)
{
	if (frame->ipv6) {
		frame->ip6->hops--;
		return;
	}
	frame->ip->ttl--;
	frame->ip->check = checksum_add(frame->ip->check, ip_delta);
}

INLINE void frame_address(const struct frame *frame,
			  const struct xnat_nexthop *hop)
{
	macs_copy(frame->eth, hop->dmac);
}

INLINE void frame_set_ports(const struct frame *frame,
			    const struct xnat_half *half)
{
	*(__u32 *)frame->l4 = *(const __u32 *)&half->to.sport;
}

/* The last way out, then the first write. */
INLINE enum xnat_outcome frame_translate_l4(const struct frame *frame,
					    const void *end,
					    const struct xnat_half *half)
{
	union transport *l4 = frame->l4;
	__u32 checksum;

	if (frame->protocol == IPPROTO_UDP) {
		checksum = l4->udp.checksum;
		if (likely(checksum)) {
			if (unlikely(is_unfinished(frame, &half->nexthop,
						   checksum, IPPROTO_UDP)))
				return XNAT_PASS_UNFINISHED;
			l4->udp.checksum =
				udp_checksum_add(checksum, half->l4_delta);
		}
		frame_set_ports(frame, half);
	} else if (likely(frame->protocol == IPPROTO_TCP)) {
		if (unlikely((void *)(&l4->tcp + 1) > end))
			return XNAT_PASS_UNUSUAL;
		checksum = l4->tcp.checksum;
		if (unlikely(is_unfinished(frame, &half->nexthop, checksum,
					   IPPROTO_TCP)))
			return XNAT_PASS_UNFINISHED;
		l4->tcp.checksum = checksum_add(checksum, half->l4_delta);
		frame_set_ports(frame, half);
	} else if (frame->protocol == IPPROTO_ICMP) {
		l4->icmp.id = echo_id(&half->to);
		checksum = checksum_add(l4->icmp.checksum, half->l4_delta);
		l4->icmp.checksum = checksum || l4->icmp.id ? checksum : 0xffff;
	}
	return XNAT_CONTINUE;
}

INLINE bool frame_is_unfinished(const struct frame *frame, const void *end,
				const struct xnat_nexthop *hop)
{
	const union transport *l4 = frame->l4;

	if (frame->protocol == IPPROTO_UDP)
		return is_unfinished(frame, hop, l4->udp.checksum, IPPROTO_UDP);
	return frame->protocol == IPPROTO_TCP &&
	       (void *)(&l4->tcp + 1) <= end &&
	       is_unfinished(frame, hop, l4->tcp.checksum, IPPROTO_TCP);
}

/* Names the reason for a frame that is longer than `mtu`. */
INLINE enum xnat_outcome frame_misfit(const struct frame *frame,
				      const void *end,
				      const struct xnat_nexthop *hop, __u32 mtu)
{
	if (frame_is_unfinished(frame, end, hop))
		return XNAT_PASS_UNFINISHED;
	return mtu > XNAT_TX_TUNNEL ? XNAT_PASS_TOO_BIG : XNAT_PASS_TC_EGRESS;
}

/* Forwards a frame that is not translated, but for its Ethernet header. */
INLINE enum xnat_outcome frame_route(const struct frame *frame, const void *end,
				     const struct xnat_nexthop *hop, __u32 mtu)
{
	if (unlikely(
		    !frame_is_sound(frame, hop->ingress_mac, hop->address_sum)))
		return XNAT_PASS_UNUSUAL;
	if (unlikely(frame->length > mtu ||
		     frame_is_unfinished(frame, end, hop)))
		return frame_misfit(frame, end, hop, mtu);
	frame_forward(frame, TTL_DELTA);
	return XNAT_CONTINUE;
}

INLINE enum xnat_outcome frame_translate(const struct frame *frame,
					 const void *end,
					 const struct xnat_half *half,
					 __u32 mtu)
{
	enum xnat_outcome outcome;

	if (unlikely(!frame_is_sound(frame, half->nexthop.ingress_mac,
				     half->nexthop.address_sum)))
		return XNAT_PASS_UNUSUAL;
	if (unlikely(frame->length > mtu))
		return frame_misfit(frame, end, &half->nexthop, mtu);
	outcome = frame_translate_l4(frame, end, half);
	if (unlikely(outcome != XNAT_CONTINUE))
		return outcome;

	frame->ip->saddr = half->to.saddr;
	frame->ip->daddr = half->to.daddr;
	frame_forward(frame, half->ip_delta);
	return XNAT_CONTINUE;
}

/* Rewrites a frame of a leased half, but for its Ethernet header. */
INLINE enum xnat_outcome frame_carry(const struct frame *frame, const void *end,
				     struct xnat_half *half, __u32 mtu)
{
	const enum xnat_outcome outcome =
		frame->ipv6 ? frame_route(frame, end, &half->nexthop, mtu)
			    : frame_translate(frame, end, half, mtu);

	if (likely(outcome == XNAT_CONTINUE)) {
		half->packets++;
		half->bytes += frame->length;
	}
	return outcome;
}
