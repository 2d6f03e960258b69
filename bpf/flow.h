/* SPDX-License-Identifier: GPL-2.0-only */
/* One flow: finding it, its TCP state and timer, and who may carry it. */
#pragma once

#include "hold.h"
#include "hot.h"
#include "underlay.h"

/* A flow as one of its packets sees it. */
struct view {
	struct xnat_half *half;
	struct xnat_flow *flow;
	__u32 side;
};

INLINE struct xnat_flow_end *flow_end(struct xnat_flow *flow, __u32 side)
{
	/* Hides the range from the compiler, so the mask stays for the verifier. */
	barrier_var(side);
	return &flow->end[side & 1];
}

INLINE struct xnat_flow_end *near_end(const struct view *view)
{
	return flow_end(view->flow, view->side);
}

INLINE struct xnat_flow_end *far_end(const struct view *view)
{
	return flow_end(view->flow, view->side ^ 1);
}

INLINE const struct xnat_key *flow_key(const struct xnat_flow *flow, __u32 side)
{
	barrier_var(side);
	return &flow->key[side & 1];
}

INLINE bool view_of_half(struct view *view, struct xnat_half *half)
{
	view->half = half;
	view->side = half->side;
	view->flow = map_at(&xnat_flows, half->flow);
	return view->flow;
}

/* Finds a flow in any stage of its life. */
INLINE bool view_find(struct view *view, const struct xnat_key *key)
{
	struct xnat_half *half = half_find(words_of(key));

	return half && view_of_half(view, half);
}

INLINE const struct xnat_addresses6 *view_addresses(const struct view *view)
{
	return map_at(&xnat_flows6, view->half->flow);
}

/* Whether an IPv6 packet that found this flow is really one of its own. */
INLINE bool view_has_addresses(const struct view *view,
			       const struct xnat_addresses6 *packet)
{
	const struct xnat_addresses6 *known = view_addresses(view);

	return known && addresses6_match(packet, known, view->side);
}

INLINE bool flow_is_live(const struct run *run, const struct xnat_flow *flow)
{
	return flow->state == XNAT_LIVE &&
	       !older_than(flow->seen,
			   run->config->lifetime[flow->timer % XNAT_TIMERS],
			   run->now);
}

INLINE bool view_find_live(struct view *view, const struct run *run,
			   const struct xnat_key *key)
{
	return view_find(view, key) && flow_is_live(run, view->flow);
}

/* Whether the rule that let it in may have run out, which only TC can tell. */
INLINE bool flow_may_be_timed(const struct xnat_flow *flow)
{
	return features.timed_rules && flow->origin == XNAT_FORWARD;
}

INLINE __be32 flow_outside_addr(const struct xnat_flow *flow)
{
	return flow->key[XNAT_OUTSIDE].tuple.daddr;
}

INLINE void flow_revoke_leases(const struct xnat_flow *flow)
{
	half_revoke(&flow->key[XNAT_INSIDE]);
	half_revoke(&flow->key[XNAT_OUTSIDE]);
}

/*
 * RFC 7857 section 2. A connection that is half closed is still established.
 * Anyone outside can forge a RST, so that never makes a live one reclaimable.
 */
INLINE enum xnat_timer tcp_timer(struct xnat_flow *flow)
{
	const bool established = flow_end(flow, flow->originator)->acked &
				 flow_end(flow, flow->originator ^ 1)->has_sent;

	if (flow->end[XNAT_INSIDE].fin & flow->end[XNAT_OUTSIDE].fin)
		return XNAT_TIMER_CLOSED;
	if (flow->reset == 1 + XNAT_OUTSIDE && established)
		return XNAT_TIMER_TRANSITORY;
	if (flow->reset)
		return XNAT_TIMER_CLOSED;
	if (established)
		return XNAT_TIMER_TCP;
	return flow->flags & XNAT_INBOUND ? XNAT_TIMER_INBOUND_TCP
					  : XNAT_TIMER_TRANSITORY;
}

INLINE void flow_note(const struct run *run, const struct view *view,
		      __u8 tcp_flags)
{
	struct xnat_flow *flow = view->flow;
	struct xnat_flow_end *end = near_end(view);

	flow->seen = run->now;
	end->has_sent = 1;
	if (flow->key[XNAT_INSIDE].protocol != IPPROTO_TCP) {
		if (flow->timer == XNAT_TIMER_INBOUND_UDP &&
		    view->side != flow->originator)
			flow->timer = XNAT_TIMER_UDP;
		return;
	}

	/* In a simultaneous open, a SYN may be all that acknowledges. */
	if (!(tcp_flags & TCP_RST) &&
	    (tcp_flags & (TCP_SYN | TCP_ACK)) != TCP_SYN)
		end->acked = 1;
	end->fin |= tcp_flags & TCP_FIN;
	flow->reset = !!(tcp_flags & TCP_RST) << view->side;
	flow->timer = tcp_timer(flow);
}

