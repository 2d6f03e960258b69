/* SPDX-License-Identifier: GPL-2.0-only */
/* Translating a parsed skb, and the packet that an ICMP error quotes. */
#pragma once

#include "proto/packet.h"
#include "proto/rewrite.h"

INLINE struct headers packet_headers(struct __sk_buff *skb,
				     const struct packet *packet)
{
	return (struct headers){ false, skb, packet->l3, packet->l4 };
}

/* For a word that changes, in a packet that is to have this tuple. */
INLINE long l4_checksum_replace(struct __sk_buff *skb,
				const struct packet *packet,
				const struct xnat_tuple *tuple, __u32 from,
				__u32 to, __u64 flags)
{
	const __u8 protocol = packet->key.protocol;

	return bpf_l4_csum_replace(
		skb, packet->l4 + checksum_offset(protocol), from, to,
		flags | zero_flags(protocol, tuple) | sizeof(to));
}

INLINE bool packet_has_l4(const struct packet *packet)
{
	return has_ports(packet->key.protocol) && !is_later_fragment(packet);
}

/* A checksum that is left to hardware takes only the pseudo-header's change. */
INLINE long address_translate(struct __sk_buff *skb,
			      const struct packet *packet,
			      const struct xnat_tuple *tuple, const int end)
{
	const __be32 *from = &packet->key.tuple.saddr + end,
		     *to = &tuple->saddr + end;

	if (*from == *to)
		return 0;
	if (packet_has_l4(packet) && packet->key.protocol != IPPROTO_ICMP &&
	    l4_checksum_replace(skb, packet, tuple, *from, *to,
				BPF_F_PSEUDO_HDR))
		return -EFAULT;
	return bpf_l3_csum_replace(skb,
				   packet->l3 + offsetof(struct iphdr, check),
				   *from, *to, sizeof(*to)) |
	       bpf_skb_store_bytes(skb,
				   packet->l3 + offsetof(struct iphdr, saddr) +
					   end * sizeof(*to),
				   to, sizeof(*to), 0);
}

/* Most packets change one address and no port, and the helpers are dear. */
INLINE bool packet_translate(struct __sk_buff *skb, const struct packet *packet,
			     const struct xnat_tuple *to)
{
	const __u32 *ports = unaligned(&packet->key.tuple.sport);

	if (address_translate(skb, packet, to, 0) ||
	    address_translate(skb, packet, to, 1))
		return false;
	return *ports == WORD(&to->sport) || !packet_has_l4(packet) ||
	       !(l4_checksum_replace(skb, packet, to, *ports, WORD(&to->sport),
				     0) |
		 ports_store(packet_headers(skb, packet), packet->key.protocol,
			     to));
}

INLINE bool packet_set_id(struct __sk_buff *skb, const struct packet *packet,
			  __be16 id)
{
	const struct headers at = packet_headers(skb, packet);

	return !(l3_checksum_add(at, delta_between(packet->id, id)) |
		 field_store(at, at.l3 + offsetof(struct iphdr, id), &id,
			     sizeof(id)));
}

/*
 * Updates the quoted transport checksum, if the quote reaches that far, and adds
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
INLINE bool error_translate(struct __sk_buff *skb, const struct packet *packet,
			    const struct xnat_tuple *quote_to,
			    const struct xnat_tuple *to)
{
	const struct headers quote = { false, skb,
				       packet->l4 + sizeof(struct icmp_header),
				       packet->quote_l4 };
	const struct xnat_tuple *from = &packet->quote.tuple;
	/* The quoted IP header sums to zero, before and after. */
	long error = rewrite_addresses(quote, quote_to,
				       address_delta(from, quote_to));

	if (has_ports(packet->quote.protocol)) {
		__u16 delta = port_delta(from, quote_to);

		error |= quote_checksum_rewrite(skb, packet, quote_to, &delta);
		error |= ports_store(quote, packet->quote.protocol, quote_to);
		error |= l4_checksum_add(packet_headers(skb, packet),
					 IPPROTO_ICMP, delta, 0);
	}
	return !(error |
		 rewrite_addresses(packet_headers(skb, packet), to,
				   address_delta(&packet->key.tuple, to)));
}
