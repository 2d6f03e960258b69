/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The first packet of a trusted flow at XDP: plain UDP, or a SYN. TC opens the flow for
 * any other, and on interfaces that have lower devices.
 */
#pragma once

#include "fwd/fastpath_v4.h"
#include "fwd/syn.h"
#include "fwd/trust.h"

/* NULL unless the frame may open a flow. */
INLINE struct trust_state *xdp_trust_begin(struct xdp_md *ctx,
					   struct ethhdr *eth, const void *end)
{
	const struct ipv4_packet *packet = unaligned(eth + 1);
	const __u16 *half = packet->addresses;
	struct frame frame = { .eth = eth };
	struct trust_state *state;

	if (!trust_covers(WORD(packet->addresses)) ||
	    !frame_parse_ipv4(&frame, eth + 1, end,
			      bytes_between(eth + 1, end)) ||
	    frame_is_fragment(&frame) ||
	    (frame.protocol == IPPROTO_TCP &&
	     (frame_tcp_flags(&frame, end) != TCP_SYN ||
	      !frame_mss_option(&frame, end))))
		return NULL;
	state = trust_begin(ctx->ingress_ifindex, frame.ip->tos);
	if (!state || state->hook.in.xdp_ingress == XNAT_RX_NONE ||
	    !frame_is_valid(&frame, state->hook.in.mac,
			    half[0] + half[1] + half[2] + half[3]))
		return NULL;
	TWO_WORDS(&state->request.key) = TWO_WORDS(packet->addresses);
	words_of(&state->request.key)->ports = WORD(&packet->l4);
	words_of(&state->request.key)->kind = bpf_htonl(frame.protocol << 24);
	return state;
}

/* It starts from the context again, so that the verifier has no packet to remember. */
INLINE __u32 xdp_trust_finish(const struct run *run, struct xnat_half *half)
{
	struct xdp_md *ctx = run->ctx;
	struct ethhdr *eth = (void *)(long)ONCE(ctx->data);
	const void *end = (void *)(long)ONCE(ctx->data_end);
	struct ipv4_packet *packet = unaligned(eth + 1);
	struct frame frame = { .ip = (void *)packet,
			       .l4 = &packet->l4,
			       .iif = ctx->ingress_ifindex };

	if ((void *)(packet + 1) > end ||
	    !(half->key.protocol == IPPROTO_TCP
		      ? frame_set_mss(&frame, run,
				      &(struct flow_ref){ .half = half })
		      : nexthop_has_route(&half->nexthop, frame.iif,
					  run->nexthop_now)) ||
	    !fastpath_v4_forward(eth, bytes_between(packet, end), half,
				 half->nexthop.xdp_mtu, 0, XNAT_BY_XDP))
		return 0;
	frame_clamp_mss(&frame, end);
	return half->nexthop.egress;
}

/* For a TCP or UDP frame with no flow. Returns its egress, or 0 if it is untouched. */
INLINE __u32 xdp_forward_trusted(struct xdp_md *ctx, struct ethhdr *eth,
				 const void *end)
{
	struct trust_state *state = xdp_trust_begin(ctx, eth, end);
	struct xnat_half *half;
	struct run run;

	if (!state)
		return 0;
	run = run_start(ctx);
	half = trust_open(&run, state);
	return half ? xdp_trust_finish(&run, half) : 0;
}
