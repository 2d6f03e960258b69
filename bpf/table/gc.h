/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Garbage collection. The board's BPF has no timers and cannot walk a hash, so
 * flows lie in an array, and each new flow scans a few slots of it.
 *
 * A deleted hash element is reused at once. So a flow's halves are deleted only a
 * grace period after its next hops expired, when no running program can still be
 * writing to them.
 */
#pragma once

#include "table/events.h"
#include "table/table.h"

#define GC_STEPS 4
/* The board's verifier walks these a dozen times over. */
#define GC_MAX_STEPS 48

_Static_assert(XNAT_ENDED - XNAT_EXPIRED == XNAT_DEAD - XNAT_LIVE,
	       "gc_reclaim turns one into the other");

struct gc_scan {
	__u32 cursor;
	__u32 steps;
	bool pressure; /* the table, or the host's share, is nearly full */
	bool urgent; /* a flow will be refused unless one is reclaimed */
};

INLINE const __u32 *gc_lifetimes(const struct run *run,
				 const struct gc_scan *gc)
{
	const __u32 *both = run->config->lifetime;
	__u32 which = gc->pressure;

	keep_branchless(which);
	return both + (which & 1) * XNAT_TIMERS;
}

/* Has no branch, since the verifier walks it once for each step of a scan. */
INLINE bool flow_is_reclaimable(const struct run *run, const __u32 *lifetimes,
				const struct xnat_flow *flow)
{
	const __u32 state = flow->state;
	/* All ones for XNAT_LIVE, and for that or XNAT_DEAD. */
	const __u32 if_live = (state & 1) - 1, if_entered = -(state >> 1);
	const __u32 span = run->config->grace_period +
			   (lifetimes[flow->timer % XNAT_TIMERS] & if_live);

	return ((run->now - flow->seen + CLOCK_SLACK) & if_entered) >
	       span + CLOCK_SLACK;
}

/* Reclaims the slot at the cursor, if it has expired and no other CPU has begun to. */
INLINE bool gc_reclaim(const struct run *run, struct xnat_table *table,
		       const struct gc_scan *gc)
{
	const __u32 *lifetimes = gc_lifetimes(run, gc);
	const __u32 index = gc->cursor;
	struct xnat_flow *flow = map_at(&xnat_flows, index);
	enum xnat_event_type type;

	if (!flow)
		return false;
	bpf_spin_lock(&table->lock);
	if (!flow_is_reclaimable(run, lifetimes, flow)) {
		bpf_spin_unlock(&table->lock);
		return false;
	}
	type = XNAT_EXPIRED + flow->state - XNAT_LIVE;
	flow->state = XNAT_BUSY;
	bpf_spin_unlock(&table->lock);

	event_flow_closed(flow, index, type);
	verifier_merge();
	half_delete(&flow->key[XNAT_OUTSIDE]);
	half_delete(&flow->key[XNAT_INSIDE]);
	slot_free(table, flow, index);
	return true;
}

/* Moves the cursor by up to `most` slots, and stops at one that can be reclaimed. */
INLINE void gc_scan(const struct run *run, const struct xnat_table *table,
		    struct gc_scan *gc, __u32 most)
{
	const __u32 *lifetimes = gc_lifetimes(run, gc);

	for (__u32 i = 0; i < most; i++) {
		const struct xnat_flow *flow;

		gc->cursor = (gc->cursor + 1) % table->high_water;
		flow = bpf_map_lookup_elem(&xnat_flows, &gc->cursor);
		if (!flow || flow_is_reclaimable(run, lifetimes, flow) ||
		    !--gc->steps)
			return;
	}
}

/*
 * Scans further for a flow that would otherwise be refused. After a whole lap in
 * vain it scans less for half a second, so that a flood does not pay with every
 * packet.
 */
INLINE void gc_find_expired(const struct run *run, struct xnat_table *table,
			    struct gc_scan *gc)
{
	if (older_than(table->gc_lap_start, run->config->nexthop_lifetime,
		       run->now)) {
		table->gc_lap_start = run->now;
		table->gc_misses = 0;
	}
	gc->cursor = table->gc_cursor;
	gc->steps = GC_STEPS;
	if (gc->urgent && table->gc_misses < table->high_water)
		gc->steps = GC_MAX_STEPS;
	table->gc_misses += gc->steps;
	verifier_merge();
	if (table->high_water)
		gc_scan(run, table, gc, GC_MAX_STEPS);
	verifier_merge();
	table->gc_cursor = gc->cursor;
	if (gc->steps)
		table->gc_misses = 0;
}
