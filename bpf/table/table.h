/* SPDX-License-Identifier: GPL-2.0-only */
/* Allocating a flow's slot, inserting the flow, and ending it. */
#pragma once

#include "proto/checksum.h"
#include "table/flow.h"
#include "table/refcount.h"

#define NO_SLOT 0xffffffffU

INLINE bool table_is_nearly_full(const struct xnat_table *table)
{
	return table->used >= table->max_flows - table->max_flows / 8;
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
		flow_invalidate_nexthops(flow);
	return live;
}

INLINE __u32 slot_alloc(struct xnat_table *table, enum xnat_kind kind)
{
	const __u32 slots = table->max_flows + XNAT_ROUTER_SLOTS;
	const __u32 most = kind == XNAT_LOCAL ? slots : table->max_flows;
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

/* Frees a busy slot whose halves are not in the table, and drops its references. */
INLINE void slot_free(struct xnat_table *table, struct xnat_flow *flow,
		      __u32 index)
{
	flow_put_refs(table, flow);
	ONCE(flow->state) = XNAT_FREE;
	bpf_map_push_elem(&xnat_free, &index, 0);
	bpf_spin_lock(&table->lock);
	table->used--;
	bpf_spin_unlock(&table->lock);
}

/* `sum6` is the sum of an IPv6 flow's addresses. */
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
 * Makes a filled slot live, with both halves or with neither. -EEXIST means that
 * the same flow is there already, and -EBUSY that another flow has its reply
 * tuple. `addresses` is read only for IPv6.
 */
INLINE long flow_insert(struct xnat_flow *flow, __u32 index,
			const struct xnat_addresses6 *addresses)
{
	const __u16 sum6 = key_is_ipv6(&flow->key[XNAT_INSIDE])
				   ? addresses6_store(index, addresses)
				   : 0;
	long error = half_insert(flow, index, XNAT_INSIDE, sum6);

	if (error)
		return error;
	/* A hairpin to the sender's own port is its own reply. */
	if (!key_equal(&flow->key[XNAT_INSIDE], &flow->key[XNAT_OUTSIDE]))
		error = half_insert(flow, index, XNAT_OUTSIDE, sum6);
	if (error) {
		bpf_map_delete_elem(&xnat_halves, &flow->key[XNAT_INSIDE]);
		return error == -EEXIST ? -EBUSY : error;
	}
	ONCE(flow->state) = XNAT_LIVE;
	return 0;
}
