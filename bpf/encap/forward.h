/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Forwarding any frame between ports that may have bridges, VLANs, PPPoE or GRE
 * above them.
 */
#pragma once

#include "encap/encap_cache.h"
#include "encap/rx_demux.h"
#include "fwd/xdp.h"

struct encap_ctx {
	struct frame frame;
	struct decap decap;
	/* Built in a map, to spare the stack and the verifier. */
	struct xnat_encap_cache *entry;
	struct xnat_half *half;
};

/* Sets `*mtu` to 0 if only TC may send to the hop. */
INLINE bool encap_find_tx(struct encap_ctx *state,
			  const struct xnat_nexthop *nexthop, __u32 *mtu)
{
	const __u32 kind = nexthop->xdp_mtu;

	*mtu = kind == XNAT_TX_NONE ? 0 : nexthop->mtu;
	return kind == XNAT_TX_NONE ||
	       encap_resolve(state->entry, &state->frame, nexthop, kind);
}

INLINE enum xnat_outcome encap_forward_routed(struct encap_ctx *state,
					      const void *end,
					      struct xdp_md *ctx)
{
	const struct xnat_nexthop *nexthop =
		stateless_nexthop(&state->frame, ctx);
	__u32 mtu;

	if (unlikely(!nexthop))
		return XNAT_PASS_NEXT_HOP;
	if (unlikely(!encap_find_tx(state, nexthop, &mtu)))
		return XNAT_PASS_NO_WAY;
	return frame_forward_routed(&state->frame, end, nexthop, mtu);
}

INLINE enum xnat_outcome encap_forward_flow(struct encap_ctx *state,
					    const void *end, struct xdp_md *ctx)
{
	struct frame *frame = &state->frame;
	const enum xnat_outcome outcome =
		xdp_find_flow(frame, end, ctx, &state->half);
	__u32 mtu;

	if (unlikely(outcome != XNAT_CONTINUE))
		return outcome;
	if (unlikely(!encap_find_tx(state, &state->half->nexthop, &mtu)))
		return XNAT_PASS_NO_WAY;
	return frame_forward_flow(frame, end, state->half, mtu);
}

INLINE int encap_forward_ip(struct encap_ctx *state, const void *end,
			    struct xdp_md *ctx, const bool stateless,
			    const bool ipv6)
{
	struct frame *frame = &state->frame;
	enum xnat_outcome outcome;

	if (unlikely(!frame_parse(frame, inner_packet(frame, &state->decap),
				  end, state->decap.room, ipv6) ||
		     !ecn_needs_no_update(frame, &state->decap)))
		return xdp_pass(XNAT_PASS_UNUSUAL, ctx);
	outcome = stateless ? encap_forward_routed(state, end, ctx)
			    : encap_forward_flow(state, end, ctx);
	if (unlikely(outcome != XNAT_CONTINUE))
		return xdp_decline(outcome, frame, end, ctx, stateless);

	if (!stateless && !ipv6)
		encap_cache_store(state->entry, state->half, frame);
	return encap_and_redirect(
		ctx, &state->decap, frame->length,
		(int)(bytes_between(frame->ip, end) - frame->length),
		&state->entry->tx, &state->entry->outer);
}

INLINE int encap_forward(struct xdp_md *ctx, const bool stateless)
{
	const void *end = (void *)(long)ctx->data_end;
	struct encap_ctx state = {
		.frame = { .eth = (void *)(long)ctx->data,
			   .iif = ctx->ingress_ifindex },
		.entry = map_at(&xnat_memos, XNAT_ENCAP_SCRATCH),
	};
	enum xnat_outcome outcome = XNAT_PASS_UNUSUAL;

	if (likely(state.entry &&
		   (void *)(state.frame.eth + 1) + MIN_PACKET <= end))
		outcome = rx_demux(&state.frame, &state.decap, &state.entry->rx,
				   end, ctx);
	if (unlikely(outcome != XNAT_CONTINUE))
		return xdp_pass(outcome, ctx);
	if (likely(state.decap.type == bpf_htons(ETH_P_IP)))
		return encap_forward_ip(&state, end, ctx, stateless, false);
	return features.ipv6
		       ? encap_forward_ip(&state, end, ctx, stateless, true)
		       : xdp_pass(XNAT_PASS_UNUSUAL, ctx);
}
