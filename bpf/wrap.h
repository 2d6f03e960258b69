/* SPDX-License-Identifier: GPL-2.0-only */
/* Framing a packet for the port that it leaves by, as the kernel would. */
#pragma once

#include "count.h"
#include "underlay.h"
#include "unwrap.h"

/* Where the kernel chooses a source port by flow, so does xnat: one of these. */
#define FOU_FIRST_PORT 32768
#define FOU_PORT_BITS 14

INLINE __be16 flow_port(const struct frame *frame)
{
	const struct xnat_addresses6 *addresses = &frame->ip6->addresses;
	__u32 mixed = frame->ipv6 ? addresses->end[0].word[3] +
					    3 * addresses->end[1].word[3]
				  : frame->ip->saddr + 3 * frame->ip->daddr;

	if ((frame->protocol == IPPROTO_TCP ||
	     frame->protocol == IPPROTO_UDP) &&
	    !frame_is_fragment(frame))
		mixed += 5 * *(const __u32 *)frame->l4;
	mixed = (mixed ^ mixed >> 16) * 0x9e3779b1U;
	return bpf_htons(FOU_FIRST_PORT + (mixed >> (32 - FOU_PORT_BITS)));
}

INLINE __u8 outer_tos(const struct frame *frame,
		      const struct xnat_tunnel_params *form)
{
	const __u32 inner = frame_tos(frame);
	/* RFC 3168 section 9.1.1: CE stays inside, under ECT(0). */
	const __u32 ecn = inner & ECN_BITS & ~(inner >> 1 & 1);

	return form->tos | (inner & form->inherited_tos) | ecn;
}

