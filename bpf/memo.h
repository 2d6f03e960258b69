/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The express path for layered links. Each CPU remembers, for a lease, how a
 * half's frames came in and left, and so asks no gate or way for the next.
 */
#pragma once

#include "express.h"
#include "wrap.h"

#define DECLINED (-1)

INLINE struct xnat_encap_cache *memo_find(__u32 half)
{
	return map_at(&xnat_memos,
		      half * 0x9e3779b1U >> (32 - XNAT_ENCAP_CACHE_BITS));
}

/*
 * For a frame that has been rewritten, and still has its MACs. Outer headers that
 * may be fragmented need their ids from the tunnel, one at a time.
 */
INLINE void memo_keep(struct xnat_encap_cache *draft,
		      const struct xnat_half *half, const struct frame *frame)
{
	const struct iphdr *outer = anywhere(draft->outer.word);
	const struct express *packet = (const void *)frame->ip;
	struct xnat_encap_cache *memo = memo_find(half_name(half));

	draft->nexthop_stamp = TWO_WORDS(&half->nexthop.ingress);
	if (!memo || !(__u32)draft->nexthop_stamp ||
	    (draft->outer.size && !outer->frag_off))
		return;
	draft->half = half_name(half);
	macs_copy(draft->rx.macs, frame->eth);
	draft->mtu = half->nexthop.mtu;
	draft->version_tos = packet->version_tos;
	draft->fragment_to_protocol =
		WORD(&packet->fragment) + bpf_htonl(0x100);
	*memo = *draft;
}

/* Whether the outer headers would be the same for this packet. */
INLINE bool memo_take_outer(struct xnat_encap_cache *memo,
			    const struct express *packet)
{
	struct iphdr *outer = anywhere(memo->outer.word);

	outer->id++;
	return memo->version_tos == packet->version_tos &&
	       memo->fragment_to_protocol == WORD(&packet->fragment);
}

/* `link` is the VLAN and the session, and `tunnel` NULL if there is none. */
INLINE bool memo_fits(const struct xnat_encap_cache *memo,
		      const struct xnat_half *half, const struct ethhdr *eth,
		      __u32 port, __u32 link,
		      const struct xnat_tunnel_key *tunnel)
{
	const struct xnat_tunnel_key *known = &memo->rx.tunnel;

	if (memo->nexthop_stamp != TWO_WORDS(&half->nexthop.ingress) ||
	    memo->half != half_name(half) || memo->rx.port != port ||
	    WORD(&memo->rx.vlan) != link ||
	    TWO_WORDS(memo->rx.macs) != TWO_WORDS(eth) ||
	    WORD(memo->rx.macs + 8) != WORD((const void *)eth + 8))
		return false;
	if (!tunnel)
		return !known->remote;
	return TWO_WORDS(known) == TWO_WORDS(tunnel) && known->remote &&
	       TWO_WORDS(&known->key) == TWO_WORDS(&tunnel->key);
}

INLINE int memo_carry_packet(struct xdp_md *ctx, struct ethhdr *eth,
			     const void *end, const struct wrapping *wrapping,
			     __u32 link, const struct xnat_tunnel_key *tunnel)
{
	struct express *packet = anywhere((void *)eth + wrapping->size);
	const struct frame frame = { .ip = (void *)packet };
	struct xnat_encap_cache *memo;
	struct xnat_hot *hot;
	__u32 length;

	if (wrapping->type != bpf_htons(ETH_P_IP) ||
	    (void *)(packet + 1) > end || *(__u8 *)packet != 0x45 ||
	    !ecn_is_settled(&frame, wrapping))
		return DECLINED;
	/* Nothing may follow a packet but Ethernet's padding of a bare ACK. */
	length = bpf_ntohs(packet->length);
	if (wrapping->counted
		    ? length != wrapping->room ||
			      length + wrapping->size != bytes_between(eth, end)
		    : !express_fits(length, wrapping->room))
		return DECLINED;

	hot = express_place(packet);
	if (!hot || !express_has_tuple(packet, hot) ||
	    !lease_holds(hot->half.nexthop.expires, clock_now()))
		return DECLINED;
	memo = memo_find(half_name(&hot->half));
	if (!memo ||
	    !memo_fits(memo, &hot->half, eth, ctx->ingress_ifindex, link,
		       tunnel) ||
	    length > memo->mtu ||
	    (memo->outer.size && !memo_take_outer(memo, packet)) ||
	    !express_rewrite(packet, hot, length))
		return DECLINED;
	return leave(ctx, wrapping, length,
		     tunnel ? 0 : wrapping->room - length, &memo->tx,
		     &memo->outer);
}

INLINE int memo_carry_ip(struct xdp_md *ctx, struct ethhdr *eth,
			 const void *end, struct wrapping *wrapping,
			 __be16 vlan, __be16 session)
{
	const struct iphdr *ip = anywhere((void *)eth + wrapping->size);
	struct xnat_tunnel_key tunnel __attribute__((aligned(8)));
	const __u32 link = vlan | (__u32)session << 16;
	struct wrapping inner;

	if (!features.tunnels || !tunnel_key_read(&tunnel, &inner, ip, end))
		return memo_carry_packet(ctx, eth, end, wrapping, link, NULL);
	/* Leaves the key in memory, to be compared two words at a time. */
	asm volatile("" : : "r"(&tunnel) : "memory");
	return unwrap_tunnel(wrapping, &inner, ip)
		       ? memo_carry_packet(ctx, eth, end, wrapping, link,
					   &tunnel)
		       : DECLINED;
}

/* Returns XDP's verdict, or DECLINED for a frame that is untouched. */
INLINE int memo_carry(struct xdp_md *ctx)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	struct wrapping wrapping;
	struct xnat_rx_headers in;

	if ((void *)(eth + 1) + LEAST_PACKET > end)
		return DECLINED;
	/* Apart, so that its sizes are constants. */
	if (eth_type(eth) == bpf_htons(ETH_P_IP)) {
		wrapping = no_wrapping(eth, end);
		return memo_carry_ip(ctx, eth, end, &wrapping, 0, 0);
	}
	return unwrap_link(&wrapping, &in, eth, end) &&
			       wrapping.type == bpf_htons(ETH_P_IP)
		       ? memo_carry_ip(ctx, eth, end, &wrapping, in.vlan,
				       in.session)
		       : DECLINED;
}
