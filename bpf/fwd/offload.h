/* SPDX-License-Identifier: GPL-2.0-only */
/* When a flow may bypass the kernel, and by which route. */
#pragma once

#include "fwd/underlay.h"
#include "nat/track.h"

#define LONG_NEXTHOP_SECONDS 4
/* A long lifetime delays the flow's expiry, so it is at most this part of its timeout. */
#define LONG_NEXTHOP_PART 64

/*
 * While netfilter has no rules, UDP with no reply yet bypasses the kernel too. That
 * still gets a packet now and then, in case rules have come.
 */
INLINE bool flow_may_bypass(const struct run *run, const struct flow_ref *ref)
{
	const struct xnat_flow *flow = ref->flow;

	if (*sender_recheck(ref) >= XNAT_RECHECK_ARMED)
		return false;
	if (flow_is_offloaded(flow))
		return true;
	return (flow->timer == XNAT_TIMER_UDP ||
		flow->timer == XNAT_TIMER_INBOUND_UDP) &&
	       sender_end(ref)->ifindex && !receiver_end(ref)->has_sent &&
	       short_stamp_age(flow->kernel_seen, run->now) <
		       config.conntrack_interval;
}

INLINE bool flow_may_take_xdp(const struct run *run, const struct flow_ref *ref,
			      __u32 ifindex)
{
	return sender_end(ref)->ifindex == ifindex &&
	       flow_may_bypass(run, ref) && !flow_rule_may_expire(ref->flow);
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
	return ref->flow->kind != XNAT_NAT || ref->half->side == XNAT_OUTSIDE ||
	       flow_fits_wan(ref->flow, to);
}

/* The monitor hears nothing of a tunnel's path MTU, and of an expired forward only late. */
INLINE __u32 flow_nexthop_lifetime(const struct run *run,
				   const struct xnat_flow *flow)
{
	const __u32 most = LONG_NEXTHOP_SECONDS * config.second;
	const __u32 part =
		config.lifetime[flow->timer % XNAT_TIMERS] / LONG_NEXTHOP_PART;

	if (features.tunnels || flow->state != XNAT_ESTABLISHED ||
	    part < config.nexthop_lifetime || flow_rule_may_expire(flow) ||
	    !monitor_is_watching(run) ||
	    run->now - clocks.changed < XNAT_QUIET_SECONDS * config.second)
		return config.nexthop_lifetime;
	return part < most ? part : most;
}

/* The flow may have been ended since it was found. */
INLINE void flow_check_nexthop(const struct flow_ref *ref)
{
	if (ONCE(ref->flow->state) <= XNAT_DEAD)
		nexthop_invalidate(&ref->half->nexthop);
}

/* Caches the route of a packet that has been tracked, for the fast path to use. */
INLINE void flow_set_nexthop(const struct flow_ref *ref, const struct run *run,
			     const struct route *route, __u32 ifindex,
			     const struct xnat_link *from,
			     const struct xnat_link *to)
{
	const __u32 lifetime = flow_nexthop_lifetime(run, ref->flow);
	const __u32 seen = run->now + lifetime - config.nexthop_lifetime;

	nexthop_set(&ref->half->nexthop, run->nexthop_now + lifetime, route,
		    ifindex | XNAT_TRACK, from, to);
	if (older_than(ref->flow->seen, 0, seen))
		ref->flow->seen = seen;
	verifier_merge();
	if (!flow_needs_tracking(ref))
		ONCE(ref->half->nexthop.ingress) = ifindex;
	flow_check_nexthop(ref);
	flow_extend_filtering(ref);
}

/* Picks one packet to each neighbour, every so often, for the path that probes it. */
INLINE bool nexthop_claim_lookup(const struct run *run,
				 const struct xnat_nexthop *nexthop)
{
	const __u32 hash =
		(WORD(nexthop->dmac + 2) + nexthop->egress) * 0x9e3779b1U;
	struct xnat_probe *probe =
		map_at(&xnat_probes, hash >> (32 - XNAT_PROBE_BITS));

	if (!probe ||
	    (probe->nexthop == hash &&
	     !older_than(probe->when, config.probe_interval, run->now)))
		return !probe;
	*probe = (struct xnat_probe){ hash, run->now };
	return true;
}

/*
 * Extends an expired next hop with no FIB lookup, if the monitor has seen no change since
 * it was cached. That is what a packet of one of many slow flows usually finds.
 */
INLINE bool flow_renew_nexthop(const struct flow_ref *ref,
			       const struct run *run, __u32 ifindex)
{
	struct xnat_nexthop *nexthop = &ref->half->nexthop;
	const __u32 oldest = run->nexthop_now - nexthop->expires +
			     LONG_NEXTHOP_SECONDS * config.second;
	__u32 lifetime;

	if (ONCE(nexthop->ingress) != ifindex ||
	    oldest >= run->now - clocks.changed ||
	    !flow_is_live(run, ref->flow))
		return false;
	lifetime = flow_nexthop_lifetime(run, ref->flow);
	if (lifetime <= config.nexthop_lifetime)
		return false;
	if (nexthop_claim_lookup(run, nexthop)) {
		nexthop_invalidate(nexthop);
		return false;
	}
	ref->flow->seen = run->now + lifetime - config.nexthop_lifetime;
	nexthop->expires = run->nexthop_now + lifetime;
	flow_extend_filtering(ref);
	return true;
}

/* Caches a route that is yet to be needed, to save its packet the lookup. */
INLINE void half_keep_route(struct xnat_half *half, const struct run *run,
			    const struct route *route, __u32 ifindex,
			    const struct xnat_link *from,
			    const struct xnat_link *to)
{
	nexthop_set(&half->nexthop, run->nexthop_now + config.nexthop_lifetime,
		    route, ifindex | XNAT_TRACK, from, to);
}

/* For a tracked packet whose route was cached: leaves the next to the fast path. */
INLINE void flow_release_nexthop(const struct flow_ref *ref,
				 const struct run *run, __u32 ifindex)
{
	struct xnat_nexthop *nexthop = &ref->half->nexthop;

	if (nexthop->ingress == ifindex || flow_needs_tracking(ref))
		return;
	if (nexthop->expires - run->nexthop_now > config.nexthop_lifetime)
		nexthop->expires = run->nexthop_now + config.nexthop_lifetime;
	ONCE(nexthop->ingress) = ifindex;
	flow_check_nexthop(ref);
}
