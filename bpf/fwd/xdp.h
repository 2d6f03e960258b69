/* SPDX-License-Identifier: GPL-2.0-only */
/* What both XDP objects do between parsing a frame and rewriting it. */
#pragma once

#include "fwd/offload.h"
#include "fwd/stateless.h"
#include "fwd/syn.h"
#include "nat/inbound.h"
#include "table/counters.h"

/* Looks up the route of a half that has none cached. */
INLINE enum xnat_outcome xdp_route(const struct run *run,
				   const struct flow_ref *ref,
				   const struct frame *frame)
{
	const struct xnat_link *from, *to;
	struct route route;

	if (!flow_route(&route, run, ref, ref->half->side, frame->iif,
			frame_class(frame)))
		return XNAT_PASS_NEXT_HOP;
	from = link_find(frame->iif);
	to = link_find(route.fib.ifindex);
	if (!from || !to || !flow_may_leave_by(ref, to))
		return XNAT_PASS_NEXT_HOP;
	route_apply_link(&route, run, to);
	if (neigh_needs_probe(run, &route))
		return XNAT_PASS_NEXT_HOP;
	flow_set_nexthop(ref, run, &route, frame->iif, from, to);
	return XNAT_CONTINUE;
}

/* Whether the frame is really for its interface. A cached route tells most cheaply. */
INLINE enum xnat_outcome xdp_check_ingress(const struct run *run,
					   const struct xnat_nexthop *nexthop,
					   const struct frame *frame)
{
	const struct xnat_link *from;
	const __u8 *mac = nexthop->ingress_mac;

	if (!nexthop_has_route(nexthop, frame->iif, run->nexthop_now) ||
	    nexthop->xdp_mtu == XNAT_TX_NONE) {
		from = link_find(frame->iif);
		/* The frame may be a VLAN's, whose tag the NIC has stripped. */
		if (!from || from->xdp_ingress == XNAT_RX_NONE)
			return XNAT_PASS_NO_GATE;
		mac = from->mac;
	}
	return frame_is_valid(frame, mac, nexthop->address_sum)
		       ? XNAT_CONTINUE
		       : XNAT_PASS_UNUSUAL;
}

/* For a packet that may change its flow's state, or whose next hop has expired. */
INLINE enum xnat_outcome xdp_track(const struct run *run,
				   const struct flow_ref *ref,
				   const struct frame *frame, const void *end)
{
	enum xnat_outcome outcome;

	if (!flow_is_live(run, ref->flow))
		return XNAT_PASS_NO_FLOW;
	if (!flow_may_take_xdp(run, ref, frame->iif))
		return XNAT_PASS_NOT_CARRIED;
	outcome = xdp_check_ingress(run, &ref->half->nexthop, frame);
	if (outcome != XNAT_CONTINUE)
		return outcome;
	verifier_merge();
	flow_track(run, ref, frame_tcp_flags(frame, end), false);
	if (!nexthop_has_route(&ref->half->nexthop, frame->iif,
			       run->nexthop_now))
		return xdp_route(run, ref, frame);
	flow_release_nexthop(ref, run, frame->iif);
	flow_extend_filtering(ref);
	return XNAT_CONTINUE;
}

/* Finds the frame's next hop, and tracks the frame if it must. */
INLINE enum xnat_outcome xdp_lookup(struct frame *frame, const void *end,
				    struct xdp_md *ctx, const bool stateless,
				    const struct xnat_nexthop **nexthop)
{
	const bool trusts = features.lengths.trust && !frame->ipv6;
	struct xnat_half *half;
	struct key_words key;
	struct flow_ref ref;
	struct run run;

	if (stateless) {
		*nexthop = stateless_nexthop(frame, ctx);
		return likely(*nexthop) ? XNAT_CONTINUE : XNAT_PASS_NEXT_HOP;
	}
	if (unlikely(!frame_key(frame, end,
				trusts ? TCP_RST : TCP_RST | TCP_SYN, &key) ||
		     (trusts && frame_tcp_flags(frame, end) & TCP_SYN &&
		      !frame_mss_option(frame, end))))
		return XNAT_PASS_UNUSUAL;
	half = frame->has_no_flow ? NULL : frame_find_half(frame, &key);
	if (unlikely(!half))
		return trusts && frame_tcp_flags(frame, end) & TCP_SYN
			       ? XNAT_PASS_UNUSUAL
			       : XNAT_PASS_NO_FLOW;

	*nexthop = &half->nexthop;
	run = run_start(ctx);
	if (likely(frame_has_nexthop(frame, *nexthop, run.nexthop_now) &&
		   !(frame_tcp_flags(frame, end) & TCP_CHANGES_STATE)))
		return XNAT_CONTINUE;
	if (!flow_ref_init(&ref, half))
		return XNAT_PASS_NO_FLOW;
	if (!(frame_tcp_flags(frame, end) & TCP_CHANGES_STATE) &&
	    flow_renew_nexthop(&ref, &run, frame->iif))
		return XNAT_CONTINUE;
	verifier_merge();
	/* The SYN of a known flow may reopen it, which only TC does. */
	if (trusts && frame_tcp_flags(frame, end) & TCP_SYN &&
	    (frame_tcp_flags(frame, end) != (TCP_SYN | TCP_ACK) ||
	     !(ref.flow->flags & XNAT_TRUSTED) ||
	     !frame_set_mss(frame, &run, &ref)))
		return XNAT_PASS_UNUSUAL;
	return xdp_track(&run, &ref, frame, end);
}

/* Kept in a map: see verifier_merge(). */
struct deny_state {
	struct xnat_key key;
	struct xnat_target target;
	__u32 length;
	__u32 outcome; /* if the frame is not denied */
};

MAP(xnat_denying, PERCPU_ARRAY, __u32, struct deny_state, 1, 0);

/*
 * With deny-in, XDP drops unsolicited packets for an address that the hosts share.
 * It leaves the harder cases, such as fragments and ICMP errors, to TC.
 */
INLINE bool xdp_is_denied(struct frame *frame, const void *end,
			  struct xdp_md *ctx, struct deny_state *state)
{
	const struct xnat_key *key = &state->key;
	const struct xnat_link *link;
	struct run run;

	frame_find_bridge(frame);
	link = link_find(frame->iif);
	if (!link || link->role != XNAT_WAN ||
	    link->xdp_ingress == XNAT_RX_NONE ||
	    !frame_key(frame, end, 0, words_of(key)))
		return false;
	verifier_merge();
	run = run_start(ctx);
	return is_shared_addr(key->tuple.daddr, link->addr) &&
	       !half_find(words_of(key)) && !local_accepts(&run, key) &&
	       !inbound_admit(&run, key, true, false, &state->target);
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
	struct deny_state *state =
		!stateless && !frame->ipv6 && features.deny_in
			? map_at(&xnat_denying, 0)
			: NULL;

	if (!state)
		return xdp_pass(outcome, ctx);
	state->length = frame->length;
	state->outcome = outcome;
	if (!xdp_is_denied(frame, end, ctx, state))
		return xdp_pass(ONCE(state->outcome), ctx);
	count(XNAT_DROP_DENIED, 1, ONCE(state->length));
	return XDP_DROP;
}
