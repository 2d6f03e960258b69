/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Parsing for the slow path, where a packet may have IP options, be non-linear, or
 * be a GSO train of segments. Headers are copied out of the skb, and described
 * once.
 */
#pragma once

#include "proto/checksum.h"
#include "proto/key.h"

#define IP_MAX_HEADER 60

enum packet_kind {
	PACKET_FLOW, /* `key` names its flow */
	PACKET_ERROR, /* an ICMP error: `quote` is the packet it is about */
	PACKET_TRUNCATED, /* a transport header or a quote is cut short */
	PACKET_OTHER, /* a later fragment too, until its first is known */
};

struct packet {
	struct xnat_key key;
	__u32 l3; /* offsets in the skb */
	__u32 l4;
	__u32 quote_l4;
	__u32 end;
	__u32 segments; /* as they are on the wire */
	__u32 bytes;
	__u32 largest;
	__u32 class; /* as route_init takes it */
	__be16 id;
	__be16 fragment; /* the offset, and whether more follow */
	__u8 kind;
	__u8 ttl;
	__u8 tcp_flags;
	__u8 tcp_size;
	__u8 icmp_type;
	bool has_options;
	bool may_fragment; /* IPv4, without DF */
	bool refuses_syn; /* the RST that a closed port sends */
	/* packet_start() clears only what comes before these. */
	struct xnat_key quote __attribute__((aligned(8)));
	/* IPv6 only. For an error, those of its flow in the same direction. */
	struct xnat_addresses6 addresses;
	__be32 header[IP_MAX_HEADER / 4]; /* one with options, to be summed */
};

/* The kernel takes a frame with VLAN 0 for an untagged one. */
INLINE bool is_on_vlan(const struct __sk_buff *skb)
{
	return skb->vlan_present && (skb->vlan_tci & 0xfff);
}

INLINE bool packet_is_ipv6(const struct packet *packet)
{
	return key_is_ipv6(&packet->key);
}

INLINE bool is_later_fragment(const struct packet *packet)
{
	return packet->fragment & IP_OFFSET;
}

INLINE bool packet_opens_flow(const struct packet *packet)
{
	if (packet->key.protocol == IPPROTO_TCP)
		return (packet->tcp_flags &
			(TCP_SYN | TCP_ACK | TCP_RST | TCP_FIN)) == TCP_SYN;
	return packet->key.echo != XNAT_ECHO_REPLY;
}

INLINE bool packet_may_be_reset(const struct packet *packet)
{
	return (packet->tcp_flags & (TCP_ACK | TCP_RST)) == TCP_ACK &&
	       !is_later_fragment(packet);
}

/* Reads and checks an IP header; returns its size, or 0. */
INLINE __u32 ip_read(struct __sk_buff *skb, struct packet *packet, __u32 offset,
		     struct iphdr *ip)
{
	const __u16 *word = (const void *)ip;
	__u64 size;

	if (bpf_skb_load_bytes(skb, offset, ip, sizeof(*ip)))
		return 0;
	if (likely(*(__u8 *)ip == 0x45))
		return ip_checksum_is_valid(ip, word[6] + word[7] + word[8] +
							word[9])
			       ? sizeof(*ip)
			       : 0;
	size = ip->ihl * 4;
	if (ip->version != 4 || size < sizeof(*ip) ||
	    !size_in_range(&size, sizeof(packet->header)) ||
	    bpf_skb_load_bytes(skb, offset, packet->header, size))
		return 0;
	return sum_fold(bpf_csum_diff(NULL, 0, packet->header, size, 0)) ==
			       0xffff
		       ? ip->ihl * 4
		       : 0;
}

INLINE bool packet_read(struct __sk_buff *skb, const struct packet *packet,
			__u32 offset, void *to, __u32 size)
{
	return offset + size <= packet->end &&
	       !bpf_skb_load_bytes(skb, offset, to, size);
}

/*
 * ICMP's other queries have an identifier where echo has (RFC 5508 REQ-1). The
 * information request, which lies between these two, is left out (REQ-10).
 */
INLINE bool key_set_transport(struct xnat_key *key, const union transport *l4)
{
	const __u8 type = l4->icmp.type;

	if (key->protocol != IPPROTO_ICMP) {
		key->tuple.sport = l4->udp.sport;
		key->tuple.dport = l4->udp.dport;
		return true;
	}
	if ((__u8)(type - ICMP_TIMESTAMP_REQUEST) &
	    ~(1 | (ICMP_MASK_REQUEST - ICMP_TIMESTAMP_REQUEST)))
		return key_set_echo(key, &l4->icmp);
	key_set_query(key, l4->icmp.id, type & 1);
	return true;
}

