/* SPDX-License-Identifier: GPL-2.0-only */
/* Connection tracking: a flow's TCP state and its timer. */
#pragma once

#include "table/flow.h"
#include "table/refcount.h"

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

INLINE void flow_update_state(const struct run *run, const struct flow_ref *ref,
			      __u8 tcp_flags)
{
	struct xnat_flow *flow = ref->flow;
	struct xnat_flow_end *end = sender_end(ref);

	flow->seen = run->now;
	end->has_sent = 1;
	if (flow->key[XNAT_INSIDE].protocol != IPPROTO_TCP) {
		if (flow->timer == XNAT_TIMER_INBOUND_UDP &&
		    ref->side != flow->originator)
			flow->timer = XNAT_TIMER_UDP;
		return;
	}

	/* In a simultaneous open, a SYN may be all that acknowledges. */
	if (!(tcp_flags & TCP_RST) &&
	    (tcp_flags & (TCP_SYN | TCP_ACK)) != TCP_SYN)
		end->acked = 1;
	end->fin |= tcp_flags & TCP_FIN;
	flow->reset = !!(tcp_flags & TCP_RST) << ref->side;
	flow->timer = tcp_timer(flow);
}

/*
 * A new connection on a known tuple starts over, and is no longer offloaded. A SYN
 * from the responder does that only to a closed flow, since it may be forged.
 */
INLINE bool syn_reopens_flow(const struct flow_ref *ref, __u8 tcp_flags)
{
	return (tcp_flags & (TCP_SYN | TCP_ACK | TCP_RST)) == TCP_SYN &&
	       (ref->side == ref->flow->originator ||
		ref->flow->timer == XNAT_TIMER_CLOSED);
}

/* flow_update_state, for a packet that may be a SYN or a RST. */
INLINE void flow_track(const struct run *run, const struct flow_ref *ref,
		       __u8 tcp_flags)
{
	struct xnat_flow *flow = ref->flow;

	if (syn_reopens_flow(ref, tcp_flags)) {
#pragma unroll
		for (int side = 0; side < XNAT_SIDES; side++)
			flow->end[side] = (struct xnat_flow_end){
				.role = flow->end[side].role,
			};
		flow->originator = ref->side;
	}
	flow_update_state(run, ref, tcp_flags);
	flow_extend_refs(run, flow);
	/* TC must see the next packet too: it shows that a RST was stray. */
	if (tcp_flags & (TCP_SYN | TCP_RST))
		flow_invalidate_nexthops(flow);
	if (flow->timer == XNAT_TIMER_CLOSED) {
		struct xnat_table *table = table_find();

		if (table)
			table->last_closed = run->now;
	}
}
