/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the inner packet of a frame. Nothing is looked up, and nothing written. */
#pragma once

#include "encap/headers.h"
#include "proto/frame.h"

struct decap {
	__u32 size; /* of the headers before the packet */
	__u32 room; /* the bytes that the innermost header allows the packet */
	__be16 type;
	__u8 ecn; /* of a tunnel's header */
	__u8 has_length; /* a header gives its length, so padding must be trimmed */
};

INLINE struct decap decap_none(const struct ethhdr *eth, const void *end)
{
	return (struct decap){
		.size = ETH_HLEN,
		.room = bytes_between(eth, end) - ETH_HLEN,
		.type = eth_type(eth),
	};
}

INLINE bool decap_pppoe(struct decap *decap, const struct pppoe_header *pppoe)
{
	const __u32 room = bpf_ntohs(pppoe->length) - sizeof(pppoe->protocol);

	if (pppoe->version_code != PPPOE_DATA || !pppoe->session ||
	    room > decap->room - PPPOE_SIZE)
		return false;
	decap->size += PPPOE_SIZE;
	decap->room = room;
	decap->has_length = true;
	decap->type = pppoe->protocol == PPP_IPV4   ? bpf_htons(ETH_P_IP)
		      : pppoe->protocol == PPP_IPV6 ? bpf_htons(ETH_P_IPV6)
						    : 0;
	return true;
}

/*
 * Steps over a VLAN tag and a PPPoE header, and records them in `rx`. The frame
 * must have MIN_PACKET bytes after its Ethernet header.
 */
INLINE bool decap_vlan_pppoe(struct decap *decap, struct xnat_rx_headers *rx,
			     const struct ethhdr *eth, const void *end)
{
	const struct vlan_header *vlan = unaligned(&eth->h_proto);

	*decap = decap_none(eth, end);
	rx->vlan = rx->session = 0;
	if (decap->type == bpf_htons(ETH_P_8021Q)) {
		rx->vlan = vlan->tag & VLAN_ID;
		if (!rx->vlan)
			return false;
		decap->size += sizeof(*vlan);
		decap->room -= sizeof(*vlan);
		decap->type = (++vlan)->type;
	}
	if (decap->type != bpf_htons(ETH_P_PPP_SES))
		return true;
	rx->session = ((const struct pppoe_header *)vlan)->session;
	return decap_pppoe(decap, (const void *)vlan);
}

/* Accepts GRE with no checksum or sequence number, bare or in UDP with no checksum. */
INLINE bool tunnel_key_read(struct xnat_tunnel_key *key, struct decap *inner,
			    const struct iphdr *ip, const void *end)
{
	const struct udp_header *udp = (const void *)(ip + 1);
	const struct gre_header *gre = (const void *)udp;

	if ((const void *)(udp + 1) + sizeof(*gre) > end)
		return false;
	key->port = 0;
	inner->size = sizeof(*ip) + offsetof(struct gre_header, key);
	if (ip->protocol != IPPROTO_GRE) {
		if (ip->protocol != IPPROTO_UDP || udp->checksum ||
		    !udp->dport ||
		    bpf_ntohs(udp->length) + sizeof(*ip) !=
			    bpf_ntohs(ip->tot_len))
			return false;
		key->port = udp->dport;
		inner->size += sizeof(*udp);
		gre = (const void *)(udp + 1);
	}
	key->flags = gre->flags;
	key->key = 0;
	if (key->flags == GRE_KEYED) {
		key->key = gre->key;
		inner->size += sizeof(gre->key);
	} else if (key->flags) {
		return false;
	}
	key->remote = ip->saddr;
	key->local = ip->daddr;
	inner->type = gre->type;
	return is_ip_type(inner->type);
}

/* Steps over the outer headers, of `inner->size` bytes, if they are valid. */
INLINE bool decap_tunnel(struct decap *decap, const struct decap *inner,
			 const struct iphdr *ip)
{
	const __u16 *word = (const void *)&ip->saddr;
	const __u32 length = bpf_ntohs(ip->tot_len);

	if (*(const __u8 *)ip != 0x45 || ip->frag_off & (IP_MF | IP_OFFSET) ||
	    length > decap->room || length < inner->size ||
	    !ip_checksum_is_valid(ip, word[0] + word[1] + word[2] + word[3]))
		return false;
	decap->size += inner->size;
	decap->room = length - inner->size;
	decap->type = inner->type;
	decap->ecn = ip->tos & ECN_BITS;
	decap->has_length = true;
	return true;
}

INLINE __u8 frame_tos(const struct frame *frame)
{
	return frame->ipv6 ? bpf_ntohl(frame->ip6->flow) >> 20 : frame->ip->tos;
}

/*
 * RFC 6040. If the outer ECN bits would change the inner ones, the kernel
 * decapsulates.
 */
INLINE bool ecn_needs_no_update(const struct frame *frame,
				const struct decap *decap)
{
	const __u8 inner = frame_tos(frame) & ECN_BITS;

	return likely(!decap->ecn) || decap->ecn == inner ||
	       (decap->ecn == ECN_ECT0 && inner);
}
