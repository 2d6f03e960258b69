/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding a flow, and reading it. */
#pragma once

#include "table/hot.h"

/* A flow, and the side of it that a packet comes from. */
struct flow_ref {
	struct xnat_half *half;
	struct xnat_flow *flow;
	__u32 side;
};

INLINE struct xnat_flow_end *flow_end(struct xnat_flow *flow, __u32 side)
{
	return &flow->end[side_index(side)];
}

INLINE struct xnat_flow_end *sender_end(const struct flow_ref *ref)
{
	return flow_end(ref->flow, ref->side);
}

INLINE struct xnat_flow_end *receiver_end(const struct flow_ref *ref)
{
	return flow_end(ref->flow, ref->side ^ 1);
}

INLINE const struct xnat_key *flow_key(const struct xnat_flow *flow, __u32 side)
{
	return &flow->key[side_index(side)];
}

INLINE bool flow_ref_init(struct flow_ref *ref, struct xnat_half *half)
{
	ref->half = half;
	ref->side = half->side;
	ref->flow = map_at(&xnat_flows, half->flow);
	return ref->flow;
}

/* Finds a flow in any state. */
INLINE bool flow_find(struct flow_ref *ref, const struct xnat_key *key)
{
	struct xnat_half *half = half_find(words_of(key));

	return half && flow_ref_init(ref, half);
}

INLINE const struct xnat_addresses6 *flow_addresses6(const struct flow_ref *ref)
{
	return map_at(&xnat_flows6, ref->half->flow);
}

/* A key has only a hash of IPv6 addresses, so a match must be checked. */
INLINE bool flow_has_addresses6(const struct flow_ref *ref,
				const struct xnat_addresses6 *packet)
{
	const struct xnat_addresses6 *known = flow_addresses6(ref);

	return known && addresses6_match(packet, known, ref->side);
}

INLINE bool flow_is_live(const struct run *run, const struct xnat_flow *flow)
{
	return flow->state == XNAT_LIVE &&
	       !older_than(flow->seen,
			   run->config->lifetime[flow->timer % XNAT_TIMERS],
			   run->now);
}

INLINE bool flow_find_live(struct flow_ref *ref, struct run run,
			   const struct xnat_key *key)
{
	return flow_find(ref, key) && flow_is_live(&run, ref->flow);
}

/* Whether the rule that let it in may have expired, which only TC checks. */
INLINE bool flow_rule_may_expire(const struct xnat_flow *flow)
{
	return features.timed_rules && flow->origin == XNAT_FORWARD;
}

INLINE bool flow_fits_wan(const struct xnat_flow *flow,
			  const struct xnat_link *wan)
{
	return flow->flags & XNAT_FIXED_ADDR ||
	       wan->addr == flow->key[XNAT_OUTSIDE].tuple.daddr;
}

INLINE void flow_invalidate_nexthops(const struct xnat_flow *flow)
{
	half_invalidate(&flow->key[XNAT_INSIDE]);
	half_invalidate(&flow->key[XNAT_OUTSIDE]);
}

INLINE void flow_count(const struct flow_ref *ref, __u32 packets, __u32 bytes)
{
	ref->half->packets += packets;
	ref->half->bytes += bytes;
}
