/* SPDX-License-Identifier: GPL-2.0-only */
/* Adding a packet's Ethernet, VLAN, PPPoE and GRE headers, as the kernel would. */
#pragma once

#include "encap/decap.h"
#include "fwd/underlay.h"
#include "table/counters.h"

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
		      const struct xnat_tunnel_params *params)
{
	const __u32 inner = frame_tos(frame);
	/* RFC 3168 section 9.1.1: CE stays inside, under ECT(0). */
	const __u32 ecn = inner & ECN_BITS & ~(inner >> 1 & 1);

	return params->tos | (inner & params->inherited_tos) | ecn;
}

/*
 * For a frame whose TTL is not yet decremented. Two CPUs may take the same id, as
 * they may from the kernel's own generator.
 */
INLINE void outer_build(struct xnat_outer *outer, const struct frame *frame,
			struct xnat_tunnel *tunnel)
{
	const struct xnat_tunnel_params *params = &tunnel->params;
	const __be16 type = bpf_htons(frame->ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	struct iphdr *ip = unaligned(outer->word);
	struct udp_header *udp = (void *)(ip + 1);
	const struct gre_header gre = { params->flags, type, params->key };

	outer->word[0] = bpf_htons(0x4500 | outer_tos(frame, params));
	ip->tot_len = 0;
	ip->id = tunnel->next_id++;
	ip->frag_off = params->df;
	if (!frame->ipv6)
		ip->frag_off |= frame->ip->frag_off & params->inherited_df;
	ip->ttl = params->ttl
			  ?: (frame->ipv6 ? frame->ip6->hops : frame->ip->ttl) -
				     1;
	ip->protocol = params->dport ? IPPROTO_UDP : IPPROTO_GRE;
	ip->saddr = params->local;
	ip->daddr = params->remote;
	ip->check = sum_fold(outer->word[0] + ip->frag_off + outer->word[4] +
			     params->sum);
	outer->size = params->size;

	*(struct gre_header *)udp = gre;
	*(struct gre_header *)(udp + 1) = gre;
	if (params->dport)
		*udp = (struct udp_header){ params->sport ?: flow_port(frame),
					    params->dport, 0, 0 };
}

/* Fills in the entry's `tx`, `outer` and `mtu`, which is 0 if only TC may send there. */
INLINE bool encap_resolve(struct xnat_encap_cache *entry,
			  const struct frame *frame,
			  const struct xnat_nexthop *nexthop)
{
	const __u32 kind = nexthop->xdp_mtu; /* or an MTU, if it is direct */
	struct xnat_tx_encap *tx = &entry->tx;
	const struct xnat_tx_encap *known;
	struct xnat_tunnel *tunnel;

	entry->mtu = kind == XNAT_TX_NONE ? 0 : nexthop->mtu;
	if (kind == XNAT_TX_NONE)
		return true;
	entry->outer.size = 0;
	if (kind == XNAT_TX_TUNNEL) {
		tunnel = features.tunnels
				 ? map_at(&xnat_tunnels, nexthop->egress)
				 : NULL;
		if (!tunnel)
			return false;
		*tx = tunnel->tx;
		outer_build(&entry->outer, frame, tunnel);
		return tx->port;
	}
	if (kind > XNAT_TX_TUNNEL) {
		*tx = (struct xnat_tx_encap){ .port = nexthop->egress,
					      .size = ETH_HLEN };
	} else {
		known = kind == XNAT_TX_BRIDGE
				? tx_encap_find(nexthop->egress, nexthop->dmac)
				: tx_encap_find(nexthop->egress, NULL);
		if (!known)
			return false;
		*tx = *known;
	}
	if (!tx->session)
		macs_copy(tx->dmac, nexthop->dmac);
	return true;
}

/* At least GRE's first word follows the IP header. */
INLINE bool encap_tunnel(void *packet, const void *end,
			 struct xnat_outer *outer, __u32 length)
{
	const struct iphdr *template = unaligned(outer->word);
	const void *from = outer->word;
	struct iphdr *ip = packet;
	struct udp_header *udp = (void *)(ip + 1);
	const __u32 total = bpf_htons(length), id = bpf_htons(template->id);

