/* SPDX-License-Identifier: GPL-2.0-only */
/* Clamping TCP's MSS to the path, since many networks lose ICMP's "too big". */
#pragma once

#include "tc/ctx.h"

/* Enough for 40 bytes of padding. */
#define MAX_TCP_OPTIONS 37

INLINE void mss_lower_limit(struct mss_state *state, __u32 mtu)
{
	if (mtu < state->limit)
		state->limit = mtu;
	verifier_merge();
}

/* Saves the lookups for a packet with this route, and whose flow has the one back. */
INLINE void mss_take_known(const struct tc_ctx *ctx, const struct route *route)
{
	const struct xnat_half *back = other_half(&ctx->ref);
	struct mss_state *state = &ctx->scratch->mss;

	state->known[0] = route->fib.mtu_result;
	if (back &&
	    nexthop_has_route(&back->nexthop, route->fib.ifindex,
			      ctx->run.nexthop_now) &&
	    back->nexthop.egress == ctx->hook->iif)
		state->known[1] = back->nexthop.mtu;
}

/*
 * By the route's MTU, and by the link's too, since a policy rule on marks may have
 * chosen another route. `side` is 1 for the reply direction.
 */
INLINE void mss_apply_path(const struct tc_ctx *ctx, __u32 ifindex,
			   const struct xnat_tuple *tuple, const __u32 side)
{
	struct mss_state *state = &ctx->scratch->mss;
	const struct packet *packet = ctx->packet;

	if (state->known[side]) {
		mss_lower_limit(state, state->known[side]);
		return;
	}
	mss_lower_limit(state, link_mtu(ctx->skb, ifindex));
	route_init(&state->route, ifindex, tuple, IPPROTO_TCP, packet->class);
	if (packet_is_ipv6(packet))
		route_set_ipv6(&state->route, &packet->addresses, side,
			       packet->class);
	if (route_lookup(&state->route, ctx->skb, 0))
		mss_lower_limit(state, state->route.fib.mtu_result);
}

/* Leaves the state's `offset` at the option. */
INLINE bool mss_find(const struct tc_ctx *ctx, struct mss_option *option)
{
	struct mss_state *state = &ctx->scratch->mss;
	const struct packet *packet = ctx->packet;

	state->offset = packet->l4 + sizeof(struct tcp_header);
	for (int i = 0; i < MAX_TCP_OPTIONS; i++) {
		__u32 is_nop;

		verifier_merge();
		if (state->offset + sizeof(*option) >
			    packet->l4 + packet->tcp_size ||
		    bpf_skb_load_bytes(ctx->skb, state->offset, option,
				       sizeof(*option)))
			return false;
		if (!(option->kind & ~TCP_OPTION_MSS))
			return option->kind != TCP_OPTION_END &&
			       option->size == sizeof(*option);
		is_nop = mask_if_negative((option->kind ^ TCP_OPTION_NOP) - 1);
		state->offset += (1 & is_nop) | (option->size & ~is_nop);
	}
	return false;
}

/* The caller sets the state's `tuple` and `out`. */
INLINE bool mss_clamp(const struct tc_ctx *ctx)
{
	struct mss_state *state = &ctx->scratch->mss;
	const struct packet *packet = ctx->packet;
	struct mss_option option;
	struct xnat_tuple back;
	struct headers at;
	__u16 delta;
	__be16 mss;

	if (!features.mss_clamp || is_later_fragment(packet))
		return true;
	state->limit = 0xffff;
	mss_apply_path(ctx, ctx->hook->iif, &state->tuple, 0);
	back = tuple_reversed(&state->tuple);
	mss_apply_path(ctx, state->out, &back, 1);
	state->limit -= sizeof(struct iphdr) * (1 + packet->key.ipv6) +
			sizeof(struct tcp_header);
	if (!mss_find(ctx, &option) || bpf_ntohs(option.mss) <= state->limit)
		return true;

	at = packet_headers(ctx->skb, packet);
	mss = bpf_htons(state->limit);
	delta = delta_between(option.mss, mss);
	/* A word at an odd offset adds to the checksum with its bytes swapped. */
	if ((state->offset - at.l4) & 1)
		delta = __builtin_bswap16(delta);
	return !(l4_checksum_add(at, IPPROTO_TCP, delta, 0) |
		 field_store(at,
			     state->offset + offsetof(struct mss_option, mss),
			     &mss, sizeof(mss)));
}

/* For a SYN that the kernel forwards to or from a WAN. */
INLINE enum xnat_outcome egress_clamp_mss(const struct tc_ctx *ctx)
{
	const struct hook_state *hook = ctx->hook;
	const __u32 *outcome = &ctx->scratch->outcome;

	if (!(ctx->packet->tcp_flags & TCP_SYN) ||
	    (*outcome != XNAT_BY_KERNEL && *outcome != XNAT_BY_KERNEL_FULL &&
	     *outcome != XNAT_BY_KERNEL_ALTERED) ||
	    (hook->out.role != XNAT_WAN && !is_from_wan(hook)))
		return *outcome;
	ctx->scratch->mss.tuple = ctx->packet->key.tuple;
	ctx->scratch->mss.out = hook->oif;
	return mss_clamp(ctx) ? *outcome : XNAT_DROP_INTERNAL;
}