/*
 * RFC 5508 REQ-3: the quoted header must be valid, and may have options. A
 * quote that has no ports leaves them 0, and so matches no flow.
 */
INLINE enum packet_kind quote_parse(struct __sk_buff *skb,
				    struct packet *packet)
{
	const __u32 offset = packet->l4 + sizeof(struct icmp_header);
	union transport l4;
	struct iphdr ip;
	const __u32 size = ip_read(skb, packet, offset, &ip);

	packet->quote_l4 = offset + size;
	if (!size ||
	    !packet_read(skb, packet, packet->quote_l4, &l4, sizeof(l4.udp)))
		return PACKET_TRUNCATED;
	key_set_addresses(&packet->quote, &ip);
	WORD(&packet->quote.tuple.sport) = 0;
	if (has_ports(ip.protocol) && !(ip.frag_off & IP_OFFSET))
		key_set_transport(&packet->quote, &l4);
	return PACKET_ERROR;
}

INLINE bool icmp_has_quote(__u8 type)
{
	return type == ICMP_UNREACHABLE || type == ICMP_TIME_EXCEEDED ||
	       type == ICMP_PARAMETER_PROBLEM || type == ICMP_REDIRECT;
}

INLINE void packet_measure(const struct __sk_buff *skb, struct packet *packet,
			   __u32 l4_size)
{
	const __u32 headers = packet->l4 - packet->l3 + l4_size;
	const __u32 size = skb->gso_size;

	if (!size || packet->bytes <= headers + size)
		return;
	packet->segments = (packet->bytes - headers + size - 1) / size;
	packet->bytes += (packet->segments - 1) * headers;
	packet->largest = headers + size;
}

INLINE bool tcp_parse(struct __sk_buff *skb, struct packet *packet,
		      struct tcp_header *tcp)
{
	if (!packet_read(skb, packet, packet->l4, tcp, sizeof(*tcp)))
		return false;
	packet->tcp_flags = tcp->flags;
	packet->refuses_syn =
		tcp->flags == (TCP_RST | TCP_ACK) && !tcp->sequence;
	packet->tcp_size = (tcp->offset >> 4) * 4;
	return true;
}

INLINE enum packet_kind transport_parse(struct __sk_buff *skb,
					struct packet *packet)
{
	union transport l4;
	__u32 size = sizeof(l4.udp);

	if (packet->key.protocol == IPPROTO_TCP) {
		if (!tcp_parse(skb, packet, &l4.tcp))
			return PACKET_TRUNCATED;
		size = packet->tcp_size;
	} else if (!has_ports(packet->key.protocol)) {
		return is_untranslatable(packet->key.protocol) ? PACKET_OTHER
							       : PACKET_FLOW;
	} else if (!packet_read(skb, packet, packet->l4, &l4, size)) {
		return PACKET_TRUNCATED;
	}
	packet_measure(skb, packet, size);
	if (key_set_transport(&packet->key, &l4))
		return PACKET_FLOW;
	packet->icmp_type = l4.icmp.type;
	return icmp_has_quote(l4.icmp.type) && !packet->fragment
		       ? quote_parse(skb, packet)
		       : PACKET_OTHER;
}

/* Describes enough of any frame to count it. */
INLINE void packet_start(struct packet *packet, const struct __sk_buff *skb,
			 const struct xnat_link *link)
{
	const __u32 l3 = link->ethernet * ETH_HLEN;

	__builtin_memset(packet, 0, offsetof(struct packet, quote));
	packet->l3 = l3;
	packet->segments = 1;
	packet->bytes = skb->len - l3;
}

/* Fails for exactly the IP headers that the kernel would refuse. */
INLINE bool packet_parse_ipv4(struct packet *packet, struct __sk_buff *skb)
{
	struct iphdr ip;
	const __u32 size = ip_read(skb, packet, packet->l3, &ip);
	__u32 length;

	if (!size)
		return false;
	length = bpf_ntohs(ip.tot_len);
	/* A GSO packet of more than 64 KiB has a length of 0. */
	if (!length && skb->gso_size)
		length = packet->bytes;
	if (length < size || length > packet->bytes)
		return false;

	key_set_addresses(&packet->key, &ip);
	packet->l4 = packet->l3 + size;
	packet->end = packet->l3 + length;
	packet->bytes = length;
	packet->largest = length;
	packet->class = ip.tos;
	packet->has_options = size != sizeof(ip);
	packet->may_fragment = !(ip.frag_off & IP_DF);
	packet->ttl = ip.ttl;
	packet->id = ip.id;
	packet->fragment = ip.frag_off & (IP_MF | IP_OFFSET);
	verifier_merge();
	packet->kind = is_later_fragment(packet) ? PACKET_OTHER
						 : transport_parse(skb, packet);
	return true;
}