	if (packet + sizeof(outer->word) > end)
		return false;
	TWO_WORDS(packet) = TWO_WORDS(from);
	TWO_WORDS(packet + 8) = TWO_WORDS(from + 8);
	TWO_WORDS(packet + 16) = TWO_WORDS(from + 16);
	if (outer->size > 24)
		WORD(packet + 24) = WORD(from + 24);
	if (template->protocol == IPPROTO_UDP) {
		udp->length = bpf_htons(length - sizeof(*ip));
		WORD(packet + 28) = WORD(from + 28);
		if (outer->size > 32)
			WORD(packet + 32) = WORD(from + 32);
	}
	ip->tot_len = total;
	ip->id = id;
	/* That addition is cheaper than a fold, and comes to the same. */
	ip->check =
		~udp_checksum_add(udp_checksum_add(template->check, total), id);
	return true;
}

/* Writes from the Ethernet type on, and returns where the packet starts. */
INLINE void *encap_vlan_pppoe(struct ethhdr *eth,
			      const struct xnat_tx_encap *tx, __be16 type,
			      __u32 length)
{
	struct vlan_header *vlan = (void *)&eth->h_proto;
	struct pppoe_header *pppoe;

	if (tx->tag)
		*vlan++ =
			(struct vlan_header){ bpf_htons(ETH_P_8021Q), tx->tag };
	pppoe = (void *)vlan;
	if (!tx->session) {
		pppoe->type = type;
		return &pppoe->type + 1;
	}
	*pppoe = (struct pppoe_header){
		.type = bpf_htons(ETH_P_PPP_SES),
		.version_code = PPPOE_DATA,
		.session = tx->session,
		.length = bpf_htons(length + sizeof(pppoe->protocol)),
		.protocol = type == bpf_htons(ETH_P_IP) ? PPP_IPV4 : PPP_IPV6,
	};
	return pppoe + 1;
}

/* Replaces the `old` bytes before the packet with its new headers. */
INLINE bool encap(struct xdp_md *ctx, __u32 old, __be16 type, __u32 length,
		  const struct xnat_tx_encap *tx, struct xnat_outer *outer)
{
	const __u32 extra = outer ? outer->size : 0;
	const int change = (int)(old - tx->size - extra);
	struct ethhdr *eth;
	const void *end;
	void *packet;

	if (change && unlikely(bpf_xdp_adjust_head(ctx, change)))
		return false;
	eth = (void *)(long)ctx->data;
	end = (void *)(long)ctx->data_end;
	if (unlikely((void *)(eth + 1) + MIN_PACKET > end))
		return false;
	macs_copy(eth, tx->dmac);
	packet = encap_vlan_pppoe(eth, tx, outer ? bpf_htons(ETH_P_IP) : type,
				  length + extra);
	return !outer || encap_tunnel(packet, end, outer, length + extra);
}

/*
 * Sends a frame whose packet has been rewritten, and has `excess` bytes after it.
 * That fails only if the driver left too little headroom.
 */
INLINE int encap_and_redirect(struct xdp_md *ctx, const struct decap *old,
			      __u32 length, int excess,
			      const struct xnat_tx_encap *tx,
			      struct xnat_outer *outer)
{
	const bool tunnel = features.tunnels && outer->size;

	if ((unlikely(excess) && (old->has_length || tx->session || tunnel) &&
	     bpf_xdp_adjust_tail(ctx, -excess)) ||
	    unlikely(tunnel ? !encap(ctx, old->size, old->type, length, tx,
				     outer)
			    : !encap(ctx, old->size, old->type, length, tx,
				     NULL))) {
		count(XNAT_DROP_INTERNAL, 1, length);
		return XDP_DROP;
	}
	count_offloaded(XNAT_BY_XDP, length);
	return (int)bpf_redirect(tx->port, 0);
}
