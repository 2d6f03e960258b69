/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The IPv4 fast path for encapsulated frames. Each CPU caches the headers that a
 * half's frames arrive and leave with, for as long as its next hop is valid, and
 * so skips the lookups of rx_demux.h and encap.h.
 */
#pragma once

#include "encap/encap.h"
#include "fwd/fastpath_v4.h"

#define DECLINED (-1)

INLINE struct xnat_encap_cache *encap_cache_slot(__u32 half)
{
	return map_at(&xnat_memos,
		      half * 0x9e3779b1U >> (32 - XNAT_ENCAP_CACHE_BITS));
}

/*
 * For a frame that has been rewritten, and still has its MACs. Outer headers that
 * may be fragmented are not cached: each needs its id from the tunnel.
 */
INLINE void encap_cache_store(struct xnat_encap_cache *entry,
			      const struct xnat_half *half,
			      const struct frame *frame)
{
	const struct iphdr *outer = unaligned(entry->outer.word);
	const struct ipv4_packet *packet = (const void *)frame->ip;
	struct xnat_encap_cache *slot = encap_cache_slot(half_id(half));

	entry->nexthop_stamp = TWO_WORDS(&half->nexthop.ingress);
	if (!slot || (__s32)entry->nexthop_stamp <= 0 ||
	    (entry->outer.size && !outer->frag_off))
		return;
	entry->half = half_id(half);
	macs_copy(entry->rx.macs, frame->eth);
	entry->version_tos = packet->version_tos;
	entry->fragment_to_protocol =
		WORD(&packet->fragment) + bpf_htonl(0x100);
	*slot = *entry;
}

/* Takes the next id, and tells whether the cached outer headers suit this packet. */
INLINE bool encap_cache_next_outer(struct xnat_encap_cache *entry,
				   const struct ipv4_packet *packet)
{
	struct iphdr *outer = unaligned(entry->outer.word);

	outer->id++;
	return entry->version_tos == packet->version_tos &&
	       entry->fragment_to_protocol == WORD(&packet->fragment);
}

/* `link` is the VLAN and the session, and `tunnel` NULL if there is none. */
INLINE bool encap_cache_matches(const struct xnat_encap_cache *entry,
				const struct xnat_half *half,
				const struct ethhdr *eth, __u32 port,
				__u32 link,
				const struct xnat_tunnel_key *tunnel)
{
	const struct xnat_tunnel_key *known = &entry->rx.tunnel;

	if (entry->nexthop_stamp != TWO_WORDS(&half->nexthop.ingress) ||
	    entry->half != half_id(half) || entry->rx.port != port ||
	    WORD(&entry->rx.vlan) != link ||
	    TWO_WORDS(entry->rx.macs) != TWO_WORDS(eth) ||
	    WORD(entry->rx.macs + 8) != WORD((const void *)eth + 8))
		return false;
	if (!tunnel)
		return !known->remote;
	return TWO_WORDS(known) == TWO_WORDS(tunnel) && known->remote &&
	       TWO_WORDS(&known->key) == TWO_WORDS(&tunnel->key);
}

INLINE int encap_cache_forward_packet(struct xdp_md *ctx, struct ethhdr *eth,
				      const void *end,
				      const struct decap *decap, __u32 link,
				      const struct xnat_tunnel_key *tunnel)
{
	struct ipv4_packet *packet = unaligned((void *)eth + decap->size);
	const struct frame frame = { .ip = (void *)packet };
	struct xnat_encap_cache *entry;
	struct xnat_half *half;
	__u32 length;

	if (decap->type != bpf_htons(ETH_P_IP) || (void *)(packet + 1) > end ||
	    *(__u8 *)packet != 0x45 || !ecn_needs_no_update(&frame, decap))
		return DECLINED;
	/* Nothing may follow a packet but Ethernet's padding of a bare ACK. */
	length = bpf_ntohs(packet->length);
	if (decap->has_length
		    ? length != decap->room ||
			      length + decap->size != bytes_between(eth, end)
		    : !fastpath_v4_fits(length, decap->room))
		return DECLINED;

	half = fastpath_v4_find(packet);
	if (!half || !nexthop_is_fresh(half->nexthop.expires, nexthop_clock()))
		return DECLINED;
	entry = encap_cache_slot(half_id(half));
	if (!entry ||
	    !encap_cache_matches(entry, half, eth, ctx->ingress_ifindex, link,
				 tunnel) ||
	    length > entry->mtu ||
	    (entry->outer.size && !encap_cache_next_outer(entry, packet)) ||
	    !fastpath_v4_translate(packet, half, length, TCP_CHANGES_STATE))
		return DECLINED;
	return encap_and_redirect(ctx, decap, length,
				  tunnel ? 0 : decap->room - length, &entry->tx,
				  &entry->outer);
}

INLINE int encap_cache_forward_ip(struct xdp_md *ctx, struct ethhdr *eth,
				  const void *end, struct decap *decap,
				  __be16 vlan, __be16 session)
{
	const struct iphdr *ip = unaligned((void *)eth + decap->size);
	struct xnat_tunnel_key tunnel __attribute__((aligned(8)));
	const __u32 link = vlan | (__u32)session << 16;
	struct decap inner;

	if (!features.tunnels || !tunnel_key_read(&tunnel, &inner, ip, end))
		return encap_cache_forward_packet(ctx, eth, end, decap, link,
						  NULL);
	keep_in_memory(tunnel);
	return decap_tunnel(decap, &inner, ip)
		       ? encap_cache_forward_packet(ctx, eth, end, decap, link,
						    &tunnel)
		       : DECLINED;
}

/* Returns XDP's verdict, or DECLINED for a frame that is untouched. */
INLINE int encap_cache_forward(struct xdp_md *ctx)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	struct decap decap;
	struct xnat_rx_headers in;

	if ((void *)(eth + 1) + MIN_PACKET > end)
		return DECLINED;
	/* A copy of its own for plain frames, in which the sizes are constants. */
	if (eth_type(eth) == bpf_htons(ETH_P_IP)) {
		decap = decap_none(eth, end);
		return encap_cache_forward_ip(ctx, eth, end, &decap, 0, 0);
	}
	return decap_vlan_pppoe(&decap, &in, eth, end) &&
			       decap.type == bpf_htons(ETH_P_IP)
		       ? encap_cache_forward_ip(ctx, eth, end, &decap, in.vlan,
						in.session)
		       : DECLINED;
}
