/* SPDX-License-Identifier: GPL-2.0-only */
/* What both XDP objects do between parsing a frame and rewriting it. */
#pragma once

#include "admit.h"
#include "count.h"
#include "flow.h"
#include "frame.h"
#include "stateless.h"

/* Twice a second, a busy half shows its flow that it lives, and asks the FIB. */
INLINE enum xnat_outcome renew(struct xdp_md *ctx, struct xnat_half *half,
			       const struct frame *frame, __u32 now)
{
	const struct xnat_link *from, *to;
	struct route route;
	struct view view;
	struct run run;

	if (!run_start(&run, ctx, now) || !view_of_half(&view, half) ||
	    !flow_is_live(&run, view.flow))
		return XNAT_PASS_NO_FLOW;
	if (near_end(&view)->ifindex != frame->gate ||
	    !view_is_carried(&run, &view) || flow_may_be_timed(view.flow))
		return XNAT_PASS_NOT_CARRIED;
	if (!flow_route(&route, &run, &view, view.side, frame->gate,
			frame_class(frame)))
		return XNAT_PASS_NEXT_HOP;
	from = link_find(frame->gate);
	to = link_find(route.fib.ifindex);
	if (!from || !to || !view_may_leave_by(&view, to))
		return XNAT_PASS_NEXT_HOP;
	/* What XDP took for this link's may be a VLAN's, stripped of its tag. */
	if (from->xdp_ingress == XNAT_RX_NONE)
		return XNAT_PASS_NO_GATE;
	route_fit_link(&route, &run, to);
	if (route_needs_probe(&run, &route))
		return XNAT_PASS_NEXT_HOP;

	if (!frame_is_sound(frame, from->mac, half->nexthop.address_sum))
		return XNAT_PASS_UNUSUAL;

	flow_note(&run, &view, 0);
	flow_extend_holds(&run, view.flow);
	view_lease(&view, &run, &route, frame->gate, from, to);
	return XNAT_CONTINUE;
}

/* Finds the frame's half, with a lease that holds. */
INLINE enum xnat_outcome half_lease(struct frame *frame, const void *end,
				    struct xdp_md *ctx, struct xnat_half **half)
{
	struct key_words key;
	__u32 now;

	if (unlikely(!frame_key(frame, end, TCP_CHANGES_STATE, &key)))
		return XNAT_PASS_UNUSUAL;
	*half = frame_half(frame, &key);
	if (unlikely(!*half))
		return XNAT_PASS_NO_FLOW;

	now = clock_now();
	if (likely(frame_has_lease(frame, &(*half)->nexthop, now)))
		return XNAT_CONTINUE;
	return renew(ctx, *half, frame, now);
}

/*
 * With deny-in, junk for an address that the hosts share goes no further. What
 * takes more judgement, such as a fragment or an ICMP error, is left to TC.
 */
INLINE bool is_denied(struct frame *frame, const void *end, struct xdp_md *ctx)
{
	const struct xnat_link *link;
	struct xnat_target target;
	struct xnat_key key;
	struct run run;

	frame_find_bridge(frame);
	link = link_find(frame->gate);
	return link && link->role == XNAT_WAN &&
	       link->xdp_ingress != XNAT_RX_NONE &&
	       frame_key(frame, end, 0, words_of(&key)) &&
	       is_shared_addr(key.tuple.daddr, link->addr) &&
	       !bpf_map_lookup_elem(&xnat_halves, &key) &&
	       run_start(&run, ctx, clock_now()) &&
	       !router_welcomes(&run, &key) &&
	       !admit(&run, &key, true, false, &target);
}

INLINE int pass_up(enum xnat_outcome outcome, const struct xdp_md *ctx)
{
	const void *data = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;

	count(outcome, 1, bytes_between(data, end) - ETH_HLEN);
	return XDP_PASS;
}

/* For a frame that was parsed, and is not to be carried. */
INLINE int decline(enum xnat_outcome outcome, struct frame *frame,
		   const void *end, struct xdp_md *ctx, const bool stateless)
{
	if (!stateless && !frame->ipv6 && features.deny_in &&
	    is_denied(frame, end, ctx)) {
		count(XNAT_DROP_DENIED, 1, frame->length);
		return XDP_DROP;
	}
	return pass_up(outcome, ctx);
}
