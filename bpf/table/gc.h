/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Choosing the flow to reclaim. The board's BPF has no timers, so while there is no
 * monitor, each new flow scans a few slots for one that has expired. If it needs room,
 * it takes that of the flow which finished first, or else scans further for one that
 * went unanswered.
 */
#pragma once

#include "table/flow.h"
#include "table/host.h"

#define GC_STEPS 2
#define GC_MAX_STEPS 48
#define GC_QUEUE_STEPS 16
#define GC_NEVER (~0U)

/* Kept in a map: see verifier_merge(). */
struct gc_scan {
	__u32 cursor;
	__u32 steps;
	/* By state: how long a flow that has not expired must be idle, with the slack. */
	__u32 patience[8];
	__be32 host; /* at its limit, so that only its own flows would help */
	__u32 host_mask;
};

INLINE bool flow_has_finished(const struct xnat_flow *flow)
{
	return (__u8)(flow->state - XNAT_DEAD) <= XNAT_FINISHED - XNAT_DEAD;
}

/*
 * Returns the slot of the flow that finished first, if `take`. The queue also has
 * flows that have since been reclaimed or have spoken again, and this drops those.
 */
INLINE __u32 gc_oldest_finished(const bool take)
{
	for (int i = 0; i < GC_QUEUE_STEPS; i++) {
		const struct xnat_flow *flow;
		__u64 slot = 0;

		if (take ? bpf_map_pop_elem(&xnat_finished, &slot)
			 : bpf_map_peek_elem(&xnat_finished, &slot))
			break;
		flow = bpf_map_lookup_elem(&xnat_flows, &slot);
		if (!flow || flow_has_finished(flow))
			return take ? slot : 0;
		if (!take)
			bpf_map_pop_elem(&xnat_finished, &slot);
	}
	return 0;
}

INLINE bool gc_wants(const struct run *run, const struct gc_scan *gc,
		     const struct xnat_flow *flow)
{
	const __u32 idle = run->now - flow->seen + XNAT_CLOCK_SLACK;
	const __u32 lifetime =
		config.lifetime[flow->timer % XNAT_TIMERS] + XNAT_CLOCK_SLACK;
	const __u32 other_host =
		(flow->key[XNAT_INSIDE].tuple.saddr ^ gc->host) & gc->host_mask;

	if (idle > (lifetime | mask_if_negative(flow->state - 1)))
		return true;
	return idle >
	       (gc->patience[flow->state % 8] | mask_if_less(0, other_host));
}

/* Leaves `steps` above 0 if it stops at a flow that it wants. */
INLINE void gc_scan(const struct run *run, struct gc_scan *gc)
{
	for (int i = 0; i < GC_MAX_STEPS; i++) {
		const struct xnat_flow *flow;

		gc->cursor = (gc->cursor + 1) % table.high_water;
		verifier_merge();
		flow = bpf_map_lookup_elem(&xnat_flows, &gc->cursor);
		if (!flow || gc_wants(run, gc, flow) || !--gc->steps)
			return;
	}
}

/*
 * After a whole lap in vain, urgent scans are short for half a second, so that a
 * flood does not pay for a long one with every packet.
 */
INLINE __u32 gc_urgent_steps(const struct run *run)
{
	if (older_than(table.gc_lap_start, config.nexthop_lifetime, run->now)) {
		table.gc_lap_start = run->now;
		table.gc_misses = 0;
	}
	if (table.gc_misses >= table.high_water)
		return GC_STEPS;
	table.gc_misses += GC_MAX_STEPS;
	return GC_MAX_STEPS;
}

/* For a flow that will be refused unless another is reclaimed. */
INLINE void gc_make_urgent(const struct run *run, struct gc_scan *gc,
			   const struct xnat_flow *new, enum xnat_outcome limit)
{
	if (limit == XNAT_CONTINUE) {
		gc->patience[XNAT_FINISHED] = 0;
	} else if (limit == XNAT_DROP_HOST_LIMIT) {
		gc->host = new->key[XNAT_INSIDE].tuple.saddr;
		gc->host_mask = ~0U;
	}
	verifier_merge();
	gc->patience[XNAT_OPENING] = opening_lifetime() + XNAT_CLOCK_SLACK;
	gc->steps = gc_urgent_steps(run);
}

/* For what gc_choose() returned, if it is not reclaimed after all. */
INLINE void gc_put_back(__u64 slot)
{
	if (slot)
		bpf_map_push_elem(&xnat_finished, &slot, BPF_EXIST);
}

/* Returns the slot to reclaim before `new` is inserted, or 0. */
INLINE __u32 gc_choose(const struct run *run, struct gc_scan *gc,
		       const struct xnat_flow *new, enum xnat_outcome limit)
{
	const bool urgent =
		limit != XNAT_CONTINUE || table.used >= table_capacity(new);

	if (!urgent && table.used >= table.max_flows - table.max_flows / 8)
		gc_oldest_finished(false);
	if (!urgent && monitor_is_watching(run))
		return 0;
	if (limit == XNAT_CONTINUE && urgent) {
		const __u32 slot = gc_oldest_finished(true);

		if (slot)
			return slot;
	}
	gc->patience[XNAT_FREE] = gc->patience[XNAT_FINISHED] = GC_NEVER;
	gc->patience[XNAT_OPENING] = gc->patience[XNAT_ESTABLISHED] = GC_NEVER;
	gc->patience[XNAT_DEAD] = gc->host_mask = 0;
	gc->steps = GC_STEPS;
	if (urgent)
		gc_make_urgent(run, gc, new, limit);
	verifier_merge();
	gc->cursor = table.gc_cursor;
	verifier_merge();
	gc_scan(run, gc);
	verifier_merge();
	table.gc_cursor = gc->cursor;
	if (!gc->steps)
		return 0;
	table.gc_misses = 0;
	return gc->cursor;
}
