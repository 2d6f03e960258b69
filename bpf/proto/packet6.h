/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Parsing IPv6 for the slow path, into the same description as IPv4. A packet that
 * is not routable, or has an extension header other than a fragment's, is left to
 * the kernel.
 */
#pragma once

#include "proto/packet.h"

#define IP6_FRAGMENT 44

struct fragment_header {
	__u8 next;
	__u8 reserved;
	__be16 offset; /* in bytes; the lowest bit says that more follow */
	__be16 id[2];
};

INLINE bool key_set_transport6(struct xnat_key *key, const union transport *l4)
{
	if (key->protocol == XNAT_ICMP6)
		return key_set_echo6(key, &l4->icmp);
	if (key->protocol == IPPROTO_TCP || key->protocol == IPPROTO_UDP) {
		key->tuple.sport = l4->udp.sport;
		key->tuple.dport = l4->udp.dport;
	}
	return true;
}

/* An error is about a flow only if it goes to the sender of what it quotes. */
INLINE enum packet_kind quote6_parse(struct __sk_buff *skb,
				     struct packet *packet)
{
	__u32 offset = packet->l4 + sizeof(struct icmp_header);
	struct fragment_header fragment;
	struct ip6_header ip;
	union transport l4;

	if (!packet_read(skb, packet, offset, &ip, sizeof(ip)) ||
	    address6_differs(&ip.addresses.end[0], &packet->addresses.end[1]))
		return PACKET_OTHER;
	offset += sizeof(ip);
	if (ip.next == IP6_FRAGMENT) {
		if (!packet_read(skb, packet, offset, &fragment,
				 sizeof(fragment)) ||
		    fragment.offset & bpf_htons(~7))
			return PACKET_OTHER;
		ip.next = fragment.next;
		offset += sizeof(fragment);
	}
	key_set_addresses6(&packet->quote, &ip);
	WORD(&packet->quote.tuple.sport) = 0;
	if (!packet_read(skb, packet, offset, &l4, sizeof(l4.udp)) ||
	    !key_set_transport6(&packet->quote, &l4))
		return PACKET_OTHER;
	/* With no flows to find, an error is routed by its own addresses. */
	if (!features.stateless)
		packet->addresses.end[0] = ip.addresses.end[1];
	return PACKET_ERROR;
}

INLINE enum packet_kind transport6_parse(struct __sk_buff *skb,
					 struct packet *packet)
{
	union transport l4;

	if (packet->key.protocol == IPPROTO_TCP
		    ? !tcp_parse(skb, packet, &l4.tcp)
		    : !packet_read(skb, packet, packet->l4, &l4,
				   sizeof(l4.udp)))
		return PACKET_TRUNCATED;
	packet_measure(skb, packet, packet->tcp_size ?: sizeof(l4.udp));
	if (key_set_transport6(&packet->key, &l4))
		return PACKET_FLOW;
	return l4.icmp.type - 1U < ICMP6_LAST_ERROR && !packet->fragment
		       ? quote6_parse(skb, packet)
		       : PACKET_OTHER;
}

/* Fails for an atomic fragment too: it has this header, but is a whole packet. */
INLINE bool fragment6_parse(struct __sk_buff *skb, struct packet *packet)
{
	struct fragment_header header;
	__u16 offset;

	if (!packet_read(skb, packet, packet->l4, &header, sizeof(header)))
		return false;
	offset = bpf_ntohs(header.offset);
	if (!(offset & ~6) || is_extension_header(header.next))
		return false;
	packet->fragment = bpf_htons(offset >> 3) | (offset & 1) * IP_MF;
	packet->id = header.id[0] ^ header.id[1];
	packet->key.protocol = header.next;
	packet->l4 += sizeof(header);
	return true;
}

/* Fails for a packet that is malformed or not routable. */
INLINE bool packet_parse_ipv6(struct packet *packet, struct __sk_buff *skb)
{
	struct ip6_header ip;
	__u32 length;

	if (bpf_skb_load_bytes(skb, packet->l3, &ip, sizeof(ip)) ||
	    !is_ip6(&ip) || !addresses6_are_routable(&ip.addresses))
		return false;
	length = bpf_ntohs(ip.payload) + sizeof(ip);
	if (!ip.payload && skb->gso_size)
		length = packet->bytes;
	if (length > packet->bytes)
		return false;

	key_set_addresses6(&packet->key, &ip);
	packet->addresses = ip.addresses;
	packet->l4 = packet->l3 + sizeof(ip);
	packet->end = packet->l3 + length;
	packet->bytes = length;
	packet->largest = length;
	packet->class = ip.flow & IP6_CLASS;
	packet->ttl = ip.hops;
	packet->kind = PACKET_OTHER;
	verifier_merge();
	if (is_extension_header(packet->key.protocol) &&
	    (packet->key.protocol != IP6_FRAGMENT ||
	     !fragment6_parse(skb, packet)))
		return true;
	verifier_merge();
	if (!is_later_fragment(packet))
		packet->kind = transport6_parse(skb, packet);
	return true;
}
