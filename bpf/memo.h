/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The express path for layered links. Each CPU remembers, for a lease, how a
 * half's frames came in and left, and so asks no gate or way for the next.
 */
#pragma once

#include "express.h"
#include "wrap.h"

#define DECLINED (-1)

INLINE struct xnat_memo *memo_find(__u32 half)
{
	return map_at(&xnat_memos, half * 0x9e3779b1U >> (32 - XNAT_MEMO_BITS));
}

/*
 * For a frame that has been rewritten, and still has its MACs. Outer headers that
 * may be fragmented need their ids from the tunnel, one at a time.
 */
INLINE void memo_keep(struct xnat_memo *draft, const struct xnat_half *half,
		      const struct frame *frame)
{
	const struct iphdr *outer = anywhere(draft->outer.word);
	const struct express *packet = (const void *)frame->ip;
	struct xnat_memo *memo = memo_find(half_name(half));

	draft->lease = TWO_WORDS(&half->hop.gate);
	if (!memo || !(__u32)draft->lease ||
	    (draft->outer.size && !outer->frag_off))
		return;
	draft->half = half_name(half);
	macs_copy(draft->in.macs, frame->eth);
	draft->mtu = half->hop.mtu;
	draft->version_tos = packet->version_tos;
	draft->fragment_to_protocol =
		WORD(&packet->fragment) + bpf_htonl(0x100);
	*memo = *draft;
}

/* Whether the outer headers would be the same for this packet. */
INLINE bool memo_take_outer(struct xnat_memo *memo,
			    const struct express *packet)
{
	struct iphdr *outer = anywhere(memo->outer.word);

	outer->id++;
	return memo->version_tos == packet->version_tos &&
	       memo->fragment_to_protocol == WORD(&packet->fragment);
}

INLINE bool memo_fits(const struct xnat_memo *memo,
		      const struct xnat_half *half, const struct ethhdr *eth,
		      const struct xnat_framing *in, const bool tunnelled)
{
	const struct xnat_tunnel_key *tunnel = &memo->in.tunnel;

	if (memo->lease != TWO_WORDS(&half->hop.gate) ||
	    memo->half != half_name(half) || memo->in.port != in->port ||
	    WORD(&memo->in.vlan) != (in->vlan | (__u32)in->session << 16) ||
	    TWO_WORDS(memo->in.macs) != TWO_WORDS(eth) ||
	    WORD(memo->in.macs + 8) != WORD((const void *)eth + 8))
		return false;
	if (!tunnelled)
		return !tunnel->remote;
	return tunnel->remote == in->tunnel.remote && tunnel->remote &&
	       tunnel->local == in->tunnel.local &&
	       tunnel->key == in->tunnel.key &&
	       tunnel->port == in->tunnel.port &&
	       tunnel->flags == in->tunnel.flags;
}

INLINE int memo_carry_packet(struct xdp_md *ctx, struct ethhdr *eth,
			     const void *end, const struct wrapping *wrapping,
			     struct xnat_framing *in, const bool tunnelled)
{
	struct express *packet = anywhere((void *)eth + wrapping->size);
	const struct frame frame = { .ip = (void *)packet };
	struct xnat_memo *memo;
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
	    !lease_holds(hot->half.hop.lease_end, clock_now()))
		return DECLINED;
	memo = memo_find(half_name(&hot->half));
	in->port = ctx->ingress_ifindex;
	if (!memo || !memo_fits(memo, &hot->half, eth, in, tunnelled) ||
	    length > memo->mtu ||
	    (memo->outer.size && !memo_take_outer(memo, packet)) ||
	    !express_rewrite(packet, hot, length))
		return DECLINED;
	return leave(ctx, wrapping, length,
		     tunnelled ? 0 : wrapping->room - length, &memo->out,
		     &memo->outer);
}

/* Returns XDP's verdict, or DECLINED for a frame that is untouched. */
INLINE int memo_carry(struct xdp_md *ctx)
{
	struct ethhdr *eth = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;
	struct wrapping wrapping, inner;
	struct xnat_framing in;
	const struct iphdr *ip;

	if ((void *)(eth + 1) + LEAST_PACKET > end ||
	    !unwrap_link(&wrapping, &in, eth, end) ||
	    wrapping.type != bpf_htons(ETH_P_IP))
		return DECLINED;
	ip = anywhere((void *)eth + wrapping.size);
	if (!features.tunnels || !tunnel_key_read(&in.tunnel, &inner, ip, end))
		return memo_carry_packet(ctx, eth, end, &wrapping, &in, false);
	return unwrap_tunnel(&wrapping, &inner, ip)
		       ? memo_carry_packet(ctx, eth, end, &wrapping, &in, true)
		       : DECLINED;
}
