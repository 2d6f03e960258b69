/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Rewriting at TC, through the helpers that know about offloaded checksums.
 * A helper fails only for want of memory, and the packet must then be dropped.
 */
#pragma once

#include "packet.h"

#define IP_FIELD(packet, field) ((packet)->l3 + offsetof(struct iphdr, field))

INLINE __u32 checksum_offset(__u8 protocol)
{
	if (protocol == IPPROTO_TCP)
		return offsetof(struct tcp_header, checksum);
	return protocol == IPPROTO_UDP ? offsetof(struct udp_header, checksum)
				       : offsetof(struct icmp_header, checksum);
}

/* Replacing `delta` by 0 adds it to the checksum. */
INLINE long l3_checksum_add(struct __sk_buff *skb, __u32 offset, __u16 delta)
{
	return bpf_l3_csum_replace(skb, offset, delta, 0, sizeof(delta));
}

INLINE long l4_checksum_add(struct __sk_buff *skb, __u32 offset, __u16 delta,
			    __u64 flags)
{
	return bpf_l4_csum_replace(skb, offset, delta, 0,
				   flags | sizeof(delta));
}

INLINE long addresses_rewrite(struct __sk_buff *skb, __u32 l3,
			      const struct xnat_tuple *from,
			      const struct xnat_tuple *to)
{
	return l3_checksum_add(skb, l3 + offsetof(struct iphdr, check),
			       address_delta(from, to)) |
	       bpf_skb_store_bytes(skb, l3 + offsetof(struct iphdr, saddr),
				   &to->saddr, 2 * sizeof(to->saddr), 0);
}

INLINE long ports_store(struct __sk_buff *skb, __u32 l4, __u8 protocol,
			const struct xnat_tuple *to)
{
	const __be16 id = echo_id(to);

	if (protocol == IPPROTO_ICMP)
		return bpf_skb_store_bytes(
			skb, l4 + offsetof(struct icmp_header, id), &id,
			sizeof(id), 0);
	return bpf_skb_store_bytes(skb, l4, &to->sport, 2 * sizeof(to->sport),
				   0);
}

/* Where a checksum of zero must be written as 0xffff. */
INLINE __u64 zero_flags(__u8 protocol, const struct xnat_tuple *to)
{
	if (protocol == IPPROTO_ICMP && !echo_id(to))
		return BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE;
	return protocol == IPPROTO_UDP ? BPF_F_MARK_MANGLED_0 : 0;
}

INLINE bool packet_rewrite(struct __sk_buff *skb, const struct packet *packet,
			   const struct xnat_tuple *to)
{
	const struct xnat_tuple *from = &packet->key.tuple;
	const __u8 protocol = packet->key.protocol;
	const __u32 checksum = packet->l4 + checksum_offset(protocol);
	const __u64 flags = zero_flags(protocol, to);
	long error = addresses_rewrite(skb, packet->l3, from, to);

	if (!has_ports(protocol) || is_later_fragment(packet))
		return !error;
	if (protocol != IPPROTO_ICMP)
		error |= l4_checksum_add(skb, checksum, address_delta(from, to),
					 flags | BPF_F_PSEUDO_HDR);
	error |= l4_checksum_add(skb, checksum, port_delta(from, to), flags);
	return !(error | ports_store(skb, packet->l4, protocol, to));
}

INLINE bool packet_set_id(struct __sk_buff *skb, const struct packet *packet,
			  __be16 id)
{
	return !(l3_checksum_add(skb, IP_FIELD(packet, check),
				 delta_between(packet->id, id)) |
		 bpf_skb_store_bytes(skb, IP_FIELD(packet, id), &id, sizeof(id),
				     0));
}

/*
 * Mends the quoted transport checksum, if the quote reaches that far, and adds
 * to `*delta` what that does to the error's own checksum.
 */
INLINE long quote_checksum_rewrite(struct __sk_buff *skb,
				   const struct packet *packet,
				   const struct xnat_tuple *to, __u16 *delta)
{
	const bool udp = packet->quote.protocol == IPPROTO_UDP;
	const __u32 offset =
		packet->quote_l4 + checksum_offset(packet->quote.protocol);
	const __u16 change = transport_delta(&packet->quote, to);
	__u16 checksum;

	if (!packet_read(skb, packet, offset, &checksum, sizeof(checksum)) ||
	    (udp && !checksum))
		return 0;
	checksum = udp ? udp_checksum_add(checksum, change)
		       : checksum_add(checksum, change);
	*delta = delta_between(*delta, change);
	return bpf_skb_store_bytes(skb, offset, &checksum, sizeof(checksum), 0);
}

/* Gives an ICMP error a new quote and new addresses (RFC 5508 REQ-4, REQ-5). */
INLINE bool error_rewrite(struct __sk_buff *skb, const struct packet *packet,
			  const struct xnat_tuple *quote,
			  const struct xnat_tuple *outer)
{
	const struct xnat_tuple *from = &packet->quote.tuple;
	/* The quoted IP header sums to zero, before and after. */
	long error = addresses_rewrite(
		skb, packet->l4 + sizeof(struct icmp_header), from, quote);

	if (has_ports(packet->quote.protocol)) {
		__u16 delta = port_delta(from, quote);

		error |= quote_checksum_rewrite(skb, packet, quote, &delta);
		error |= ports_store(skb, packet->quote_l4,
				     packet->quote.protocol, quote);
		error |= l4_checksum_add(
			skb,
			packet->l4 + offsetof(struct icmp_header, checksum),
			delta, 0);
	}
	return !(error |
		 addresses_rewrite(skb, packet->l3, &packet->key.tuple, outer));
}

INLINE long packet_spend_ttl(struct __sk_buff *skb, const struct packet *packet)
{
	const __u8 ttl = packet->ttl - 1;

	if (packet_is_ipv6(packet))
		return bpf_skb_store_bytes(
			skb, packet->l3 + offsetof(struct ip6_header, hops),
			&ttl, sizeof(ttl), BPF_F_RECOMPUTE_CSUM);
	return l3_checksum_add(skb, IP_FIELD(packet, check), TTL_DELTA) |
	       bpf_skb_store_bytes(skb, IP_FIELD(packet, ttl), &ttl,
				   sizeof(ttl), 0);
}

/* Does what the kernel's forwarding would. Padding may stay, between Ethernets. */
INLINE bool packet_forward(struct __sk_buff *skb, const struct packet *packet,
			   bool to_ethernet)
{
	long error = packet_spend_ttl(skb, packet);

	if (skb->len > packet->end &&
	    (skb->len > ETH_ZLEN || !(to_ethernet && packet->l3)))
		error |= bpf_skb_change_tail(skb, packet->end, 0);
	if (skb->vlan_present)
		error |= bpf_skb_vlan_pop(skb);
	return !error;
}
