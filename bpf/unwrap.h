/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the packet in a frame. Nothing is looked up, and nothing written. */
#pragma once

#include "frame.h"
#include "layers.h"

struct wrapping {
	__u32 size; /* of all before the packet */
	__u32 room; /* that the innermost header gives the packet */
	__be16 type;
	__u8 ecn; /* of a tunnel's header */
	bool counted; /* a header counts its bytes, so the kernel trims the rest */
};

INLINE struct wrapping no_wrapping(const struct ethhdr *eth, const void *end)
{
	return (struct wrapping){
		.size = ETH_HLEN,
		.room = bytes_between(eth, end) - ETH_HLEN,
		.type = eth_type(eth),
	};
}

INLINE bool unwrap_pppoe(struct wrapping *wrapping,
			 const struct pppoe_header *pppoe)
{
	const __u32 room = bpf_ntohs(pppoe->length) - sizeof(pppoe->protocol);

	if (pppoe->form != PPPOE_DATA || !pppoe->session ||
	    room > wrapping->room - PPPOE_SIZE)
		return false;
	wrapping->size += PPPOE_SIZE;
	wrapping->room = room;
	wrapping->counted = true;
	wrapping->type = pppoe->protocol == PPP_IPV4   ? bpf_htons(ETH_P_IP)
			 : pppoe->protocol == PPP_IPV6 ? bpf_htons(ETH_P_IPV6)
						       : 0;
	return true;
}

/*
 * Steps over a VLAN tag and a PPPoE header, which it notes in `framing`. The
 * frame must hold LEAST_PACKET bytes after its Ethernet header.
 */
INLINE bool unwrap_link(struct wrapping *wrapping,
			struct xnat_rx_headers *framing,
			const struct ethhdr *eth, const void *end)
{
	const struct vlan_header *vlan = anywhere(&eth->h_proto);

	*wrapping = no_wrapping(eth, end);
	framing->vlan = framing->session = 0;
	if (wrapping->type == bpf_htons(ETH_P_8021Q)) {
		framing->vlan = vlan->tag & VLAN_ID;
		if (!framing->vlan)
			return false;
		wrapping->size += sizeof(*vlan);
		wrapping->room -= sizeof(*vlan);
		wrapping->type = (++vlan)->type;
	}
	if (wrapping->type != bpf_htons(ETH_P_PPP_SES))
		return true;
	framing->session = ((const struct pppoe_header *)vlan)->session;
	return unwrap_pppoe(wrapping, (const void *)vlan);
}

/* Whether it is GRE of the plain kind, bare or in UDP with no checksum. */
INLINE bool tunnel_key_read(struct xnat_tunnel_key *key, struct wrapping *inner,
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

/* Steps over the outer headers, which take `inner->size`, if they are sound. */
INLINE bool unwrap_tunnel(struct wrapping *wrapping,
			  const struct wrapping *inner, const struct iphdr *ip)
{
	const __u16 *word = (const void *)&ip->saddr;
	const __u32 length = bpf_ntohs(ip->tot_len);

	if (*(const __u8 *)ip != 0x45 || ip->frag_off & (IP_MF | IP_OFFSET) ||
	    length > wrapping->room || length < inner->size ||
	    !header_sum_holds(ip, word[0] + word[1] + word[2] + word[3]))
		return false;
	wrapping->size += inner->size;
	wrapping->room = length - inner->size;
	wrapping->type = inner->type;
	wrapping->ecn = ip->tos & ECN_BITS;
	wrapping->counted = true;
	return true;
}

INLINE __u8 frame_tos(const struct frame *frame)
{
	return frame->ipv6 ? bpf_ntohl(frame->ip6->flow) >> 20 : frame->ip->tos;
}

/* RFC 6040. Where the outer header has news for the inner, the kernel acts on it. */
INLINE bool ecn_is_settled(const struct frame *frame,
			   const struct wrapping *wrapping)
{
	const __u8 inner = frame_tos(frame) & ECN_BITS;

	return likely(!wrapping->ecn) || wrapping->ecn == inner ||
	       (wrapping->ecn == ECN_ECT0 && inner);
}
