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

/* The frame must still have its own MACs. */
INLINE void memo_write(const struct xnat_half *half, const struct ethhdr *eth,
		       const struct xnat_framing *in,
		       const struct xnat_way *out, bool to_tunnel)
{
	struct xnat_memo *memo = memo_find(half_name(half));

	if (!memo)
		return;
	memo->lease = TWO_WORDS(&half->hop.gate);
	memo->half = half_name(half);
	memo->in = *in;
	macs_copy(memo->in.macs, eth);
	memo->out = *out;
	memo->mtu = half->hop.mtu;
	memo->tunnel = to_tunnel ? half->hop.egress : 0;
}

INLINE bool memo_fits(const struct xnat_memo *memo,
		      const struct xnat_half *half, const struct ethhdr *eth,
		      const struct xnat_framing *in, const bool tunnelled)
{
	const struct xnat_tunnel_key *tunnel = &memo->in.tunnel;

	if (memo->lease != TWO_WORDS(&half->hop.gate) || !half->hop.gate ||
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
	struct frame frame = { .ip = (void *)packet, .l4 = &packet->l4 };
	struct xnat_tunnel *tunnel = NULL;
	const struct xnat_memo *memo;
	struct xnat_hot *hot;

	if (wrapping->type != bpf_htons(ETH_P_IP) ||
	    (void *)(packet + 1) > end || *(__u8 *)packet != 0x45 ||
	    !ecn_is_settled(&frame, wrapping))
		return DECLINED;
	hot = express_place(packet);
	if (!hot || !express_has_tuple(packet, hot) ||
	    !lease_holds(hot->half.hop.lease_end, clock_now()))
		return DECLINED;
	memo = memo_find(half_name(&hot->half));
	in->port = ctx->ingress_ifindex;
	if (!memo || !memo_fits(memo, &hot->half, eth, in, tunnelled))
		return DECLINED;
	if (features.tunnels && memo->tunnel) {
		tunnel = bpf_map_lookup_elem(&xnat_tunnels, &memo->tunnel);
		if (!tunnel)
			return DECLINED;
	}

	frame.length = bpf_ntohs(packet->length);
	if (frame.length > memo->mtu ||
	    !express_fits(frame.length, wrapping->room) ||
	    !express_rewrite(packet, hot, frame.length))
		return DECLINED;
	frame.protocol = frame.ip->protocol;
	return leave(ctx, &frame, wrapping, &memo->out, tunnel);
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
