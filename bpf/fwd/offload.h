/* SPDX-License-Identifier: GPL-2.0-only */
/* When a flow may bypass the kernel, and by which route. */
#pragma once

#include "fwd/underlay.h"
#include "table/flow.h"

/* The kernel has forwarded a packet in each direction. */
INLINE bool flow_is_offloaded(const struct xnat_flow *flow)
{
	return flow->end[XNAT_INSIDE].ifindex &&
	       flow->end[XNAT_OUTSIDE].ifindex;
}

/*
 * UDP with no reply yet bypasses the kernel too. Conntrack still gets a packet now
 * and then, or it would refuse a first reply that comes late.
 */
INLINE bool flow_may_bypass(const struct run *run, const struct flow_ref *ref)
{
	const struct xnat_flow *flow = ref->flow;

	if (flow_is_offloaded(flow))
		return true;
	return (flow->timer == XNAT_TIMER_UDP ||
		flow->timer == XNAT_TIMER_INBOUND_UDP) &&
	       sender_end(ref)->ifindex && !receiver_end(ref)->has_sent &&
	       !older_than(flow->kernel_seen, run->config->conntrack_interval,
			   run->now);
}

/* The route of what `side` sends, arriving on `ifindex`. */
INLINE bool flow_route(struct route *route, const struct run *run,
		       const struct flow_ref *ref, __u32 side, __u32 ifindex,
		       __u32 class)
{
	const struct xnat_key *key = &ref->flow->key[XNAT_INSIDE];
	const struct xnat_tuple tuple = flow_inside_tuple(ref->flow, side);

	route_init(route, ifindex, &tuple, key->protocol, class);
	if (key_is_ipv6(key)) {
		const struct xnat_addresses6 *addresses = flow_addresses6(ref);

		if (!addresses)
			return false;
		route_set_ipv6(route, addresses, side, class);
	}
	return route_lookup(route, run->ctx, 0);
}

/* A flow follows its route to any interface of the same role and address. */
INLINE bool flow_may_leave_by(const struct flow_ref *ref,
			      const struct xnat_link *to)
{
	if (to->offload == XNAT_OFFLOAD_NONE ||
	    to->role != receiver_end(ref)->role)
		return false;
	return ref->flow->kind != XNAT_NAT || ref->side == XNAT_OUTSIDE ||
	       flow_fits_wan(ref->flow, to);
}

INLINE void flow_set_nexthop(const struct flow_ref *ref, const struct run *run,
			     const struct route *route, __u32 ifindex,
			     const struct xnat_link *from,
			     const struct xnat_link *to)
{
	nexthop_set(&ref->half->nexthop, run, route, ifindex, from, to);
	/* It may have been ended during the FIB lookup. */
	if (ONCE(ref->flow->state) != XNAT_LIVE)
		nexthop_invalidate(&ref->half->nexthop);
	else
		hot_promote(run, flow_key(ref->flow, ref->side), ref->half);
}
