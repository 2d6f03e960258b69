/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The flow table: entering flows, ending them, and reclaiming their room.
 *
 * The board's BPF has no timers and cannot walk a hash, so flows lie in an
 * array that each new flow sweeps a little. A deleted hash element is reused
 * at once; a flow's halves are therefore deleted only a quarantine after its
 * last lease, when no running program can still be writing to them.
 */
#pragma once

#include "checksum.h"
#include "flow.h"
#include "history.h"
#include "hold.h"

#define SWEEP_STEP 4
/* The board's verifier walks these a dozen times over. */
#define SWEEP_MOST 48
#define NO_SLOT 0xffffffffU

_Static_assert(XNAT_ENDED - XNAT_EXPIRED == XNAT_DEAD - XNAT_LIVE,
	       "table_reap turns one into the other");

struct sweep {
	__u32 hand;
	__u32 steps;
	bool pressed;
	bool refusing; /* a flow will be refused unless one is reclaimed */
};

INLINE bool room_is_short(const struct xnat_table *table)
{
	return table->used >= table->max_flows - table->max_flows / 8;
}

/* Room is short for a host near its limit too. */
INLINE const __u32 *sweep_lifetimes(const struct run *run,
				    const struct sweep *sweep)
{
	const __u32 *both = run->config->lifetime;
	__u32 which = sweep->pressed;

	/* With a branch, the verifier would walk each sweep twice. */
	barrier_var(which);
	return both + (which & 1) * XNAT_TIMERS;
}

/* Has no branch, as the verifier walks it once for each step of a sweep. */
INLINE bool flow_is_spent(const struct run *run, const __u32 *lifetimes,
			  const struct xnat_flow *flow)
{
	const __u32 life = flow->state;
	/* All ones for XNAT_LIVE, and for that or XNAT_DEAD. */
	const __u32 if_live = (life & 1) - 1, if_entered = -(life >> 1);
	const __u32 span = run->config->grace_period +
			   (lifetimes[flow->timer % XNAT_TIMERS] & if_live);

	return ((run->now - flow->seen + CLOCK_SLACK) & if_entered) >
	       span + CLOCK_SLACK;
}

INLINE bool flow_kill(const struct run *run, struct xnat_table *table,
		      struct xnat_flow *flow)
{
	bool live;

	bpf_spin_lock(&table->lock);
	live = flow->state == XNAT_LIVE;
	if (live) {
		flow->seen = run->now;
		flow->state = XNAT_DEAD;
	}
	bpf_spin_unlock(&table->lock);
	if (live)
		flow_revoke_leases(flow);
	return live;
}

INLINE __u32 slot_take(struct xnat_table *table, enum xnat_kind kind)
{
	const __u32 slots = table->max_flows + XNAT_ROUTER_SLOTS;
	const __u32 most = kind == XNAT_ROUTER ? slots : table->max_flows;
	__u32 index;
	const bool reused = !bpf_map_pop_elem(&xnat_free, &index);

	bpf_spin_lock(&table->lock);
	if (table->used < most && (reused || table->high_water < slots)) {
		table->used++;
		if (!reused)
			index = table->high_water++;
		bpf_spin_unlock(&table->lock);
		return index;
	}
	bpf_spin_unlock(&table->lock);
	if (reused)
		bpf_map_push_elem(&xnat_free, &index, 0);
	return NO_SLOT;
}

/* Frees a busy slot whose halves are not in the table, and all that it holds. */
INLINE void slot_free(struct xnat_table *table, struct xnat_flow *flow,
		      __u32 index)
{
	flow_release(table, flow);
	ONCE(flow->state) = XNAT_FREE;
	bpf_map_push_elem(&xnat_free, &index, 0);
	bpf_spin_lock(&table->lock);
	table->used--;
	bpf_spin_unlock(&table->lock);
}

