/* SPDX-License-Identifier: GPL-2.0-only */
/* Framing a packet for the port that it leaves by, as the kernel would. */
#pragma once

#include "count.h"
#include "underlay.h"
#include "unwrap.h"

/* Where the kernel chooses a source port by flow, so does xnat: one of these. */
#define FOU_FIRST_PORT 32768
#define FOU_PORT_BITS 14

/* What a tunnel's header takes from the packet. */
struct inherited {
	__be16 df;
	__be16 sport;
	__u8 tos;
	__u8 ttl;
};

/* Fills in the way of a hop that XDP may send to, and its tunnel if it has one. */
INLINE bool exit_find(struct xnat_way *way, struct xnat_tunnel **tunnel,
		      const struct xnat_hop *hop, __u32 kind)
{
	const struct xnat_way *known = NULL;

	if (kind > XNAT_EXIT_TUNNEL) {
		*way = (struct xnat_way){ .port = hop->egress,
					  .size = ETH_HLEN };
	} else if (kind == XNAT_EXIT_TUNNEL) {
		*tunnel = features.tunnels ? map_at(&xnat_tunnels, hop->egress)
					   : NULL;
		if (!*tunnel)
			return false;
		*way = (*tunnel)->way;
		return way->port;
	} else {
		known = kind == XNAT_EXIT_STATION
				? way_find(hop->egress, hop->dmac)
				: way_find(hop->egress, NULL);
		if (!known)
			return false;
		*way = *known;
	}
	if (!way->session) {
		mac_copy(way->dmac, hop->dmac);
		mac_copy(way->smac, hop->smac);
	}
	return true;
}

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

INLINE struct inherited inherit(const struct frame *frame,
				const struct xnat_tunnel_form *form)
{
	const __u32 inner = frame_tos(frame);
	/* RFC 3168 section 9.1.1: CE stays inside, under ECT(0). */
	const __u32 ecn = inner & ECN_BITS & ~(inner >> 1 & 1);
	struct inherited outer = {
		.df = form->df,
		.sport = form->sport,
		.tos = form->tos | (inner & form->inherited_tos) | ecn,
		.ttl = form->ttl
			       ?: frame->ipv6 ? frame->ip6->hops
					      : frame->ip->ttl,
	};

	if (!frame->ipv6)
		outer.df |= frame->ip->frag_off & form->inherited_df;
	if (form->dport && !outer.sport)
		outer.sport = flow_port(frame);
	return outer;
}

/* Two CPUs may take one id, as they may in the kernel's own generator. */
INLINE bool wrap_tunnel(struct iphdr *ip, const void *end,
			struct xnat_tunnel *tunnel,
			const struct inherited *outer, __be16 type,
			__u32 length)
{
	const struct xnat_tunnel_form *form = &tunnel->form;
	struct udp_header *udp = (void *)(ip + 1);
	struct gre_header *gre = (void *)udp;
	const __u32 first = bpf_htons(0x4500 | outer->tos);
	const __u32 total = bpf_htons(length),
		    id = bpf_htons(tunnel->next_id++);
	__u32 ttl_and_protocol = bpf_htons(outer->ttl << 8 | IPPROTO_GRE);

	if ((void *)(udp + 1) + sizeof(*gre) > end)
		return false;
	if (form->dport) {
		ttl_and_protocol = bpf_htons(outer->ttl << 8 | IPPROTO_UDP);
		*udp = (struct udp_header){ outer->sport, form->dport,
					    bpf_htons(length - sizeof(*ip)),
					    0 };
		gre = (void *)(udp + 1);
	}
	gre->flags = form->flags;
	gre->type = type;
	if (form->flags)
		gre->key = form->key;

	*(__u16 *)ip = first;
	ip->tot_len = total;
	ip->id = id;
	ip->frag_off = outer->df;
	*(__u16 *)&ip->ttl = ttl_and_protocol;
	ip->check = ~sum_fold(first + total + id + outer->df +
			      ttl_and_protocol + form->sum);
	ip->saddr = form->local;
	ip->daddr = form->remote;
	return true;
}

/* Writes from the Ethernet type on, and returns where the packet starts. */
INLINE void *wrap_link(struct ethhdr *eth, const struct xnat_way *way,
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

/* Gives the frame `size` bytes before its packet, and none after if `counted`. */
INLINE struct ethhdr *reframe(struct xdp_md *ctx, const struct wrapping *old,
			      __u32 length, __u32 size, bool counted)
{
	const void *data = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	const int excess = (int)(bytes_between(data, end) - old->size - length);

	if (unlikely(excess) && counted && bpf_xdp_adjust_tail(ctx, -excess))
		return NULL;
	if (size != old->size &&
	    bpf_xdp_adjust_head(ctx, (int)(old->size - size)))
		return NULL;
	return (void *)(long)ctx->data;
}

/* Fails only if the driver left too little room before the frame. */
INLINE bool wrap(struct xdp_md *ctx, const struct wrapping *old, __u32 length,
		 const struct xnat_way *way, struct xnat_tunnel *tunnel,
		 const struct inherited *outer)
{
	const __u32 extra = tunnel ? tunnel->form.size : 0;
	struct ethhdr *eth = reframe(ctx, old, length, way->size + extra,
				     old->counted || tunnel || way->session);
	const void *end = (void *)(long)ctx->data_end;
	void *packet;

	if (unlikely(!eth || (void *)(eth + 1) + LEAST_PACKET > end))
		return false;
	macs_copy(eth, way->dmac);
	packet = wrap_link(eth, way, tunnel ? bpf_htons(ETH_P_IP) : old->type,
			   length + extra);
	return !tunnel || wrap_tunnel(packet, end, tunnel, outer, old->type,
				      length + extra);
}

/* Sends a frame whose packet has been rewritten. */
INLINE int leave(struct xdp_md *ctx, const struct frame *frame,
		 const struct wrapping *old, const struct xnat_way *way,
		 struct xnat_tunnel *tunnel)
{
	struct inherited outer;
	bool wrapped;

	/* Apart, so that the commoner way keeps nothing for a tunnel. */
	if (tunnel) {
		outer = inherit(frame, &tunnel->form);
		wrapped = wrap(ctx, old, frame->length, way, tunnel, &outer);
	} else {
		wrapped = wrap(ctx, old, frame->length, way, NULL, NULL);
	}
	if (unlikely(!wrapped)) {
		count(XNAT_DROP_INTERNAL, 1, frame->length);
		return XDP_DROP;
	}
	count(XNAT_BY_XDP, 1, frame->length);
	return (int)bpf_redirect(way->port, 0);
}