/*
 * A new connection on a known tuple starts over, and is the kernel's again. A
 * SYN from the far side does that only to a closed one, as it may be forged.
 */
INLINE bool syn_starts_over(const struct view *view, __u8 tcp_flags)
{
	return (tcp_flags & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN &&
	       (view->side == view->flow->originator ||
		view->flow->timer == XNAT_TIMER_CLOSED);
}

/* flow_note, for a packet that may be a SYN or a RST. */
INLINE void flow_track(const struct run *run, const struct view *view,
		       __u8 tcp_flags)
{
	struct xnat_flow *flow = view->flow;

	if (syn_starts_over(view, tcp_flags)) {
#pragma unroll
		for (int side = 0; side < XNAT_SIDES; side++)
			flow->end[side] = (struct xnat_flow_end){
				.role = flow->end[side].role,
			};
		flow->originator = view->side;
	}
	flow_note(run, view, tcp_flags);
	flow_extend_holds(run, flow);
	/* The next packet must be noted too: it shows that a RST was stray. */
	if (tcp_flags & (TCP_SYN | TCP_RST))
		flow_revoke_leases(flow);
	if (flow->timer == XNAT_TIMER_CLOSED) {
		struct xnat_table *table = table_find();

		if (table)
			table->last_closed = run->now;
	}
}

/* The kernel has forwarded a packet each way, so conntrack is left behind. */
INLINE bool flow_is_carried(const struct xnat_flow *flow)
{
	return flow->end[XNAT_INSIDE].ifindex &&
	       flow->end[XNAT_OUTSIDE].ifindex;
}

/*
 * Unanswered UDP is carried too. Conntrack still gets a packet now and then,
 * or it would refuse a first answer that comes late.
 */
INLINE bool view_is_carried(const struct run *run, const struct view *view)
{
	const struct xnat_flow *flow = view->flow;

	if (flow_is_carried(flow))
		return true;
	return (flow->timer == XNAT_TIMER_UDP ||
		flow->timer == XNAT_TIMER_INBOUND_UDP) &&
	       near_end(view)->ifindex && !far_end(view)->has_sent &&
	       !older_than(flow->kernel_seen, run->config->conntrack_interval,
			   run->now);
}

/* The route of what `side` sends, arriving on `ifindex`. */
INLINE bool flow_route(struct route *route, const struct run *run,
		       const struct view *view, __u32 side, __u32 ifindex,
		       __u32 class)
{
	const struct xnat_key *key = &view->flow->key[XNAT_INSIDE];
	const struct xnat_tuple tuple = flow_inside_tuple(view->flow, side);

	route_ask(route, ifindex, &tuple, key->protocol, class);
	if (key_is_ipv6(key)) {
		const struct xnat_addresses6 *addresses = view_addresses(view);

		if (!addresses)
			return false;
		route_ask_ipv6(route, addresses, side, class);
	}
	return route_answer(route, run->ctx, 0);
}

INLINE bool flow_fits_wan(const struct xnat_flow *flow,
			  const struct xnat_link *wan)
{
	return flow->flags & XNAT_FIXED_ADDR ||
	       wan->addr == flow_outside_addr(flow);
}

/* A flow follows its route to any interface of the same role and address. */
INLINE bool view_may_leave_by(const struct view *view,
			      const struct xnat_link *to)
{
	if (to->offload == XNAT_OFFLOAD_NONE || to->role != far_end(view)->role)
		return false;
	return view->flow->kind != XNAT_NAT || view->side == XNAT_OUTSIDE ||
	       flow_fits_wan(view->flow, to);
}

INLINE void view_lease(const struct view *view, const struct run *run,
		       const struct route *route, __u32 ifindex,
		       const struct xnat_link *from, const struct xnat_link *to)
{
	hop_lease(&view->half->nexthop, run, route, ifindex, from, to);
	/* It may have been ended while the FIB was asked. */
	if (ONCE(view->flow->state) != XNAT_LIVE)
		hop_revoke(&view->half->nexthop);
	else
		hot_pursue(run, flow_key(view->flow, view->side), view->half);
}

INLINE void view_count(const struct view *view, __u32 packets, __u32 bytes)
{
	view->half->packets += packets;
	view->half->bytes += bytes;
}
