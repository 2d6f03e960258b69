/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the packet in a frame, and the interface that it is for. Nothing is
 * written. Sizes come from the maps: the verifier cannot know them, and so
 * walks the rest of the program once, not once for each kind of link.
 */
#pragma once

#include "frame.h"
#include "layers.h"
#include "underlay.h"

#define MOST_HEADERS 0x7f

struct wrapping {
	__u32 size; /* of all before the packet */
	__u32 room; /* that the innermost header gives the packet */
	__be16 type;
	__u8 ecn; /* of a tunnel's header */
	bool counted; /* a header counts its bytes, so the kernel trims the rest */
};

INLINE bool unwrap_pppoe(struct wrapping *wrapping,
			 const struct pppoe_header *pppoe, const void *end)
{
	const __u32 room = bpf_ntohs(pppoe->length) - sizeof(pppoe->protocol);

	if (pppoe->form != PPPOE_DATA || room > bytes_between(pppoe + 1, end))
		return false;
	wrapping->room = room;
	wrapping->counted = true;
	wrapping->type = pppoe->protocol == PPP_IPV4   ? bpf_htons(ETH_P_IP)
			 : pppoe->protocol == PPP_IPV6 ? bpf_htons(ETH_P_IPV6)
						       : 0;
	return true;
}

/* For a frame with a VLAN tag, a PPPoE header, or both. */
INLINE enum xnat_outcome unwrap_link(struct frame *frame,
				     struct wrapping *wrapping, const void *end)
{
	const struct vlan_header *vlan = (void *)&frame->eth->h_proto;
	struct xnat_gate_key key = { .port = frame->gate };
	const struct xnat_gate *gate = NULL;
	const struct pppoe_header *pppoe;

	if (vlan->type == bpf_htons(ETH_P_8021Q)) {
		key.vlan = vlan->tag & VLAN_ID;
		if (!key.vlan)
			return XNAT_PASS_UNUSUAL;
		wrapping->room -= sizeof(*vlan);
		vlan++;
	}
	pppoe = (const void *)vlan;
	wrapping->type = pppoe->type;
	if (pppoe->type == bpf_htons(ETH_P_PPP_SES)) {
		key.session = pppoe->session;
		if (!key.session || !unwrap_pppoe(wrapping, pppoe, end))
			return XNAT_PASS_UNUSUAL;
	}
	if (!is_ip_type(wrapping->type))
		return XNAT_PASS_UNUSUAL;

	if (!key.session)
		gate = bpf_map_lookup_elem(&xnat_gates, &key);
	if (!gate) {
		mac_copy(key.sender, frame->eth->h_source);
		gate = bpf_map_lookup_elem(&xnat_gates, &key);
	}
	if (!gate || !mac_equal(frame->eth, gate->mac))
		return XNAT_PASS_NO_GATE;
	frame->gate = gate->ifindex;
	frame->vouched = true;
	wrapping->size = gate->size;
	return XNAT_CONTINUE;
}

/* Whether it is GRE of the plain kind, bare or in UDP with no checksum. */
INLINE bool tunnel_key_read(struct xnat_tunnel_key *key, __be16 *type,
			    const struct iphdr *ip)
{
	const struct udp_header *udp = (const void *)(ip + 1);
	const struct gre_header *gre = (const void *)udp;

	key->port = 0;
	if (ip->protocol == IPPROTO_UDP) {
		if (udp->checksum || !udp->dport ||
		    bpf_ntohs(udp->length) + sizeof(*ip) !=
			    bpf_ntohs(ip->tot_len))
			return false;
		key->port = udp->dport;
		gre = (const void *)(udp + 1);
	} else if (ip->protocol != IPPROTO_GRE) {
		return false;
	}
	if (gre->flags & ~GRE_KEYED || !is_ip_type(gre->type) ||
	    *(const __u8 *)ip != 0x45 || ip->frag_off & (IP_MF | IP_OFFSET))
		return false;
	key->remote = ip->saddr;
	key->local = ip->daddr;
	key->key = gre->flags ? gre->key : 0;
	key->flags = gre->flags;
	*type = gre->type;
	return true;
}

/* A tunnel's packets count only from where the route to its far end leads. */
INLINE bool tunnel_expects(struct frame *frame, struct xnat_tunnel *tunnel,
			   struct xdp_md *ctx)
{
	const __u32 now = clock_now();
	struct run run;

	if (unlikely(!lease_holds(tunnel->lease_end, now))) {
		if (!run_start(&run, ctx, now))
			return false;
		tunnel_renew(tunnel, &run);
	}
	if (frame->gate != tunnel->gate)
		frame_find_bridge(frame);
	return frame->gate == tunnel->gate &&
	       (frame->vouched || mac_equal(frame->eth, tunnel->way.smac));
}

/* Steps into one of the instance's tunnels. Any other packet is left as it is. */
INLINE enum xnat_outcome unwrap_tunnel(struct frame *frame,
				       struct wrapping *wrapping,
				       const struct iphdr *ip, const void *end,
				       struct xdp_md *ctx)
{
	const struct xnat_tunnel_gate *gate;
	struct xnat_tunnel_key key;
	struct xnat_tunnel *tunnel;
	__u32 length;
	__be16 type;

	if ((const void *)(ip + 1) + sizeof(struct udp_header) +
			    sizeof(struct gre_header) >
		    end ||
	    !tunnel_key_read(&key, &type, ip))
		return XNAT_CONTINUE;
	gate = bpf_map_lookup_elem(&xnat_tunnel_ids, &key);
	if (!gate)
		return XNAT_CONTINUE;

	length = bpf_ntohs(ip->tot_len);
	if (length > wrapping->room || length < gate->size ||
	    !header_sum_holds(ip,
			      sum_halves(key.remote) + sum_halves(key.local)))
		return XNAT_PASS_UNUSUAL;
	tunnel = bpf_map_lookup_elem(&xnat_tunnels, &gate->ifindex);
	if (!tunnel || !tunnel_expects(frame, tunnel, ctx))
		return XNAT_PASS_NO_GATE;

	frame->gate = gate->ifindex;
	frame->may_be_bridged = false;
	frame->vouched = true;
	wrapping->size += gate->size;
	wrapping->room = length - gate->size;
	wrapping->type = type;
	wrapping->ecn = ip->tos & ECN_BITS;
	wrapping->counted = true;
	return XNAT_CONTINUE;
}

INLINE void *unwrapped(const struct frame *frame,
		       const struct wrapping *wrapping)
{
	__u64 size = wrapping->size;
	void *packet;

	barrier_var(size);
	packet = (void *)frame->eth + (size & MOST_HEADERS);
	/* The verifier ties a bounds check to the very pointer that it was of. */
	barrier_var(packet);
	return packet;
}

/* The frame must hold LEAST_PACKET bytes after its Ethernet header. */
INLINE enum xnat_outcome unwrap(struct frame *frame, struct wrapping *wrapping,
				const void *end, struct xdp_md *ctx)
{
	*wrapping = (struct wrapping){
		.size = ETH_HLEN,
		.room = bytes_between(frame->eth + 1, end),
		.type = eth_type(frame->eth),
	};
	if (is_ip_type(wrapping->type)) {
		frame->may_be_bridged = true;
	} else {
		const enum xnat_outcome outcome =
			unwrap_link(frame, wrapping, end);

		if (outcome != XNAT_CONTINUE)
			return outcome;
	}
	if (!features.tunnels || wrapping->type != bpf_htons(ETH_P_IP))
		return XNAT_CONTINUE;
	return unwrap_tunnel(frame, wrapping, unwrapped(frame, wrapping), end,
			     ctx);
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
