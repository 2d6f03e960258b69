/* SPDX-License-Identifier: GPL-2.0-only */
/* What both XDP objects do between parsing a frame and rewriting it. */
#pragma once

#include "fwd/offload.h"
#include "fwd/stateless.h"
#include "nat/inbound.h"
#include "nat/track.h"
#include "table/counters.h"

/* Twice a second, a busy half marks its flow as in use and looks up its route again. */
INLINE enum xnat_outcome xdp_refresh_nexthop(struct xdp_md *ctx,
					     struct xnat_half *half,
					     const struct frame *frame,
					     __u32 now)
{
	const struct xnat_link *from, *to;
	struct route route;
	struct flow_ref ref;
	struct run run;

	if (!run_start(&run, ctx, now) || !flow_ref_init(&ref, half) ||
	    !flow_is_live(&run, ref.flow))
		return XNAT_PASS_NO_FLOW;
	if (sender_end(&ref)->ifindex != frame->iif ||
	    !flow_may_bypass(&run, &ref) || flow_rule_may_expire(ref.flow))
		return XNAT_PASS_NOT_CARRIED;
	if (!flow_route(&route, &run, &ref, ref.side, frame->iif,
			frame_class(frame)))
		return XNAT_PASS_NEXT_HOP;
	from = link_find(frame->iif);
	to = link_find(route.fib.ifindex);
	if (!from || !to || !flow_may_leave_by(&ref, to))
		return XNAT_PASS_NEXT_HOP;
	/* The frame may really be a VLAN's, whose tag the NIC has stripped. */
	if (from->xdp_ingress == XNAT_RX_NONE)
		return XNAT_PASS_NO_GATE;
	route_apply_link(&route, &run, to);
	if (neigh_needs_probe(&run, &route))
		return XNAT_PASS_NEXT_HOP;

	if (!frame_is_valid(frame, from->mac, half->nexthop.address_sum))
		return XNAT_PASS_UNUSUAL;

	flow_update_state(&run, &ref, 0);
	flow_extend_refs(&run, ref.flow);
	flow_set_nexthop(&ref, &run, &route, frame->iif, from, to);
	return XNAT_CONTINUE;
}

/* Finds the frame's next hop, and refreshes it if it has expired. */
INLINE enum xnat_outcome xdp_lookup(struct frame *frame, const void *end,
				    struct xdp_md *ctx, const bool stateless,
				    const struct xnat_nexthop **nexthop)
{
	struct xnat_half *half;
	struct key_words key;
	__u32 now;

	if (stateless) {
		*nexthop = stateless_nexthop(frame, ctx);
		return likely(*nexthop) ? XNAT_CONTINUE : XNAT_PASS_NEXT_HOP;
	}
	if (unlikely(!frame_key(frame, end, TCP_CHANGES_STATE, &key)))
		return XNAT_PASS_UNUSUAL;
	half = frame_find_half(frame, &key);
	if (unlikely(!half))
		return XNAT_PASS_NO_FLOW;

	*nexthop = &half->nexthop;
	now = clock_now();
	if (likely(frame_has_nexthop(frame, *nexthop, now)))
		return XNAT_CONTINUE;
	return xdp_refresh_nexthop(ctx, half, frame, now);
}

/*
 * With deny-in, XDP drops unsolicited packets for an address that the hosts share.
 * It leaves the harder cases, such as fragments and ICMP errors, to TC.
 */
INLINE bool xdp_is_denied(struct frame *frame, const void *end,
			  struct xdp_md *ctx)
{
	const struct xnat_link *link;
	struct xnat_target target;
	struct xnat_key key;
	struct run run;

	frame_find_bridge(frame);
	link = link_find(frame->iif);
	return link && link->role == XNAT_WAN &&
	       link->xdp_ingress != XNAT_RX_NONE &&
	       frame_key(frame, end, 0, words_of(&key)) &&
	       is_shared_addr(key.tuple.daddr, link->addr) &&
	       !bpf_map_lookup_elem(&xnat_halves, &key) &&
	       run_start(&run, ctx, clock_now()) &&
	       !local_accepts(&run, &key) &&
	       !inbound_admit(&run, &key, true, false, &target);
}

INLINE int xdp_pass(enum xnat_outcome outcome, const struct xdp_md *ctx)
{
	const void *data = (void *)(long)ctx->data;
	const void *end = (void *)(long)ctx->data_end;

	count(outcome, 1, bytes_between(data, end) - ETH_HLEN);
	return XDP_PASS;
}

/* For a frame that was parsed, and that XDP does not forward. */
INLINE int xdp_decline(enum xnat_outcome outcome, struct frame *frame,
		       const void *end, struct xdp_md *ctx,
		       const bool stateless)
{
	if (!stateless && !frame->ipv6 && features.deny_in &&
	    xdp_is_denied(frame, end, ctx)) {
		count(XNAT_DROP_DENIED, 1, frame->length);
		return XDP_DROP;
	}
	return xdp_pass(outcome, ctx);
}