/* Reclaims the slot under the hand, if it is spent and no other CPU has begun to. */
INLINE bool table_reap(const struct run *run, struct xnat_table *table,
		       const struct sweep *sweep)
{
	const __u32 *lifetimes = sweep_lifetimes(run, sweep);
	const __u32 index = sweep->hand;
	struct xnat_flow *flow = map_at(&xnat_flows, index);
	enum xnat_event_type happening;

	if (!flow)
		return false;
	bpf_spin_lock(&table->lock);
	if (!flow_is_spent(run, lifetimes, flow)) {
		bpf_spin_unlock(&table->lock);
		return false;
	}
	happening = XNAT_EXPIRED + flow->state - XNAT_LIVE;
	flow->state = XNAT_BUSY;
	bpf_spin_unlock(&table->lock);

	history_close(flow, index, happening);
	barrier();
	half_delete(&flow->key[XNAT_OUTSIDE]);
	half_delete(&flow->key[XNAT_INSIDE]);
	slot_free(table, flow, index);
	return true;
}

/* Moves the hand on, up to `most` steps, until it is on a spent slot. */
INLINE void table_scan(const struct run *run, const struct xnat_table *table,
		       struct sweep *sweep, __u32 most)
{
	const __u32 *lifetimes = sweep_lifetimes(run, sweep);

	for (__u32 i = 0; i < most; i++) {
		const struct xnat_flow *flow;

		sweep->hand = (sweep->hand + 1) % table->high_water;
		flow = bpf_map_lookup_elem(&xnat_flows, &sweep->hand);
		if (!flow || flow_is_spent(run, lifetimes, flow) ||
		    !--sweep->steps)
			return;
	}
}

/*
 * The search is harder for a flow that would be refused. After a whole lap in
 * vain it rests for a lease, so that a flood does not pay with every packet.
 */
INLINE void table_find_spent(const struct run *run, struct xnat_table *table,
			     struct sweep *sweep)
{
	if (older_than(table->gc_lap_start, run->config->nexthop_lifetime,
		       run->now)) {
		table->gc_lap_start = run->now;
		table->gc_misses = 0;
	}
	sweep->hand = table->gc_cursor;
	sweep->steps = SWEEP_STEP;
	if (sweep->refusing && table->gc_misses < table->high_water)
		sweep->steps = SWEEP_MOST;
	table->gc_misses += sweep->steps;
	barrier();
	if (table->high_water)
		table_scan(run, table, sweep, SWEEP_MOST);
	barrier();
	table->gc_cursor = sweep->hand;
	if (sweep->steps)
		table->gc_misses = 0;
}

/* `sum6` is of an IPv6 flow's addresses. */
INLINE long half_insert(const struct xnat_flow *flow, __u32 index, __u32 side,
			__u16 sum6)
{
	const struct xnat_key *key = &flow->key[side];
	struct xnat_half half = {
		.nexthop.address_sum =
			sum6 ?: sum_fold(address_sum(&key->tuple)),
		.to = tuple_reversed(&flow->key[side ^ 1].tuple),
		.flow = index,
		.side = side,
	};

	half.ip_delta =
		checksum_add(address_delta(&key->tuple, &half.to), TTL_DELTA);
	half.l4_delta = transport_delta(key, &half.to);
	return bpf_map_update_elem(&xnat_halves, key, &half, BPF_NOEXIST);
}

/* Returns their sum, which is never 0. */
INLINE __u16 addresses6_store(__u32 index,
			      const struct xnat_addresses6 *addresses)
{
	struct xnat_addresses6 *stored = map_at(&xnat_flows6, index);

	if (stored)
		*stored = *addresses;
	return addresses6_sum(addresses);
}

/*
 * Brings a filled slot to life, with both halves or with neither. -EEXIST means
 * that the same flow is there already, and -EBUSY that another has its answers.
 * `addresses` count for IPv6 only.
 */
INLINE long table_enter(struct xnat_flow *flow, __u32 index,
			const struct xnat_addresses6 *addresses)
{
	const __u16 sum6 = key_is_ipv6(&flow->key[XNAT_INSIDE])
				   ? addresses6_store(index, addresses)
				   : 0;
	long error = half_insert(flow, index, XNAT_INSIDE, sum6);

	if (error)
		return error;
	/* A hairpin to the sender's own port is its own answer. */
	if (!key_equal(&flow->key[XNAT_INSIDE], &flow->key[XNAT_OUTSIDE]))
		error = half_insert(flow, index, XNAT_OUTSIDE, sum6);
	if (error) {
		bpf_map_delete_elem(&xnat_halves, &flow->key[XNAT_INSIDE]);
		return error == -EEXIST ? -EBUSY : error;
	}
	ONCE(flow->state) = XNAT_LIVE;
	return 0;
}