/* For a frame not yet forwarded. Two CPUs may take one id, as they may from the kernel's own generator. */
INLINE void outer_build(struct xnat_outer *outer, const struct frame *frame,
			struct xnat_tunnel *tunnel)
{
	const struct xnat_tunnel_params *form = &tunnel->params;
	const __be16 type = bpf_htons(frame->ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	struct iphdr *ip = anywhere(outer->word);
	struct udp_header *udp = (void *)(ip + 1);
	const struct gre_header gre = { form->flags, type, form->key };

	outer->word[0] = bpf_htons(0x4500 | outer_tos(frame, form));
	ip->tot_len = 0;
	ip->id = tunnel->next_id++;
	ip->frag_off = form->df;
	if (!frame->ipv6)
		ip->frag_off |= frame->ip->frag_off & form->inherited_df;
	ip->ttl = form->ttl
			  ?: (frame->ipv6 ? frame->ip6->hops : frame->ip->ttl) -
				     1;
	ip->protocol = form->dport ? IPPROTO_UDP : IPPROTO_GRE;
	ip->saddr = form->local;
	ip->daddr = form->remote;
	ip->check = sum_fold(outer->word[0] + ip->frag_off + outer->word[4] +
			     form->sum);
	outer->size = form->size;

	*(struct gre_header *)udp = gre;
	*(struct gre_header *)(udp + 1) = gre;
	if (form->dport)
		*udp = (struct udp_header){ form->sport ?: flow_port(frame),
					    form->dport, 0, 0 };
}

/* Fills in the way and outer headers, for a hop that XDP may send to. */
INLINE bool exit_find(struct xnat_encap_cache *draft, const struct frame *frame,
		      const struct xnat_nexthop *hop, __u32 kind)
{
	struct xnat_tx_encap *way = &draft->tx;
	const struct xnat_tx_encap *known;
	struct xnat_tunnel *tunnel;

	draft->outer.size = 0;
	if (kind == XNAT_TX_TUNNEL) {
		tunnel = features.tunnels ? map_at(&xnat_tunnels, hop->egress)
					  : NULL;
		if (!tunnel)
			return false;
		*way = tunnel->tx;
		outer_build(&draft->outer, frame, tunnel);
		return way->port;
	}
	if (kind > XNAT_TX_TUNNEL) {
		*way = (struct xnat_tx_encap){ .port = hop->egress,
					       .size = ETH_HLEN };
	} else {
		known = kind == XNAT_TX_BRIDGE
				? way_find(hop->egress, hop->dmac)
				: way_find(hop->egress, NULL);
		if (!known)
			return false;
		*way = *known;
	}
	if (!way->session)
		macs_copy(way->dmac, hop->dmac);
	return true;
}

/* Of all that follows the IP header, the least is GRE's first word. */
INLINE bool wrap_tunnel(void *packet, const void *end, struct xnat_outer *outer,
			__u32 length)
{
	const struct iphdr *form = anywhere(outer->word);
	const void *from = outer->word;
	struct iphdr *ip = packet;
	struct udp_header *udp = (void *)(ip + 1);
	const __u32 total = bpf_htons(length), id = bpf_htons(form->id);

	if (packet + sizeof(outer->word) > end)
		return false;
	TWO_WORDS(packet) = TWO_WORDS(from);
	TWO_WORDS(packet + 8) = TWO_WORDS(from + 8);
	TWO_WORDS(packet + 16) = TWO_WORDS(from + 16);
	if (outer->size > 24)
		WORD(packet + 24) = WORD(from + 24);
	if (form->protocol == IPPROTO_UDP) {
		udp->length = bpf_htons(length - sizeof(*ip));
		WORD(packet + 28) = WORD(from + 28);
		if (outer->size > 32)
			WORD(packet + 32) = WORD(from + 32);
	}
	ip->tot_len = total;
	ip->id = id;
	ip->check = ~sum_fold(form->check + total + id);
	return true;
}

/* Writes from the Ethernet type on, and returns where the packet starts. */
INLINE void *wrap_link(struct ethhdr *eth, const struct xnat_tx_encap *way,
		       __be16 type, __u32 length)
{
	struct vlan_header *vlan = (void *)&eth->h_proto;
	struct pppoe_header *pppoe;

	if (way->tag)
		*vlan++ = (struct vlan_header){ bpf_htons(ETH_P_8021Q),
						way->tag };
	pppoe = (void *)vlan;
	if (!way->session) {
		pppoe->type = type;
		return &pppoe->type + 1;
	}
	*pppoe = (struct pppoe_header){
		.type = bpf_htons(ETH_P_PPP_SES),
		.form = PPPOE_DATA,
		.session = way->session,
		.length = bpf_htons(length + sizeof(pppoe->protocol)),
		.protocol = type == bpf_htons(ETH_P_IP) ? PPP_IPV4 : PPP_IPV6,
	};
	return pppoe + 1;
}

/* Turns the `old` bytes before the packet into its new headers. */
INLINE bool wrap(struct xdp_md *ctx, __u32 old, __be16 type, __u32 length,
		 const struct xnat_tx_encap *way, struct xnat_outer *outer)
{
	const __u32 extra = outer ? outer->size : 0;
	const int change = (int)(old - way->size - extra);
	struct ethhdr *eth;
	const void *end;
	void *packet;

	if (change && unlikely(bpf_xdp_adjust_head(ctx, change)))
		return false;
	eth = (void *)(long)ctx->data;
	end = (void *)(long)ctx->data_end;
	if (unlikely((void *)(eth + 1) + LEAST_PACKET > end))
		return false;
	macs_copy(eth, way->dmac);
	packet = wrap_link(eth, way, outer ? bpf_htons(ETH_P_IP) : type,
			   length + extra);
	return !outer || wrap_tunnel(packet, end, outer, length + extra);
}

/*
 * Sends a frame whose packet has been rewritten, and has `excess` bytes after it.
 * That fails only if the driver left too little room before the frame.
 */
INLINE int leave(struct xdp_md *ctx, const struct wrapping *old, __u32 length,
		 int excess, const struct xnat_tx_encap *way,
		 struct xnat_outer *outer)
{
	const bool tunnel = features.tunnels && outer->size;

	if ((unlikely(excess) && (old->counted || way->session || tunnel) &&
	     bpf_xdp_adjust_tail(ctx, -excess)) ||
	    unlikely(tunnel ? !wrap(ctx, old->size, old->type, length, way,
				    outer)
			    : !wrap(ctx, old->size, old->type, length, way,
				    NULL))) {
		count(XNAT_DROP_INTERNAL, 1, length);
		return XDP_DROP;
	}
	count_carried(XNAT_BY_XDP, length);
	return (int)bpf_redirect(way->port, 0);
}
