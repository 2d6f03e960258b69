/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fast path's second try at XDP, for a TCP or UDP packet that needs its flow but no
 * FIB lookup: it is to be tracked, or its next hop renewed. A short connection has five.
 */
#pragma once

#include "fwd/fastpath_v4.h"
#include "fwd/offload.h"
#include "fwd/syn.h"

/* Of SYNs, only a trusted flow's answer may pass. Sets the frame's `mss`. */
INLINE bool syn_may_take_xdp(struct frame *frame, const void *end,
			     const struct run *run, const struct flow_ref *ref)
{
	return frame->l4->tcp.flags & TCP_ACK &&
	       ref->flow->flags & XNAT_TRUSTED &&
	       frame_mss_option(frame, end) && frame_set_mss(frame, run, ref);
}

/* Returns the frame's egress, or 0 if it is untouched. Tracking comes last, as it cannot fail. */
INLINE __u32 xdp_forward_tracked(struct xdp_md *ctx, struct ethhdr *eth,
				 const void *end, struct xnat_half *half,
				 const bool trusts)
{
	struct ipv4_packet *packet = unaligned(eth + 1);
	const struct run run = run_start(ctx);
	const __u32 iif = ctx->ingress_ifindex;
	struct frame frame = { .ip = (void *)packet,
			       .l4 = &packet->l4,
			       .length = bpf_ntohs(packet->length),
			       .iif = iif };
	const __u8 flags =
		half->key.protocol == IPPROTO_TCP ? packet->l4.tcp.flags : 0;
	struct flow_ref ref;
	bool renewed;

	if (!flow_ref_init(&ref, half))
		return 0;
	renewed = !nexthop_has_route(&half->nexthop, iif, run.nexthop_now);
	if (renewed ? flags & TCP_CHANGES_STATE ||
			      !flow_renew_nexthop(&ref, &run, iif)
		    : !flow_is_live(&run, ref.flow) ||
			      !flow_may_take_xdp(&run, &ref, iif))
		return 0;
	if ((flags & TCP_SYN &&
	     !(trusts && syn_may_take_xdp(&frame, end, &run, &ref))) ||
	    !fastpath_v4_forward(eth, bytes_between(packet, end), half,
				 half->nexthop.xdp_mtu, TCP_RST, XNAT_BY_XDP))
		return 0;
	frame_clamp_mss(&frame, end);
	if (!renewed) {
		flow_track(&run, &ref, flags, true);
		flow_release_nexthop(&ref, &run, iif);
		flow_extend_filtering(&ref);
	}
	return half->nexthop.egress;
}
